"""Verdicts on the paths of a change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from policies.config import POLICY_PATH, Policy
from policies.config.values import WORKFLOWS
from policies.paths.diffs import FileChange
from policies.paths.sets import PathIndex, PathSet, Radius, RadiusError

__all__ = [
    "MENDING",
    "PathSet",
    "Protection",
    "Radius",
    "RadiusError",
    "Role",
    "TouchedRule",
    "Violation",
    "applies",
    "builder_violations",
    "leaves_nothing_to_build",
    "radius_violations",
    "touched_rules",
]

ALWAYS_PROTECTED = (".github/", "CODEOWNERS")

Role = Literal["maintainer", "admin"]


@dataclass(frozen=True)
class Protection:
    """A rule of the policy's names its approvers. A built-in one asks for a role, or a higher."""

    paths: tuple[str, ...]
    approvers: tuple[str, ...] = ()  # logins and org/team, in lower case and without the @
    count: int = 1
    role: Role | None = None
    # It comes from CODEOWNERS, which may also name addresses.
    of_owners: bool = False


@dataclass(frozen=True)
class TouchedRule:
    rule: Protection
    paths: tuple[str, ...]


# While the trunk's policy is broken, nothing says who may replace it.
MENDING = TouchedRule(Protection((POLICY_PATH,), role="admin"), (POLICY_PATH,))


@dataclass(frozen=True)
class Violation:
    path: str
    kind: Literal["radius", "workflow", "policy", "hidden"]
    rule: str  # follows the path in a sentence: "is outside the blast radius"


def touched_rules(policy: Policy | None, changes: Iterable[FileChange]) -> tuple[TouchedRule, ...]:
    """Every rule that the change sets off. Each must be met: no rule overrides another."""
    index = PathIndex({change.path for change in changes}, wide=True)
    dockerfile = (policy.dockerfile,) if policy and policy.dockerfile else ()
    built_in = PathSet(ALWAYS_PROTECTED).compiled + PathSet(dockerfile, anchored=True).compiled
    rules = [(Protection(ALWAYS_PROTECTED + dockerfile, role="maintainer"), built_in)]
    for rule in policy.protected if policy else ():
        protection = Protection(rule.paths, rule.approvers, rule.count)
        rules.append((protection, PathSet(rule.paths).compiled))
    return tuple(
        TouchedRule(rule, tuple(sorted(paths)))
        for rule, patterns in rules
        if (paths := index.matching(patterns))
    )


def radius_violations(radius: Radius, changes: Iterable[FileChange]) -> tuple[Violation, ...]:
    return tuple(
        Violation(path, "radius", "is outside the blast radius") for path in radius.outside(changes)
    )


def builder_violations(
    policy: Policy, radius: Radius, changes: Iterable[FileChange]
) -> tuple[Violation, ...]:
    """One for each path that a Builder may not change, under the rule that is hardest to lift."""
    changes = tuple(changes)
    paths = {change.path for change in changes}
    # A link in the place of .github would stand in for all that lies below it.
    workflows = PathSet([WORKFLOWS]).inside(paths) | {p for p in paths if p.lower() == ".github"}
    found = [
        *radius_violations(radius, changes),
        *(
            Violation(p, "hidden", "is hidden from Builders, whatever their blast radius")
            for p in PathSet(policy.hidden).inside(paths)
        ),
        *(
            Violation(p, "workflow", "is a workflow, which no Builder may change")
            for p in workflows
        ),
        *(
            Violation(p, "policy", "is the policy, which no Builder may change")
            for p in PathSet([POLICY_PATH]).inside(paths)
        ),
    ]
    by_path = {violation.path: violation for violation in found}
    return tuple(by_path[path] for path in sorted(by_path))


def leaves_nothing_to_build(policy: Policy, radius: Radius) -> bool:
    """Whether every pattern lies inside a directory, or names a file, that is off limits."""
    barred = PathSet([WORKFLOWS, POLICY_PATH, *policy.hidden])
    # The directory before the first star holds all that the pattern can match.
    roots = (p.partition("*")[0].rpartition("/")[0] if "*" in p else p for p in radius.patterns)
    return all(root and barred.covers(root.strip("/")) for root in roots)


def applies(
    paths: Sequence[str], changes: Iterable[FileChange], ignore: Sequence[str] = ()
) -> bool:
    """Whether a check or test with these keys is called for. With neither, it always is."""
    if not (paths or ignore):
        return True
    changed = Radius(tuple(ignore)).outside(changes) if ignore else [one.path for one in changes]
    return bool(Radius(tuple(paths)).inside(changed) if paths else changed)
