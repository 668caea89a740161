import pytest

from handlers.messages.blockers import explain
from policies.approvals import Approval, Standing
from policies.blockers import Ancestor, Facts, blockers, may_keep_front, may_take_front
from policies.checks import Check
from policies.gates import Gate

APPROVED = Standing(approvals=(Approval("ann", "c", "b", False),))
DISMISSED = Standing(dismissed=("ann",))
# What differs from a change that may merge: its blocker, and whether it may take the front.
CASES = [
    ({"asked": False}, "not-asked", False),
    ({"work": ("building", "It is being built.")}, "work", False),
    ({"draft": True}, "draft", False),
    ({"held": True}, "held", False),
    ({"policy_broken": True}, "policy-broken", False),
    ({"proposed_policy_broken": True}, "proposed-policy-broken", False),
    ({"ancestor": Ancestor(1, "open"), "on_trunk_tip": False}, "ancestor-open", False),
    ({"ancestor": Ancestor(1, "closed")}, "ancestor-closed", False),
    ({"other_target": "release"}, "other-target", False),
    ({"conflicts": ("a",)}, "conflict", False),
    ({"radius_unreadable": True}, "radius-unreadable", False),
    ({"outside_radius": ("a",)}, "outside-radius", False),
    ({"broken_contracts": ("a",)}, "contract", False),
    ({"standing": Standing(APPROVED.approvals, objectors=("bob",))}, "changes-requested", False),
    ({"pushers_known": False}, "pushers-unknown", False),
    ({"approvals_needed": 2}, "approvals", False),
    ({"standing": DISMISSED}, "approvals", False),
    ({"standing": DISMISSED, "rules_dismiss": True}, "reapproval", False),
    ({"last_push_unapproved": True}, "reapproval", False),
    ({"exposed": False}, "unreleased", True),
    ({"gates": (Gate("unit", "running"),)}, "gate-pending", True),
    ({"gates": (Gate("unit", "failed"),)}, "gate-failed", False),
    ({"gates": (Gate("e2e", "unfit"),)}, "gate-failed", False),
    ({"rules_error": "403"}, "rules-unreadable", False),
    ({"checks": None}, "no-required-checks", False),
    ({"checks": (Check("ci", "failed"),)}, "checks-failed", False),
    ({"checks": (Check("ci", "missing"),)}, "checks-pending", True),
    ({"stuck": "Refused."}, "stuck", False),
    ({"set_aside": "Too slow."}, "set-aside", False),
    ({"line_stopped": True}, "stopped", True),
    ({"others_turn": True, "on_trunk_tip": False}, "turn", True),
    ({"on_trunk_tip": False}, "behind", True),
]


def test_nothing_blocks_an_approved_green_change_on_the_trunks_tip():
    facts = Facts(standing=APPROVED, checks=(Check("ci", "passed"),))
    assert blockers(facts) == ()


@pytest.mark.parametrize(("differs", "code", "takes_front"), CASES, ids=[c[1] for c in CASES])
def test_each_fact_blocks_by_itself_and_is_explained(differs, code, takes_front):
    (blocker,) = blockers(Facts(**{"standing": APPROVED, **differs}))

    assert blocker.code == code
    assert may_take_front({code}) == takes_front
    assert may_keep_front({code}) == (takes_front or code == "reapproval")
    assert explain(blocker).text.endswith((".", "403", ": ")) and explain(blocker).who
