"""What a page is given, once its visitor may see the repository, and what it gives back."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Select
from sqlalchemy.orm import QueryableAttribute, Session
from starlette.requests import Request

from handlers.services import Services
from ledger.endings import Ending
from ledger.queries import change_for
from ledger.work import Change, Repo

Row = TypeVar("Row")

# Any more digits would not fit a database's integer, once multiplied by a page's size.
_NUMBER = re.compile(r"[1-9][0-9]{0,14}")
MAX_TYPED_CHARACTERS = 200
EARLIEST, LATEST = date(1970, 1, 1), date(2999, 12, 31)


class Missing(Exception):
    """The repository holds no such thing. The message is for the visitor."""


class BadQuery(Exception):
    """What was typed into a form or an address cannot be used. The message is for the visitor."""


class Page:
    def __init__(self, template: str, status: int = 200, /, **values: Any) -> None:
        self.template = template
        self.status = status
        self.values = values


@dataclass(frozen=True)
class Download:
    # Letters, digits, dots and dashes only, since it goes into a header.
    name: str
    content: bytes


@dataclass(frozen=True)
class PagePart(Generic[Row]):
    """One page of a longer list."""

    rows: Sequence[Row]
    number: int
    has_more: bool


@dataclass(frozen=True)
class Asking:
    request: Request
    services: Services

    def text(self, name: str) -> str:
        given = self.request.query_params.get(name, "").strip()
        if len(given) > MAX_TYPED_CHARACTERS:
            raise BadQuery(f"“{name}” may have {MAX_TYPED_CHARACTERS} characters. Shorten it.")
        return given

    def choice(self, name: str, choices: Collection[str], default: str = "") -> str:
        given = self.text(name)
        if given and given not in choices:
            raise BadQuery(f"“{name}” must be one of {', '.join(choices)}.")
        return given or default

    def day(self, name: str) -> date | None:
        if not (given := self.text(name)):
            return None
        with suppress(ValueError):
            if EARLIEST <= (day := date.fromisoformat(given)) <= LATEST:
                return day
        raise BadQuery(f"“{given}” is not a date that can be used. Write it like 2026-03-31.")

    def days(self) -> tuple[date | None, date | None]:
        """A period's first and last, both included."""
        first, last = self.day("from"), self.day("to")
        if first and last and last < first:
            raise BadQuery(f"The period ends on {last}, before it starts on {first}. Swap them.")
        return first, last

    def number(self, name: str) -> int | None:
        """From the path, or else the query."""
        given = self.request.path_params.get(name) or self.request.query_params.get(name)
        if not given:
            return None
        if not _NUMBER.fullmatch(given):
            raise Missing(f"The {name} in this address must be a whole number above zero.")
        return int(given)

    def part(self, rows: Sequence[Row], size: int) -> PagePart[Row]:
        page = self.number("page") or 1
        return PagePart(rows[(page - 1) * size : page * size], page, len(rows) > page * size)

    def query_part(self, db: Session, query: Select[Row], size: int) -> PagePart[Row]:
        page = self.number("page") or 1
        rows = db.scalars(query.offset((page - 1) * size).limit(size + 1)).all()
        return PagePart(rows[:size], page, len(rows) > size)


@dataclass(frozen=True)
class Visit(Asking):
    """To one repository."""

    repo: Repo

    def change(self, db: Session) -> Change:
        """The address may name a node, its pull request, or one of its sub-issues."""
        number = self.number("number")
        if number and (change := change_for(db, self.repo.id, number)):
            return change
        raise Missing(f"Foureyes has no record of #{number} in this repository.")

    def ending(self, change: Change) -> Ending | None:
        with self.services.store.read() as db:
            return db.get(Ending, (change.repo, change.number))


@dataclass(frozen=True)
class Survey(Asking):
    """Of several repositories. Every query keeps to `repos`."""

    repos: Mapping[int, Repo]

    def within(self, column: QueryableAttribute[int]) -> ColumnElement[bool]:
        # Adding 0 keeps the database to the index on time, which serves all repositories at once.
        return (column + 0).in_(self.repos)
