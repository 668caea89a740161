from dataclasses import replace
from datetime import UTC, datetime

import pytest

from github_app.doctor.github import deliveries
from github_app.doctor.rules import audit_finding, target_findings
from github_app.ruleset import CHECKS
from policies.config import load_policy
from policies.model.github import HookDelivery
from policies.rules.branch_rules import MERGE_METHODS, BranchRules, RuleCheck

APP = 7
OURS = tuple(RuleCheck(name, APP) for name in CHECKS)
SOUND = BranchRules(OURS, up_to_date=True)
WITH_CI = (*OURS, RuleCheck("ci"))
POLICY = load_policy(b"required_checks: [ci]")


@pytest.mark.parametrize(
    ("change", "level", "words"),
    [
        ({"required_checks": SOUND.required_checks[1:]}, "warn", "not require foureyes/blast"),
        ({"required_checks": tuple(map(RuleCheck, CHECKS))}, "warn", "from this App"),
        ({"required_checks": OURS[:-1]}, "warn", "not require foureyes/ready"),
        ({"required_checks": WITH_CI}, "warn", "one pull request for each CI run"),
        ({"dismiss_stale_approvals": True}, "warn", "a new approval after each update"),
        ({"merge_queue": True}, "warn", "does not wait for all of the policy's checks"),
        (
            {"not_modelled": ("code_scanning",)},
            "warn",
            "cannot check these rules in advance: code_scanning",
        ),
        ({"up_to_date": False}, "warn", "need not be up to date"),
        ({"merge_methods": frozenset({"merge"})}, "FAIL", "squash is turned off"),
    ],
)
def test_each_weak_rule_is_named_alone(change, level, words):
    found = target_findings(POLICY, replace(SOUND, **change), MERGE_METHODS, APP)

    [finding] = [finding for finding in found if finding.level != "ok"]
    assert finding.level == level
    assert words in finding.text
    assert finding.remedy


@pytest.mark.parametrize(
    ("change", "row"),
    [
        ({}, "tests 5 pull requests at once, and a green stack waits for no further CI"),
        ({"required_checks": WITH_CI, "up_to_date": False}, "updated runs ci again"),
        (
            {"required_checks": WITH_CI, "merge_queue": True},
            "every ready pull request into GitHub's",
        ),
        ({"last_push_approval": True, "up_to_date": False}, "updated goes alone"),
    ],
)
def test_it_says_how_fast_the_rules_let_the_line_go(change, row):
    found = target_findings(POLICY, replace(SOUND, **change), MERGE_METHODS, APP)

    [finding] = [
        finding for finding in found if finding.text.startswith(("The App tests", "The App puts"))
    ]
    assert row in finding.text
    assert (finding.level == "warn") == ("`foureyes rules`" in finding.remedy)


def test_with_no_check_of_cis_anywhere_nothing_lands():
    found = target_findings(load_policy(b"version: 1"), SOUND, MERGE_METHODS, APP)

    assert [f.text for f in found if f.level == "FAIL"] == [
        "No check of your CI is required, so the App merges nothing."
    ]


def test_the_audit_branch_needs_both_protections():
    assert audit_finding(BranchRules(blocks_deletion=True)).level == "warn"
    assert audit_finding(BranchRules(blocks_deletion=True, blocks_force_push=True)).level == "ok"


@pytest.mark.parametrize(
    ("attempts", "level", "words"),
    [
        ([], "warn", "is active"),
        ([("a", 202), ("a", 502)], "ok", ""),
        ([("b", 202), ("a", 502)], "warn", "FOUREYES_PUBLIC_URL"),
        ([("b", 401), ("a", 401)], "FAIL", "FOUREYES_WEBHOOK_SECRET"),
    ],
)
def test_deliveries(attempts, level, words):
    at = datetime(2026, 1, 1, tzinfo=UTC)

    finding = deliveries([HookDelivery(1, guid, "push", code, at, 1, 1) for guid, code in attempts])

    assert finding.level == level
    assert words in finding.remedy
