from datetime import UTC, datetime, timedelta

import pytest

from policies.rules.branch_rules import MERGE_METHODS, BranchRules
from policies.rules.line import (
    Entrant,
    Land,
    Take,
    TimeOut,
    Wait,
    is_set_aside,
    is_transient,
    merge_method,
    next_step,
    seconds_before_retry,
)

NOW = datetime(2027, 1, 1, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


def entrant(*codes, number=1, base="trunk", since=NOW):
    return Entrant(number, frozenset(codes), base, since)


@pytest.mark.parametrize(
    ("front", "overdue", "step"),
    [
        (entrant(), False, Land),
        (entrant("turn"), True, Land),
        (entrant(base="older"), False, Wait),
        (entrant("checks-pending"), False, Wait),
        (entrant("checks-pending"), True, TimeOut),
        (entrant("reapproval", since=None), False, Wait),
        (entrant("reapproval", since=None), True, TimeOut),
        (entrant("checks-failed", since=None), False, Take),
    ],
)
def test_what_happens_at_the_front(front, overdue, step):
    assert type(next_step(front, [front], "trunk", overdue)) is step


def test_the_first_to_be_eligible_goes_first():
    early, late = entrant(number=9, since=NOW - MINUTE), entrant(number=2)
    failing = entrant("checks-failed", since=None)

    assert next_step(None, [failing, late, early], "trunk", False) == Take(early)
    assert next_step(None, [failing], "trunk", False) == Take(None)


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
