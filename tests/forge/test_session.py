"""The client on the wire, against a server that answers as each test scripts it."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from forge import connection, session
from forge.app import GitHubApp
from forge.errors import Forbidden, GitHubError, NotFound, RateLimited, Unavailable, Uninstalled
from forge.repo.checks import LOG_TAIL_BYTES
from policies.rules.branch_rules import BranchRules, RuleCheck

KEY = (
    rsa.generate_private_key(65537, 2048)
    .private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    .decode()
)
HANG_UP = (0, None)
NO_PERMISSION = (403, {"message": "Resource not accessible by integration"})


class Scripted(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        wire = self.server
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.endswith("/access_tokens"):
            wire.mints += 1
            expiry = (datetime.now(UTC) + timedelta(seconds=wire.token_seconds)).isoformat()
            reply = wire.mint_status, {"token": f"token{wire.mints}", "expires_at": expiry}
        else:
            port, at = self.client_address[1], time.monotonic()
            wire.seen.append(
                SimpleNamespace(path=self.path, headers=self.headers, port=port, at=at)
            )
            reply = wire.script.pop(0) if wire.script else (200, [])
        status, body, *headers = reply() if callable(reply) else reply
        if not status:
            self.close_connection = True
            return
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(*headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *args):
        pass


@pytest.fixture
def wire(monkeypatch):
    monkeypatch.setattr(session, "READ_RETRY_SECONDS", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.script, server.seen, server.observed, apps = [], [], [], []
        server.mints, server.mint_status, server.token_seconds = 0, 201, 3600

        def app(write_interval=0):
            url = f"http://127.0.0.1:{server.server_port}"
            observe = lambda *call: server.observed.append(call[:2])  # noqa: E731
            apps.append(GitHubApp(1, KEY, f"{url}/api/v3", url, write_interval, observe))
            return apps[-1]

        server.app = app
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
        for made in apps:
            made.close()


@pytest.fixture
def api(wire):
    return wire.app().repo(1, "acme/app")


def test_threads_share_one_token_and_reuse_connections(wire, api):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: api.labels(), range(24)))

    assert wire.mints == 1
    assert len({request.port for request in wire.seen}) <= 4


def test_a_revoked_token_is_replaced_once(wire, api):
    wire.script = [(401, {}), (200, []), (401, {}), (401, {})]

    api.add_label(1, "x")
    with pytest.raises(GitHubError, match="401"):
        api.labels()

    tokens = [request.headers["Authorization"].split()[1] for request in wire.seen]
    assert tokens == ["token1", "token2", "token2", "token3"]


def test_an_expired_token_is_not_handed_to_git(wire, api):
    wire.token_seconds = 0
    assert [api.git_token(), api.git_token()] == ["token1", "token2"]


@pytest.mark.parametrize("status", [403, 404])
def test_a_lost_installation_is_not_taken_for_a_missing_thing(wire, api, status):
    wire.mint_status = status
    with pytest.raises(Uninstalled):
        api.permission("developer")


@pytest.mark.parametrize("fault", [(502, b"<html>"), HANG_UP])
def test_reads_are_repeated_a_few_times_and_writes_never(wire, api, fault):
    wire.script = [fault, fault, (200, [{"name": "bug"}]), *[fault] * 9]

    assert api.labels() == ["bug"]
    with pytest.raises(Unavailable):
        api.labels()
    assert len(wire.seen) == 6
    with pytest.raises(Unavailable, match="POST /repos/acme/app/issues/1/comments"):
        api.create_comment(1, "Hello")
    assert len(wire.seen) == 7
    assert wire.observed[-1] == ("POST", fault[0])


def test_a_silent_server_times_out(wire, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT", httpx.Timeout(5, read=0.5))
    done = threading.Event()
    wire.script = [lambda: done.wait() and HANG_UP]

    with pytest.raises(Unavailable, match="ReadTimeout"):
        wire.app().repo(1, "acme/app").add_label(1, "x")
    done.set()


LIMITS = {
    "primary": lambda: (403, {}, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": soon()}),
    "retry-after": (429, {}, {"Retry-After": 60}),
    "secondary, with no header": (403, {"message": "You have exceeded a secondary rate limit."}),
}


def soon():
    return int(time.time()) + 60


@pytest.mark.parametrize("reply", LIMITS.values(), ids=LIMITS)
def test_a_limit_stops_that_installation_without_waiting(wire, reply):
    app = wire.app()
    wire.script = [reply]

    for call in (lambda api: api.labels(), lambda api: api.add_label(1, "x")):
        with pytest.raises(RateLimited) as limit:
            call(app.repo(1, "acme/app"))
        assert 45 < limit.value.retry_after <= 60

    assert len(wire.seen) == 1
    assert app.repo(2, "other/app").labels() == []


def test_the_last_allowed_request_closes_the_door(wire):
    app = wire.app()
    wire.script = [(200, [], {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": soon()})]
    app.repo(1, "acme/app").labels()

    with pytest.raises(RateLimited):
        app.repo(1, "acme/other").labels()
    assert (len(wire.seen), app.remaining_requests()) == (1, {1: 0})


def test_writes_of_one_installation_are_spaced(wire):
    app = wire.app(write_interval=0.1)
    started = time.monotonic()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: app.repo(1, f"acme/r{n}").add_label(1, "x"), range(3)))

    assert wire.seen[-1].at - started >= 0.2


def test_an_unchanged_answer_comes_from_the_cache(wire, api):
    wire.script = [(200, [{"name": "bug"}], {"ETag": '"1"'}), (304, b"")]

    assert api.labels() == api.labels() == ["bug"]
    assert wire.seen[1].headers["If-None-Match"] == '"1"'


def test_a_page_added_after_a_full_one_is_found(wire, api):
    full = [{"name": str(n)} for n in range(100)]
    link = '<http://127.0.0.1:9/repositories/5/labels?per_page=100&page=2>; rel="next"'
    wire.script = [(200, full, {"ETag": '"1"'}), (200, full, {"Link": link}), (200, full[:1])]

    assert (len(api.labels()), len(api.labels())) == (100, 101)
    assert "If-None-Match" not in wire.seen[1].headers
    assert wire.seen[2].path == "/api/v3/repos/acme/app/labels?per_page=100&page=2"


@pytest.mark.parametrize(("name", "sent"), [("a/b#c?d", "a%2Fb%23c%3Fd"), ("..", "%2E%2E")])
def test_names_stay_within_their_part_of_the_path(wire, api, name, sent):
    api.remove_label(1, name)
    assert wire.seen[0].path == f"/api/v3/repos/acme/app/issues/1/labels/{sent}"


def test_a_missing_permission_is_named(wire, api):
    wire.script = [(*NO_PERMISSION, {"X-Accepted-GitHub-Permissions": "members=read"})]
    with pytest.raises(Forbidden, match="needs members=read"):
        api.team_members("acme", "qa")


def test_graphql_errors_are_errors(wire, api):
    wire.script = [(200, {"data": None, "errors": [{"type": "NOT_FOUND", "message": "No"}]})]
    with pytest.raises(NotFound):
        api.last_edited_at(1)
    assert wire.seen[0].path == "/api/graphql"


def test_a_log_comes_from_another_origin_without_the_token(wire, api):
    elsewhere = {"Location": f"http://localhost:{wire.server_port}/log"}
    wire.script = [(302, b"", elsewhere), (200, b"x" * LOG_TAIL_BYTES + b"end"), (410, {})]

    log = api.job_log(1)

    assert (len(log), log[-3:]) == (LOG_TAIL_BYTES, "end")
    assert "Authorization" not in wire.seen[1].headers
    assert api.job_log(2) is None


def test_a_transferred_issue_is_gone_but_a_renamed_repository_is_not(wire, api):
    when = "2026-01-01T00:00:00Z"
    issue = {"id": 1, "number": 7, "title": "T", "created_at": when, "updated_at": when}
    moved = (200, {**issue, "url": "https://api.github.com/repos/acme/new/issues/7"})
    info = {"id": 1, "private": False}
    wire.script = [moved, (200, {**info, "full_name": "acme/new"})]
    wire.script += [moved, (200, {**info, "full_name": "acme/app"})]

    assert api.issue(7).number == 7
    with pytest.raises(NotFound, match="transferred to acme/new"):
        api.issue(7)


def test_the_strictest_of_rulesets_and_classic_protection_holds(wire, api):
    checks = {"required_status_checks": [{"context": "lint", "integration_id": 5}]}
    reviews = {"required_approving_review_count": 1, "allowed_merge_methods": ["merge", "squash"]}
    rulesets = [
        {"type": "required_status_checks", "parameters": checks},
        {"type": "pull_request", "parameters": reviews},
        {"type": "of_the_future"},
    ]
    classic = {
        "required_status_checks": {"strict": True, "checks": [{"context": "ci", "app_id": -1}]},
        "required_pull_request_reviews": {
            "required_approving_review_count": 2,
            "dismiss_stale_reviews": True,
        },
        "required_linear_history": {"enabled": True},
        "allow_deletions": {"enabled": True},
    }
    extras = {"data": {"repository": {"ref": None, "mergeQueue": None}}}
    wire.script = [(200, rulesets), (200, classic), (200, extras)]

    assert api.rules("main") == BranchRules(
        required_checks=(RuleCheck("lint", 5), RuleCheck("ci")),
        up_to_date=True,
        approvals=2,
        dismiss_stale_approvals=True,
        linear_history=True,
        merge_methods=frozenset({"squash"}),
        blocks_force_push=True,
        pull_request=True,
        not_modelled=("of_the_future",),
    )


@pytest.mark.parametrize(
    "script",
    [
        [NO_PERMISSION],
        [(404, {})],
        [(200, []), *[(500, {})] * 3],
        [(200, []), NO_PERMISSION, (200, {"protected": True, "protection": {"enabled": True}})],
    ],
)
def test_rules_that_cannot_be_read_are_never_taken_for_none(wire, api, script):
    wire.script = list(script)
    with pytest.raises(GitHubError):
        api.rules("main")


def test_a_bad_key_is_named_at_once():
    with pytest.raises(ValueError, match=r"whole \.pem file"):
        GitHubApp(1, "not a key")
