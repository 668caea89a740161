"""What CI's runs on a candidate come to. A run that tested nothing accuses nobody."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from policies.model.line import Entry
from policies.rules.checks import (
    CODE_FAILURES,
    Reported,
    all_passed,
    answering,
    is_named,
    job_name,
    judge_checks,
)
from policies.rules.requirements import Requirement

# A required check that nothing has announced by then is taken never to start on a candidate.
START_PATIENCE = timedelta(minutes=10)


@dataclass(frozen=True)
class Verdict:
    # `unsure` waits to learn what CI skips on a change's own head. `silent` is missing checks, with
    # nothing running that could yet report them. `unexplained` has skipped jobs, and no run on the
    # change's own head to hold them against.
    state: Literal[
        "passed", "failed", "running", "unsure", "silent", "cancelled", "skipped", "unexplained"
    ]
    # Each required check's state; and the checks or jobs that a lack of a result is about.
    checks: dict[str, str]
    names: tuple[str, ...] = ()
    # Checks that only the changes ahead need, and that skipped a job. They vouch for no other use.
    partly_run: frozenset[str] = frozenset()


def judge_candidate(
    required: Sequence[Requirement],
    reported: Sequence[Reported],
    entry: Entry,
    skips_for_all: Callable[[], bool],
    for_others: Collection[str] = (),
) -> Verdict:
    """`entry` is of the change that it adds. `skips_for_all` is asked if that has no runs.

    `for_others` are the checks that only the changes ahead need, and so its head lacks.
    """
    reported = each_suite(reported)
    checks, answers = judge_checks(required, reported), answering(required, reported)
    states: dict[str, str] = {check.name: check.state for check in checks}
    suites = [
        sorted((one for one in reported if one.suite == suite), key=lambda one: one.id)
        for suite in {one.suite for one in answers if not one.is_status}
    ]
    wanted = {one.name for one in required}
    if cancelled := [one.name for jobs in suites for one in _cancelled(jobs, wanted)]:
        return Verdict("cancelled", states, tuple(cancelled))
    own = answering((one for one in required if one.name not in for_others), reported)
    own_suites = {one.suite for one in own}
    all_skipped = [one for jobs in suites for one in _before_a_failure(jobs, "skipped")]
    if skipped := [one for one in all_skipped if one.suite in own_suites]:
        if entry.has_runs and entry.skipped is None:
            return Verdict("unsure", states)
        usual = entry.skipped if entry.has_runs else None
        if usual is not None and (odd := [j.name for j in skipped if job_name(j) not in usual]):
            return Verdict("skipped", states, tuple(odd))
        if usual is None and not (all(job.workflow for job in skipped) and skips_for_all()):
            return Verdict("unexplained", states)
    if all_passed(checks):
        unexplained = {one.suite for one in all_skipped} - own_suites
        partly_run = frozenset(
            one.name
            for one in required
            if any(job.suite in unexplained for job in answering([one], reported))
        )
        return Verdict("passed", states, partly_run=partly_run)
    if "failed" in states.values():
        return Verdict("failed", states)
    if "running" in states.values() or any(one.conclusion is None for one in reported):
        return Verdict("running", states)
    return Verdict("silent", states, tuple(n for n, state in states.items() if state == "missing"))


def each_suite(reported: Iterable[Reported]) -> list[Reported]:
    """A candidate's commit is new, so every run on it must pass, unless another replaced it.

    A later run could be for a second pull request from its branch, and so of another tree.
    """
    latest = {(one.suite, one.name): one for one in sorted(reported, key=lambda one: one.id)}
    last_suite = {one.source: one.suite for one in latest.values()}
    cancelled = {one.suite for one in latest.values() if one.conclusion == "cancelled"}
    return [
        one if one.is_status else replace(one, source=str(one.suite))
        for one in latest.values()
        if one.suite not in cancelled or one.suite == last_suite[one.source]
    ]


def since_it_passed(reported: Sequence[Reported]) -> list[Reported]:
    """Less the later runs that tested nothing, such as one that closing its draft starts."""
    first_pass: dict[tuple[str | None, str], int] = {}
    for one in sorted(reported, key=lambda one: one.id):
        if one.conclusion == "success":
            first_pass.setdefault((one.source, one.name), one.id)
    passed = {one.source for one in reported if one.run_conclusion == "success"}
    return each_suite(
        one
        for one in reported
        if not (one.run_conclusion in ("skipped", "cancelled") and one.source in passed)
        if one.conclusion not in ("skipped", "cancelled")
        or one.id <= first_pass.get((one.source, one.name), one.id)
    )


def names_of(required: Iterable[Requirement]) -> list[str]:
    """As a candidate's row keeps them, with whatever pins them."""
    return sorted({repr(one) for one in required})


def is_covered(required: Iterable[Requirement], tested: Collection[str]) -> bool:
    return set(names_of(required)) <= set(tested)


def _cancelled(jobs: Sequence[Reported], required: Collection[str]) -> list[Reported]:
    """Not those that a failure beside them stopped, as in a matrix.

    A job that always runs and fails for want of the others is the last, and the required one.
    """
    found = _before_a_failure(jobs, "cancelled")
    failed = [job for job in jobs if job.conclusion in CODE_FAILURES]
    if not failed:
        return found
    last = jobs[-1]
    if last.name in required:
        are_others = any(job.name not in required for job in found)
    else:
        matrix = last.name.partition(" (")[0]
        are_others = last.run_conclusion == "cancelled" and is_named(last, required)
        are_others = are_others and not any(job.name.startswith(matrix) for job in found)
    return found if failed == [last] and are_others else []


def _before_a_failure(jobs: Sequence[Reported], conclusion: str) -> list[Reported]:
    """A job after a failure is skipped because of it."""
    first = next((at for at, job in enumerate(jobs) if job.conclusion in CODE_FAILURES), None)
    return [job for job in jobs[:first] if job.conclusion == conclusion]
