"""Where each required check stands. Only the latest success counts."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import Literal

from policies.rules.branch_rules import BranchRules
from policies.rules.requirements import Requirement
from policies.text.wildcards import fits
from policies.workflows.files import ACTIONS_APP_ID, ACTIONS_SLUG
from policies.workflows.starts import PULL_EVENTS

# `filtered` is missing for good: no workflow that reports it starts for this change.
State = Literal["passed", "failed", "running", "missing", "filtered"]
_ORDER = ("failed", "filtered", "running", "missing", "passed")
# Other conclusions, such as cancelled and skipped, say nothing of the code.
CODE_FAILURES = ("failure", "error", "timed_out")
NO_VERDICT = ("skipped", "neutral")
# GitHub lets no such run answer a required check: whoever starts one chooses what it does.
_NOT_OF_THE_CHANGE = ("workflow_dispatch", "repository_dispatch", "schedule")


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
    # Of Actions: the workflow's path, and what its whole run came to, once that has ended.
    file: str | None = None
    run_conclusion: str | None = None
    # For the evidence alone. `producer` is an App's slug, or a person's login.
    commit: str = ""
    url: str = ""
    producer: str = ""
    finished_at: datetime | None = None
    reruns: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Check:
    name: str
    state: State
    culprit: Reported | None = None
    # Of the reports that it passed by, the last to finish.
    proof: Reported | None = field(default=None, compare=False)


def answering(required: Iterable[Requirement], reported: Sequence[Reported]) -> list[Reported]:
    """The reports that these requirements go by: of each producer, the latest."""
    return [report for one in required for report in _latest(one, reported)]


def is_named(report: Reported, names: Collection[str]) -> bool:
    """Whether it may have a part in one of the checks of these names."""
    return report.file in names or any(fits(name, report.name) for name in names)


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
            _last_first((_judge_workflow if one.is_workflow else _judge_name)(one, reported))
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
        or (one.is_workflow and one.is_githubs)
    }
    never = filtered_out(awaited) if awaited else ()
    return tuple(Check(c.name, "filtered") if c.name in never else c for c in checks)


def as_in_the_queue(checks: Iterable[Check], rules: BranchRules) -> tuple[Check, ...]:
    """GitHub's queue waits only for what its own rules require. The rest must have passed."""
    awaited = rules.check_names
    return tuple(
        check if check.state == "passed" else Check(check.name, "failed")
        for check in checks
        if check.name not in awaited
    )


def _last_first(checks: Iterable[Check]) -> list[Check]:
    return sorted(checks, key=lambda check: _finish(check.proof), reverse=True)


def _finish(report: Reported | None) -> tuple[float, int]:
    return (report.finished_at.timestamp(), report.id) if report and report.finished_at else (0, 0)


def _latest(requirement: Requirement, reported: Sequence[Reported]) -> list[Reported]:
    own = sorted((one for one in reported if _answers(one, requirement)), key=lambda one: one.id)
    if requirement.is_workflow:
        return [job for jobs in _latest_runs(own) for job in jobs]
    # GitHub ignores the case of a status, which has no source.
    latest = {(o.app_id, o.source, o.name.lower() if o.is_status else o.name): o for o in own}
    return list(latest.values())


def _latest_runs(jobs: Iterable[Reported]) -> list[list[Reported]]:
    """For each workflow, event and branch, the jobs of its latest run as they last ran."""
    by_run: dict[int, dict[str, Reported]] = {}
    for job in sorted(jobs, key=lambda job: job.id):
        by_run.setdefault(job.suite or 0, {})[job.name] = job
    runs = (list(by_run[suite].values()) for suite in sorted(by_run))
    return list({run[0].source: run for run in runs}.values())


def _answers(report: Reported, requirement: Requirement) -> bool:
    if report.event in _NOT_OF_THE_CHANGE:
        return False
    if requirement.is_workflow:
        # Where GitHub's rules take it from another repository, its path may say which.
        path = (report.file or "").partition("@")[0]
        is_it = (
            path.endswith(requirement.name) if requirement.is_githubs else path == requirement.name
        )
        return is_it and report.event in ("push", *PULL_EVENTS)
    if requirement.app_slug and (report.app_slug or "").lower() != requirement.app_slug.lower():
        return False
    wanted, name = requirement.name, report.name
    if report.is_status:
        wanted, name = wanted.lower(), name.lower()
    if not (fits(wanted, name) if requirement.has_wildcards else wanted == name):
        return False
    if report.is_status:
        # A status names its App's bot but not its id. GitHub checks the id when it merges.
        return report.app_slug is not None or not requirement.app_id
    return requirement.app_id in (None, report.app_id)


def _judge_workflow(requirement: Requirement, reported: Sequence[Reported]) -> list[Check]:
    name, jobs = requirement.name, [one for one in reported if _answers(one, requirement)]
    found = [Check(name, "missing")] * bool(set(requirement.events) - {job.event for job in jobs})
    # A run that skips every job, as on a label or beside one for the push, replaces no verdict.
    telling = [job for job in jobs if job.run_conclusion not in NO_VERDICT]
    for run in _latest_runs(telling or ([] if found else jobs)):
        conclusion = run[-1].run_conclusion
        if conclusion is None or any(job.conclusion is None for job in run):
            found.append(Check(name, "running"))
        elif conclusion == "success" or (conclusion in NO_VERDICT and requirement.allow_skipped):
            found.append(Check(name, "passed", proof=max(run, key=_finish)))
        else:
            failures = (job for job in run if job.conclusion in CODE_FAILURES)
            found.append(Check(name, "failed", next(failures, run[0])))
    return found


def _judge_name(requirement: Requirement, reported: Sequence[Reported]) -> list[Check]:
    latest = _latest(requirement, reported)
    found = [_judge(report, requirement, reported) for report in latest]
    # A job has no check while it waits for others, so more may yet come to match.
    sources = {one.source for one in latest if requirement.has_wildcards and not one.is_status}
    if any(
        _is_under_way(one)
        for one in reported
        if one.source in sources or one.file in requirement.files
    ):
        found.append(Check(requirement.name, "running"))
    return found


def _is_under_way(report: Reported) -> bool:
    is_of_actions = report.app_slug == ACTIONS_SLUG and report.workflow is not None
    return report.conclusion is None or (is_of_actions and report.run_conclusion is None)


def _judge(report: Reported, requirement: Requirement, reported: Sequence[Reported]) -> Check:
    name = requirement.name
    if report.conclusion is None:
        return Check(name, "running")
    if report.conclusion == "success":
        return Check(name, "passed", proof=report)
    if report.conclusion in NO_VERDICT and requirement.allow_skipped:
        return Check(name, "passed", proof=report)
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
            return Check(name, "running") if others else Check(name, "passed", proof=report)
    return Check(name, "failed", report)


def _run_of(report: Reported) -> str | int | None:
    return report.workflow or report.suite
