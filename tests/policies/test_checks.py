import pytest

from policies.config import load_policy
from policies.paths.diffs import FILE, FileChange
from policies.rules.branch_rules import BranchRules, RuleCheck
from policies.rules.check_news import worth_a_look
from policies.rules.checks import (
    Check,
    Reported,
    as_in_the_queue,
    judge_checks,
)
from policies.rules.requirements import Diff, Requirement, requirements

ACTIONS = {"app_slug": "github-actions", "app_id": 1}
PERSONS_STATUS = {"is_status": True}
CASES = {
    "nothing": ({}, [], "missing"),
    "failed, then passed": ({}, [("failure", ACTIONS), ("success", ACTIONS)], "passed"),
    "passed, then failed": ({}, [("success", ACTIONS), ("failure", ACTIONS)], "failed"),
    "running again": ({}, [("success", ACTIONS), (None, ACTIONS)], "running"),
    "neutral": ({}, [("neutral", ACTIONS)], "failed"),
    "skipped": ({}, [("skipped", ACTIONS)], "failed"),
    "skipped, and allowed": ({"allow_skipped": True}, [("skipped", ACTIONS)], "passed"),
    "two workflows": ({}, [("failure", {"source": "a"}), ("success", {"source": "b"})], "failed"),
    "a status over a run": ({}, [("failure", ACTIONS), ("success", PERSONS_STATUS)], "failed"),
    "another App": ({"app_slug": "ci"}, [("success", ACTIONS)], "missing"),
    "another App's id": ({"app_id": 2}, [("success", ACTIONS)], "missing"),
    "a person for an App": ({"app_id": 1}, [("success", PERSONS_STATUS)], "missing"),
}


@pytest.mark.parametrize(("required", "reports", "state"), CASES.values(), ids=CASES)
def test_judge_checks(required, reports, state):
    reported = [Reported(id, "ci", result, **who) for id, (result, who) in enumerate(reports)]

    (check,) = judge_checks([Requirement("ci", **required)], reported[::-1])

    assert check.state == state


@pytest.mark.parametrize(
    ("listed", "ruled", "names"),
    [
        ("", [], None),
        ("", ["foureyes/stack"], None),
        ("required_checks: []", [], []),
        ("required_checks: []", ["ruled"], ["ruled"]),
        ("required_checks: [lint]", ["ruled", "foureyes/stack"], ["lint", "ruled"]),
        ("required_checks: [{name: a, paths: [api/]}, {name: w, paths: [web/]}]", [], ["a"]),
    ],
)
def test_requirements(listed, ruled, names):
    policy = load_policy(f"version: 1\n{listed}".encode())
    rules = BranchRules(tuple(map(RuleCheck, ruled)))

    found = requirements(
        policy, rules, Diff("main", [FileChange("api/x", FILE, FILE, "1", "2")], list)
    )

    assert (None if found is None else [one.name for one in found]) == names


def test_in_the_queue_a_check_that_github_does_not_wait_for_must_have_passed():
    checks = [Check("ruled", "missing"), Check("done", "passed"), Check("late", "running")]

    found = as_in_the_queue(checks, BranchRules((RuleCheck("ruled"),)))

    assert found == (Check("done", "passed"), Check("late", "failed"))


@pytest.mark.parametrize(
    ("heard", "when"),
    [
        ({"unrequired": "failed"}, None),
        ({"b": "running"}, None),
        ({"b": "passed"}, "soon"),
        ({"b": "failed"}, "now"),
        ({"a": "running"}, "soon"),
        (dict.fromkeys("bcdef", "passed"), "now"),
    ],
)
def test_news_of_one_check_among_many_waits_unless_it_decides(heard, when):
    assert worth_a_look({"A": "passed"} | dict.fromkeys("BCDEF", "running"), heard) == when
