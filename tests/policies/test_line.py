from datetime import UTC, datetime, timedelta

import pytest

from policies.rules.branch_rules import MERGE_METHODS, BranchRules
from policies.rules.line import (
    is_set_aside,
    is_transient,
    merge_method,
    seconds_before_retry,
)

NOW = datetime(2027, 1, 1, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


@pytest.mark.parametrize(
    ("until", "progress", "aside"),
    [
        (None, "same", True),
        (None, "moved", False),
        ((NOW + MINUTE).isoformat(), "same", True),
        ((NOW - MINUTE).isoformat(), "same", False),
    ],
)
def test_one_that_is_set_aside_returns_when_it_moves_or_in_time(until, progress, aside):
    assert is_set_aside({"progress": "same", "until": until}, progress, NOW) == aside


def test_only_passing_refusals_are_tried_again_and_the_pause_is_bounded():
    assert is_transient(405, "Base branch was modified. Review and try the merge again.")
    assert is_transient(409, "")
    assert not is_transient(405, "A conversation must be resolved")
    assert [seconds_before_retry(n) for n in (0, 1, 2, 5000)] == [0, 0.5, 1, 30]


@pytest.mark.parametrize(
    ("wanted", "is_node", "allowed", "rules", "method"),
    [
        ("rebase", False, MERGE_METHODS, {}, "rebase"),
        ("rebase", True, MERGE_METHODS, {}, "squash"),
        ("squash", True, {"merge", "rebase"}, {}, None),
        ("squash", False, {"rebase"}, {}, "rebase"),
        ("merge", False, MERGE_METHODS, {"linear_history": True}, "squash"),
        ("rebase", False, {"rebase", "merge"}, {"signatures": True}, "merge"),
        ("squash", False, {"squash"}, {"merge_methods": frozenset({"merge"})}, None),
    ],
)
def test_merge_method(wanted, is_node, allowed, rules, method):
    assert merge_method(wanted, is_node, allowed, BranchRules(**rules)) == method
