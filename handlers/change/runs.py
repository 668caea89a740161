"""Asking for containers. A gate asks a question by key, and only looks its answer up."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import defer

from handlers.messages import node as words
from handlers.repository import Repository
from ledger.base import now
from ledger.work import Run
from policies.runs import RunRequest, RunResult

ACTIVE = ("queued", "running")
MAX_SECONDS_BETWEEN_TRIES = 300


def run_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Answer:
    """`result` is None until a run has given one, and `note` may then say what it waits for."""

    run: int | None = None
    result: RunResult | None = None
    note: str = ""
    # Lost runs have used the whole token budget. `result` says so, and only a person can go on.
    given_up: bool = False


class Runs:
    """A node's runs. With `start` off, as for the line, it only looks results up."""

    def __init__(self, repo: Repository, node: int, *, start: bool = True) -> None:
        self._repo = repo
        self._node = node
        self._start = start
        self._wanted: set[int] = set()
        with repo.store.read() as db:
            query = select(Run).filter_by(repo=repo.id, node=node).order_by(Run.id)
            self.rows = list(db.scalars(query.options(defer(Run.request), defer(Run.live_output))))

    def ask(
        self,
        key: str,
        request: Callable[[], RunRequest] | None,
        *,
        epoch: str,
        purpose: str,
        issue: int | None = None,
        attempt: int | None = None,
    ) -> Answer:
        """Starts a run unless one has answered or is answering. Without `request`, never does."""
        rows = [row for row in self.rows if row.key == key and not _withdrawn(row)]
        for row in reversed(rows):
            # Tests that passed stay passed. Anything else is asked again in a new epoch.
            if row.state == "done" and (row.epoch == epoch or row.result["outcome"] == "passed"):
                return Answer(row.id, RunResult.model_validate(row.result))
        if rows and rows[-1].state in ACTIVE:
            self._wanted.add(rows[-1].id)
            return Answer(rows[-1].id, note=rows[-1].note)
        lost = [row for row in rows if row.state == "lost" and row.epoch == epoch]
        note = lost[-1].note if lost else ""
        if self._used_the_budget(lost):
            reason = words.lost_runs_spent(len(lost), sum(row.tokens for row in lost), note)
            result = RunResult(outcome="limit", limit="tokens", reason=reason)
            return Answer(lost[-1].id, result, given_up=True)
        if request is None or not self._start or self._backs_off(lost):
            return Answer(note=note)
        asked = request()
        row = Run(
            repo=self._repo.id,
            node=self._node,
            issue=issue or self._node,
            attempt=attempt,
            epoch=epoch,
            role=asked.role,
            purpose=purpose,
            key=key,
            request=asked.model_dump(mode="json"),
        )
        with self._repo.store.write() as db:
            db.add(row)
            db.flush()
            self._repo.services.jobs.wake(db, f"run:{row.id}")
        self.rows.append(row)
        self._wanted.add(row.id)
        return Answer(row.id, note=note)

    def cancel_the_rest(self) -> None:
        """Stops every run that this pass did not ask for: nobody would read its result."""
        for row in self.rows:
            if row.state in ACTIVE and not row.cancel and row.id not in self._wanted:
                with self._repo.store.write() as db:
                    db.execute(update(Run).filter_by(id=row.id).values(cancel=True))
                    ids: dict[str, Any] = {"node": self._node, "issue": row.issue, "run": row.id}
                    self._repo.record(db, "run_cancel_asked", {"purpose": row.purpose}, **ids)
                    self._repo.services.jobs.wake(db, f"run:{row.id}")
                row.cancel = True

    def _used_the_budget(self, lost: list[Run]) -> bool:
        """A lost run costs no attempt, so without this each would get a budget of its own."""
        spent = sum(row.tokens for row in lost)
        if not spent:
            return False
        with self._repo.store.read() as db:
            request = RunRequest.model_validate(db.get_one(Run, lost[-1].id).request)
        return spent >= request.limits.tokens

    def _backs_off(self, lost: list[Run]) -> bool:
        """The first loss is tried again at once, later ones after a growing pause."""
        if len(lost) < 2:
            return False
        pause = min(2 ** (len(lost) - 2), MAX_SECONDS_BETWEEN_TRIES)
        left = pause - (now() - (lost[-1].ended_at or lost[-1].created_at)).total_seconds()
        if left > 0:
            with self._repo.store.write() as db:
                self._repo.wake_change(db, self._node, left)
        return left > 0


def _withdrawn(row: Run) -> bool:
    return row.state == "cancelled" or (row.cancel and row.state != "done")
