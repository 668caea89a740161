"""Looking up what a node's runs have answered, and saying which should be going."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

from policies.backoff import back_off
from policies.config import Policy
from policies.messages import node as words
from policies.model.graph import Graph
from policies.model.questions import RequestOf
from policies.model.records import ACTIVE, RunRecord
from policies.model.snapshot import Snapshot
from policies.runs.answers import Answer, WantedRun
from policies.runs.capacity import NODE_LIMITS
from policies.runs.requests import RunRequest, RunResult
from policies.stacks.workflows import decoded

MAX_SECONDS_BETWEEN_TRIES = 300


def look_up(s: Snapshot, run: WantedRun, request: Callable[[], RunRequest] | None) -> Answer:
    """Wants a new run unless one has answered or is answering. Without `request`, never does."""
    earlier = [one for one in s.runs if one.key == run.key and not _withdrawn(one)]
    for one in reversed(earlier):
        # Tests that passed stay passed. Anything else is asked again in a new epoch.
        if one.result and (one.epoch == run.epoch or one.result.outcome == "passed"):
            return Answer(one.id, one.result, given_up=one.result.limit in NODE_LIMITS)
    if earlier and earlier[-1].state in ACTIVE:
        return Answer(earlier[-1].id, note=earlier[-1].note, wanted=(run,))
    lost = [one for one in earlier if one.state == "lost" and one.epoch == run.epoch]
    note = lost[-1].note if lost else ""
    if spent := _spent_budget(s, lost):
        reason = words.lost_runs_spent(len(lost), spent, note)
        result = RunResult(outcome="limit", limit="tokens", reason=reason)
        return Answer(lost[-1].id, result, given_up=True)
    if request is None:
        return Answer(note=note)
    # The first loss is tried again at once, later ones after a growing pause.
    if pause := back_off(len(lost) - 1, 1, MAX_SECONDS_BETWEEN_TRIES):
        due = (lost[-1].ended_at or lost[-1].created_at) + timedelta(seconds=pause)
        if due > s.now:
            return Answer(note=note, wanted=(replace(run, not_before=due),))
    return Answer(note=note, wanted=(replace(run, request=request()),))


def house_rules(s: Snapshot, git: Graph, policy: Policy) -> dict[str, str]:
    """The maintainers' rules, which every agent gets from the trunk."""
    found = {path: git.read(s.trunk_tip, path) for path in policy.rules}
    return {path: decoded(text) for path, text in found.items() if text}


def context_text(s: Snapshot, version: int | None) -> str:
    """What the node was told by its parent: that version, or the latest."""
    return next((c.text for c in reversed(s.contexts) if version in (None, c.version)), "")


def _spent_budget(s: Snapshot, lost: Sequence[RunRecord]) -> int:
    """The lost runs' tokens, if that is all of the budget. A lost run costs no attempt."""
    spent = sum(run.tokens for run in lost)
    return spent if spent and spent >= s.ask(RequestOf(lost[-1].id)).limits.tokens else 0


def _withdrawn(run: RunRecord) -> bool:
    return run.state == "cancelled" or (run.cancel and run.state != "done")
