"""When the App pushes to a branch or retargets it, and what it pushes."""

from dataclasses import replace

import pytest

from policies.issues.briefs import MERGE_LABEL
from policies.model.steps import Refusal, Retarget, SettlePush, UpdateFork
from tests.model.hub import BOT, TRUNK
from tests.model.situations import (
    MOVED,
    REPLAY,
    RESTACK,
    at_the_front,
    behind,
    child,
    parent_lands,
    pushes,
    second_pull,
    with_a_merge,
)
from tests.model.world import IDLE


def approved_node(w, line=IDLE, moved=False, **rules):
    number, pull = w.node()
    w.set_rules(**rules)
    w.line = line
    w.review(pull)
    return behind(w, number) if moved else number


def in_mid_merge(w):
    number = at_the_front(w, behind(w, w.ready()))
    w.landing(number, "intended")
    return number


def rebasing(w):
    w.set_policy(merge_method="rebase")
    return at_the_front(w, with_a_merge(w, w.ready()))


BUSY = replace(IDLE, state="testing", front=99)
PUSHES = {
    "the trunk moved under one that waits": (lambda w: behind(w, w.ready()), []),
    "the trunk moved under the front": (lambda w: at_the_front(w, behind(w, w.ready())), [RESTACK]),
    "the trunk moved during the merge": (in_mid_merge, []),
    "the front is on the trunk's tip": (lambda w: at_the_front(w, w.ready()), []),
    "the front has left its radius": (
        lambda w: at_the_front(w, behind(w, w.ready(body="### Blast radius\n\ndocs/"))), []
    ),
    "the front is a long-lived branch": (
        lambda w: at_the_front(w, behind(w, w.ready(branch="develop"))), []
    ),
    "the front has a merge, and is squashed": (
        lambda w: at_the_front(w, with_a_merge(w, w.ready())), []
    ),
    "the front has a merge, and is rebased": (rebasing, [REPLAY]),
    "the front of a native stack is behind": (
        lambda w: at_the_front(w, behind(w, w.ready(in_native_stack=True))), [REPLAY]
    ),
    "new content in the parent": (lambda w: child(w, MOVED), [RESTACK]),
    "new content under one that nobody asked for": (lambda w: child(w, MOVED, asked=False), []),
    "the parent is as it was": (child, []),
    "the App squashed its parent": (
        lambda w: parent_lands(w, child(w, asked=False), True), [RESTACK]
    ),
    "a person squashed its parent": (lambda w: parent_lands(w, child(w, asked=False), False), []),
    "a person squashed the parent of one that is asked for": (
        lambda w: parent_lands(w, child(w), False), [RESTACK]
    ),
    "a node that nobody has approved": (lambda w: w.node()[0], []),
    "an approved node": (approved_node, [REPLAY]),
    "an approved node that is next in line": (lambda w: approved_node(w, moved=True), []),
    "an approved node behind others": (lambda w: approved_node(w, BUSY, True), [REPLAY]),
    "an approved node whose release would be dismissed": (
        lambda w: approved_node(w, BUSY, True, dismiss_stale_approvals=True), []
    ),
    "an approved node whose last push must be approved": (
        lambda w: approved_node(w, BUSY, True, last_push_approval=True), []
    ),
    "an approved node at the front": (
        lambda w: at_the_front(w, approved_node(w, moved=True)), [REPLAY]
    ),
}  # fmt: skip


@pytest.mark.parametrize(("start", "wanted"), PUSHES.values(), ids=PUSHES)
def test_what_is_pushed(w, start, wanted):
    number = start(w)
    w.steps.clear()

    w.look(number)
    w.look(number)

    assert pushes(w) == wanted


def test_a_restack_keeps_the_change_and_the_commits_that_people_have(w):
    number = w.ready({"src/a.py": "new"})
    before, trunk = w.head(number), w.commit(TRUNK, MOVED)

    w.to_front(number)

    assert w.git.commit(w.head(number)).parents == (before, trunk)
    assert w.git.texts(w.head(number)) == w.trunk_texts() | {"src/a.py": "new"}


def test_a_replay_keeps_each_commits_message_and_author(w):
    w.set_policy(merge_method="rebase")
    number = w.ready({"src/a.py": "new"})
    w.amend(number, {"src/c.py": "more"}, "other", message="Second")
    w.review(number)

    w.to_front(with_a_merge(w, number))

    commits = w.git.commits_beyond(w.head(number), [w.branches[TRUNK]])
    assert [(c.message, c.author.name) for c in commits] == [
        ("Second", "other"),
        ("Edit", "author"),
    ]
    assert w.git.texts(w.head(number)) == w.trunk_texts() | {"src/a.py": "new", "src/c.py": "more"}


@pytest.mark.parametrize("message", ["Edit [skip ci]", "Edit\n\n\nskip-checks: true"])
def test_a_rebase_brings_nothing_to_the_trunk_that_would_skip_its_ci(w, message):
    w.set_policy(merge_method="rebase")
    w.commit("topic", MOVED, message=message)
    number = w.ready(branch="topic")

    w.to_front(number)

    commits = w.git.commits_beyond(w.head(number), [w.branches[TRUNK]])
    assert [commit.message for commit in commits] == ["Edit", "Edit"]


def test_a_child_leaves_behind_what_its_parent_dropped_before_landing(w):
    number = parent_lands(w, child(w, {"src/a.py": "a", "src/c.py": "kept"}), True)

    w.look(number)

    assert w.git.texts(w.head(number))["src/a.py"] == "a"


def test_a_fork_is_updated_by_github_and_never_pushed_to(w):
    number = behind(w, w.ready(is_fork=True))
    w.steps.clear()

    outcome = w.to_front(number)

    assert w.steps == [UpdateFork(w.head(number), w.branches[TRUNK])]
    assert (outcome.codes, outcome.wake_at > w.now) == (["behind"], True)


def test_a_fork_that_github_will_not_update_is_stuck(w):
    number = behind(w, w.ready(is_fork=True))
    w.refusals[UpdateFork] = Refusal("rule", "Not allowed.")

    outcome = w.to_front(number)

    assert (outcome.codes, outcome.posts) == (["stuck"], ["stuck"])
    assert outcome.wake_at > w.now


@pytest.mark.parametrize("arrived", [True, False])
def test_a_push_whose_answer_was_lost_is_settled_before_anything_else(w, arrived):
    number = w.ready()
    commit = w.git.edit(w.head(number), MOVED)
    if arrived:
        w.push(w.pulls[number].head_ref, commit, BOT)
    w.changes[number] = replace(w.changes[number], pushing=commit)

    assert w.decide(number).step == SettlePush(arrived)


RETARGETS = {
    "the App landed its parent": (lambda w: parent_lands(w, child(w, asked=False), True), True),
    "a person landed its parent": (lambda w: parent_lands(w, child(w, asked=False), False), False),
    "it is asked for": (lambda w: parent_lands(w, child(w), False), True),
    "its parent is open": (child, False),
}


@pytest.mark.parametrize(("start", "moves"), RETARGETS.values(), ids=RETARGETS)
def test_when_a_child_is_retargeted(w, start, moves):
    w.look(start(w))

    assert (Retarget("parent", TRUNK) in w.steps) == moves


def test_a_member_of_a_native_stack_waits_for_github_to_retarget_it(w):
    number = child(w)
    w.edit(number, in_native_stack=True)

    outcome = w.look(parent_lands(w, number, True))

    assert (w.pulls[number].base_ref, outcome.merge) == ("parent", None)
    assert outcome.wake_at > w.now


def test_ci_that_ran_against_another_target_runs_again(w):
    w.push("other", w.branches[TRUNK])
    number = w.propose(into="other")
    w.report(number)
    w.retarget(number, TRUNK)
    w.label(number, MERGE_LABEL)
    w.review(number)

    assert w.look(number).codes == ["checks-pending"]


def test_so_does_ci_that_ran_before_a_retargeting_that_the_app_never_saw(w):
    number = w.ready()
    w.retarget(number, TRUNK)

    assert w.to_front(number).codes == ["checks-pending"]


@pytest.mark.parametrize(("ran_again", "codes"), [(False, ["behind"]), (True, [])])
def test_a_forks_ci_must_have_begun_after_its_retargeting(w, ran_again, codes):
    number = w.ready(is_fork=True)
    w.retarget(number, TRUNK)
    if ran_again:
        w.checks.clear()
        w.report(number)

    assert w.to_front(number).codes == codes


@pytest.mark.parametrize("into", ["develop", "aside"])
def test_a_second_pull_request_from_a_parents_branch_leaves_the_stack_as_it_is(w, into):
    number = child(w)
    w.propose(branch="aside")
    w.look(second_pull(w, "parent", into))

    assert w.look(number).blocker("ancestor-open").count == 1


def test_a_branch_is_restacked_if_its_other_target_holds_the_trunk_already(w):
    number = w.ready()
    w.push("develop", w.commit(TRUNK, MOVED))
    w.look(w.open_pull(w.pulls[number].head_ref, "develop"))

    w.to_front(number)

    assert pushes(w) == [RESTACK]


def test_a_child_is_not_restacked_onto_a_push_that_its_parents_job_has_not_seen(w):
    number = child(w, MOVED)
    w.amend(1, {"src/c.py": "unseen"}, "other")

    w.look(number)

    assert pushes(w) == []


def test_a_long_lived_branch_keeps_its_history_whatever_its_commits_say(w):
    w.commit("develop", MOVED, message="Edit [skip ci]")

    assert w.to_front(w.ready(branch="develop")).merge.method == "merge"


def test_commits_that_would_skip_ci_are_replayed_before_githubs_queue_gets_them(w):
    w.set_rules(merge_queue=True)
    w.commit("topic", MOVED, message="Edit [skip ci]")
    number = w.ready(branch="topic")
    assert pushes(w) == []

    w.to_front(number)

    assert pushes(w) == [REPLAY]


def test_a_history_that_must_be_replayed_does_not_land_as_it_is(w):
    number = rebasing(w)
    w.review(number)
    w.report(number)
    w.landing(number, "intended")

    assert w.look(number).codes == ["behind"]


def test_a_long_lived_branchs_ci_must_have_begun_after_its_retargeting(w):
    number = w.ready(branch="develop")
    w.retarget(number, TRUNK)

    assert w.look(number).blocker("long-lived").about == ("behind", "develop")
