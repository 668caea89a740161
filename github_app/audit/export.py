"""The journal as JSON Lines or CSV."""

import csv
import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, TextIO

from sqlalchemy import select
from sqlalchemy.orm import Session

from github_app.audit.trail import BadInput
from ledger import bodies, journal
from ledger.work import Change, Repo

COLUMNS = (
    *("seq", "at", "kind", "actor", "repository", "repo", "node", "issue", "pull"),
    *("attempt", "run", "data", "bodies", "previous", "hash"),
)
_FORMULA_STARTS = tuple("=+-@\t\r\n")


def rows(db: Session, repository: str | None, number: int | None) -> Iterator[dict[str, Any]]:
    """`number` is a node or a pull request; either gives the entries of both."""
    names = {repo.id: repo.full_name for repo in db.scalars(select(Repo))}
    scope, numbers = None, {number}
    if repository:
        ids = [key for key, name in names.items() if name.casefold() == repository.casefold()]
        if not ids:
            known = ", ".join(sorted(names.values())) or "none"
            raise BadInput(
                f"The App knows no repository {repository}. Give --repo one of: {known}."
            )
        scope = journal.Scope(max(ids))
    if number is not None:
        if scope is None:
            raise BadInput("--number needs --repo OWNER/NAME.")
        named = (Change.number == number) | (Change.pull == number)
        for change in db.scalars(select(Change).filter_by(repo=scope.repo).where(named)):
            numbers |= {change.number, change.pull or change.number}
    return (
        {
            "seq": entry.seq,
            "at": entry.at.isoformat(timespec="microseconds"),
            "kind": entry.kind,
            "actor": entry.actor,
            "repository": names.get(entry.repo),
            **asdict(entry.scope),
            "data": journal.expand(db, entry),
            "bodies": list(bodies.references(entry.data)),
            "previous": entry.previous,
            "hash": entry.hash,
        }
        for entry in journal.walk(db, scope)
        if number is None or not numbers.isdisjoint({entry.node, entry.issue, entry.pull})
    )


def write_json_lines(entries: Iterator[dict[str, Any]], output: TextIO) -> None:
    for entry in entries:
        output.write(json.dumps(entry) + "\n")


def write_csv(entries: Iterator[dict[str, Any]], output: TextIO) -> None:
    # All cells are quoted, for spreadsheets that split at semicolons.
    writer = csv.writer(output, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    writer.writerows([spreadsheet_cell(entry[column]) for column in COLUMNS] for entry in entries)


def spreadsheet_cell(value: object) -> object:
    if isinstance(value, dict | list):
        return json.dumps(value)
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
