"""A pull request whose target changes: its base, its CI, and whether it is turned back."""

from dataclasses import replace
from datetime import timedelta

import pytest

from policies.issues.briefs import MERGE_LABEL
from policies.model.outputs import Wake
from policies.model.steps import Refusal, Retarget
from tests.model.hub import TRUNK
from tests.model.situations import (
    MOVED,
    RESTACK,
    at_the_front,
    child,
    parent_lands,
    pushes,
)

EDIT = {"src/a.py": "new"}


def test_a_refused_retargeting_is_tried_again_later(w):
    number = parent_lands(w, child(w), by_app=True)
    w.refusals[Retarget] = Refusal("rule", "Not now.")

    assert w.look(number).wake_at > w.now


def test_a_node_goes_back_to_the_target_that_its_issue_names(w):
    number, pull = w.node()
    w.push("aside", w.branches[TRUNK])
    w.retarget(pull, "aside")

    w.look(number)

    assert w.pulls[pull].base_ref == TRUNK


def test_a_node_that_a_person_turned_to_a_long_lived_branch_stays_there(w):
    number, pull = w.node()
    w.push("develop", w.branches[TRUNK])
    w.retarget(pull, "develop")

    assert "other-target" in w.look(number).codes


def test_a_child_that_is_first_seen_after_its_parent_landed_keeps_its_own_diff(w):
    w.ready({"src/a.py": "parent"}, "parent", by="other")
    w.commit("topic", MOVED, start="parent")
    number = w.open_pull("topic", "parent")
    w.land(1)

    w.look(number)

    assert w.heads[number][0].target == "parent"


def moved_here(w, **more):
    w.push("aside", w.branches[TRUNK])
    number = w.propose(into="aside", **more)
    w.report(number)
    w.retarget(number, TRUNK)
    w.label(number, MERGE_LABEL)
    w.review(number)
    return number


@pytest.mark.parametrize(("checks", "codes"), [(["ci"], ["behind"]), ([], [])])
def test_a_retargeted_fork_waits_only_if_a_check_is_required(w, checks, codes):
    w.set_policy(required_checks=checks)

    assert w.look(moved_here(w, is_fork=True)).codes == codes


def test_a_retargeted_branch_is_pushed_to_even_where_no_check_is_required(w):
    w.set_policy(required_checks=[])

    w.look(moved_here(w))

    assert pushes(w) == [RESTACK]


def unseen(w, **more):
    number = w.ready(**more)
    w.retarget(number, TRUNK)
    return number


def reopened(w):
    number = w.ready()
    w.close(number)
    w.edit(number, state="open")
    return at_the_front(w, number)


def run_since(w):
    number = unseen(w)
    w.checks.clear()
    w.report(number)
    return at_the_front(w, number)


UNSEEN = {
    "it is not at the front": (unseen, []),
    "no check is required": (
        lambda w: (w.set_policy(required_checks=[]), at_the_front(w, unseen(w)))[1], []
    ),
    "it is in a native stack": (lambda w: at_the_front(w, unseen(w, in_native_stack=True)), []),
    "it was only closed and reopened": (reopened, []),
    "a later run may be a re-run on the old target": (run_since, [RESTACK]),
}  # fmt: skip


@pytest.mark.parametrize(("start", "wanted"), UNSEEN.values(), ids=UNSEEN)
def test_when_a_retargeting_that_the_app_never_saw_costs_a_push(w, start, wanted):
    w.look(start(w))

    assert pushes(w) == wanted


def test_a_node_is_not_retargeted_to_a_parents_branch_that_is_gone(w):
    w.propose(branch="parent")
    number, pull = w.node(more="### Stacked on\n\n#1")
    w.retarget(pull, TRUNK)
    del w.branches["parent"]

    w.look(number)

    assert w.pulls[pull].base_ref == TRUNK


def test_a_pull_request_that_comes_to_target_its_own_branch_is_not_its_own_parent(w):
    number = w.ready(branch="topic")
    w.retarget(number, "topic")

    outcome = w.look(number)

    assert ("other-target" in outcome.codes, outcome.of(Wake)) == (True, [])


def test_a_parent_that_is_turned_to_its_own_childs_branch_is_not_restacked(w):
    parent = w.ready(EDIT, "parent")
    w.propose({"src/a.py": "the child's"}, "child", into="parent")

    w.retarget(parent, "child")

    assert (w.look(parent).merge, pushes(w)) == (None, [])


def test_nor_is_another_pull_request_from_a_branch_in_that_circle(w):
    w.propose(EDIT, "parent")
    w.propose({"src/a.py": "the child's"}, "child", into="parent")
    number = w.open_pull("parent", "child")
    w.label(number, MERGE_LABEL)

    w.look(number)

    assert pushes(w) == []


def test_ci_that_ran_while_a_pull_request_had_another_target_runs_again(w):
    number, pull = w.node()
    w.review(pull)
    w.look(number)
    w.commit("aside", MOVED)
    w.retarget(pull, "aside")
    w.report(pull)

    assert w.look(number).codes == ["checks-pending"]


def test_a_pull_request_that_its_target_holds_whole_is_not_restacked(w):
    number = w.ready(EDIT, "first")
    w.propose({"src/a.py": "later"}, "second", start="first")

    w.retarget(number, "second")

    assert ("empty" in w.look(number).codes, pushes(w)) == (True, [])


def test_nor_does_it_lose_its_work_once_that_target_is_merged_elsewhere(w):
    number = w.ready(EDIT, "first")
    w.push("develop", w.branches[TRUNK])
    other = w.propose(MOVED, "second", into="develop", start="first")
    w.unlabel(number, MERGE_LABEL)
    w.retarget(number, "second")
    w.look(number)
    w.merge(other)
    w.look(other)

    w.retarget(number, TRUNK)

    assert "empty" not in w.look(number).codes


def test_a_node_that_is_turned_to_a_branch_with_its_work_keeps_its_base(w):
    number, pull = w.node()
    base = w.changes[number].base
    w.commit("aside", MOVED, start=w.changes[number].branch)

    w.retarget(pull, "aside")
    w.look(number)

    assert {head.base for head in w.heads[number]} == {base}


def restacked_by_the_app(w):
    number = w.ready()
    w.push("aside", w.branches[TRUNK])
    w.commit(TRUNK, MOVED)
    w.look(at_the_front(w, number))
    return number


@pytest.mark.parametrize("clock_is_fast_by", [0, 3600])
def test_a_run_between_two_unseen_retargetings_of_the_apps_head_runs_again(w, clock_is_fast_by):
    number = restacked_by_the_app(w)
    pushed = w.heads[number][-1]
    w.heads[number][-1] = replace(pushed, at=pushed.at + timedelta(seconds=clock_is_fast_by))
    w.retarget(number, "aside")
    w.report(number)
    w.retarget(number, TRUNK)

    assert w.look(number).codes == ["checks-pending"]
    w.report(number)
    assert w.look(number).merge


def test_so_does_a_run_that_was_queued_between_them_and_started_later(w):
    number = restacked_by_the_app(w)
    w.retarget(number, "aside")
    w.retarget(number, TRUNK)
    w.report(number)

    assert w.look(number).codes == ["checks-pending"]


def test_one_retargeting_costs_one_push_even_if_the_apps_clock_is_slow(w):
    number = at_the_front(w, moved_here(w))
    w.look(number)
    pushed = w.heads[number][-1]
    w.heads[number][-1] = replace(pushed, at=pushed.at - timedelta(hours=1))
    w.report(number)

    assert w.look(number).merge
