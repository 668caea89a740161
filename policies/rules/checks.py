"""Which checks a change needs, and where each stands. Only the latest success counts."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain
from typing import Literal

from policies.config import Policy
from policies.paths.diffs import FileChange
from policies.paths.rules import applies
from policies.reports import OWN_CHECKS
from policies.rules.branch_rules import BranchRules
from policies.workflows.files import ACTIONS_APP_ID, ACTIONS_SLUG

# `filtered` is missing for good: no workflow that reports it starts for this change.
State = Literal["passed", "failed", "running", "missing", "filtered"]
_ORDER = ("failed", "filtered", "running", "missing", "passed")
# Well-known checks of sign-offs, titles and licence agreements, unless the policy says `per`.
_ABOUT_THE_PULL = re.compile(
    r"DCO|WIP|Semantic (Pull Request|PR)|EasyCLA|license/cla|cla/[\w-]+|verification/cla-signed"
)
# Other conclusions, such as cancelled and skipped, say nothing of the code.
CODE_FAILURES = ("failure", "error", "timed_out")
NO_VERDICT = ("skipped", "neutral")
# GitHub lets no such run answer a required check: whoever starts one chooses what it does.
_NOT_OF_THE_CHANGE = ("workflow_dispatch", "repository_dispatch", "schedule")
# With no more than this many, each result is worth a look of its own.
FEW_CHECKS = 4
# How long news of one check among many may wait for that of the others.
CHECK_NEWS_SECONDS = 30


@dataclass(frozen=True)
class Requirement:
    name: str
    app_slug: str | None = None
    app_id: int | None = None
    allow_skipped: bool = False
    # It judges the pull request and not a tree, so only the change's own head can answer it.
    per_pull: bool = False
    # Only GitHub's rules ask for it, and they take a skipped or neutral run for a pass.
    is_lenient: bool = False


@dataclass(frozen=True)
class Reported:
    """A check run, or a commit status, which has no source. It runs until it has a conclusion."""

    id: int
    name: str
    conclusion: str | None
    app_slug: str | None = None
    app_id: int | None = None
    # Runs of one source replace each other: a workflow and its event, or else a check suite.
    source: str | None = None
    is_status: bool = False
    text: str = ""
    started_at: datetime | None = None
    suite: int | None = None
    # Of Actions: the workflow and its event, which are the same on every branch.
    workflow: str | None = None
    event: str | None = None


@dataclass(frozen=True)
class Check:
    name: str
    state: State
    culprit: Reported | None = None


def requirements(
    policy: Policy, rules: BranchRules, changes: Sequence[FileChange]
) -> tuple[Requirement, ...] | None:
    """None if nobody has named a check, nor said that there are none."""
    listed = [check for check in policy.required_checks or () if check.name not in OWN_CHECKS]
    ruled = [check for check in rules.required_checks if check.name not in OWN_CHECKS]
    if not listed and not ruled and policy.required_checks != ():
        return None
    skippable = {check.name for check in listed if check.allow_skipped}
    named = {check.name for check in listed}
    per_pull = partial(is_per_pull, policy)
    return (
        *(
            Requirement(check.name, check.app, None, check.allow_skipped, per_pull(check.name))
            for check in listed
            if applies(check.paths, changes)
        ),
        *(
            Requirement(
                c.name, None, c.app_id, c.name in skippable, per_pull(c.name), c.name not in named
            )
            for c in ruled
        ),
    )


def tree_requirements(
    policy: Policy, rules: BranchRules, changes: Sequence[FileChange]
) -> tuple[Requirement, ...]:
    """What a tree must pass to make these changes to its target."""
    return tuple(one for one in requirements(policy, rules, changes) or () if not one.per_pull)


def is_per_pull(policy: Policy, name: str) -> bool:
    said = {check.per for check in policy.required_checks or () if check.name == name} - {None}
    return said == {"pull"} if said else _ABOUT_THE_PULL.fullmatch(name) is not None


def answering(required: Iterable[Requirement], reported: Sequence[Reported]) -> list[Reported]:
    """The reports that these requirements go by: of each producer, the latest."""
    return [report for one in required for report in _latest(one, reported)]


def worst(*groups: Iterable[Check]) -> tuple[Check, ...]:
    """One for each name."""
    by_name: dict[str, list[Check]] = {}
    for check in chain(*groups):
        by_name.setdefault(check.name, []).append(check)
    return tuple(min(checks, key=lambda c: _ORDER.index(c.state)) for checks in by_name.values())


def job_name(report: Reported) -> str:
    return f"{report.workflow}: {report.name}"


def skipped_jobs(reported: Iterable[Reported]) -> tuple[str, ...]:
    latest = {job_name(one): one for one in sorted(reported, key=lambda one: one.id)}
    return tuple(sorted(name for name, one in latest.items() if one.conclusion == "skipped"))


def all_passed(checks: Iterable[Check]) -> bool:
    return all(check.state == "passed" for check in checks)


def judge_checks(
    required: Iterable[Requirement], reported: Sequence[Reported]
) -> tuple[Check, ...]:
    """One for each name. Where a name has several producers, the worst decides."""
    return worst(
        *(
            [_judge(report, one, reported) for report in _latest(one, reported)]
            or [Check(one.name, "missing")]
            for one in required
        )
    )


def with_filtered(
    checks: Sequence[Check],
    required: Iterable[Requirement],
    filtered_out: Callable[[Collection[str]], Collection[str]],
) -> tuple[Check, ...]:
    """`filtered_out` is asked only of missing checks that no other App must report."""
    missing = {check.name for check in checks if check.state == "missing"}
    awaited = missing - {
        one.name
        for one in required
        if (one.app_slug or ACTIONS_SLUG).lower() != ACTIONS_SLUG
        or one.app_id not in (None, ACTIONS_APP_ID)
    }
    never = filtered_out(awaited) if awaited else ()
    return tuple(Check(c.name, "filtered") if c.name in never else c for c in checks)


def as_in_the_queue(checks: Iterable[Check], rules: BranchRules) -> tuple[Check, ...]:
    """GitHub's queue waits only for what its own rules require. The rest must have passed."""
    awaited = {check.name for check in rules.required_checks}
    return tuple(
        check if check.state == "passed" else Check(check.name, "failed")
        for check in checks
        if check.name not in awaited
    )


def worth_a_look(
    known: Mapping[str, str], heard: Mapping[str, str]
) -> Literal["now", "soon"] | None:
    """Whether webhooks, by name in lower case, say something that could change the next step."""
    states = {name.lower(): state for name, state in known.items()}
    news = {name: state for name, state in heard.items() if states.get(name, state) != state}
    if not news:
        return None
    if (
        len(states) <= FEW_CHECKS
        or "failed" in news.values()
        # A pass that runs again can wait: mostly that is a late webhook, and a merge looks afresh.
        or any(states[name] == "failed" for name in news)
        or set((states | news).values()) == {"passed"}
    ):
        return "now"
    return "soon"


def _latest(requirement: Requirement, reported: Sequence[Reported]) -> list[Reported]:
    own = sorted((one for one in reported if _answers(one, requirement)), key=lambda one: one.id)
    return list({(one.is_status, one.app_id, one.source): one for one in own}.values())


def _answers(report: Reported, requirement: Requirement) -> bool:
    if report.event in _NOT_OF_THE_CHANGE:
        return False
    if requirement.app_slug and (report.app_slug or "").lower() != requirement.app_slug.lower():
        return False
    if report.is_status:
        # A status names its App's bot but not its id. GitHub checks the id when it merges.
        from_an_app = report.app_slug is not None or not requirement.app_id
        return from_an_app and report.name.lower() == requirement.name.lower()
    return report.name == requirement.name and requirement.app_id in (None, report.app_id)


def _judge(report: Reported, requirement: Requirement, reported: Sequence[Reported]) -> Check:
    name = requirement.name
    if report.conclusion is None:
        return Check(name, "running")
    if report.conclusion == "success":
        return Check(name, "passed")
    if report.conclusion in NO_VERDICT and requirement.allow_skipped:
        return Check(name, "passed")
    if report.conclusion in NO_VERDICT and requirement.is_lenient:
        # A job is skipped after a failure too, and a run that skips all must not replace one.
        near = (
            one
            for one in sorted(reported, key=lambda one: one.id)
            if one.conclusion not in NO_VERDICT
            if _run_of(one) == _run_of(report) or _answers(one, requirement)
        )
        others = set({(_run_of(one), one.name): one.conclusion for one in near}.values())
        others.discard("success")
        if others <= {None}:
            return Check(name, "running" if others else "passed")
    return Check(name, "failed", report)


def _run_of(report: Reported) -> str | int | None:
    return report.workflow or report.suite
