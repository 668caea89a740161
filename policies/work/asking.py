"""A Builder that asks for a dependency: its manifest is shown, allowed and locked."""

from dataclasses import dataclass, replace

from policies.landing.dependencies import (
    LOCK,
    Shown,
    allows,
    for_image,
    locked_paths,
    locks,
    locks_in_force,
    shown_by,
    with_locks,
)
from policies.landing.runs import look_up
from policies.messages import dependencies as words
from policies.messages import node as node_words
from policies.model.graph import Graph
from policies.model.node import Node
from policies.model.questions import ImageInputs
from policies.model.records import AttemptRecord, RunRecord
from policies.model.snapshot import Snapshot
from policies.model.steps import ShowManifest
from policies.paths.diffs import EXECUTABLE, FILE, Entry
from policies.paths.rules import Radius, builder_violations
from policies.runs.answers import Answer, WantedRun
from policies.runs.requests import RunRequest, RunResult
from policies.runs.verdicts import Ask, read_ask
from policies.work.progress import Progress

MAX_ASKS = 5


@dataclass(frozen=True)
class Refused:
    why: str
    evidence: str = ""


def start_of_builder(s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord) -> str:
    """The attempt's start, with what had been allowed and was not yet in accepted work."""

    def is_wanted(run: RunRecord) -> bool:
        accepted = (
            one.number
            for one in node.attempts_of(run.issue or attempt.issue)
            if one.state == "accepted" and one.ended_at and one.ended_at <= attempt.created_at
        )
        return not _came_meanwhile(run, attempt) and (run.attempt or 0) > max(accepted, default=0)

    return with_locks(git, attempt.start, [*filter(is_wanted, locks(s.runs, node.epoch))])


def _came_meanwhile(lock: RunRecord, attempt: AttemptRecord) -> bool:
    """Whether it is another sub-issue's, which this attempt's Builder has not seen."""
    is_later = lock.ended_at is None or lock.ended_at > attempt.created_at
    return lock.issue != attempt.issue and is_later


def lock_for(
    s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord, turn: int, built: RunResult
) -> Answer | Progress | ShowManifest | Refused:
    """For the Builder's run of this turn, which asked."""
    run = WantedRun(
        f"{LOCK}:{attempt.id}:{turn}", attempt.epoch, LOCK, attempt.issue, attempt.number
    )
    if (known := look_up(s, run, None)).result:
        return known
    shown, ask = shown_by(attempt), read_ask(built)
    assert ask
    if shown is None or shown.turn != turn:
        return _show(s, git, node, attempt, turn, built.commit, ask)
    if not any(allows(command, attempt) for command in s.acts.commands("allow")):
        return Progress("blocked", words.waits(attempt.issue, shown.commit, shown.needs_name))
    request = RunRequest(
        role="runner",
        commit=shown.commit,
        trunk=s.trunk_tip,
        target=s.target_tip,
        dependencies=for_image(s, git, node.policy, node.epoch, shown.commit),
        limits=node.limits(node.brief.task(attempt.issue)),
        commands=(node.policy.lock or "",),
        locks=True,
    )
    return look_up(s, run, lambda: request)


def _show(
    s: Snapshot,
    git: Graph,
    node: Node,
    attempt: AttemptRecord,
    turn: int,
    work: str | None,
    ask: Ask,
) -> ShowManifest | Refused:
    if turn >= MAX_ASKS:
        return Refused(words.too_often(MAX_ASKS))
    inputs, work = s.ask(ImageInputs(s.trunk_tip)), work or attempt.start
    # Against what has landed or was allowed, so that no text of an agent's goes unshown.
    landed = git.merge_bases(attempt.start, s.target_tip)[0]
    trusted = with_locks(git, landed, locks_in_force(s, node.policy, node.epoch))
    asked = [
        change
        for change in git.changes(trusted, work)
        if change.path in inputs and (change.path in ask.paths or not ask.paths)
        if {change.old_mode, change.new_mode} <= {FILE, EXECUTABLE}
    ]
    if not asked:
        return Refused(words.NO_MANIFEST, "\n".join(sorted(inputs)))
    # Its copy of the manifest lacks theirs, so allowing it would take that out again.
    unseen = [run for run in locks(s.runs, node.epoch) if _came_meanwhile(run, attempt)]
    if not {change.path for change in asked}.isdisjoint(locked_paths(git, unseen)):
        return Refused(words.CHANGED_MEANWHILE)
    if strays := builder_violations(node.policy, Radius(("**",)), asked):
        return Refused(node_words.strayed(strays), node_words.violations(strays))
    tree = git.edit_tree(trusted, [Entry(c.path, c.new_mode, c.new_blob) for c in asked])
    commit = git.scratch(tree, [trusted], "Manifest")
    needs_name = any(_was_left_open(s, run, attempt) for run in s.runs)
    comment = words.asked(ask.reason, git.patch(trusted, commit), commit, needs_name)
    if comment is None:
        return Refused(words.TOO_LONG)
    noted = replace(attempt, evidence=str(Shown(turn, commit, needs_name)))
    return ShowManifest(noted, commit, comment)


def _was_left_open(s: Snapshot, run: RunRecord, attempt: AttemptRecord) -> bool:
    """Whether another attempt on this issue asked, and was then replaced."""
    replaced = {a.number for a in s.attempts if (a.issue, a.state) == (run.issue, "superseded")}
    is_ours = run.issue == attempt.issue and run.attempt in replaced
    return is_ours and run.result is not None and read_ask(run.result) is not None
