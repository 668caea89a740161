import json

import pytest
from githubkit_schemas.v2026_03_10.models import ReposOwnerRepoRulesetsPostBody

from forge.repo.rules import combine
from policies.config import POLICY_PATH, load_policy
from policies.rules.pace import ci_required_by_github, line_pace
from tests.support.desk import Desk

POLICY = "required_checks: [ci]\napprovals: {count: 2}\nbranches: [stable, release/*, lts/]"


def test_it_prints_a_ruleset_that_github_takes_and_under_which_the_line_goes_fastest(tmp_path):
    done = Desk(tmp_path, {POLICY_PATH: POLICY}).foureyes("rules", "--app-id", "7")

    printed, policy = json.loads(done.stdout), load_policy(POLICY.encode())
    ReposOwnerRepoRulesetsPostBody.model_validate(printed)
    rules = combine(printed["rules"])
    assert (line_pace(policy, rules), ci_required_by_github(policy, rules)) == ("together", [])
    assert (rules.up_to_date, rules.approvals, rules.dismisses) == (True, 2, False)
    assert {check.app_id for check in rules.required_checks} == {7}
    assert printed["conditions"]["ref_name"]["include"] == [
        "~DEFAULT_BRANCH",
        *(f"refs/heads/{name}" for name in ("stable", "release/*", "release/*/**/*", "lts/**/*")),
    ]


@pytest.mark.parametrize(
    ("policy", "flags", "remedy"),
    [
        (POLICY, [], "Give --app-id"),
        ("version: 1", ["--app-id", "7"], "List them there first"),
        ("brances: [a]", ["--app-id", "7"], "Did you mean `branches`?"),
    ],
)
def test_it_prints_none_that_would_be_wrong(tmp_path, policy, flags, remedy):
    done = Desk(tmp_path, {POLICY_PATH: policy}).foureyes("rules", *flags)

    assert (done.returncode, done.stdout) == (2, "")
    assert remedy in done.stderr
