"""What a delivery comes to. It is committed together with the delivery's being done."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from handlers.backlog import judge_again
from handlers.repository import Repository
from ledger.flakes import CheckResult, note_result
from ledger.line import Candidate
from ledger.queries import change_for, changes_where, check_hints, codes, recorded_acts
from ledger.work import Act, CheckHint
from policies.model.line import UNDER_WAY
from policies.rules.check_news import (
    CHECK_NEWS_SECONDS,
    is_decisive,
    may_settle_a_run,
    worth_a_look,
)


@dataclass
class Effects:
    repo: Repository
    received_at: datetime
    acts: list[Act] = field(default_factory=list)
    hints: list[CheckHint] = field(default_factory=list)
    results: list[CheckResult] = field(default_factory=list)
    # Issues and pull requests whose change must look again.
    numbers: set[int] = field(default_factory=set)
    trunk_moved: bool = False
    trunk_concerned: bool = False
    line_concerned: bool = False
    rules_changed: bool = False

    def __bool__(self) -> bool:
        moves = (self.trunk_moved, self.trunk_concerned, self.line_concerned, self.rules_changed)
        return any((self.acts, self.hints, self.numbers, *moves))

    def act(
        self,
        kind: str,
        key: str,
        actor: str,
        at: datetime | None = None,
        *,
        number: int | None = None,
        branch: str | None = None,
        **data: Any,
    ) -> None:
        self.acts.append(
            Act(
                repo=self.repo.id,
                key=key,
                kind=kind,
                actor=actor.lower(),
                at=at or self.received_at,
                received_at=self.received_at,
                number=number,
                branch=branch,
                data=data,
            )
        )

    def recorded(self, *keys: str) -> set[str]:
        with self.repo.store.read() as db:
            return recorded_acts(db, self.repo.id, keys)

    def commit(self, db: Session) -> None:
        repo = self.repo
        for act in self.acts:
            if not recorded_acts(db, repo.id, [act.key]):
                self._store(db, act)
        for hint in self.hints:
            db.merge(hint)
        for result in self.results:
            note_result(db, result)
        for head in {hint.head for hint in self.hints}:
            self._route_checks(db, head)
        for number in self.numbers:
            change = change_for(db, repo.id, number)
            repo.wake_change(db, change.number if change else number)
        if self.rules_changed:
            judge_again(repo, db, {})
        if self.trunk_moved or self.trunk_concerned or self.rules_changed:
            repo.wake_trunk(db)
        if self.trunk_moved or self.line_concerned:
            repo.wake_line(db)

    def _store(self, db: Session, act: Act) -> None:
        db.add(act)
        change = change_for(db, act.repo, act.number) if act.number else None
        if act.branch:
            change = next(reversed(changes_where(db, act.repo, branch=act.branch)), None)
        pull = change.pull if change else act.number if act.kind == "review" else None
        node = change.number if change and change.is_node else None
        if "issue" in act.data:
            node = act.number
        issue = act.number if act.number and act.number != pull else None
        data = {"at": act.at, "branch": act.branch, **act.data}
        self.repo.record(
            db, f"act_{act.kind}", data, actor=act.actor, node=node, issue=issue, pull=pull
        )

    def _route_checks(self, db: Session, head: str) -> None:
        changes = changes_where(db, self.repo.id, head=head)
        running = select(Candidate.checks).filter_by(repo=self.repo.id, commit=head)
        running = running.where(Candidate.state.in_(UNDER_WAY))
        candidate = None if changes else db.scalar(running)
        hints = check_hints(db, self.repo.id, head) if changes or candidate else []
        heard = {hint.name: hint.state for hint in hints}

        def settles_a_run(known: Mapping[str, str]) -> bool:
            news = (hint for hint in self.hints if hint.head == head)
            return any(may_settle_a_run(known, hint.name, hint.state) for hint in news)

        if candidate and (is_decisive(candidate, heard) or settles_a_run(candidate)):
            self.repo.wake_line(db)
        for change in changes:
            when = "now" if settles_a_run(change.checks) else worth_a_look(change.checks, heard)
            # GitHub's rules may wait for a check that is not among the required ones.
            when = when or ("soon" if "set-aside" in codes(change) else None)
            if change.state != "landed" and when:
                self.repo.wake_change(db, change.number, 0 if when == "now" else CHECK_NEWS_SECONDS)
