"""Who has pushed to a change, and so cannot approve it."""

import pytest

from policies.issues.briefs import MERGE_LABEL
from tests.model.hub import BOT, TRUNK
from tests.model.situations import approvers, unheard_push
from tests.model.world import World


def test_the_owner_of_a_fork_cannot_approve_what_another_opened_from_it(w):
    number = w.propose(is_fork=True, head_repo="reviewer/shop")
    w.review(number)
    w.review(number, "second")

    assert approvers(w.look(number)) == ["second"]


def unknown_push(w, number):
    unheard_push(w, number, "other")
    w.activity.clear()


def objects(w, n):
    w.review(n, "second", "changes_requested")


# Whether one may approve one's own, what happens after a push that nobody accounts for, and the
# blockers that follow.
UNKNOWN_PUSHER = {
    "nobody has approved": (False, lambda w, n: None, ["approvals"]),
    "an objection": (False, objects, ["changes-requested", "approvals"]),
    "an approval and an objection": (
        False,
        lambda w, n: (w.review(n), objects(w, n)),
        ["changes-requested", "pushers-unknown", "approvals"],
    ),
    "an approval, where a pusher's counts too": (True, lambda w, n: w.review(n), []),
}


@pytest.mark.parametrize(("alone", "act", "codes"), UNKNOWN_PUSHER.values(), ids=UNKNOWN_PUSHER)
def test_an_unknown_pusher_blocks_only_where_an_approval_depends_on_it(w, alone, act, codes):
    w.set_policy(approvals={"allow_self_approval": alone})
    number = w.propose()
    w.label(number, MERGE_LABEL)
    unknown_push(w, number)
    w.report(number)

    act(w, number)

    assert w.look(number).codes == codes


def test_an_unknown_pusher_is_looked_for_again(w):
    number = w.propose()
    unknown_push(w, number)
    w.review(number)

    assert w.look(number).wake_at > w.now


def test_who_pushed_is_remembered_when_github_no_longer_says(w):
    number = w.propose()
    unheard_push(w, number, "reviewer")
    w.review(number, "second")
    w.look(number)
    w.activity.clear()
    w.review(number)

    assert approvers(w.look(number)) == ["second"]


def lands(w, branch):
    w.push(TRUNK, w.branches[branch], "admin")


def restored(w):
    number = w.propose(branch="topic")
    unheard_push(w, number, "reviewer")
    w.log_push("topic", "branch_deletion", "author", w.head(number), None)
    w.log_push("topic", "branch_creation", "author", None, w.head(number))
    return number


def pushed_before(branch, then, heard=False):
    def start(w):
        w.webhooks = heard
        w.commit(branch, {"src/old.py": "old"}, "reviewer")
        then(w, branch)
        w.wait(minutes=1)
        number = w.propose(branch=branch)
        w.webhooks = True
        return number

    return start


# The reviewer once pushed to a branch of this name. Whether their approval counts.
PUSHED_ONCE = {
    "it was deleted before this one began": (pushed_before("topic", World.delete_branch), True),
    "it was deleted and restored since": (restored, False),
    "it is long-lived, and that push has landed": (pushed_before("develop", lands, True), True),
    "it is long-lived, and that push has not": (pushed_before("develop", lambda *_: None), False),
    "it is short-lived, and that push has landed": (pushed_before("topic", lands), False),
}


@pytest.mark.parametrize(("start", "counts"), PUSHED_ONCE.values(), ids=PUSHED_ONCE)
def test_how_far_back_a_push_bars_an_approval(w, start, counts):
    number = start(w)
    w.review(number)
    w.review(number, "second")

    assert approvers(w.look(number)) == ["reviewer"] * counts + ["second"]


def test_an_account_that_owns_the_repository_can_approve_in_it(w):
    number = w.propose()
    w.review(number, "acme")

    assert approvers(w.look(number)) == ["acme"]


def test_a_push_to_a_fork_whose_activity_is_hidden_is_unaccounted_for(w):
    number = w.propose(is_fork=True, head_repo="author/shop")
    unheard_push(w, number, "other")
    w.review(number)

    assert "pushers-unknown" in w.look(number).codes


def test_a_push_to_an_open_long_lived_branch_bars_its_pusher_without_asking_github(w):
    number = w.propose(branch="develop")
    w.review(number, "second")
    w.look(number)
    w.amend(number, {"src/b.py": "more"}, "reviewer")
    w.activity.clear()
    w.review(number)
    w.review(number, "second")

    assert approvers(w.look(number)) == ["second"]


def test_the_apps_own_push_makes_it_no_pusher(w):
    number = w.propose()
    unheard_push(w, number, BOT)
    w.review(number)

    assert w.look(number).change.pushers == ["author"]
