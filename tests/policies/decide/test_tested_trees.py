"""Which results count for the tree that a change would land, where many are tested at once."""

from dataclasses import replace

import pytest

from policies.issues.briefs import HOLD_LABEL, MERGE_LABEL
from policies.model.line import Freeze
from policies.rules.branch_rules import RuleCheck
from tests.model.hub import TRUNK
from tests.model.situations import MOVED, RESTACK, behind, child, front, parent_lands, pushes
from tests.model.world import IDLE


@pytest.fixture(autouse=True)
def together(w):
    w.set_policy(line=None)


def on_a_candidate(w, conclusion="success", **more):
    number = behind(w, w.ready())
    w.candidate(number, conclusion, **more)
    return number


def moved_again(w):
    number = on_a_candidate(w)
    w.commit(TRUNK, {"docs/guide.md": "moved"})
    return number


def turned_and_back(w):
    number = w.propose()
    w.push("develop", w.branches[TRUNK])
    w.retarget(number, "develop")
    w.report(number)
    w.retarget(number, TRUNK)
    w.label(number, MERGE_LABEL)
    w.review(number)
    return number


def passed_after_a_retargeting(w):
    w.propose({"src/a.py": "parent"}, "parent", by="other")
    number = w.propose(into="parent")
    w.label(number, MERGE_LABEL)
    w.review(number)
    parent_lands(w, number, by_app=True)
    w.retarget(number, TRUNK)
    w.report(number)
    return number


def with_a_twin(w):
    number = w.propose()
    w.push("develop", w.branches[TRUNK])
    w.look(w.open_pull(w.pulls[number].head_ref, "develop"))
    w.label(number, MERGE_LABEL)
    w.review(number)
    w.report(number)
    return number


def under_a_new_check(w):
    w.set_policy(line=None, required_checks=["ci", "lint"])
    number = on_a_candidate(w)
    w.report(number, name="lint")
    return number


TREES = {
    "its own head, on the tip": (lambda w: w.ready(), True),
    "its own head, on a parent that has landed": (lambda w: parent_lands(w, child(w), True), True),
    "a candidate": (on_a_candidate, True),
    "its own head, on an older tip": (lambda w: behind(w, w.ready()), False),
    "a candidate on an older tip": (moved_again, False),
    "a candidate that failed": (lambda w: on_a_candidate(w, "failure"), False),
    "a candidate that lacks a required check": (under_a_new_check, False),
    "a run while it had another target": (turned_and_back, False),
    "a run that was first seen after a retargeting": (passed_after_a_retargeting, False),
    "a run that may be its branch's other pull request's": (with_a_twin, False),
}


@pytest.mark.parametrize(("prepare", "lands"), TREES.values(), ids=TREES)
def test_it_lands_only_on_a_pass_of_that_very_tree(w, prepare, lands):
    number = prepare(w)
    front(w, number)

    assert (w.look(number).merge is not None) == lands
    assert pushes(w) == []


def test_the_merge_names_the_tested_tree_and_commit(w):
    number = behind(w, w.ready())
    failed, passed = w.candidate(number, "failure"), w.candidate(number)

    merge = w.look(number).merge

    assert (merge.tree, merge.tip) == (w.git.tree(passed), w.branches[TRUNK])
    assert (merge.facts.tested.commit, merge.facts.tested.retries[0].commit) == (passed, failed)


def test_a_branch_that_must_be_up_to_date_is_restacked_and_waits_for_no_run(w):
    w.set_rules(up_to_date=True)
    number = on_a_candidate(w)
    assert w.look(number).merge is None and pushes(w) == []

    outcome = w.to_front(number)

    assert pushes(w) == [RESTACK]
    assert outcome.merge.tree == w.git.tree(w.head(number)) == w.candidates[0].tree


def test_a_head_that_github_keeps_refusing_as_it_stands_is_restacked(w):
    number = on_a_candidate(w)
    for _ in range(3):
        w.landing(number, "refused")

    w.to_front(number)

    assert pushes(w) == [RESTACK]


def test_a_check_that_github_requires_is_awaited_on_the_head_too(w):
    w.set_rules(required_checks=(RuleCheck("ci"),))
    number = w.propose()
    w.label(number, MERGE_LABEL)
    w.review(number)
    w.look(behind(w, number))
    w.candidate(number)

    assert w.look(number).codes == ["checks-pending"]


ENTRIES = {
    "one that is ready": (lambda w: w.ready(), True),
    "one whose parent is open": (child, True),
    "a fork's, before its own checks pass": (lambda w: unchecked(w, is_fork=True), False),
    "a bot's, before its own checks pass": (lambda w: unchecked(w, by="renovate[bot]"), False),
    "a writer's, before its own checks pass": (lambda w: unchecked(w), True),
    "a child of unreleased work": (lambda w: w.ready(into=w.changes[w.node()[0]].branch), False),
}


def unchecked(w, **more):
    number = w.propose(**more)
    w.label(number, MERGE_LABEL)
    w.review(number)
    return number


@pytest.mark.parametrize(("prepare", "enters"), ENTRIES.values(), ids=ENTRIES)
def test_who_may_be_put_into_a_candidate(w, prepare, enters):
    change = w.look(prepare(w)).change

    assert (change.eligible_at is not None and not change.in_line.waits) == enters


READY = {
    "nothing": (lambda w, n: None, True),
    "no label": (lambda w, n: w.unlabel(n, MERGE_LABEL), True),
    "another at the front": (lambda w, n: front(w, 77), True),
    "a trunk that has moved": (lambda w, n: w.commit(TRUNK, MOVED), True),
    "a hold": (lambda w, n: w.label(n, HOLD_LABEL), False),
    "a freeze": (lambda w, n: setattr(w, "freeze", Freeze("admin", "", 7)), False),
    "a stopped line": (lambda w, n: setattr(w, "line", replace(IDLE, state="stopped")), False),
    "a dismissed approval": (lambda w, n: w.dismiss(n), False),
    "a run under way": (lambda w, n: w.report(n, None), False),
    "a draft": (lambda w, n: w.edit(n, draft=True), False),
}


@pytest.mark.parametrize(("cause", "green"), READY.values(), ids=READY)
def test_what_leaves_the_ready_check_green(w, cause, green):
    number = w.ready()

    cause(w, number)

    assert (w.look(number).checks["ready"] == "success") == green
