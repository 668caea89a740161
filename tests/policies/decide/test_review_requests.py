"""Who is asked for a review."""

import pytest

from policies.config import POLICY_PATH

RATES = {"billing/rates.py": "new"}

ASKED = {
    "a person's pull request": (lambda w: w.propose(), set()),
    "one with a protected path": (lambda w: w.propose(RATES), {"owner"}),
    "a draft with a protected path": (lambda w: w.propose(RATES, draft=True), set()),
    "one that its owner opened": (lambda w: w.propose(RATES, by="owner"), set()),
    "one that changes the policy": (lambda w: w.propose({POLICY_PATH: "{}"}), {"admin"}),
    "a node": (lambda w: w.node()[0], {"reviewer", "second"}),
    "a node that a reviewer ordered": (lambda w: w.node(by="second")[0], {"reviewer"}),
    "a node that one has approved": (lambda w: w.ready_node()[0], {"second"}),
}


@pytest.mark.parametrize(("start", "names"), ASKED.values(), ids=ASKED)
def test_who_is_asked_for_a_review(w, start, names):
    w.set_policy(approvals={"reviewers": ["@reviewer", "@second"]})

    assert w.look(start(w)).asked_to_review == names


def test_who_asked_for_changes_is_asked_again_once_they_are_made(w):
    number, pull = w.node()
    w.review(pull, "critic", "changes_requested")
    assert w.look(number).asked_to_review == set()

    assert w.work(number).asked_to_review == {"critic"}


def test_a_team_is_asked_for_a_review_as_a_team(w):
    w.teams["acme/qa"] = frozenset({"tester"})
    w.set_policy(protected=[{"paths": ["billing/"], "approvers": ["@acme/qa"]}])

    assert w.look(w.propose(RATES)).asked_to_review == {"acme/qa"}


def test_nobody_is_asked_for_a_review_while_the_builder_works(w):
    w.set_policy(approvals={"reviewers": ["@reviewer"]})
    number, _ = w.node()
    w.command(number, "modify", "More.")

    assert w.look(number).asked_to_review == set()


def test_who_has_seen_the_latest_work_is_not_asked_again(w):
    number, pull = w.node()
    w.review(pull, "critic", "commented")

    assert w.look(number).asked_to_review == set()
