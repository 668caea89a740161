"""All that waits, across repositories: changes, stopped lines and exceptions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import func, select, tuple_
from sqlalchemy.orm import Session

from forge.parsers import BOT_SUFFIX
from github_app.dashboard.open_changes import LIVE
from github_app.dashboard.visit import Survey
from ledger.audit import AuditException
from ledger.line import Landing, Line
from ledger.work import Change, Repo

EXCEPTION = "exception"
OPEN_EXCEPTIONS = ("open", "explained")


class Waiting(NamedTuple):
    """A policies.model.waits.Wait with its place. There are thousands, so it is not validated."""

    repo: Repo
    # The change's. None for what is the whole repository's.
    number: int | None
    code: str
    on: str
    since: datetime
    people: Sequence[str] = ()
    barred: Sequence[str] = ()
    change: int | None = None
    # The change's, or the exception's.
    state: str = ""
    # A stopped line's row, or an exception's id.
    about: Any = None


@dataclass(frozen=True)
class Row:
    """One change with its waits, the longest first; or one wait of a repository's."""

    waits: list[Waiting]
    change: Any = None
    exception: AuditException | None = None

    def said(self, wait: Waiting) -> Mapping[str, str] | None:
        return next((one for one in self.change.blockers if one["code"] == wait.code), None)


def of_changes(db: Session, survey: Survey) -> list[Waiting]:
    query = select(Change.repo, Change.number, Change.state, Change.waits)
    rows = db.execute(query.where(Change.repo.in_(survey.repos), Change.state.in_(LIVE)))
    return [
        Waiting(
            survey.repos[repo],
            number,
            wait["code"],
            wait["on"],
            datetime.fromisoformat(wait["since"]),
            wait.get("people", ()),
            wait.get("barred", ()),
            wait.get("change"),
            state,
        )
        for repo, number, state, waits in rows.all()
        for wait in waits
        # The line's own row says that once for all.
        if wait["code"] != "stopped"
    ]


def of_lines(db: Session, survey: Survey) -> list[Waiting]:
    found = []
    for line in db.scalars(
        select(Line).where(Line.repo.in_(survey.repos), Line.state == "stopped")
    ):
        own = {"repo": line.repo, "lands_on": line.lands_on, "state": "mismatch"}
        since = db.scalar(select(func.max(Landing.ended_at)).filter_by(**own))
        repo = survey.repos[line.repo]
        found.append(Waiting(repo, None, "stopped", "writer", since or repo.since, about=line))
    return found


def of_exceptions(db: Session, survey: Survey) -> list[Waiting]:
    row = AuditException
    query = select(
        row.id, row.repo, row.state, row.by, row.involved, row.happened_at, row.explained_at
    )
    query = query.where(row.state.in_(OPEN_EXCEPTIONS), row.repo.in_(survey.repos))
    found = db.execute(query.order_by(row.happened_at, row.id))
    return [_of_exception(survey.repos[one.repo], one) for one in found]


def _of_exception(repo: Repo, one: Any) -> Waiting:
    """Whoever did it owes the explanation. Any writer who had no part in it may then accept."""
    owes = [one.by.lower()] if one.by and not one.by.endswith(BOT_SUFFIX) else []
    people, barred = (owes, []) if one.state == "open" else ([], one.involved)
    since = one.explained_at or one.happened_at
    return Waiting(repo, None, EXCEPTION, "writer", since, people, barred, None, one.state, one.id)


def exception_row(repo: Repo, one: AuditException) -> Row:
    return Row([_of_exception(repo, one)], exception=one)


def by_change(waits: Iterable[Waiting]) -> list[list[Waiting]]:
    """What is a whole repository's comes first, and then the longest wait."""
    groups: dict[object, list[Waiting]] = defaultdict(list)
    for one in sorted(waits, key=lambda one: (one.number is not None, one.since)):
        groups[one.repo.id, one.number, one.about].append(one)
    return list(groups.values())


def rows(db: Session, groups: Sequence[list[Waiting]]) -> list[Row]:
    """Reads the words of just those that are shown."""
    keys = [(first.repo.id, first.number) for first, *_ in groups if first.number]
    shown = (Change.repo, Change.number, Change.title, Change.blockers)
    query = select(*shown).where(
        Change.repo.in_({repo for repo, _ in keys}),
        Change.number.in_({number for _, number in keys}),
        tuple_(Change.repo, Change.number).in_(keys),
    )
    changes = {(one.repo, one.number): one for one in db.execute(query)}
    ids = [first.about for first, *_ in groups if first.code == EXCEPTION]
    raised = db.scalars(select(AuditException).where(AuditException.id.in_(ids)))
    exceptions = {one.id: one for one in raised}
    return [
        Row(waits, changes.get((first.repo.id, first.number)), exceptions.get(first.about))
        for waits in groups
        for first in waits[:1]
    ]
