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
    with_filtered,
    worst,
)
from policies.rules.marker import SCANNING_APPS, may_skip_ci
from policies.rules.requirements import Diff, Requirement, requirements
from policies.stacks.workflows import workflows_at
from policies.workflows.files import Workflows, is_workflow
from policies.workflows.starts import Proposal, filtered_out


def head_requirements(
    s: Snapshot, git: Graph, at: Revision, paths: PathVerdict
) -> tuple[Requirement, ...] | None:
    def versions() -> list[Workflows]:
        # CI takes a workflow from the target unless the change itself edits it.
        theirs, own = workflows_at(git, s.target_tip), workflows_at(git, at.head)
        edited = {change.path for change in paths.changes}
        return [theirs, {path: own[path] for path in own if path in edited or path not in theirs}]

    diff = Diff(_judged_for(s, at), paths.changes, versions, s.change.branch)
    return requirements(paths.policy, s.rules, diff) if paths.policy else ()


def required_checks(
    s: Snapshot, git: Graph, at: Revision, paths: PathVerdict
) -> tuple[Check, ...] | None:
    """None where nobody has said which are required."""
    required = head_requirements(s, git, at, paths)
    if required is not None and s.rules.scanning_tools and not at.queued_from:
        required += _scans(s, at)
    if not required:
        return None if required is None else ()
    if at.queued_from:
        as_tested = git.tree(at.head) == git.tree(at.queued_from)
        reported = s.ask(ChecksOn(at.queued_from))
        checks = (judge_checks([r], reported if as_tested or r.per_pull else []) for r in required)
        return as_in_the_queue(worst(*checks), s.rules)
    never = partial(will_not_start, s, git, at, _judged_for(s, at))
    return with_filtered(judge_checks(required, _reported(s, at)), required, never)


def author_skips_ci(s: Snapshot, git: Graph, head: str) -> bool:
    """True if a person put `[skip ci]` in the head commit. The App removes only its own."""
    message = git.commit(head).message
    return may_skip_ci(message) and not (s.change.is_node or is_ours(message))


def _scans(s: Snapshot, at: Revision) -> tuple[Requirement, ...]:
    """Only those that have begun: GitHub does not scan, nor wait for a scan of, every change."""
    return tuple(
        Requirement(one.name, one.app_slug, allow_skipped=True, is_githubs=True)
        for one in s.ask(ChecksOn(at.head))
        if one.name in s.rules.scanning_tools and one.app_slug in SCANNING_APPS
    )


def _judged_for(s: Snapshot, at: Revision) -> str:
    """A stacked change is judged for its target, where it must pass in the end."""
    return s.target if at.stack.parent else at.pull.base_ref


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
    if not (workflows_at(git, head) or any(map(is_workflow, names))):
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
