"""What a real project needs around it, from the label on."""

from tests.handlers.run.test_services import GET, WEB
from tests.support.builds import BUILD, agents
from tests.support.nodes import BLOCKED

ISSUE = "### Blast radius\nsrc/"


def build(r):
    return r.open_issue("Do the work", ISSUE).label(BUILD)


def test_the_builder_the_tests_and_the_verifiers_candidate_each_have_the_service(repo):
    verdict = """/task/candidate sh src/get | grep -q hello && ! sh /repo/get | grep hello \\
        && echo '{"outcome": "approve", "reason": "It answers."}' >/out/result.json"""
    policy = agents("mkdir src; sh get >src/a; cp get src/", services={"web": WEB})
    r = repo(
        {"get": GET},
        policy | {"tests": {"unit": "sh get | cmp - src/a"}, "verifier": {"command": verdict}},
    )

    issue = build(r)

    assert r.files(issue.pull.branch)["src/a"] == "hello\n"


def test_a_service_that_does_not_start_blocks_with_its_log(repo, stage):
    broken = WEB | {"command": "sh -c 'echo no password is set'"}
    r = repo(policy=agents("true", services={"db": broken}, budget={"attempts": 3}))

    issue = build(r)

    assert BLOCKED in issue.labels and "no password is set" in "".join(issue.app_comments)
    assert "ttempt 2" not in "".join(issue.app_comments)


def test_work_that_is_stopped_at_a_limit_goes_to_the_next_attempt(repo):
    builder = "git apply /task/previous.diff || { mkdir src; echo half >src/a; sleep 600; }"
    r = repo(policy=agents(builder, budget={"attempts": 2, "minutes": "5s"}))

    issue = build(r)

    assert r.files(issue.pull.branch)["src/a"] == "half\n"
