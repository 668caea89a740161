"""One pass over a change: read, decide, apply, and after each step the same again."""

from collections.abc import Callable

from handlers.change.apply import finish, runs, steps
from handlers.change.apply.outputs import write_outputs
from handlers.change.read.reading import Reading
from handlers.change.read.records import read_acts, read_written, stored_change
from handlers.intake.recovery import catch_up
from handlers.repository import Repository
from policies.decide import decide
from policies.landing.advice import overtaken_advice
from policies.landing.replies import replies_once_landed
from policies.model.decision import Decision
from policies.model.graph import Graph
from policies.model.snapshot import Snapshot
from policies.text.commands import FOR_WHAT_LANDED
from policies.work.ports import decide_ports

# A pass that has not come to rest by then goes on in a new one, so that other jobs get a turn.
MAX_ROUNDS = 500
RESUME_SECONDS = 1
INTAKE_SECONDS = 0.5


def reconcile_change(repo: Repository, number: int) -> None:
    stored = stored_change(repo, number)
    if stored is None or stored.state != "landed":
        _follow(repo, number, decide)
        stored = stored_change(repo, number)
    if stored and stored.state == "landed":
        acts = read_acts(repo, stored)
        write_outputs(repo, number, replies_once_landed(stored, acts))
        asked = {f"heard:{command.key}" for command in acts.commands(*FOR_WHAT_LANDED)}
        with repo.store.read() as db:
            written = read_written(db, repo.id, number)
        write_outputs(repo, number, overtaken_advice(stored, acts, written))
        if asked - written.keys():
            _follow(repo, number, decide_ports)


def _follow(repo: Repository, number: int, rule: Callable[[Snapshot, Graph], Decision]) -> None:
    reading = Reading.begin(repo, number)
    if isinstance(reading, Reading) and (pull := reading.evaluate(_merged_by_hand)):
        # It is judged only once, and the webhooks of what came before may be late or lost.
        if not catch_up(repo, pull):
            with repo.store.write() as db:
                repo.wake_change(db, number, INTAKE_SECONDS)
            return
        reading = Reading.begin(repo, number)
    if not isinstance(reading, Reading):
        write_outputs(repo, number, reading)
        return
    for _ in range(MAX_ROUNDS):
        decision = reading.evaluate(rule)
        if decision.step:
            # Taken twice, it had no effect that we can see yet.
            if reading.has_taken(decision.step):
                break
            reading.follow(
                decision.step, steps.take(repo, decision, decision.step, reading.started)
            )
        elif runs.start(repo, number, decision.runs):
            reading.refresh()
        else:
            finish.finish(repo, number, decision, reading.started)
            return
    with repo.store.write() as db:
        repo.wake_change(db, number, RESUME_SECONDS)


def _merged_by_hand(s: Snapshot, _: Graph) -> int | None:
    """Its pull request, if that merge has yet to be judged."""
    pull = s.pull
    if not (pull and pull.merged_at and s.policy_file.exists) or s.change.state == "landed":
        return None
    is_news = pull.merged_at >= s.repo.since.replace(microsecond=0) and s.is_target(pull.base_ref)
    return pull.number if is_news and (pull.merged_by or "").lower() != s.repo.bot else None
