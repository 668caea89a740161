"""Applying a decision that has no step left."""

from datetime import datetime

from handlers.change.apply import runs
from handlers.change.apply.outputs import write_outputs
from handlers.change.apply.state import Writer
from handlers.repository import Repository
from ledger.base import now
from policies.model.decision import Decision


def finish(repo: Repository, number: int, decision: Decision, started: datetime) -> None:
    """The store comes first, or a write that fails would leave the line an older, kinder verdict.

    A change that has landed is not decided again, so there the store comes last.
    """
    change = decision.change
    has_landed = change is not None and change.state == "landed"
    if has_landed or (change and change.is_node):
        runs.cancel_the_rest(repo, number, decision.runs)
    if has_landed:
        write_outputs(repo, number, decision.outputs)
    if change:
        writer = Writer(repo, change, started)
        writer.add_heads(decision.new_heads)
        with repo.store.write() as db:
            writer.save(db)
            if decision.wake_at:
                repo.wake_change(db, number, (decision.wake_at - now()).total_seconds())
    if not has_landed:
        write_outputs(repo, number, decision.outputs)
    if decision.merge:
        # The line may be waiting for the checks that were just written.
        with repo.store.write() as db:
            repo.wake_line(db)
