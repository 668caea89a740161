import pytest

from policies.config import load_policy
from policies.rules.branch_rules import BranchRules, RuleCheck
from policies.rules.checks import Reported, judge_checks
from policies.rules.requirements import Diff, requirements

BY_GITHUB, STRICT = "required_checks: []", "required_checks: [ci]"
ALLOWED = "required_checks: [{name: ci, allow_skipped: true}]"


@pytest.mark.parametrize(
    ("policy", "jobs", "state"),
    [
        (STRICT, [(1, "ci", "neutral")], "failed"),
        (STRICT, [(1, "ci", "skipped")], "failed"),
        (ALLOWED, [(1, "ci", "neutral")], "passed"),
        (BY_GITHUB, [(1, "plan", "success"), (1, "ci", "skipped")], "passed"),
        (BY_GITHUB, [(1, "ci", "neutral"), (9, "docs", "failure")], "passed"),
        (
            BY_GITHUB,
            [(1, "make", "failure"), (2, "make", "skipped"), (2, "ci", "skipped")],
            "failed",
        ),
        (BY_GITHUB, [(1, "make", None), (2, "make", "skipped"), (2, "ci", "skipped")], "running"),
        (BY_GITHUB, [(1, "ci", "failure"), (2, "ci", "success"), (3, "ci", "skipped")], "passed"),
        (BY_GITHUB, [(1, "make", "failure"), (1, "ci", "skipped")], "failed"),
        (BY_GITHUB, [(1, "make", "cancelled"), (1, "ci", "skipped")], "failed"),
        (BY_GITHUB, [(1, "make", None), (1, "ci", "skipped")], "running"),
        (BY_GITHUB, [(1, "ci", "failure"), (2, "ci", "skipped")], "failed"),
        (BY_GITHUB, [(1, "x", "failure"), (1, "x", "success"), (1, "ci", "skipped")], "passed"),
    ],
)
def test_when_a_run_without_a_verdict_passes(policy, jobs, state):
    """Each job is its suite, name and result. All suites but 9 are of one workflow."""
    required = requirements(
        load_policy(policy.encode()), BranchRules((RuleCheck("ci"),)), Diff("main", [], list)
    )
    reported = [
        Reported(id, name, result, source=str(suite < 9), suite=suite, workflow=str(suite < 9))
        for id, (suite, name, result) in enumerate(jobs)
    ]

    assert [check.state for check in judge_checks(required, reported)] == [state]
