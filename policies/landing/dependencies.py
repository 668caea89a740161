"""New dependencies: which a person has allowed, and the trees that hold them.

A run of `lock` ends on a commit whose parent has the manifest that was allowed, and whose
grandparent holds nothing but what has landed or was allowed before.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from policies.config import Policy
from policies.model.acts import CommandAct
from policies.model.graph import Graph, changed_paths
from policies.model.heads import MIN_SHA_DIGITS
from policies.model.questions import ChangeFor, LocksOf
from policies.model.records import ENDED, AttemptRecord, RunRecord
from policies.model.snapshot import Snapshot
from policies.rules.attempts import Epoch

LOCK = "lock"


@dataclass(frozen=True)
class Shown:
    """A change to a manifest, as its attempt notes it while it waits."""

    turn: int
    commit: str
    # Another was shown here and never allowed, so a bare command could mean that one.
    needs_name: bool

    def __str__(self) -> str:
        return f"{self.turn} {self.commit} {self.needs_name:d}"


def shown_by(attempt: AttemptRecord) -> Shown | None:
    if attempt.state != "build" or not attempt.evidence:
        return None
    turn, commit, needs_name = attempt.evidence.split()
    return Shown(int(turn), commit, needs_name == "1")


def allows(command: CommandAct, attempt: AttemptRecord) -> bool:
    shown, name = shown_by(attempt), "".join(command.argument.strip("`").lower().split()[:1])
    if not (shown and attempt.ended_at) or command.number != attempt.issue:
        return False
    if len(name) >= MIN_SHA_DIGITS and not name.strip("0123456789abcdef"):
        return shown.commit.startswith(name)
    return not shown.needs_name and attempt.ended_at < command.written_by


def can_lock(policy: Policy) -> bool:
    return bool(policy.lock and policy.dockerfile)


def locks(runs: Sequence[RunRecord], epoch: Epoch) -> list[RunRecord]:
    """Those that succeeded. A node that builds from nothing again starts with none."""
    found = (run for run in runs if run.key.startswith(LOCK) and run.result and run.result.commit)
    return [run for run in found if Epoch.parse(run.epoch).generation == epoch.generation]


def locks_in_force(s: Snapshot, policy: Policy, epoch: Epoch) -> list[RunRecord]:
    """Those of its open ancestors, root first, and then its own."""
    if not can_lock(policy):
        return []
    found, seen, above = locks(s.runs, epoch), {s.change.number}, s.change.parent
    while above and above not in seen:
        seen.add(above)
        if (parent := s.ask(ChangeFor(above))) is None or parent.state in ENDED:
            break
        if parent.epoch:
            found = locks(s.ask(LocksOf(parent.number)), Epoch.parse(parent.epoch)) + found
        above = parent.parent
    return found


def for_image(s: Snapshot, git: Graph, policy: Policy, epoch: Epoch, work: str) -> str | None:
    """The commit that the image for `work` is built from, where that is not the trunk.

    Nothing may pass on a package that the work's own manifests lack.
    """
    commit = s.trunk_tip
    for run in locks_in_force(s, policy, epoch):
        with_it = _onto(git, run, work)
        if with_it == work:
            # Where the trunk has since changed the same lines, the work stays with its own.
            commit = _onto(git, run, commit) or _ends(git, run)[1]
        elif with_it is None:
            # A later lock may have changed the same lines.
            commit = _onto(git, run, commit) or commit
    return None if commit == s.trunk_tip else commit


def with_locks(git: Graph, commit: str, runs: Sequence[RunRecord]) -> str:
    """Any that conflicts is left out, and must be asked for again."""
    for run in runs:
        commit = _onto(git, run, commit) or commit
    return commit


def locked_paths(git: Graph, runs: Sequence[RunRecord]) -> tuple[str, ...]:
    return tuple(sorted({path for run in runs for path in changed_paths(git, *_ends(git, run))}))


def _onto(git: Graph, run: RunRecord, commit: str) -> str | None:
    merged = git.merge_trees(*_ends(git, run), commit)
    if merged.conflicts:
        return None
    return commit if merged.tree == git.tree(commit) else git.scratch(merged.tree, [commit], "Lock")


def _ends(git: Graph, run: RunRecord) -> tuple[str, str]:
    assert run.result and run.result.commit
    allowed = git.commit(run.result.commit).parents[0]
    return git.commit(allowed).parents[0], run.result.commit
