"""Which checks a change needs."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from policies.config import Policy
from policies.paths.diffs import FileChange
from policies.paths.rules import applies
from policies.reports import OWN_CHECKS
from policies.rules.branch_rules import BranchRules
from policies.workflows.conditions import behind
from policies.workflows.files import Workflows, is_workflow
from policies.workflows.starts import awaited_events

# Well-known checks of sign-offs, titles and licence agreements, unless the policy says `per`.
_ABOUT_THE_PULL = re.compile(
    r"DCO|WIP|Semantic (Pull Request|PR)|EasyCLA|license/cla|cla/[\w-]+|verification/cla-signed"
)


@dataclass(frozen=True)
class Requirement:
    # A check's name, perhaps with wildcards, or a workflow's path.
    name: str
    app_slug: str | None = None
    app_id: int | None = None
    allow_skipped: bool = False
    # It judges the pull request and not a tree, so only the change's own head can answer it.
    per_pull: bool = False
    # Only GitHub's rules ask for it, and they take a skipped or neutral run for a pass.
    is_lenient: bool = False
    # GitHub's rules name it. They know no wildcards, and may take a workflow from elsewhere.
    is_githubs: bool = False
    # A workflow needs a run for each.
    events: tuple[str, ...] = ()
    # For a wildcard, the paths of the workflows that may report a match.
    files: tuple[str, ...] = ()

    @property
    def is_workflow(self) -> bool:
        return is_workflow(self.name)

    @property
    def has_wildcards(self) -> bool:
        return "*" in self.name and not self.is_githubs


@dataclass(frozen=True)
class Diff:
    target: str
    changes: Sequence[FileChange]
    # The target's, and those that the change would leave it.
    workflows: Callable[[], Sequence[Workflows]]
    # Where it is pushed. None for a fork.
    branch: str | None = None


def requirements(policy: Policy, rules: BranchRules, diff: Diff) -> tuple[Requirement, ...] | None:
    """None if nobody has named a check, nor said that there are none."""
    listed = [check for check in policy.required_checks or () if check.name not in OWN_CHECKS]
    ruled = [check for check in rules.required_checks if check.name not in OWN_CHECKS]
    if not (listed or ruled or rules.workflows) and policy.required_checks != ():
        return None
    skippable = {check.name for check in listed if check.allow_skipped}
    named = {check.name for check in listed}
    return (
        *listed_requirements(policy, diff),
        *(
            Requirement(
                check.name,
                app_id=check.app_id,
                allow_skipped=check.name in skippable,
                per_pull=is_per_pull(policy, check.name),
                is_lenient=check.name not in named,
                is_githubs=True,
            )
            for check in ruled
        ),
        *(Requirement(path, allow_skipped=True, is_githubs=True) for path in rules.workflows),
    )


def listed_requirements(policy: Policy, diff: Diff) -> Iterator[Requirement]:
    for check in policy.required_checks or ():
        name = check.known_as
        if name in OWN_CHECKS or not applies(check.paths, diff.changes, check.ignore):
            continue
        events: tuple[str, ...] | None = ()
        if check.workflow:
            versions = [one[name] for one in diff.workflows() if name in one]
            paths = [one.path for one in diff.changes]
            events = awaited_events(versions, diff.target, paths, diff.branch)
        files = (
            {one.path for its in diff.workflows() for one in behind([name], its)}
            if "*" in name
            else ()
        )
        if events is not None:
            yield Requirement(
                name,
                check.app,
                allow_skipped=check.allow_skipped,
                per_pull=is_per_pull(policy, name),
                events=events,
                files=tuple(sorted(files)),
            )


def is_per_pull(policy: Policy, name: str) -> bool:
    said = {one.per for one in policy.required_checks or () if one.known_as == name} - {None}
    return said == {"pull"} if said else _ABOUT_THE_PULL.fullmatch(name) is not None
