"""Settings and signed webhooks for tests of the process itself."""

import hmac
import json
import os
import socket
import subprocess
import sys
import uuid
from functools import cache

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.stores import until

SECRET = "It's a Secret to Everybody"


@cache
def private_key():
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(
        serialization.Encoding.PEM, form, serialization.NoEncryption()
    ).decode()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def signed(body, event="push", secret=SECRET):
    """The headers that GitHub sends with this body."""
    return {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex(),
    }


class Serve:
    """A real `foureyes serve` that has only these variables. It is killed on leaving."""

    def __init__(self, directory, env):
        env = {"FOUREYES_DATA_DIR": directory / "data", "FOUREYES_PORT": free_port()} | env
        ambient = {k: v for k, v in os.environ.items() if not k.startswith("FOUREYES_")}
        self.url = f"http://127.0.0.1:{env['FOUREYES_PORT']}"
        self._log = directory / f"serve-{uuid.uuid4().hex}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "github_app", "serve"],
                cwd=directory,
                env=ambient | {name: str(value) for name, value in env.items()},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def events(self):
        return [json.loads(line)["event"] for line in self.log.splitlines()]

    def wait_until_ready(self):
        until(lambda: '"serving"' in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        assert httpx.get(f"{self.url}/readyz", timeout=60).status_code == 200

    def deliver(self, body, event="push", secret=SECRET):
        headers = signed(body, event, secret)
        return httpx.post(f"{self.url}/webhook", content=body, headers=headers, timeout=60)
