"""Where the required checks of a head stand."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from policies.landing.paths import PathVerdict
from policies.landing.revision import Revision
from policies.landing.stale_runs import shares_its_runs
from policies.messages.commits import is_ours
from policies.model.graph import Graph, changed_paths
from policies.model.questions import ChecksOn
from policies.model.snapshot import Snapshot
from policies.rules.checks import (
    Check,
    Reported,
    as_in_the_queue,
    judge_checks,
    requirements,
    with_filtered,
    worst,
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
        reported = s.ask(ChecksOn(at.queued_from))
        checks = (judge_checks([r], reported if as_tested or r.per_pull else []) for r in required)
        return as_in_the_queue(worst(*checks), s.rules)
    # A stacked change is judged for its target, where it must pass in the end.
    target = s.target if at.stack.parent else at.pull.base_ref
    never = partial(will_not_start, s, git, at, target)
    return with_filtered(judge_checks(required, _reported(s, at)), required, never)


def author_skips_ci(s: Snapshot, git: Graph, head: str) -> bool:
    """True if a person put `[skip ci]` in the head commit. The App removes only its own."""
    message = git.commit(head).message
    return may_skip_ci(message) and not (s.change.is_node or is_ours(message))


def _reported(s: Snapshot, at: Revision) -> list[Reported]:
    """GitHub does not say for which of a branch's pull requests CI ran, so each run counts."""
    reported = s.ask(ChecksOn(at.head))
    if shares_its_runs(s, at):
        return [replace(one, source=str(one.suite)) for one in reported]
    return reported


def will_not_start(
    s: Snapshot, git: Graph, at: Revision, target: str, names: Collection[str]
) -> set[str]:
    """Those of the named checks that workflows' filters keep from starting, for this target."""
    pull, base, head = at.pull, at.base, at.head
    if not workflows_at(git, head):
        return set()
    paths = set(changed_paths(git, base, head))
    earlier = [one.commit for one in s.heads.on_branch if one.commit != head][-1:]
    pushed = None
    if git.has(*earlier):
        pushes = [(base, s.target_tip), *((commit, head) for commit in earlier)]
        pushed = paths | {path for push in pushes for path in changed_paths(git, *push)}
    branch = None if pull.is_fork else pull.head_ref
    proposal = Proposal(target, paths, branch, pushed, author_skips_ci(s, git, head))
    # CI takes its workflows from the head merged with its target.
    commits = [head] if base == s.target_tip else [head, s.target_tip]
    return filtered_out(names, [workflows_at(git, commit) for commit in commits], proposal)
