"""Storing a change, and waking whoever its new state concerns."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Any, Self, Unpack

from sqlalchemy.orm import Session

from handlers.repository import Repository
from ledger.base import now
from ledger.endings import note_ending
from ledger.queries import ancestors, changes_where, check_hints, codes, descendants, stack_of
from ledger.work import Change, Head
from policies.model.records import ENDED, ChangeRecord, Columns, HeadRecord
from policies.rules.blockers import REAPPROVAL
from policies.rules.check_news import CHECK_NEWS_SECONDS, may_settle_a_run, worth_a_look

# A deep stack is usually opened in one go, and each new member redraws it everywhere.
SMALL_STACK = 5
REDRAW_SECONDS = 60
_LINES_NEWS = {"eligible_at", "blockers", "base", "head", "progress", "entry", "parent"}
_CHILDRENS_NEWS = {
    *("state", "head", "released", "incoming", "for_children", "budget", "pull", "onto", "lands_on")
}


@dataclass(frozen=True)
class Writer:
    """Writes the rows of one change. `change` is as a decision would have it."""

    repo: Repository
    change: ChangeRecord
    # When the pass began to read GitHub.
    started: datetime

    def changing(self, **columns: Unpack[Columns]) -> Self:
        return replace(self, change=replace(self.change, **columns))

    def journal(self, db: Session, kind: str, data: Mapping[str, Any], **ids: Any) -> None:
        node = self.change.number if self.change.is_node else None
        self.repo.record(db, kind, data, node=node, pull=self.change.pull, **ids)

    def add_head(self, db: Session, commit: str, base: str, target: str, **more: Any) -> None:
        lands_on = self.change.lands_on
        parent = self.change.parent if target != (lands_on or self.repo.trunk) else None
        more = {"parent": parent, "lands_on": lands_on, **more}
        more |= {"commit": commit, "base": base, "target": target}
        db.add(Head(repo=self.repo.id, number=self.change.number, **more))

    def add_heads(self, heads: tuple[HeadRecord, ...]) -> None:
        for head in heads:
            self.repo.keep_scratch(head.base)
            with self.repo.store.write() as db:
                more = {
                    name: getattr(head, name) for name in ("origin", "parent", "lands_on", "at")
                }
                self.add_head(db, head.commit, head.base, head.target, **more)

    def save(self, db: Session) -> None:
        repo, names = self.repo, (field.name for field in fields(self.change))
        columns = {name: getattr(self.change, name) for name in names if name != "updated_at"}
        stored = db.get(Change, (repo.id, self.change.number))
        before = {name: getattr(stored, name) for name in columns} if stored else {}
        moved = {name for name, value in columns.items() if before.get(name, ()) != value}
        updated_at = stored.updated_at if stored and not moved else now()
        row = db.merge(
            Change(repo=repo.id, looked_at=self.started, updated_at=updated_at, **columns)
        )
        db.flush()
        if moved & {"state", "blockers", "facts"}:
            self.journal(
                db, "judged", {"state": row.state, "blockers": row.blockers, "inputs": row.facts}
            )
        if moved and (row.state in ENDED or before.get("state") in ENDED):
            note_ending(db, row)
        _wake_stack(repo, db, row, before, moved)
        _wake_on_what_we_missed(repo, db, row, moved)
        in_line = row.eligible_at or "eligible_at" in moved or REAPPROVAL in codes(row)
        if (in_line and moved & _LINES_NEWS) or (
            moved & {"state", "target", "lands_on"} and (before or row.state == "landed")
        ):
            repo.wake_line(db)


def _wake_stack(
    repo: Repository, db: Session, row: Change, before: Mapping[str, Any], moved: set[str]
) -> None:
    if not moved:
        return
    later = descendants(db, repo.id, row.number)
    if row.pull and row.is_node:
        later += changes_where(db, repo.id, parent=row.pull)
    concerned: list[Change] = []
    if moved & _CHILDRENS_NEWS:
        concerned += [child for child in later if child.parent in (row.number, row.pull)]
    if moved & {"state", "head", "target"} and before.get("head"):
        # Of the pull requests that share a commit, only one writes its checks.
        concerned += changes_where(db, repo.id, head=before["head"])
    if "pull" in moved and row.branch:
        concerned += changes_where(db, repo.id, target=row.branch)
    left_or_rejoined = "state" in moved and "aborted" in (row.state, before.get("state"))
    if left_or_rejoined:
        concerned += later
    parents = {row.parent, before.get("parent")}
    earlier = [one for parent in parents for one in ancestors(db, repo.id, parent)]
    asks = row.merge_asked or any(child.merge_asked for child in later)
    asked_anew = row.merge_asked != before.get("merge_asked", False)
    if asked_anew or (asks and ("parent" in moved or left_or_rejoined)):
        concerned += earlier
    urgent_for = row.entry.get("urgent_for")
    if urgent_for != before.get("entry", {}).get("urgent_for") or (urgent_for and "state" in moved):
        concerned += earlier
    if moved & {"released", "state", "parent"}:
        concerned += [one for one in earlier if "would-expose" in codes(one)]
    if moved & {"head", "pushing", "state", "target"}:
        concerned += [one for one in earlier if one.number == row.parent and one.incoming]
    if "state" in moved and row.state == "landed":
        # A node may be waiting for this one as its prerequisite.
        concerned += changes_where(db, repo.id, state="building", pull=None)
    for other in {one.number for one in concerned if one.state != "landed"} - {row.number}:
        repo.wake_change(db, other)
    if row.pull and (moved & {"pull", "parent"} or left_or_rejoined):
        _redraw(repo, db, row, before)


def _redraw(repo: Repository, db: Session, row: Change, before: Mapping[str, Any]) -> None:
    members = stack_of(db, row)
    for former in ancestors(db, repo.id, before.get("parent"))[:1]:
        members += stack_of(db, former)
    pause = 0 if len({member.number for member in members}) <= SMALL_STACK else REDRAW_SECONDS
    if len(members) > 1 or before.get("pull"):
        for number in {member.number for member in members if member.state not in ENDED}:
            repo.services.jobs.wake(db, f"diagram:{repo.id}:{number}", pause)


def _wake_on_what_we_missed(repo: Repository, db: Session, row: Change, moved: set[str]) -> None:
    """Until this row named its head and its parent, their news could not find it."""
    again = False
    if row.head and moved & {"head", "checks"}:
        hints = check_hints(db, repo.id, row.head)
        heard = {hint.name: hint.state for hint in hints if hint.at >= row.looked_at}
        when = worth_a_look(row.checks, heard)
        again = when == "now" or any(may_settle_a_run(row.checks, *news) for news in heard.items())
        if when == "soon":
            repo.wake_change(db, row.number, CHECK_NEWS_SECONDS)
    if "parent" in moved:
        parents = ancestors(db, repo.id, row.parent)[:1]
        again = again or any(parent.updated_at >= row.looked_at for parent in parents)
    if again:
        repo.wake_change(db, row.number)
