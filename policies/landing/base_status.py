"""What a head stands on, and whether its history will do for the way in which it must land."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from policies.landing.revision import Revision
from policies.landing.stale_runs import needs_a_new_run
from policies.model.graph import Graph, Merged
from policies.model.questions import (
    ChangesFrom,
    HeadsOf,
    LandingsOf,
    MergeSettings,
    RulesOn,
)
from policies.model.records import ChangeRecord
from policies.model.snapshot import Snapshot
from policies.rules.checks import Check
from policies.rules.line import merge_method
from policies.rules.marker import may_skip_ci
from policies.stacks.bases import purged_commits
from policies.stacks.long_lived import is_from_long_lived, is_long_lived
from policies.stacks.stack import is_outdated, parent_landed_by_app

Obstacle = Literal["method", "auto-delete", "behind"]
REFUSALS_BEFORE_A_RESTACK = 3


@dataclass(frozen=True, kw_only=True)
class BaseStatus:
    # What a restack would take in. None while its target is not the right one.
    onto: str | None
    conflicts: tuple[str, ...]
    # Another pull request from its branch, to which a restack would add what is in `onto`.
    would_widen: ChangeRecord | None
    # Its parent has new content; has had its commits replaced; was landed by the App.
    outdated: bool
    parent_rewritten: bool
    orphaned: bool
    # Its base is a commit of its target.
    on_target: bool
    # CI's results on its head may be of another tree, or of a draft.
    needs_a_new_run: bool
    # How it is to be merged. None if it is not asked for, or no method will do.
    method: str | None
    # Its commits must be replayed, not merged; and its present ones are not like that.
    must_be_linear: bool
    needs_rebase: bool
    # It stands on its target's tip, and CI has tested it there.
    fit_to_land: bool
    # The tree that it would put on that tip, if it is next in its stack and does not conflict;
    # and whether GitHub's merge of its head would give that tree, and is allowed.
    tree: str | None
    as_it_stands: bool
    # Its target has all of its change already.
    adds_nothing: bool
    # Commits that were taken off its target, and that landing it would bring back.
    purged: tuple[str, ...]
    # It is to land from a long-lived branch, and what keeps it out of the line.
    long_lived: bool
    obstacle: Obstacle | None


def base_status(
    s: Snapshot, git: Graph, at: Revision, checks: Sequence[Check], *, asked: bool, is_front: bool
) -> BaseStatus:
    pull, parent, tip = at.pull, at.stack.parent, s.target_tip
    long_lived = asked and not s.change.is_node and is_from_long_lived(s, pull)
    onto, on_target = _onto(s, at), git.is_ancestor(at.base, tip)
    outdated = is_outdated(s, git, parent.record if parent else None, at.base)
    orphaned = parent_landed_by_app(s, at.stack)

    due = outdated if at.stack.open_parent else at.base != onto
    wanted = due and (asked or (orphaned and not on_target)) and not pull.merged
    conflicts = git.restack(at.head, at.base, onto).conflicts if onto and wanted else ()

    method = _method(s, git, at, long_lived) if asked else None
    must_be_linear = not long_lived and _must_be_linear(s, git, at, method, is_front)
    squashed = method == "squash" and not s.rules.merge_queue
    is_unfit = must_be_linear and (
        _has_merges(s, git, at) or (not squashed and brings_marker(s, git, at))
    )
    needs_rebase = is_front and is_unfit
    about_to_land = (is_front or long_lived) and (at.base == tip or s.rules.merge_queue)
    can_push = not (pull.is_fork or long_lived)
    stale = needs_a_new_run(s, git, at, checks, about_to_land=about_to_land, can_push=can_push)
    fit_to_land = at.base == tip and not stale and not needs_rebase
    is_next = asked and onto == tip and not (at.stack.open_parent or conflicts or pull.merged)
    tree = git.restack(at.head, at.base, tip).tree if is_next else None
    into_target = asked and pull.base_ref == s.target
    keeps_commits = into_target and (s.rules.queue_method or method) != "squash"
    promotes = long_lived and into_target and not pull.merged
    return BaseStatus(
        onto=onto,
        conflicts=conflicts,
        would_widen=_would_widen(s, git, onto) if onto and wanted and not long_lived else None,
        outdated=outdated,
        parent_rewritten=_parent_rewritten(s, git, at, onto),
        orphaned=orphaned,
        on_target=on_target,
        needs_a_new_run=stale,
        method=method,
        must_be_linear=must_be_linear,
        needs_rebase=needs_rebase,
        fit_to_land=fit_to_land,
        tree=tree,
        adds_nothing=tree == git.tree(tip),
        as_it_stands=bool(tree and not is_unfit and _github_would_land(s, git, at, method) == tree),
        purged=purged_commits(s, git, at.head) if keeps_commits else (),
        long_lived=long_lived,
        obstacle=_obstacle(s, at, method, fit_to_land) if promotes else None,
    )


def brings_marker(s: Snapshot, git: Graph, at: Revision) -> bool:
    return any(
        may_skip_ci(commit.message) for commit in git.commits_beyond(at.head, [s.target_tip])
    )


def _has_merges(s: Snapshot, git: Graph, at: Revision) -> bool:
    return any(len(commit.parents) > 1 for commit in git.first_parents(at.head, [s.target_tip]))


def _onto(s: Snapshot, at: Revision) -> str | None:
    parent, target = at.stack.open_parent, at.pull.base_ref
    if parent is None:
        return s.target_tip if target == s.target else None
    if s.change.branch and any(one.branch == s.change.branch for one in at.stack.ancestors):
        return None  # In a circle of pull requests, a restack would take in its own descendants.
    tip = s.branches.get(target) if parent.state == "open" and parent.branch == target else None
    return tip if parent.record and tip == parent.record.head else None


def _would_widen(s: Snapshot, git: Graph, onto: str) -> ChangeRecord | None:
    """A fix that is proposed into a release branch too must not take the trunk's work there."""
    if s.change.is_node or s.change.branch is None:
        return None
    for other in s.ask(ChangesFrom(s.change.branch)):
        target = other.target or ""
        elsewhere = other.state == "open" and target not in (s.change.target, s.target)
        tip = s.branches.get(target) if elsewhere else None
        if tip and is_long_lived(s, target) and not git.is_ancestor(onto, tip):
            return other
    return None


def _parent_rewritten(s: Snapshot, git: Graph, at: Revision, onto: str | None) -> bool:
    parent = at.stack.open_parent
    if not (onto and parent and parent.record and parent.record.is_node):
        return False
    return not git.is_ancestor(at.base, onto) and bool(s.ask(HeadsOf(parent.number)).named(at.base))


def _method(s: Snapshot, git: Graph, at: Revision, long_lived: bool) -> str | None:
    policy, allowed = s.policy_file.policy, s.ask(MergeSettings()).merge_methods
    if long_lived:
        # After any other method the branch would never share its history with the trunk again.
        usable = allowed & {"merge"} & {s.rules.queue_method or "merge"}
        return merge_method("merge", False, usable, s.rules)
    wanted = policy.merge_method if policy else "squash"
    # A fork's commits cannot be replayed, and a merge is meant to keep them as they are.
    if wanted == "merge" or (wanted == "rebase" and at.pull.is_fork):
        unfit = brings_marker(s, git, at) or (wanted == "rebase" and _has_merges(s, git, at))
        wanted = "squash" if unfit else wanted
    return merge_method(wanted, s.change.is_node, allowed, s.rules)


def _must_be_linear(
    s: Snapshot, git: Graph, at: Revision, method: str | None, is_front: bool
) -> bool:
    if at.pull.in_native_stack:
        return True
    if s.rules.merge_queue:
        # The queue writes its own message, from the commits'.
        return is_front and brings_marker(s, git, at)
    return method == "rebase" or (method == "merge" and brings_marker(s, git, at))


def _github_would_land(s: Snapshot, git: Graph, at: Revision, method: str | None) -> str | None:
    """The tree that merging its head as it stands would give. None if that is not to be tried."""
    tip = s.target_tip
    if git.is_ancestor(tip, at.head):
        return git.tree(at.head)
    landings = s.ask(LandingsOf(at.pull.number))
    refusals = sum((one.head, one.state) == (at.head, "refused") for one in landings)
    # GitHub's merge may find a conflict where git's finds none.
    if s.rules.up_to_date or at.pull.in_native_stack or refusals >= REFUSALS_BEFORE_A_RESTACK:
        return None
    # Any other method would bring the commits of a parent that was squashed.
    if not git.merge_bases(at.head, tip) or (
        method != "squash" and not git.is_ancestor(at.base, tip)
    ):
        return None
    merged = git.restack(at.head, tip, tip)
    if method == "rebase" and not merged.conflicts:
        merged = Merged(git.tree(tip))
        for commit in reversed(git.first_parents(at.head, [tip])):
            if not merged.conflicts:
                merged = git.merge_trees(commit.parents[0], commit.sha, merged.tree)
    return None if merged.conflicts else merged.tree


def _obstacle(s: Snapshot, at: Revision, method: str | None, fit_to_land: bool) -> Obstacle | None:
    if method is None:
        return "method"
    deleted = s.ask(MergeSettings(fresh=True)).deletes_merged_branches and not s.rules_error
    # GitHub never deletes the default branch.
    if (
        deleted
        and at.pull.head_ref != s.repo.trunk
        and not s.ask(RulesOn(at.pull.head_ref)).blocks_deletion
    ):
        return "auto-delete"
    return None if fit_to_land else "behind"
