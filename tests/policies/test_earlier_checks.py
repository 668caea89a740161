"""A whole workflow, as it stood at a second before some of its jobs began or ended."""

from datetime import UTC, datetime

import pytest

from policies.rules.checks import Reported, judge_checks
from policies.rules.earlier_checks import as_they_stood
from policies.rules.requirements import Requirement

FILE = ".github/workflows/ci.yml"
# Each job's name, conclusion, start and end, in seconds. The merge is at 10.
RUNS = {
    "run again later": ([("a", "success", 1, 10), ("a", "failure", 11, 12)], "passed"),
    "mended later": ([("a", "failure", 1, 2), ("a", "success", 11, 12)], "failed"),
    "a job ended later": ([("a", "success", 1, 2), ("b", "success", 3, 11)], "running"),
    "a job began later": ([("a", "success", 1, 2), ("b", "success", 11, 12)], "running"),
}


def second(number):
    return datetime(2026, 1, 1, second=number, tzinfo=UTC)


@pytest.mark.parametrize(("jobs", "state"), RUNS.values(), ids=RUNS)
def test_a_runs_conclusion_is_that_of_the_jobs_that_it_had_then(jobs, state):
    run = {"suite": 1, "workflow": "1 push", "event": "push", "file": FILE}
    run["run_conclusion"] = jobs[-1][1]
    every = [
        Reported(id, name, end, started_at=second(first), finished_at=second(last), **run)
        for id, (name, end, first, last) in enumerate(jobs)
    ]

    (check,) = judge_checks([Requirement(FILE)], as_they_stood(every, second(10)))

    assert check.state == state
