"""A Verifier that may look at the real system."""

import base64
import json

import pytest

from tests.support.builds import BUILD, agents, runs, task, told
from tests.support.containers import staging

GET = "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | socat -t 5 - TCP:staging:8000 2>&- | tail -n 1"
VERIFIER = """
    seen=$(sh get); beside=$(/task/candidate sh -c 'sh get; echo $TOKEN; ls /sys/class/net')
    outcome=approve; /task/candidate grep -qx bad src/a && [ -n "$seen" ] && outcome=reject
    echo '{"outcome": "'$outcome'", "reason": "Saw '$seen ${#TOKEN} $beside'."}' \
        >/out/result.json"""
BUILDER = "mkdir -p src; cp /task/prompt.md src/a; grep -q 'not accepted' src/a || echo bad >src/a"


@pytest.fixture
def granted(new_stage):
    with staging("customer-data") as network:
        grant = {"networks": {"live": network}, "secrets": {"TOKEN": "sesame"}}
        yield new_stage({"FOUREYES_GRANTS": json.dumps({"acme/app": grant})})


def policy():
    found = agents(BUILDER, VERIFIER, budget={"attempts": 2})
    found["verifier"] |= {"network": "live", "secrets": ["TOKEN"]}
    return found


def test_only_its_pass_or_fail_leaves_and_the_change_never_has_its_network(repo, granted):
    r = repo({"get": GET}, policy(), stage=granted, name="app")

    issue = task(r).label(BUILD)
    issue.pull.approve()

    looked = [run.result["report"] for run in runs(granted, issue, role="inspector")]
    assert [one["outcome"] for one in looked] == ["reject", "approve"]
    assert looked[0]["reason"] == "Saw customer-data 6 lo."
    assert issue.pull.merged and "Saw 0 lo." in issue.pull.body
    assert "turned the change down" in r.files()["src/a"]
    public = [
        told(issue),
        told(issue.pull),
        issue.pull.body,
        *map(repr, issue.pull.checks.values()),
    ]
    public += [*r.files().values(), *r.files("foureyes/audit").values()]
    statements = (json.loads(text) for text in public if '"payload"' in text)
    public += [base64.b64decode(one["payload"]).decode() for one in statements]
    assert any('"inspect"' in text for text in public)
    assert not any("customer-data" in text for text in public)


def test_without_the_grant_it_blocks(repo):
    issue = task(repo({"get": GET}, policy())).label(BUILD)

    assert issue.pull is None and "has not granted this repository the network live" in told(issue)
