"""Whose move it is, and since when."""

from dataclasses import replace
from datetime import timedelta

import pytest

from policies.issues.briefs import HOLD_LABEL
from policies.model.waits import Wait
from tests.policies.decide.test_blockers import CASES
from tests.policies.decide.test_states import planned, planning


def waits(w, number):
    w.look(number)
    return {one.code: one for one in map(Wait.model_validate, w.changes[number].waits)}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_whatever_is_blocked_waits_for_somebody_until_its_remedy(w, case):
    number = case.start(w)
    case.cause(w, number)
    w.look(number)

    found = waits(w, number)

    assert found and found.keys() <= {case.code, *case.beside}
    assert all(one.people for one in found.values() if one.on == "people")
    case.remedy(w, number)
    assert waits(w, number) == {}


def test_a_wait_keeps_its_beginning_until_its_owner_pushes(w):
    number, began = w.ready({"src/a.py": "new"}), w.now
    w.edit(number, draft=True)
    first = waits(w, number)["draft"]
    w.now += timedelta(days=2)

    assert (first.on, first.people, first.since) == ("people", (w.pulls[number].author,), began)
    assert waits(w, number) == {"draft": first}

    w.amend(number, {"src/a.py": "newer"})
    assert {code: one.since for code, one in waits(w, number).items()} == {"draft": w.now}


def test_a_lapsed_approval_waits_for_its_reviewer_and_never_for_the_author(w):
    number = w.ready({"src/a.py": "new"})
    w.amend(number, {"src/a.py": "newer"})

    wait = waits(w, number)["approvals"]

    assert (wait.on, wait.people) == ("writer", ("reviewer",))
    assert w.pulls[number].author in wait.barred
    assert "no longer the one that they approved" in w.changes[number].notes["approvals"]


def test_requested_changes_wait_for_the_author_and_after_a_push_for_the_reviewer(w):
    number = w.ready({"src/a.py": "new"})
    CASES[next(n for n, c in CASES.items() if c.code == "changes-requested")].cause(w, number)
    assert waits(w, number)["changes-requested"].people == (w.pulls[number].author,)

    w.amend(number, {"src/a.py": "newer"})

    objectors = w.look(number).blocker("changes-requested").who
    assert waits(w, number)["changes-requested"].people == objectors


def test_a_blocker_from_before_waits_were_kept_is_as_old_as_its_row(w):
    number, began = w.ready({"src/a.py": "new"}), w.now
    w.edit(number, draft=True)
    w.look(number)
    w.changes[number] = replace(w.changes[number], waits=[])
    w.now += timedelta(days=2)

    assert waits(w, number)["draft"].since == began


def test_a_hold_waits_for_whoever_set_it(w):
    number = w.ready({"src/a.py": "new"})
    w.label(number, HOLD_LABEL, by="admin")

    assert waits(w, number)["held"].people == ("admin",)


def test_a_plan_waits_for_the_app_and_then_for_whoever_asked(w):
    number = planning(w)
    assert waits(w, number)["work"].on == "app"

    planned(w, number)

    wait = waits(w, number)["work"]
    assert (wait.on, wait.people) == ("writer", tuple(w.changes[number].notes["asked_by"]))
