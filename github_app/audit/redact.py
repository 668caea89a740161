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
MIN_TEXT_CHARACTERS = bodies.REDACTABLE_CHARACTERS
MASK = "[redacted]"
# Where agents' and tests' output is copied outside the journal.
COPIES: dict[type[Run] | type[Attempt], tuple[str, ...]] = {
    Run: ("request", "result", "live_output", "note"),
    Attempt: ("feedback", "why", "evidence"),
}


@dataclass(frozen=True)
class Redaction:
    hashes: Sequence[str]
    masked_rows: int
    # Tables that still hold the text, with the number of rows.
    remaining: Sequence[tuple[str, int]] = ()


def redact_bodies(store: Store, hashes: Sequence[str], actor: str, reason: str) -> Redaction:
    """All of them, or none."""
    hashes = list(dict.fromkeys(hashes))
    with store.read() as db:
        contents = [bodies.unpack(db, {bodies.BODY: key}) for key in hashes]
    texts = [content for content in contents if isinstance(content, str)]
    return Redaction(hashes, _remove(store, hashes, texts, actor, reason))


def redact_text(store: Store, text: str, actor: str, reason: str) -> Redaction:
    if len(text) < MIN_TEXT_CHARACTERS:
        raise BadInput(f"Give at least {MIN_TEXT_CHARACTERS} characters of the text.")
    if text in reason:
        raise BadInput("The reason goes into the journal, so it must not hold the text.")
    with store.read() as db:
        hashes = bodies.containing(db, text)
    masked_rows = _remove(store, hashes, [text], actor, reason)
    with store.read() as db:
        return Redaction(hashes, masked_rows, _remaining(db, text))


def _remove(
    store: Store, hashes: Sequence[str], texts: Sequence[str], actor: str, reason: str
) -> int:
    """Empties the bodies and masks the texts in their copies. Returns how many rows held one."""
    # Searching is slow, and the App's writes would wait for it.
    with store.read() as db:
        copies = [
            (model, key, text)
            for model, columns in COPIES.items()
            for text in texts
            for key in db.scalars(
                select(model.id).where(_holds([getattr(model, name) for name in columns], text))
            )
        ]
    rows = sorted({(model.__tablename__, key) for model, key, _ in copies})
    with store.write() as db:
        if store.is_sqlite:  # Or freed pages would keep their content.
            db.connection().exec_driver_sql("PRAGMA secure_delete=ON")
        for body in hashes:
            try:
                journal.redact(db, body, actor, reason)
            except LookupError as error:
                raise BadInput(f"{error} Nothing was redacted.") from None
        for model, key, text in copies:
            row = db.get_one(model, key)
            for name in COPIES[model]:
                setattr(row, name, _masked(getattr(row, name), text))
        if rows:
            data = {"rows": rows, "reason": reason}
            journal.record(db, "copies_masked", actor, journal.Scope(0), data)
    return len(rows)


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
