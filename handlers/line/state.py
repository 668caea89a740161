"""A line's row. Each move is journalled, and wakes the changes that it concerns."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy.orm import Session

from handlers.outputs import Outputs
from handlers.repository import Repository
from ledger.base import now
from ledger.line import Line
from ledger.queries import changes_where, codes
from ledger.work import Change
from policies.backoff import back_off
from policies.config import Policy
from policies.line.plan import Memory, Spot
from policies.messages import line as words
from policies.model.records import ChangeRecord
from policies.rules.blockers import minds_the_line

FIRST_RETRY_SECONDS = 60
LAST_RETRY_SECONDS = 2 * 3600
FALLBACK_LASTS = timedelta(hours=6)
RECENT_TURNS = 20


class LineState:
    def __init__(self, repo: Repository, lands_on: str) -> None:
        self.repo, self.target = repo, lands_on or repo.trunk
        with repo.store.read() as db:
            self.row = db.get(Line, (repo.id, lands_on)) or Line(repo=repo.id, lands_on=lands_on)

    @property
    def memory(self) -> Memory:
        kept = self.row.memory
        suspects = {int(number): onto for number, onto in kept.get("suspects", {}).items()}
        scouts = [Spot(tuple(members), *rest) for members, *rest in kept.get("scouts", ())]
        return Memory(kept.get("chain", []), suspects, scouts)

    @memory.setter
    def memory(self, memory: Memory) -> None:
        if memory != self.memory:
            suspects = {str(number): onto for number, onto in memory.suspects.items()}
            self.row.memory = {"chain": memory.chain, "suspects": suspects, "scouts": memory.scouts}
            with self.repo.store.write() as db:
                db.merge(self.row)

    def test(
        self, number: int, tip: str, waits_for: str, patience: timedelta, *, wake: bool
    ) -> None:
        """A move of the target leaves the deadline alone, or a busy one would starve the rest."""
        row = self.row
        if row.front != number or row.waits_for != waits_for:
            row.since, row.deadline = now(), now() + patience
        row.state, row.front, row.tip, row.waits_for = "testing", number, tip, waits_for
        with self.repo.store.write() as db:
            self.save(db, "line_testing", front=row.front, trunk=tip, deadline=row.deadline)
            if wake:
                self.repo.wake_change(db, number)

    def leave_idle(self) -> None:
        with self.repo.store.write() as db:
            self.release(db, self.row.front)

    def release(self, db: Session, number: int | None) -> None:
        """Takes the front from that change, if it has it."""
        row = self.row
        if row.front != number:
            return
        if row.state != "stopped":
            row.state = "idle"
        row.front = row.tip = row.waits_for = row.since = row.deadline = None
        self.save(db, "line_idle", former=number)
        for change in self._changes(db):
            if "turn" in codes(change) and not change.eligible_at:
                self.repo.wake_change(db, change.number)

    def landed(self, db: Session, number: int, policy: Policy | None) -> None:
        row = self.row
        if row.front == number and row.since:
            row.turns = [*row.turns, (now() - row.since).total_seconds()][-RECENT_TURNS:]
        # It has passed on its own pull request what it could not on a candidate.
        if policy and (names := row.alone.get(str(number))):
            self._fall_back(db, policy, words.only_candidates_fail(names))
        self.release(db, number)

    def set_aside(self, change: ChangeRecord, reason: str, *, again: bool, **found: Any) -> None:
        """It returns when something about it moves; with `again`, also after a growing pause."""
        row, key = self.row, str(change.number)
        times = row.set_aside.get(key, {}).get("times", 0)
        pause = timedelta(seconds=back_off(times + 1, FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS))
        until = (now() + pause).isoformat() if again else None
        entry = {"progress": change.progress, "reason": reason, "until": until, "times": times + 1}
        with self.repo.store.write() as db:
            live = {str(other.number) for other in self._changes(db)}
            kept = {number: old for number, old in row.set_aside.items() if number in live}
            row.set_aside = kept | {key: entry | found}
            node = change.number if change.is_node else None
            self.repo.record(db, "set_aside", entry | found, node=node, pull=change.pull)
            self.release(db, change.number)
            db.merge(row)
            self.repo.wake_change(db, change.number)

    def send_alone(self, change: ChangeRecord, checks: Sequence[str]) -> None:
        """To be tested on its own pull request. Any `checks` may fail only on candidates."""
        self.row.alone = self.row.alone | {str(change.number): list(checks)}
        with self.repo.store.write() as db:
            self.save(db, "line_sent_alone", number=change.number, checks=list(checks))
            self.repo.wake_change(db, change.number)

    def fall_back(self, policy: Policy, reason: str, change: ChangeRecord | None) -> None:
        """To one at a time. `change` is the one whose candidate showed the need."""
        with self.repo.store.write() as db:
            self._fall_back(db, policy, reason)
        if change and change.pull:
            Outputs(self.repo, change.number).notice(
                change.pull, "fallback", words.fallback(reason)
            )

    def stop(self, db: Session) -> None:
        self.release(db, self.row.front)
        self.row.state, self.row.stop_issue = "stopped", None
        self.save(db, "line_stopped")

    def save(self, db: Session, kind: str, **data: Any) -> None:
        db.merge(self.row)
        self.repo.record(db, kind, {"target": self.target, **data})

    def wake_entrants(self, db: Session) -> None:
        for change in self._changes(db):
            if change.eligible_at or minds_the_line(codes(change)):
                self.repo.wake_change(db, change.number)

    def _fall_back(self, db: Session, policy: Policy, reason: str) -> None:
        until = (now() + FALLBACK_LASTS).isoformat()
        self.row.fallback = {"reason": reason, "until": until, "policy": policy.digest}
        self.save(db, "line_fell_back", reason=reason, until=until)
        for change in self._changes(db):
            if change.eligible_at:
                self.repo.wake_change(db, change.number)

    def _changes(self, db: Session) -> list[Change]:
        return changes_where(db, self.repo.id, state="open", lands_on=self.row.lands_on)
