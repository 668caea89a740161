import typing

from githubkit_schemas.v2026_03_10 import models

from forge.repo.rules import combine
from policies.rules.branch_rules import BranchRules


def test_a_kind_of_rule_that_is_not_known_is_listed_and_changes_nothing_else():
    rules = [{"type": "from_tomorrow", "parameters": {"x": [1]}}, {"type": "and_later"}]

    assert combine(rules) == BranchRules(not_modelled=("and_later", "from_tomorrow"))


def test_a_required_reviewer_that_is_no_team_is_listed_though_its_rule_is_known():
    someone = {"reviewer": {"id": 1, "type": "User"}, "file_patterns": [], "minimum_approvals": 1}
    rule = {"type": "pull_request", "parameters": {"required_reviewers": [someone]}}

    assert combine([rule]).not_modelled == ("required_reviewers",)


def test_no_kind_that_github_describes_crashes_without_its_parameters():
    described = (getattr(models, f"RepositoryRuleDetailedOneof{n}", None) for n in range(40))
    kinds = [typing.get_args(one.model_fields["type"].annotation)[0] for one in described if one]

    found = combine([{"type": kind} for kind in kinds])

    assert len(kinds) >= 22
    assert len(found.not_modelled) <= len(kinds) - 22
