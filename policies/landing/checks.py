"""Where the required checks of a head stand."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from policies.landing.paths import PathVerdict
from policies.landing.revision import Revision
from policies.messages.commits import is_ours
from policies.model.graph import Graph, changed_paths
from policies.model.questions import ChangesFrom, ChecksOn, HeardOfChecks
from policies.model.snapshot import Snapshot
from policies.rules.checks import (
    Check,
    Reported,
    Requirement,
    as_in_the_queue,
    judge_checks,
    requirements,
    with_filtered,
    worth_a_look,
)
from policies.rules.marker import may_skip_ci
from policies.stacks.workflows import workflows_at
from policies.workflows.starts import Proposal, filtered_out


def required_checks(
    s: Snapshot, git: Graph, at: Revision, paths: PathVerdict
) -> tuple[Check, ...] | None:
    """None where nobody has said which are required."""
    required = requirements(paths.policy, s.rules, paths.changes) if paths.policy else ()
    if not required:
        return None if required is None else ()
    if at.queued_from:
        as_tested = git.tree(at.head) == git.tree(at.queued_from)
        reported = s.ask(ChecksOn(at.queued_from)) if as_tested else []
        return as_in_the_queue(judge_checks(required, reported), s.rules)
    if _still_green(s, at, required):
        return tuple(Check(name, "passed") for name in s.change.checks)
    checks = judge_checks(required, _reported(s, at))
    return with_filtered(checks, required, partial(_will_not_start, s, git, at))


def author_skips_ci(s: Snapshot, git: Graph, head: str) -> bool:
    """True if a person put `[skip ci]` in the head commit. The App removes only its own."""
    message = git.commit(head).message
    return may_skip_ci(message) and not (s.change.is_node or is_ours(message))


def _reported(s: Snapshot, at: Revision) -> list[Reported]:
    """GitHub does not say for which of a branch's pull requests CI ran, so each run counts."""
    reported, change = s.ask(ChecksOn(at.head)), s.change
    others = s.ask(ChangesFrom(change.branch)) if change.branch else []
    others = [other for other in others if other.number != change.number]
    # One that has ended leaves its runs on the commit, and they tested another target.
    elsewhere = any(one.head == at.head and one.target != at.pull.base_ref for one in others)
    if elsewhere or any(other.state == "open" for other in others):
        return [replace(one, source=str(one.suite)) for one in reported]
    return reported


def _still_green(s: Snapshot, at: Revision, required: Sequence[Requirement]) -> bool:
    """True if its stored passes can be reused. They are read again once its parent lands."""
    change = s.change
    if at.pull.merged or not at.stack.open_parent or change.facts.get("head") != at.head:
        return False
    if change.checks != {requirement.name: "passed" for requirement in required}:
        return False
    return worth_a_look(change.checks, s.ask(HeardOfChecks(at.head))) is None


def _will_not_start(s: Snapshot, git: Graph, at: Revision, names: Collection[str]) -> set[str]:
    """Those of the named checks that workflows' filters keep from starting.

    A stacked change is judged for the trunk, where it must pass in the end.
    """
    pull, base, head = at.pull, at.base, at.head
    if not workflows_at(git, head):
        return set()
    paths = set(changed_paths(git, base, head))
    earlier = [one.commit for one in s.heads.on_branch if one.commit != head][-1:]
    pushed = None
    if git.has(*earlier):
        pushes = [(base, s.trunk_tip), *((commit, head) for commit in earlier)]
        pushed = paths | {path for push in pushes for path in changed_paths(git, *push)}
    target = s.repo.trunk if at.stack.parent else pull.base_ref
    branch = None if pull.is_fork else pull.head_ref
    proposal = Proposal(target, paths, branch, pushed, author_skips_ci(s, git, head))
    # CI takes its workflows from the head merged with the trunk.
    commits = [head] if base == s.trunk_tip else [head, s.trunk_tip]
    return filtered_out(names, [workflows_at(git, commit) for commit in commits], proposal)
