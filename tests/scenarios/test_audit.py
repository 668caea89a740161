"""From webhooks to signed evidence, checked by the real program in a fresh clone."""

import json

import pytest

from policies.evidence.statement import AUDIT_BRANCH
from tests.support.builds import APPROVE, BUILD, agents, task

POLICY = {
    "version": 1,
    "required_checks": ["ci"],
    "protected": [{"paths": ["docs/"], "approvers": ["@acme/qa"]}],
}
RADIUS = "### Blast radius\nsrc/\ndocs/"


def test_a_nodes_line_is_traced_to_its_attempt_verdict_and_approver(repo, auditor):
    builder = "if grep -q 'attempt 2' /task/prompt.md; then echo 42; else echo 41; fi >src/answer"
    tests = {"unit": "! grep -qsx 41 src/answer"}
    r = repo({"src/a": "x"}, agents(builder, APPROVE, budget={"attempts": 2}, tests=tests))
    issue = task(r).label(BUILD)
    issue.pull.approve()
    assert issue.pull.merged
    foureyes = auditor(r)

    verified = foureyes("audit", "verify", "--key", "key.pub", store=True)
    why = json.loads(foureyes("why", "src/answer:1", "--key", "key.pub", "--json").stdout)

    assert verified.stdout.endswith(" entries\nAll holds.\n"), verified.stdout
    landing, (attempt,) = why["landing"], why["attempts"]
    assert (attempt["issue"], attempt["number"]) == (issue.number, 2)
    assert (attempt["verifier"]["verdict"], attempt["verifier"]["reason"]) == ("approve", "Fine.")
    assert attempt["builder"]["image"].startswith("sha256:")
    assert [earlier["state"] for earlier in landing["attempts"]] == ["failed", "accepted"]
    assert [(run["tree"], run["outcome"]) for run in landing["tests"]] == [
        (landing["tree"], "passed")
    ]
    assert [approval["login"] for approval in landing["change"]["approvals"]] == ["reviewer"]
    assert "Do it." in r.files(AUDIT_BRANCH)[f"pulls/{issue.pull.number}/README.md"]


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_persons_stack_verifies_with_no_server(repo, auditor, method):
    r = repo({"src/a": "x"}, {**POLICY, "required_checks": [], "merge_method": method})
    lower = r.open_pull({"docs/rules.md": "1"}, body=RADIUS)
    lower.push({"src/a": "y"})
    upper = r.open_pull({"src/b": "1"}, on=lower)
    with r.unsettled():
        lower.approve()
        upper.approve()
        upper.label("foureyes:merge")
    assert r.merged == [lower, upper]

    done = auditor(r)("audit", "verify", "--key", "key.pub")

    assert done.returncode == 0, done.stdout
    assert "2 signed pull requests\nJournal:   not checked\n" in done.stdout


def test_merges_by_hand_are_recorded_and_those_that_skip_a_gate_are_listed(repo, auditor):
    r = repo({"src/a": "x"}, POLICY)
    proper = r.open_pull({"docs/good.md": "1"}, body=RADIUS)
    proper.report_check("ci", "success")
    proper.approve()
    proper.merge()
    forced = r.open_pull({"docs/bad.md": "1", "elsewhere": "1"}, body=RADIUS)
    forced.merge()
    pushed = r.commit({"src/a": "hotfix"})

    done = auditor(r)("audit", "verify", "--key", "key.pub", "--json")

    report = json.loads(done.stdout)
    assert (done.returncode, report["merged_by_others"]) == (1, 2)
    assert [found["commit"] for found in report["findings"]] == [forced.merge_commit, pushed]
    assert {
        "It was merged by admin.",
        "Changed outside the blast radius: elsewhere",
        "Protected, and changed without its approvers: docs/bad.md",
        "The required check ci had not passed.",
    } < set(report["findings"][0]["faults"])
    assert "Not every gate held" in r.files(AUDIT_BRANCH)[f"pulls/{forced.number}/README.md"]


def test_a_pull_request_that_lands_inside_another_is_no_finding(repo, auditor):
    r = repo(None, {"version": 1, "required_checks": []})
    part = r.open_pull({"a": "1"}, branch="develop")
    whole = r.open_pull({"b": "1"}, on="develop", branch="release/1")
    whole.retarget("main")
    whole.approve()
    whole.label("foureyes:merge")
    assert (whole.merged, part.merged) == (True, True)

    done = auditor(r)("audit", "verify", "--key", "key.pub")

    assert done.returncode == 0, done.stdout
