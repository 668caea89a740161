"""One container: its output as it runs, its result, and its agent's talk with the model."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from github_app.dashboard.visit import Missing, Page, Visit
from ledger import bodies
from ledger.journal import JournalEntry
from ledger.work import Change, Run
from policies.model.records import ACTIVE
from sandbox.gateway.wire.transcript import Exchange, TranscriptStep, steps

EXCHANGE = "model_exchange"
EXCHANGES_PER_PAGE = 40


@dataclass(frozen=True)
class Turn:
    entry: JournalEntry
    exchange: Exchange
    steps: list[TranscriptStep]


def page(visit: Visit) -> Page:
    repo, number = visit.repo.id, visit.number("run")
    with visit.services.store.read() as db:
        run = db.scalars(select(Run).filter_by(repo=repo, id=number)).first()
        if run is None:
            raise Missing(f"This repository has no run {number}.")
        # With the kind in the query, SQLite may pick the index of kinds and read every run's.
        own = select(JournalEntry.seq, JournalEntry.kind).where(
            JournalEntry.repo == repo, JournalEntry.run == run.id
        )
        kinds = db.execute(own.order_by(JournalEntry.seq)).all()
        seqs = [seq for seq, kind in kinds if kind == EXCHANGE]
        pictures = [
            db.get_one(JournalEntry, seq).data for seq, kind in kinds if kind == "screenshot"
        ]
        part = visit.part(seqs, EXCHANGES_PER_PAGE)
        entries = db.scalars(
            select(JournalEntry).where(JournalEntry.seq.in_(part.rows)).order_by(JournalEntry.seq)
        ).all()
        exchanges = map(_exchange, bodies.unpack(db, [entry.data for entry in entries]))
        return Page(
            "run.html",
            live=run.state in ACTIVE,
            run=run,
            change=db.get(Change, (repo, run.node)),
            part=part,
            screenshots=bodies.unpack(db, pictures),
            first=(part.number - 1) * EXCHANGES_PER_PAGE + 1,
            total=len(seqs),
            turns=[Turn(e, x, steps([x])) for e, x in zip(entries, exchanges, strict=True)],
        )


def _exchange(data: dict[str, Any]) -> Exchange:
    """A redacted body reads as a string, wherever it stood."""
    request, reply = data.get("request", {}), data.get("reply", {})
    if isinstance(request, str):
        request = {"input": request}
    for name in ("messages", "input"):
        if isinstance(sent := request.get(name), list):
            request[name] = [
                {"role": "user", "content": m} if isinstance(m, str) else m for m in sent
            ]
    if isinstance(reply, str):
        reply = {"content": [reply]}
    for name in ("content", "output"):
        if isinstance(given := reply.get(name), list):
            reply[name] = [{"text": item} if isinstance(item, str) else item for item in given]
    return Exchange.model_validate(data | {"request": request, "reply": reply})
