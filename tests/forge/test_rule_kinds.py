from forge.repo.rules import combine
from policies.rules.branch_rules import BranchRules


def test_a_kind_of_rule_that_is_not_known_is_listed_and_changes_nothing_else():
    rules = [{"type": "from_tomorrow", "parameters": {"x": [1]}}, {"type": "code_scanning"}]

    assert combine(rules) == BranchRules(not_modelled=("code_scanning", "from_tomorrow"))


def test_required_reviewers_are_listed_though_their_rule_is_known():
    rule = {"type": "pull_request", "parameters": {"required_reviewers": [{"file_patterns": []}]}}

    assert combine([rule]).not_modelled == ("required_reviewers",)
