"""The verdict on the paths that merging a pull request would change."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from policies.config import POLICY_PATH, Policy
from policies.config.file import BasePolicy, PolicyFile, policy_file
from policies.issues.radius import are_bare_words
from policies.issues.text import IssueError, declared_radius
from policies.landing.revision import Revision
from policies.model.graph import Graph, changed_paths
from policies.model.questions import Teams
from policies.model.snapshot import Snapshot
from policies.paths.codeowners import find_codeowners, matching, owned_paths
from policies.paths.contracts import ContractViolation
from policies.paths.diffs import SUBMODULE, FileChange
from policies.paths.rules import (
    MENDING,
    Protection,
    Radius,
    RadiusError,
    TouchedRule,
    Violation,
    builder_violations,
)
from policies.paths.verdict import judge_diff
from policies.stacks.long_lived import is_long_lived

NO_RADIUS = "The node has no blast radius in force. Its issue says why."


@dataclass(frozen=True, kw_only=True)
class PathVerdict:
    # None while the trunk's is broken and this change does not mend it.
    policy: Policy | None
    changes: tuple[FileChange, ...]
    # Of `changes`, those that only the merge makes: the target has moved a file that it edits.
    moved: tuple[str, ...]
    # The policy file as this change leaves it, if it changes it.
    proposed: PolicyFile | None
    # The blast radius as typed, and as read. None where a person declared none.
    declared: tuple[str, ...] | None
    radius: Radius | None
    radius_errors: tuple[str, ...]
    violations: tuple[Violation, ...]
    touched_rules: tuple[TouchedRule, ...]
    contracts: tuple[ContractViolation, ...]


def judge_paths(s: Snapshot, git: Graph, at: Revision) -> PathVerdict:
    is_node, tip = s.change.is_node, s.branches.get(at.pull.base_ref)
    said = (at.node and at.node.declared(at.node.brief.whole)) if is_node else at.pull.body
    found = _judge(git, s.policy_file, at.base, at.head, tip, is_node, said)
    wanted = found.policy and found.policy.codeowners
    if wanted == "required" or (found.policy and wanted is None and s.rules.code_owners):
        # A parent's branch is a change too, and has no say in who owns what.
        owners_at = tip if tip and is_long_lived(s, at.pull.base_ref) else s.target_tip
        owned = _owned(git, owners_at, frozenset(change.path for change in found.changes))
        found = replace(found, touched_rules=(*found.touched_rules, *owned))
    if found.policy and s.rules.team_reviews:
        found = replace(found, touched_rules=(*found.touched_rules, *_for_teams(s, found)))
    return found


def unjudged_paths(s: Snapshot, git: Graph, at: Revision) -> list[str]:
    """Paths that a merge by hand would change on its target otherwise than the judged diff does.

    They come from a base that the target does not hold: a parent that was merged elsewhere,
    rewritten before it landed, or reverted since. The App's own restack leaves them behind.
    """
    tip = s.target_tip
    if at.pull.base_ref != s.target or git.merge_bases(at.head, tip) in ([at.base], []):
        return []
    by_hand, judged = git.restack(at.head, tip, tip), git.merge_trees(at.base, at.head, tip)
    return sorted(set(changed_paths(git, judged.tree, by_hand.tree)) - set(by_hand.conflicts))


def names_nothing(git: Graph, base: str, paths: PathVerdict, typed: tuple[str, ...]) -> bool:
    """Whether a description's radius is only a word on risk, such as `low`."""
    if not are_bare_words(typed):
        return False
    known = (*tree_paths(git, base), *(change.path for change in paths.changes))
    names = {path.partition("/")[0].lower() for path in known}
    names.update(map(str.lower, paths.policy.components if paths.policy else ()))
    return names.isdisjoint(map(str.lower, typed))


@lru_cache(maxsize=16)
def tree_paths(git: Graph, commit: str) -> tuple[str, ...]:
    return tuple(entry.path for entry in git.entries(commit))


@lru_cache(maxsize=16)
def _judge(
    git: Graph,
    in_force: PolicyFile,
    base: str,
    head: str,
    tip: str | None,
    is_node: bool,
    said: str | tuple[str, ...] | None,
) -> PathVerdict:
    """`said` is a person's description, or a node's radius if it has one."""
    own = tuple(git.changes(base, head))
    paths = {change.path for change in own}
    merged = git.changes(tip, git.merge_trees(base, head, tip).tree) if tip and tip != base else ()
    moved = tuple(change for change in merged if change.path not in paths)
    # A contract's version and a policy's sense depend on what the target has done to the same file.
    as_merged = {change.path: change for change in merged}
    own = tuple(as_merged.get(change.path, change) for change in own)
    proposed = next(
        (_proposed(git, one, in_force.base) for one in own if one.path == POLICY_PATH), None
    )
    policy = in_force.policy
    if policy is None and proposed and proposed.policy and not is_node:
        policy = _while_broken(proposed.policy, in_force.base)
    verdict = PathVerdict(
        policy=policy,
        changes=(*own, *moved),
        moved=tuple(change.path for change in moved),
        proposed=proposed,
        declared=None,
        radius=None,
        radius_errors=(),
        violations=(),
        touched_rules=(),
        contracts=(),
    )
    if policy is None:
        return verdict
    verdict = _with_radius(verdict, policy, said)
    if not is_node and verdict.declared and names_nothing(git, base, verdict, verdict.declared):
        verdict = replace(verdict, declared=None, radius=None)
    found = judge_diff(policy, verdict.radius, verdict.changes, git.blob)
    barred = builder_violations(policy, verdict.radius, moved) if is_node and verdict.radius else ()
    return replace(
        verdict,
        violations=tuple({one.path: one for one in (*found.violations, *barred)}.values()),
        touched_rules=found.touched_rules if in_force.policy else (*found.touched_rules, MENDING),
        contracts=found.contracts,
    )


@lru_cache(maxsize=16)
def _owned(git: Graph, commit: str, paths: frozenset[str]) -> tuple[TouchedRule, ...]:
    return owned_paths(find_codeowners(partial(git.read, commit)), paths)


def _for_teams(s: Snapshot, found: PathVerdict) -> Iterator[TouchedRule]:
    """A team that the App cannot see is left to GitHub."""
    for rule in s.rules.team_reviews:
        paths = matching(rule.patterns, (change.path for change in found.changes))
        if paths and (team := (s.ask(Teams()) or {}).get(rule.team_id)):
            yield TouchedRule(Protection(rule.patterns, (team,), rule.count), paths)


def _proposed(git: Graph, change: FileChange, base: BasePolicy | None) -> PolicyFile:
    is_a_file = not change.deleted and change.new_mode != SUBMODULE
    return policy_file(git.blob(change.new_blob) if is_a_file else None, base)


def _with_radius(
    verdict: PathVerdict, policy: Policy, said: str | tuple[str, ...] | None
) -> PathVerdict:
    if said is None:
        return replace(verdict, radius_errors=(NO_RADIUS,))
    declared = None
    try:
        declared = declared_radius(said) if isinstance(said, str) else said
        radius = None if declared is None else Radius.parse(declared, policy.components)
    except (IssueError, RadiusError) as error:
        return replace(verdict, declared=declared, radius_errors=tuple(error.messages))
    return replace(verdict, declared=declared, radius=radius)


def _while_broken(proposed: Policy, base: BasePolicy | None) -> Policy:
    """The base or the defaults, and of the proposal only what makes things stricter."""
    stricter = {
        "protected": proposed.protected,
        "components": proposed.components,
        "required_checks": proposed.required_checks or (),
    }
    return ((base and base.policy) or Policy()).model_copy(update=stricter)
