"""The command itself, against the simulated GitHub and the real engine."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from github_app.doctor.drill import Drill
from github_app.doctor.rules import ENFORCED
from github_app.trial.people import Rules
from tests.support.cloud_identities import AWS, dummy_identities
from tests.support.containers import IMAGE

AGENTS = {"image": IMAGE, "builder": {"command": "true"}, "verifier": "none"}
CANARY = {"path": "broken", "content": "x"}


def faults(result):
    return [line[8:] for line in result.output.splitlines() if line.startswith("  FAIL")]


@pytest.fixture
def provider():
    class Models(BaseHTTPRequestHandler):
        def do_GET(self):
            right = (self.path, self.headers["authorization"]) == ("/v1/models", "Bearer right")
            self.send_response(200 if right else 401)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Models) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield {"FOUREYES_OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
        server.shutdown()


def test_a_sound_set_up_has_no_fault(github, doctor, provider):
    app_id = int(github.env["FOUREYES_APP_ID"])
    rules = Rules(checks=["ci", *((name, app_id) for name in ENFORCED)], strict=True)
    policy = AGENTS | {"tests": {"unit": "test ! -e broken", "canary": CANARY}}
    github.people.create_repo({"a": "x"}, policy, rules)
    polling = {"FOUREYES_PUBLIC_URL": None, "FOUREYES_OPENAI_API_KEY": "right"}

    result = doctor(github.env | provider | polling)

    assert (faults(result), result.exit_code) == ([], 0)
    assert "accepts the model key" in result.output
    assert "GitHub requires the App's checks" in result.output
    assert "The unit tests pass on the default branch, and fail with the canary" in result.output
    assert "foureyes/audit can be deleted or rewritten" in result.output


@pytest.mark.parametrize(
    ("key", "said"),
    [(AWS["AWS_ACCESS_KEY_ID"], "The App has an identity for 127.0.0.1"), (None, "an AWS role")],
)
def test_it_says_whether_the_app_has_an_identity_in_its_cloud(doctor, tmp_path, key, said):
    cloud = {"FOUREYES_OPENAI_CLOUD": "bedrock", "FOUREYES_OPENAI_BASE_URL": "http://127.0.0.1"}
    with dummy_identities(tmp_path) as tokens:
        result = doctor(tokens.env | cloud | {"AWS_ACCESS_KEY_ID": key})

    assert said in " ".join(result.output.split())


def test_each_fault_is_named_and_hides_no_other(github, doctor, provider):
    create, lands = github.people.create_repo, {"required_checks": []}
    create({"a": "x"}, "version: 1\nbulder: x")
    create({"a": "x"}, lands).configure(allow_squash_merge=False)
    tests = {"unit": r"printf 'it broke\033[2J'; false", "e2e": {"command": "x", "network": "lab"}}
    create({"a": "x"}, AGENTS | lands | {"tests": tests})
    create({"a": "x"}, AGENTS | lands | {"builder": {"agent": "claude-code", "model": "m"}})
    github.install().permissions["workflows"] = "read"
    polling = {"FOUREYES_PUBLIC_URL": None, "FOUREYES_OPENAI_API_KEY": "wrong"}

    result = doctor(github.env | provider | polling)

    expected = [
        "refuses the model key",
        "has not granted: workflows (write)",
        "foureyes.yml has mistakes",
        "squash is turned off",
        "has not granted this repository the network lab",
        "every agent's work would fail its tests",
        "must set FOUREYES_ANTHROPIC_API_KEY",
        "has no `claude` program",
    ]
    found = faults(result)
    assert len(found) == len(expected), result.output
    assert all(words in line for words, line in zip(expected, found, strict=True)), result.output
    assert r"it broke\x1b[2J" in result.output
    assert result.exit_code == 1


def test_wrong_credentials_and_no_docker(github, doctor, tmp_path):
    result = doctor(github.env | {"FOUREYES_APP_ID": "999", "DOCKER_HOST": f"unix://{tmp_path}/no"})

    assert "warn  Docker does not answer" in result.output
    assert "Check the App's id and private key" in result.output
    assert result.exit_code == 1


def test_with_no_credentials_it_says_how_to_begin_and_the_drill_still_runs(doctor, monkeypatch):
    assert "FOUREYES_APP_ID is not set" in faults(doctor({}))[0]

    first = "A Builder has no privileges"
    every = Drill.controls
    monkeypatch.setattr(Drill, "controls", lambda self: {first: every(self)[first]})
    result = doctor({}, "--drill")

    assert result.output == f"Drill in {IMAGE}\n  ok    {first}\n\n0 faults, 0 warnings.\n"
    assert result.exit_code == 0
