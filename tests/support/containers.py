"""A sandbox and a scratch repository on the real Docker engine."""

import fcntl
import hashlib
import json
import re
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from github_app.doctor.scratch import ScratchRepository
from handlers.run.context import Watcher
from sandbox.containers import INSTANCE_LABEL, Sandbox
from sandbox.errors import EngineDown

IMAGE = "foureyes-demo"
APT_SOURCES = [Path("/etc/apt/sources.list.d/debian.sources"), Path("/etc/apt/sources.list")]
NEEDED = f'These tests need Docker and the image {IMAGE}. Run: eval "$(scripts/setup)"'


def docker(*arguments, stdin=None):
    done = subprocess.run(["docker", *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def leftovers(instance, seconds=20):
    """A run's containers are removed just after it has ended."""
    ours, deadline = f"--filter=label={INSTANCE_LABEL}={instance}", time.monotonic() + seconds
    while True:
        found = docker("ps", "-aq", ours).split() + docker("volume", "ls", "-q", ours).split()
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.1)


def derived_image(*lines, base=IMAGE):
    """The demo image, changed by these Dockerfile lines. It is built once."""
    text = "\n".join([f"FROM {base}", *lines])
    name = f"foureyes-test-derived:{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    if not docker("image", "ls", "-q", name):
        docker("build", "-q", "--network=none", "-t", name, "-", stdin=text)
    return name


@contextmanager
def private_network():
    """A network with no way out."""
    name = f"foureyes-test-{secrets.token_hex(4)}"
    docker("network", "create", "--internal", name)
    try:
        yield name
    finally:
        docker("network", "rm", name)


@contextmanager
def staging(text="staging is up"):
    """A private network on which http://staging:8000/ answers with `text`."""
    serve = f"cd /tmp && echo '{text}' >index.html && exec python3 -m http.server 8000"
    with private_network() as network:
        where = (f"--network={network}", "--network-alias=staging")
        service = docker("run", "-d", *where, IMAGE, "sh", "-c", serve)
        try:
            ready = "until socat /dev/null TCP:127.0.0.1:8000; do sleep 0.1; done"
            docker("exec", service, "sh", "-c", ready)
            yield network
        finally:
            docker("rm", "-f", service)


class Notes(Watcher):
    def __init__(self):
        self.text, self.records, self.exchanges = "", [], []

    def printed(self, text):
        self.text += text

    def exchanged(self, exchange):
        self.exchanges.append(exchange)

    def record(self, kind, data):
        self.records.append(data)


@pytest.fixture
def sandbox():
    """Fails the test if it leaves a container or a volume behind."""
    instance = f"test-{secrets.token_hex(4)}"
    sandbox = Sandbox(instance)
    try:
        assert sandbox.images.find(IMAGE), NEEDED
    except EngineDown:
        pytest.fail(NEEDED, pytrace=False)
    yield sandbox
    sandbox.close()
    assert leftovers(instance) == []


@pytest.fixture
def scratch(tmp_path, sandbox):
    scratch = ScratchRepository(tmp_path / "repository", sandbox, IMAGE)
    scratch.watcher = Notes()
    return scratch


def node_image():
    """The demo image, with this machine's Node."""
    name = "foureyes-test-node"
    if not docker("image", "ls", "-q", name):
        node = subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip()
        linked = subprocess.check_output(["ldd", node], text=True)
        with tempfile.TemporaryDirectory() as folder:
            for file in [node, *re.findall(r"/\S+/lib(?:stdc\+\+|atomic)\S+", linked)]:
                shutil.copy(file, folder)
            lines = (
                f"FROM {IMAGE}\nCOPY . /usr/local/lib/\nRUN ldconfig; mv /usr/local/lib/node /bin/"
            )
            Path(folder, "Dockerfile").write_text(lines)
            docker("build", "-q", "--network=none", "-t", name, folder)
    return name


def postgres_image():
    """Debian's. Like the official image it starts as root, and has a volume for its data."""
    start = (
        "mkdir -p /run/postgresql && chown postgres /run/postgresql /data && chmod 700 /data"
        " && exec setpriv --reuid=postgres --regid=postgres --init-groups"
        " sh -c 'initdb -A trust && exec postgres'"
    )
    changes = ["ENV PGDATA=/data PATH=/usr/lib/postgresql/15/bin:/usr/bin:/bin", "VOLUME /data"]
    changes.append(f"CMD {json.dumps(['sh', '-c', start])}")
    return debian_image("foureyes-test-postgres", "postgresql-15", changes)


def chromium_image():
    packages = "chromium,chromium-driver,fonts-dejavu-core,python3"
    return debian_image("foureyes-test-chromium", packages, ["ENV PATH=/usr/bin:/bin"])


def debian_image(name, packages, changes):
    with (
        tempfile.TemporaryDirectory() as folder,
        open(f"{tempfile.gettempdir()}/{name}.lock", "w") as lock,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        if docker("image", "ls", "-q", name):
            return name
        sources = [one for one in APT_SOURCES if one.exists() and "bookworm" in one.read_text()][:1]
        made = ["--quiet", "--variant=essential", f"--include={packages}", "bookworm"]
        subprocess.run(["mmdebstrap", *made, f"{folder}/root.tar", *sources], check=True)
        docker("import", *(f"--change={one}" for one in changes), f"{folder}/root.tar", name)
    return name
