"""Each line as the dashboard draws it: its changes in order, each with its candidate."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from github_app.dashboard.open_changes import OpenChange
from ledger.base import now
from ledger.line import Candidate, Line
from policies.model.line import UNDER_WAY, Place


@dataclass(frozen=True)
class Waiting:
    change: OpenChange
    place: Place | None
    # The latest with the tree that it is tested as.
    candidate: Candidate | None
    is_set_aside: bool


@dataclass(frozen=True)
class LineView:
    row: Line
    waiting: list[Waiting]
    scouts: list[Candidate]
    # Why it goes one at a time for now.
    fallback: str | None


def read_lines(db: Session, repo: int, changes: list[OpenChange]) -> list[LineView]:
    """The trunk's, and each other target's that has anything to show."""
    rows = {row.lands_on: row for row in db.scalars(select(Line).filter_by(repo=repo))}
    targets = {"", *rows, *(change.lands_on for change in changes if change.eligible_at)}
    views = [
        _view(db, rows.get(target) or Line(repo=repo, lands_on=target), changes)
        for target in sorted(targets)
    ]
    return [v for v in views if v.waiting or v.row.state == "stopped" or not v.row.lands_on]


def in_line(line: Line, changes: list[OpenChange]) -> list[OpenChange]:
    """As the line last placed them, then those that it has yet to, then those set aside."""
    order = {int(number): at for at, number in enumerate(line.places)}
    own = (change for change in changes if change.lands_on == line.lands_on)
    return sorted(
        (change for change in own if change.eligible_at or change.number == line.front),
        key=lambda change: (
            change.number != line.front,
            order.get(change.number, len(order)),
            str(change.number) in line.set_aside,
            change.eligible_at,
            change.number,
        ),
    )


def _view(db: Session, line: Line, changes: list[OpenChange]) -> LineView:
    places = {int(number): Place.model_validate(place) for number, place in line.places.items()}
    trees = [place.tree for place in places.values() if place.tree]
    query = select(Candidate).filter_by(repo=line.repo, lands_on=line.lands_on)
    query = query.where(Candidate.tree.in_(trees) | Candidate.state.in_(UNDER_WAY))
    found = list(db.scalars(query.order_by(Candidate.id)))
    by_tree = {one.tree: one for one in found if one.state != "dropped"}
    waiting = [
        Waiting(
            change,
            place := places.get(change.number),
            by_tree.get(place.tree or "") if place else None,
            place is None and str(change.number) in line.set_aside,
        )
        for change in in_line(line, changes)
    ]
    lasts = line.fallback.get("until", "") > now().isoformat()
    scouts = [one for one in found if one.is_scout and one.state in UNDER_WAY]
    return LineView(line, waiting, scouts, line.fallback["reason"] if lasts else None)
