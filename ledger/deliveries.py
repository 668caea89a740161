"""Webhooks, kept from before they are acknowledged until intake has dealt with them."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Index,
    and_,
    bindparam,
    delete,
    false,
    func,
    insert,
    or_,
    select,
    update,
)
from sqlalchemy.orm import Mapped, Session, mapped_column
from zstandard import ZstdCompressor, decompress

from ledger.base import Base, now

# Longer than GitHub offers redelivery (7 days on Enterprise Server), so a repeat is recognised.
RETENTION = timedelta(days=8)
PRUNED_AT_ONCE = 5000
# So many unread within so long are a burst. GitHub waits for each answer and never repeats a
# delivery, so storing then comes first, and intake takes only one batch in that time.
BURST_DELIVERIES = 50
BURST_SECONDS = 0.5
RETRY_SECONDS = (1, 5, 30, 120, 600, 3600)  # and the last from then on


class Arrival(NamedTuple):
    guid: str
    event: str
    repo: int  # GitHub's id, or 0 for an event about no single repository
    body: bytes  # a JSON object, or nothing if there is nothing to read


class Delivery(Base):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "processed", "repo", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    guid: Mapped[str] = mapped_column(unique=True)
    event: Mapped[str]
    repo: Mapped[int]
    received_at: Mapped[datetime] = mapped_column(index=True)
    processed: Mapped[bool]
    failures: Mapped[int]
    retry_at: Mapped[datetime | None]  # set while it is put off
    # Compressed, since writing it is most of what an answer waits for. Emptied once processed.
    body: Mapped[bytes] = mapped_column(repr=False)

    @cached_property
    def payload(self) -> dict[str, Any]:
        payload: dict[str, Any] = json.loads(decompress(self.body))
        return payload


# Built once, since every acknowledgement waits for them.
_KNOWN = select(Delivery.guid).where(Delivery.guid.in_(bindparam("guids", expanding=True)))
_INSERT = insert(Delivery)
_OLDEST_OF_A_BURST = (
    select(Delivery.id)
    .where(Delivery.received_at > bindparam("since"), Delivery.body != b"")
    .offset(BURST_DELIVERIES - 1)
    .limit(1)
)


def receive(db: Session, arrivals: Sequence[Arrival]) -> list[Arrival]:
    """Stores and returns those not seen before. The caller wakes their intake."""
    seen = known(db, [arrival.guid for arrival in arrivals])
    new = []
    for arrival in arrivals:
        if arrival.guid not in seen:
            seen.add(arrival.guid)
            new.append(arrival)
    if new:
        at, compress = now(), ZstdCompressor(level=1).compress
        rows = [
            {"guid": guid, "event": event, "repo": repo, "body": body and compress(body)}
            | {"received_at": at, "failures": 0, "processed": not body}
            for guid, event, repo, body in new
        ]
        db.connection().execute(_INSERT, rows)
    return new


def known(db: Session, guids: Collection[str]) -> set[str]:
    return set(db.connection().scalars(_KNOWN, {"guids": list(guids)}))


def pending(db: Session, repo: int, limit: int) -> list[Delivery]:
    """The repository's deliveries that are due, in the order in which they arrived."""
    query = select(Delivery).filter_by(repo=repo).where(_due()).order_by(Delivery.id)
    return list(db.scalars(query.limit(limit)))


def is_pending(db: Session, repo: int, event: str) -> bool:
    query = select(Delivery.id).filter_by(repo=repo, event=event).where(_due())
    return db.scalar(query.limit(1)) is not None


def in_a_burst(db: Session) -> bool:
    since = now() - timedelta(seconds=BURST_SECONDS)
    return db.connection().scalar(_OLDEST_OF_A_BURST, {"since": since}) is not None


def count_pending(db: Session) -> int:
    return db.scalar(select(func.count()).select_from(Delivery).where(_due())) or 0


def count_put_off(db: Session) -> int:
    failing = select(func.count()).select_from(Delivery).filter_by(processed=False)
    return db.scalar(failing.where(Delivery.failures > 0)) or 0


def put_off(db: Session, delivery: Delivery) -> None:
    """For longer each time."""
    pause = timedelta(seconds=RETRY_SECONDS[min(delivery.failures, len(RETRY_SECONDS) - 1)])
    chosen = update(Delivery).filter_by(id=delivery.id)
    db.connection().execute(chosen.values(failures=delivery.failures + 1, retry_at=now() + pause))


def shelve(db: Session, delivery: Delivery) -> None:
    """Until it is brought forward or pruned."""
    chosen = update(Delivery).filter_by(id=delivery.id)
    db.connection().execute(chosen.values(failures=0, retry_at=now() + RETENTION))


def bring_forward(db: Session, repo: int) -> int:
    """Makes all of a repository's deliveries due, and says how many there are."""
    waiting = update(Delivery).filter_by(processed=False, repo=repo)
    return db.connection().execute(waiting.values(retry_at=None)).rowcount


def next_retry(db: Session, repo: int) -> datetime | None:
    return db.scalar(select(func.min(Delivery.retry_at)).filter_by(processed=False, repo=repo))


def mark_done(db: Session, *done: Delivery) -> None:
    chosen = update(Delivery).where(Delivery.id.in_([delivery.id for delivery in done]))
    db.connection().execute(chosen.values(processed=True, body=b""))


def prune(db: Session) -> int:
    """Deletes a batch of old deliveries, never one that was not tried, and says how many."""
    tried = or_(Delivery.processed, Delivery.retry_at.is_not(None))
    old = select(Delivery.id).where(Delivery.received_at < now() - RETENTION, tried)
    batch = delete(Delivery).where(Delivery.id.in_(old.limit(PRUNED_AT_ONCE)))
    return db.connection().execute(batch).rowcount


def _due() -> ColumnElement[bool]:
    in_turn = or_(Delivery.retry_at.is_(None), Delivery.retry_at <= now())
    return and_(Delivery.processed == false(), in_turn)
