"""Pull requests that are no longer open: whose merge it was, and which closings are undone."""

import pytest

from policies.landing.endings import trunk_before
from policies.model.steps import Refusal, ReopenPull
from tests.model.hub import BOT, TRUNK
from tests.model.situations import MOVED, child

# What the line has on record for the head, who merged it, and whether that was the App's landing.
MERGERS = {
    "the App, as recorded": ("intended", BOT, True),
    "a person, while the App was about to": ("intended", "admin", False),
    "the App's token, with nothing on record": (None, BOT, False),
    "the App's token, after a refusal": ("refused", BOT, False),
}


@pytest.mark.parametrize(("recorded", "by", "ours"), MERGERS.values(), ids=MERGERS)
def test_any_merge_but_the_apps_own_is_judged_anew(w, recorded, by, ours):
    number = w.ready()
    w.dismiss(number)
    if recorded:
        w.landing(number, recorded)
    w.merge(number, by)

    assert w.look(number).change.facts["failed_gates"] == ([] if ours else ["approvals"])


def test_a_merged_pull_request_is_judged_at_the_head_that_was_merged(w):
    number = w.ready(branch="topic")
    w.merge(number)
    w.commit("topic", MOVED)

    assert w.look(number).change.facts["head"] == w.head(number)


def test_its_last_head_is_on_record_even_if_no_evidence_is_needed(w):
    w.push("develop", w.branches[TRUNK])
    number = w.propose(into="develop")
    head = w.amend(number, MOVED)
    w.merge(number)

    assert w.look(number).change.head == head


def test_a_merge_commit_of_another_branch_does_not_hide_a_merge_by_hand(w):
    number = w.propose()
    other = w.git.edit(w.branches[TRUNK], MOVED)
    tree = w.git.tree(w.head(number))
    w.merge(number)
    w.landed[number] = w.git.make_commit(tree, [w.changes[number].base, other], "Merge")

    assert w.look(number).change.needs_landing


def chain(git, start, *messages):
    for message in messages:
        start = git.edit(start, {message: start}, message)
    return start


# The messages of the commits that the trunk gained, and how many of those came before the merge.
LANDED = {
    "a rebase": (["One", "Two", "Three"], 0),
    "a rebase that dropped a commit": (["Other", "Two", "Three"], 1),
    "a squash after a commit with the same message": (["Two", "Squashed"], 1),
}


@pytest.mark.parametrize(("messages", "earlier"), LANDED.values(), ids=LANDED)
def test_where_the_trunk_stood_before_a_merge(w, messages, earlier):
    start = w.branches[TRUNK]
    head = chain(w.git, start, "One", "Two")
    head = chain(w.git, w.git.make_commit(w.git.tree(head), [head, start], "Merge"), "Three")
    moved = chain(w.git, start, "Moved")
    before = chain(w.git, moved, *messages[:earlier])

    assert trunk_before(w.git, chain(w.git, before, *messages[earlier:]), head) == before


@pytest.mark.parametrize("last", [True, False], ids=["the landing", "the commit before"])
def test_a_merge_commit_is_never_taken_for_a_rebased_one(w, last):
    start = w.branches[TRUNK]
    head, aside = chain(w.git, start, "One", "Two"), chain(w.git, start, "Aside")
    before = chain(w.git, start, "Moved", "One")
    merge = w.git.make_commit(w.git.tree(head), [before, aside], "Two" if last else "One")
    landed = merge if last else chain(w.git, merge, "Two")

    assert trunk_before(w.git, landed, head) == (before if last else merge)


def closed_by_another(w, number):
    w.log_push("parent", "branch_deletion", "other", w.branches.pop("parent"), None)
    w.close(number, "author")


def closed_after_a_push(w, number):
    w.commit("parent", MOVED, "author")
    w.close(number, "author")


def given_up_already(w, number):
    w.close(number)
    w.look(number)
    w.edit(number, state="open")
    w.delete_branch("parent")


def closed_with_another_target(w, number):
    w.push("aside", w.branches[TRUNK])
    w.retarget(number, "aside")
    w.delete_branch("aside")


@pytest.mark.parametrize(
    "close", [closed_by_another, closed_after_a_push, given_up_already, closed_with_another_target]
)
def test_a_closing_that_a_person_meant_is_not_undone(w, close):
    number = child(w)

    close(w, number)

    assert (w.look(number).change.state, w.steps) == ("aborted", [])


def test_a_later_event_does_not_hide_that_github_closed_it(w):
    number = child(w)
    w.delete_branch("parent")
    w.log_event(number, "labeled", "other")

    assert w.look(number).change.state == "open"


def test_a_child_that_github_will_not_reopen_stays_closed(w):
    number = child(w)
    w.delete_branch("parent")
    w.refusals[ReopenPull] = Refusal("rule", "No.")

    assert w.look(number).change.state == "aborted"
