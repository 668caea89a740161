"""Whatever the simulator sends in these tests is checked against GitHub's API description."""

import time

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from tests.support import github_schema


@pytest.fixture
def github(github, monkeypatch):
    seen, answer = [], github._server.answer

    def record(request):
        seen.append((request, reply := answer(request)))
        return reply

    monkeypatch.setattr(github._server, "answer", record)
    github.app.events = github_schema.EVENTS
    yield github
    github.settle()
    for request, reply in seen:
        github_schema.check_reply(request.method, request.path, reply.status, reply.encoded())
    for delivery in github.webhooks.log:
        github_schema.check_webhook(delivery.event, delivery.action, delivery.body)


class App:
    """The App's side of the API, with no client library in between."""

    def __init__(self, github):
        self.github = github
        self.http = httpx.Client(base_url=github.url, trust_env=False, verify=False)
        self.token = self.mint().json()["token"]

    def jwt(self, key=None, **claims):
        now = int(time.time())
        usual = {"iss": str(self.github.app.id), "iat": now - 60, "exp": now + 540}
        return jwt.encode(usual | claims, key or self.key, "RS256")

    @property
    def key(self):
        pem = self.github.private_key.encode()
        return load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)

    def mint(self, **narrowing):
        path = f"/app/installations/{self.github.installation().id}/access_tokens"
        return self("POST", path, narrowing, token=self.jwt())

    def __call__(self, method, path, json=None, token=None, **headers):
        """`~` stands for the first repository."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers["Authorization"] = f"Bearer {token or self.token}"
        path = path.replace("~", "/repos/acme/repo-1", 1)
        return self.http.request(method, path, json=json, headers=headers)

    def git(self, directory, *args, token=None):
        self.github.tokens["x-access-token"] = token or self.token
        return self.github.people.git(directory, *args, by="x-access-token")


@pytest.fixture
def app(github):
    app = App(github)
    yield app
    app.http.close()


@pytest.fixture
def make(github):
    return github.people.create_repo


@pytest.fixture
def r(make):
    return make({"a.txt": "one\ntwo\nthree\n"})


@pytest.fixture
def sent(github):
    """The payloads of one kind of event, such as `pull_request.closed`."""

    def payloads(kind):
        github.settle()
        log = github.webhooks.log
        return [one.payload for one in log if kind in (one.event, f"{one.event}.{one.action}")]

    return payloads
