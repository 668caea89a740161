"""Writes a run's row and its journal entries while it runs, and notices when it is to stop."""

import time
from collections.abc import Mapping
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from handlers.repository import APP_ACTOR
from handlers.run.context import Watcher
from handlers.services import Services
from ledger import journal
from ledger.base import now
from ledger.work import Run
from policies.config.budget import Limits
from policies.runs.capacity import node_limit_reached
from sandbox.errors import OverLimit
from sandbox.gateway.prices import Pricing
from sandbox.gateway.wire.transcript import Exchange
from sandbox.gateway.wire.usage import Usage
from sandbox.presets.live_output import LiveOutput

LIVE_SECONDS = 1.0


class Cancelled(Exception):
    """Nobody wants this run's result any more."""


def scope(run: Run) -> journal.Scope:
    return journal.Scope(run.repo, run.node, run.issue, attempt=run.attempt, run=run.id)


class RunRecorder(Watcher):
    def __init__(self, services: Services, run: Run) -> None:
        self._store = services.store
        self._run = run
        self._shown, self._shown_at = "", time.monotonic()
        self.pricing: Pricing | None = None
        self._money: float | None = None
        self.preset: str | None = None
        self._live = LiveOutput()
        self.usage = Usage()

    @property
    def live_output(self) -> str:
        return self._live.text

    def poll(self) -> None:
        with self._store.read() as db:
            state, cancel = db.execute(
                select(Run.state, Run.cancel).filter_by(id=self._run.id)
            ).one()
        if cancel or state != "running":
            raise Cancelled
        if self.live_output != self._shown and time.monotonic() - self._shown_at >= LIVE_SECONDS:
            self._shown, self._shown_at = self.live_output, time.monotonic()
            with self._store.write() as db:
                self._update(db, live_output=self._shown)

    def check_node_budget(self, limits: Limits) -> None:
        """From the store, since the node's other agents may be running on other machines."""
        if not (limits.node_money or limits.node_minutes):
            return
        run = self._run
        with self._store.read() as db:
            agents = db.execute(
                select(Run.money, Run.started_at, Run.ended_at)
                .filter_by(repo=run.repo, node=run.node, epoch=run.epoch)
                .where(Run.role != "runner", Run.started_at.is_not(None))
            ).all()
        money = sum(one.money or 0 for one in agents)
        seconds = sum(((one.ended_at or now()) - one.started_at).total_seconds() for one in agents)
        if limit := node_limit_reached(limits, money, seconds / 60):
            raise OverLimit(limit)

    def printed(self, text: str) -> None:
        self._live.printed(text)

    def exchanged(self, exchange: Exchange) -> None:
        # With each call, so that a crash cannot lose what was spent.
        self.usage += exchange.usage
        if self.pricing:
            self._money = (self._money or 0) + self.pricing(exchange.usage)
        with self._store.write() as db:
            self._update(db, tokens=self.usage.total, money=self._money)
            data = exchange.model_dump(mode="json")
            journal.record(db, "model_exchange", APP_ACTOR, scope(self._run), data)
        self._live.exchanged(exchange, self.preset)

    def record(self, kind: str, data: Mapping[str, Any]) -> None:
        with self._store.write() as db:
            journal.record(db, kind, APP_ACTOR, scope(self._run), data)

    def _update(self, db: Session, **values: Any) -> None:
        db.execute(update(Run).filter_by(id=self._run.id).values(**values))
