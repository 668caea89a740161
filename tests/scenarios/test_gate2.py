"""Failures that show only after release: required checks, Gate 2 and Gate 3."""

import json

import pytest

from tests.support.builds import BUILD, ESCALATED, runs, told
from tests.support.containers import staging
from tests.support.harness import workflow
from tests.support.nodes import (
    BLOCKED,
    HANG,
    answer,
    at_work,
    attempts,
    body,
    node,
    prompts,
    said,
    scripted,
    status,
    work,
)

FILES = {"src/a": "old\n"}
INTEGRATION = "foureyes/integration"
SECRET = "key-of-the-staging-service"
FETCH = """\
import os, urllib.request
print(os.environ["KEY"], urllib.request.urlopen(os.environ["FOUREYES_DEPLOYMENT_URL"]).read())
"""


def with_ci(repo, command, files=None, **policy):
    policy = scripted(**policy) | {"required_checks": ["test"], "ci": "automatic"}
    r = repo(FILES | workflow("test") | (files or {}), policy)
    r.sim.ci.rule = lambda job: job.succeeds(command)
    return r


def test_gate_2_waits_for_release_and_its_deployment_and_masks_its_secrets(repo, new_stage):
    test = {"command": "python3 fetch.py && grep good src/a", "environment": "preview"}
    test |= {"network": "staging", "secrets": ["KEY"]}
    with staging() as network:
        grant = {"networks": {"staging": network}, "secrets": {"KEY": SECRET}}
        stage = new_stage({"FOUREYES_GRANTS": json.dumps({"acme/app": grant})})
        policy = scripted(tests={"integration": test}, ci="on-approval")
        r = repo(FILES | {"fetch.py": FETCH}, policy, stage=stage, name="app")
        issue = node(r, "echo bad >src/a", mend="echo good >src/a")
        pull = issue.pull
        r.deploy(pull.head, "preview", "http://staging:8000/")
        assert pull.check(INTEGRATION).title == "Waiting for a person"

        pull.comment("/foureyes ci")
        r.deploy(pull.head, "elsewhere", "http://staging:8000/")
        assert "deployment to preview" in pull.check(INTEGRATION).summary
        r.deploy(pull.head, "preview", state="failure")
        assert BLOCKED in issue.labels and not runs(stage, issue, role="runner")

        r.deploy(failed := pull.head, "preview", "http://staging:8000/")

        prompt = prompts(stage, issue)[1]
        assert "The integration tests failed." in prompt and "staging is up" in prompt
        assert SECRET not in prompt + told(issue) + repr(r.checks(failed))
        assert pull.check(INTEGRATION).title == "Waiting for a person"

        pull.approve()
        assert r.merged == []
        r.deploy(pull.head, "preview", "http://staging:8000/")

        assert r.files()["src/a"] == "good\n"


def test_gate_3_runs_e2e_on_the_tree_that_would_land(repo, stage):
    r = repo(FILES, scripted(tests={"e2e": "cmp src/a wanted"}))
    issue = node(r, "echo one >src/a", mend="cp wanted src/a")
    r.commit({"wanted": "two\n"})
    assert not runs(stage, issue, role="runner")

    issue.pull.approve()

    assert r.merged == []
    assert "The end-to-end tests failed." in prompts(stage, issue)[1]
    assert work(issue) == {"a": "two"}

    issue.pull.approve()

    failed, passed = runs(stage, issue, purpose="e2e")
    assert (failed.result["outcome"], passed.result["outcome"]) == ("failed", "passed")
    assert passed.result["tree"] == r.api("GET", f"/git/commits/{r.tip()}")["tree"]["sha"]


def test_a_failed_check_goes_with_its_log_to_the_builder(repo, stage):
    r = with_ci(repo, "echo from-the-log; grep good src/a")

    issue = node(r, "echo bad >src/a", mend="echo good >src/a")

    prompt = prompts(stage, issue)[1]
    assert "The required check test failed." in prompt and "from-the-log" in prompt
    assert issue.pull.check("test").conclusion == "success"


def test_with_hidden_tests_only_the_verifier_reads_the_log(repo, stage):
    hidden = {"hidden/test.sh": "echo expected the-hidden-$((6 * 7)); grep good src/a"}
    r = with_ci(repo, "sh hidden/test.sh", hidden, verifier=True, hidden=["hidden/"])
    trace = answer("traced", "It is bad: LOG", paths=["src/a"])
    trace += '; sed -i "s/LOG/$(grep -o expected.*42$ /task/prompt.md)/" /out/result.json'

    issue = node(r, "echo bad >src/a", mend="echo good >src/a", trace=trace)

    assert "the-hidden-42" in prompts(stage, issue, "tracer")[0]
    prompt = prompts(stage, issue)[1]
    assert "The Verifier traced it: It is bad: [withheld" in prompt
    assert "the-hidden" not in prompt + told(issue) + issue.pull.body


@pytest.mark.parametrize(
    "mend",
    [HANG, answer("blocked")],
    ids=["at work", "stopped"],
)
def test_a_check_that_passes_on_a_rerun_ends_the_attempt_that_it_started(repo, stage, mend):
    r = repo(FILES, scripted() | {"required_checks": ["test"], "ci": "automatic"})
    issue = node(r, "echo one >src/a", mend=mend)
    pull = issue.pull
    pull.approve()

    with r.unsettled(settle=mend != HANG):
        pull.report_check("test", "failure")
    if mend == HANG:
        at_work(stage, issue)
    pull.report_check("test", "success")

    assert attempts(stage, issue) == ["accepted", "superseded"]
    assert (r.files()["src/a"], issue.labels) == ("one\n", [BUILD])


@pytest.mark.parametrize(
    ("trace", "why"),
    [
        (answer("traced", paths=["lib/x"]), "The failure lies in no issue's blast radius"),
        pytest.param(
            answer("traced", paths=["src/a"], breaks_contract=True),
            "It breaks a contract.",
        ),
        pytest.param(
            answer("blocked", "Staging is down."),
            "could not trace it: Staging is down.",
        ),
    ],
    ids=["no owner", "contract", "untraceable"],
)
def test_a_failure_that_no_builder_can_mend_escalates(repo, stage, trace, why):
    r = with_ci(repo, "echo from-the-log; false", verifier=True)

    issue = node(r, "echo one >src/a", trace=trace)

    (notice,) = said(issue, "**This is escalated")
    assert why in notice and "from-the-log" in notice
    assert ESCALATED in issue.labels and attempts(stage, issue) == ["accepted"]


def test_a_failure_that_spans_issues_escalates_there_and_on_the_parent_node(repo, stage):
    r = with_ci(repo, "test ! -e src/b", verifier=True)
    parent = node(r, "echo one >src/a")
    trace = answer("traced", paths=["src/b", "src/c"])
    issue = r.open_issue("The whole", body(on=parent, trace=trace))
    for name in "bc":
        issue.add_sub_issue(name, body(f"echo 1 >src/{name}", f"src/{name}"))

    issue.label(BUILD)

    assert status(issue).startswith("**Escalated.**")
    assert attempts(stage, issue) == ["accepted", "accepted"]
    for where in (issue, parent):
        (notice,) = said(where, "is escalated, and needs a person.**")
        assert "The failure spans issues 4, 5." in notice
