from dataclasses import replace

import pytest

from policies.paths.rules import Protection, TouchedRule
from policies.rules.approvals import Approval, LatestReview, Reviews, count_reviews, rule_approvals

SOUND = LatestReview("ann", "approved", commit="c", base="b", carries=True)
FLAWS = {
    "a bot": ({"is_bot": True}, "bot"),
    "no write permission": ({"can_write": False}, "no-access"),
    "an unknown commit": ({"commit": None}, "unrecorded"),
    "an unknown base": ({"base": None}, "unrecorded"),
    "another change": ({"carries": False}, "changed"),
    "a wider radius": ({"radius_widened": True}, "widened"),
    "dismissed": ({"state": "dismissed"}, "dismissed"),
    "dismissed, and another change": ({"state": "dismissed", "carries": False}, "changed"),
}


@pytest.mark.parametrize("allow_own", [False, True])
@pytest.mark.parametrize(("fields", "flaw"), FLAWS.values(), ids=FLAWS)
def test_a_flawed_approval_never_counts(fields, flaw, allow_own):
    assert count_reviews([replace(SOUND, **fields)], {}, allow_own) == Reviews(
        flawed=(("ann", flaw),), dismissed=("ann",) if flaw == "dismissed" else ()
    )


def test_a_sound_approval_names_its_change():
    assert count_reviews([SOUND], {"bo": "opened"}, True).approvals == (
        Approval("ann", "c", "b", self_approval=False),
    )


@pytest.mark.parametrize("hand", ["asked", "opened", "pushed"])
def test_those_involved_count_only_if_the_policy_allows_it(hand):
    assert count_reviews([SOUND], {"ann": hand}, False) == Reviews(flawed=(("ann", hand),))
    assert count_reviews([SOUND], {"ann": hand}, True).approvals[0].self_approval


@pytest.mark.parametrize(
    ("fields", "involved", "objectors"),
    [
        ({}, {}, ("ann",)),
        ({}, {"ann": "pushed"}, ("ann",)),
        ({"can_write": False}, {}, ()),
        ({"is_bot": True}, {}, ()),
    ],
)
def test_any_person_with_write_permission_can_object(fields, involved, objectors):
    objection = LatestReview("ann", "changes_requested", **fields)
    bots = (objection.login,) * objection.is_bot
    assert count_reviews([objection], involved, False) == Reviews((), (), objectors, (), bots)


@pytest.mark.parametrize(
    ("count", "approvers", "barred", "missing", "can_approve"),
    [
        (1, "", "", 1, "abc"),
        (1, "x", "", 1, "abc"),
        (2, "ax", "", 1, "bc"),
        (2, "a", "b", 1, "c"),
        (2, "ab", "", 0, "c"),
        (1, "abc", "", 0, ""),
    ],
)
def test_a_rule_counts_only_its_own_approvers(count, approvers, barred, missing, can_approve):
    touched = TouchedRule(Protection(("docs/",), ("acme/qa",), count), ("docs/a",))
    found = rule_approvals(touched, set("abc"), set(approvers), set(barred))
    assert (found.missing, found.can_approve) == (missing, tuple(can_approve))
