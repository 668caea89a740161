"""Storing each change's place in the line, and waking those to which it is news."""

from datetime import timedelta
from functools import partial
from statistics import median

from sqlalchemy import select

from handlers.line.board import Board
from ledger.base import now
from ledger.line import Candidate
from policies.line.places import Trial, as_last_said, find_places, is_worth_saying
from policies.line.plan import Plan, Spot
from policies.model.line import Place

RECENT_RUNS = 20
# News that only moves a change up can wait, and in a quick line is outdated by then.
MOVED_UP_SECONDS = 30


def store_places(board: Board, plan: Plan) -> None:
    line, repo = board.line, board.line.repo
    before = {int(number): Place.model_validate(old) for number, old in line.row.places.items()}
    places, woken = _places(board, plan), dict.fromkeys(_misplaced(board, plan), 0)
    ahead: list[Place] = []
    for number, new in places.items():
        old, change = before.get(number), board.changes[number]
        is_alone_at_the_front = number == plan.front and board.is_alone(change)
        if is_worth_saying(old, new, ahead) and not is_alone_at_the_front:
            is_the_same = old is not None and (old.state, old.pull) == (new.state, new.pull)
            woken.setdefault(number, MOVED_UP_SECONDS if is_the_same else 0)
        elif old and (old.state == "passed") == (new.state == "passed"):
            places[number] = as_last_said(old, new)
        if change.in_line.has_gates and (old and (old.tree, old.commit)) != (new.tree, new.commit):
            woken |= {number: 0} if new.tree or old else {}
        ahead.append(new)
    # What those that have left still say is no longer so.
    woken |= {n: 0 for n, old in before.items() if n not in places and old.state != "passed"}
    stored = {
        str(n): place.model_dump(mode="json", exclude_defaults=True) for n, place in places.items()
    }
    alone = {n: names for n, names in line.row.alone.items() if int(n) in board.changes}
    if (stored, alone) == (line.row.places, line.row.alone) and not woken:
        return
    line.row.places, line.row.alone = stored, alone
    with repo.store.write() as db:
        db.merge(line.row)
        for number, pause in woken.items():
            repo.wake_change(db, number, pause)


def _misplaced(board: Board, plan: Plan) -> list[int]:
    """Those that their own jobs must take out of the line, and ask their authors to update."""
    conflicting = [number for number, other in plan.conflicts.items() if other is None]
    stranded = (one for one in board.changes.values() if one.in_line.must_be_first)
    return [*conflicting, *(one.number for one in stranded if one.base != board.tip)]


def _places(board: Board, plan: Plan) -> dict[int, Place]:
    pulls = {number: board.changes[number].pull or number for number in plan.order}
    is_serial = all(board.is_alone(board.changes[number]) for number in pulls)
    turns = board.line.row.turns
    usual = (
        _usual_run(board) if not is_serial else timedelta(seconds=median(turns)) if turns else None
    )
    slots = 1 if is_serial else board.policy.line.parallel
    return find_places(plan, pulls, partial(_trial, board), usual=usual, slots=slots, now=now())


def _trial(board: Board, spot: Spot) -> Trial:
    result, tries = board.result(spot), board.tries(spot)
    # Its node's tests are asked anew for each failure of the tree, whether or not that is spent.
    failures = sum(one.state == "failed" for one in tries)
    if result.state == "own":
        return Trial(False, failures, started=board.changes[spot.number].eligible_at or now())
    wanted = "passed" if result.state == "passed" else "running"
    last = next((one for one in reversed(tries) if one.state == wanted), None)
    if last is None:
        return Trial(result.state == "passed", failures)
    started = last.created_at if wanted == "running" else None
    return Trial(wanted == "passed", failures, last.commit, last.pull, started)


def _usual_run(board: Board) -> timedelta | None:
    row = board.line.row
    query = select(Candidate.created_at, Candidate.ended_at).order_by(Candidate.id.desc())
    query = query.filter_by(repo=row.repo, lands_on=row.lands_on, state="passed")
    with board.line.repo.store.read() as db:
        runs = db.execute(query.limit(RECENT_RUNS)).all()
    seconds = [(ended - began).total_seconds() for began, ended in runs if ended]
    return timedelta(seconds=median(seconds)) if seconds else None
