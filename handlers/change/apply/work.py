"""Recording a node's attempts, what it was told, and work that waits for release."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from handlers.change.apply.state import Writer
from handlers.change.read.store import OTHER_CI_FOUND
from handlers.outputs import Outputs
from ledger.base import now
from ledger.work import Attempt, Context
from policies.model.records import AttemptRecord, ContextRecord
from policies.model.steps import BeginAttempts, ShowManifest, ShowWork
from policies.rules.attempts import UNDER_WAY
from policies.rules.marker import Cause

_JOURNALLED = ("state", "commit", "start", "onto", "test_run", "verifier_run", "why", "evidence")


def begin(writer: Writer, step: BeginAttempts) -> None:
    repo = writer.repo
    for new in step.attempts:
        repo.keep_scratch(new.start)
    with repo.store.write() as db:
        for new in step.attempts:
            columns: dict[str, Any] = vars(new) | {"resolves": list(new.resolves)}
            db.add(Attempt(repo=repo.id, node=writer.change.number, **columns))
            data = {name: columns[name] for name in ("epoch", "onto", "start", "feedback")}
            data["brief"] = step.brief
            writer.journal(db, "attempt_begun", data, issue=new.issue, attempt=new.number)
        writer.changing(state="building", epoch=new.epoch, onto=new.onto, eligible_at=None).save(db)


def move(writer: Writer, attempts: Sequence[AttemptRecord]) -> None:
    for attempt in attempts:
        writer.repo.keep_scratch(attempt.commit or attempt.start)
    with writer.repo.store.write() as db:
        for attempt in attempts:
            row = db.get_one(Attempt, attempt.id)
            if attempt.state != row.state:
                row.ended_in = "" if attempt.state in UNDER_WAY else row.state
            for name in (*_JOURNALLED, "ended_at"):
                setattr(row, name, getattr(attempt, name))
            data = {name: getattr(attempt, name) for name in _JOURNALLED}
            writer.journal(db, "attempt_moved", data, issue=attempt.issue, attempt=attempt.number)


def record_context(writer: Writer, context: ContextRecord) -> None:
    with writer.repo.store.write() as db:
        db.add(Context(repo=writer.repo.id, node=writer.change.number, **vars(context)))
        writer.journal(db, "context_recorded", {"version": context.version, "text": context.text})


def remember_other_ci(writer: Writer, causes: Sequence[Cause]) -> None:
    with writer.repo.store.write() as db:
        writer.journal(db, OTHER_CI_FOUND, {"causes": [[c.kind, c.name] for c in causes]})


def show(writer: Writer, step: ShowWork) -> None:
    repo, number = writer.repo, writer.change.number
    repo.keep_scratch(step.commit)
    Outputs(repo, number).notice(number, f"shown:{step.commit}", step.comment)
    # Only now, so that a command from before the diff appeared cannot release it.
    with repo.store.write() as db:
        writer.add_head(db, step.commit, step.base, step.target, origin="shown")
        writer.journal(db, "shown", {"commit": step.commit, "base": step.base})


def show_manifest(writer: Writer, step: ShowManifest) -> None:
    attempt = step.attempt
    writer.repo.keep_scratch(step.commit)
    outputs = Outputs(writer.repo, writer.change.number)
    outputs.notice(attempt.issue, f"manifest:{attempt.id}:{attempt.evidence}", step.comment)
    # Only now, so that a command from before the diff appeared cannot allow it.
    move(writer, [replace(attempt, ended_at=now())])
