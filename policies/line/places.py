"""Each change's place in the line, and when its pull request is to say so anew."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil
from typing import Any

from policies.line.plan import Plan, Spot
from policies.model.line import Place

_SAID = ("state", "position", "others", "pull", "minutes", "at")


@dataclass(frozen=True)
class Trial:
    """How far the testing of a spot has come."""

    passed: bool
    failures: int
    # Its latest candidate's, if it has one.
    commit: str | None = None
    pull: int | None = None
    # None unless it is running.
    started: datetime | None = None


def find_places(
    plan: Plan,
    pulls: Mapping[int, int],
    trial: Callable[[Spot], Trial],
    *,
    usual: timedelta | None,
    slots: int,
    now: datetime,
) -> dict[int, Place]:
    """`pulls` has every entrant's pull request, in order. `usual` is how long a run takes."""
    spots = {spot.number: spot for spot in (*plan.suspects, *plan.chain)}
    order = [*plan.memory.chain, *(number for number in pulls if number not in plan.memory.chain)]
    length, places = usual or timedelta(0), {}
    # When all that is running will have ended, and how many runs must wait for a slot.
    busy_for, unstarted = timedelta(0), 0
    for position, number in enumerate(order, 1):
        spot = spots.get(number)
        found = trial(spot) if spot else Trial(False, 0)
        if found.started:
            busy_for = max(busy_for, found.started + length - now)
        elif not found.passed:
            unstarted += 1
        left = busy_for + length * ceil(unstarted / slots)
        said: dict[str, Any] = {"state": "waiting"}
        if spot:
            state = "passed" if found.passed else "testing" if found.started else "waiting"
            said = {"tree": spot.tree, "commit": found.commit, "failures": found.failures}
            said |= {"pull": found.pull, "others": [pulls[n] for n in spot.members[:-1]]}
            said["state"] = "suspect" if number in plan.memory.suspects else state
        elif (other := plan.conflicts.get(number)) is not None:
            said = {"state": "conflict", "others": [pulls[other]]}
        minutes = max(1, round(left / timedelta(minutes=1))) if usual else None
        places[number] = Place(position=position, minutes=minutes, at=now, **said)
    return places


def is_worth_saying(old: Place | None, new: Place, ahead: Sequence[Place]) -> bool:
    """Each landing moves all the others up, and rewriting them all would use up GitHub's limits."""
    if new.state == "passed" and all(place.state == "passed" for place in ahead):
        return False  # It is about to land.
    if old is None or (old.state, old.pull) != (new.state, new.pull):
        return True
    return new.position * 2 <= old.position or (
        new.state == "conflict" and old.others != new.others
    )


def as_last_said(old: Place, new: Place) -> Place:
    return new.model_copy(update={name: getattr(old, name) for name in _SAID})
