"""A repository's open changes, with only what a list shows, since there may be thousands."""

from datetime import datetime
from typing import Any, NamedTuple, get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from ledger.work import Change
from policies.model.records import ENDED
from policies.rules.blockers import WorkState

# Named outright, so that the database can look them up and need not pass over all that has ended.
LIVE = ("open", *(state for state in get_args(WorkState) if state not in ENDED))


class OpenChange(NamedTuple):
    number: int
    is_node: bool
    state: str
    title: str
    pull: int | None
    parent: int | None
    lands_on: str
    blockers: list[dict[str, str]]
    eligible_at: datetime | None
    entry: dict[str, Any]


def open_changes(db: Session, repo: int) -> list[OpenChange]:
    query = select(*(getattr(Change, name) for name in OpenChange._fields))
    found = db.execute(query.where(Change.repo == repo, Change.state.in_(LIVE)))
    return list(map(OpenChange._make, found.all()))
