"""Removing what should never have been kept."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Text, func, or_, select, type_coerce
from sqlalchemy.orm import Session

from github_app.audit.trail import BadInput
from ledger import bodies, journal
from ledger.base import AnyText, JsonText
from ledger.migrations.models import all_tables
from ledger.store import Store
from ledger.work import Attempt, Run

# Shorter text would also be found in ordinary words and in the tables' own values.
MIN_TEXT_CHARACTERS = 12
MASK = "[redacted]"
# Where agents' and tests' output is copied outside the journal.
COPIES: dict[type[Run] | type[Attempt], tuple[str, ...]] = {
    Run: ("request", "result", "live_output", "note"),
    Attempt: ("feedback", "why", "evidence"),
}


@dataclass(frozen=True)
class Redaction:
    hashes: Sequence[str]
    masked_rows: int = 0
    # Tables that still hold the text, with the number of rows.
    remaining: Sequence[tuple[str, int]] = ()


def redact_bodies(store: Store, hashes: Sequence[str], actor: str, reason: str) -> Redaction:
    """All of them, or none."""
    with store.write() as db:
        return _redact(store, db, list(dict.fromkeys(hashes)), actor, reason)


def redact_text(store: Store, text: str, actor: str, reason: str) -> Redaction:
    if len(text) < MIN_TEXT_CHARACTERS:
        raise BadInput(f"Give at least {MIN_TEXT_CHARACTERS} characters of the text.")
    if text in reason:
        raise BadInput("The reason goes into the journal, so it must not hold the text.")
    # Searching is slow, and the App's writes would wait for it.
    with store.read() as db:
        hashes = bodies.containing(db, text)
        copies = [
            (model, key)
            for model, columns in COPIES.items()
            for key in db.scalars(
                select(model.id).where(_holds([getattr(model, name) for name in columns], text))
            )
        ]
    with store.write() as db:
        _redact(store, db, hashes, actor, reason)
        for model, key in copies:
            row = db.get_one(model, key)
            for name in COPIES[model]:
                setattr(row, name, _masked(getattr(row, name), text))
        if copies:
            data = {"rows": [[model.__tablename__, key] for model, key in copies], "reason": reason}
            journal.record(db, "copies_masked", actor, journal.Scope(0), data)
    with store.read() as db:
        return Redaction(hashes, len(copies), _remaining(db, text))


def _redact(store: Store, db: Session, hashes: Sequence[str], actor: str, reason: str) -> Redaction:
    if store.is_sqlite:  # Or freed pages would keep their content.
        db.connection().exec_driver_sql("PRAGMA secure_delete=ON")
    for key in hashes:
        try:
            journal.redact(db, key, actor, reason)
        except LookupError as error:
            raise BadInput(f"{error} Nothing was redacted.") from None
    return Redaction(hashes)


def _remaining(db: Session, text: str) -> list[tuple[str, int]]:
    found = []
    for name, table in sorted(all_tables().tables.items()):
        columns = [c for c in table.columns if isinstance(c.type, AnyText | JsonText)]
        query = select(func.count()).select_from(table)
        if columns and (count := db.scalar(query.where(_holds(columns, text)))):
            found.append((name, count))
    return found


def _holds(columns: Sequence[Any], text: str) -> Any:
    """Unlike LIKE, this heeds case on every database."""
    raw = [type_coerce(column, Text) for column in columns]
    forms = {text, json.dumps(text)[1:-1]}
    return or_(*(func.replace(column, form, "") != column for column in raw for form in forms))


def _masked(value: Any, text: str) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, text) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, text) for item in value]
    return value.replace(text, MASK) if isinstance(value, str) else value
