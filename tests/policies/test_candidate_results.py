from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from policies.line.places import Trial, find_places, is_worth_saying
from policies.line.plan import Memory, Plan, Spot
from policies.line.results import judge_candidate, since_it_passed
from policies.model.line import Entry, Place
from policies.rules.checks import Reported, judge_checks
from policies.rules.requirements import Requirement
from policies.workflows.conditions import skips_alike
from policies.workflows.files import Workflow

NOW = datetime(2027, 1, 1, tzinfo=UTC)
MINUTE = timedelta(minutes=1)
IDS = count(1)
RAN_ALL = Entry(has_runs=True, skipped=())
SKIPS_TESTS = Entry(has_runs=True, skipped=("ci.yml: tests",))
STILL_RUNNING = Entry(has_runs=True, skipped=None)


def run(suite=1, workflow="ci.yml", **jobs):
    return [
        Reported(
            next(IDS), name, result, "github-actions", 1, workflow, suite=suite, workflow=workflow
        )
        for name, result in jobs.items()
    ]


CASES = {
    "it passes": (run(ci="success"), RAN_ALL, "passed"),
    "it fails": (run(ci="failure"), RAN_ALL, "failed"),
    "it runs": (run(ci=None), RAN_ALL, "running"),
    "a job that it needs runs": (run(tests=None), RAN_ALL, "running"),
    "nothing has begun": ([], RAN_ALL, "silent"),
    "only another workflow has run": (run(2, "docs.yml", docs="success"), RAN_ALL, "silent"),
    "it is skipped": (run(ci="skipped"), RAN_ALL, "skipped"),
    "it passes with its tests skipped": (run(tests="skipped", ci="success"), RAN_ALL, "skipped"),
    "it fails with its tests skipped": (run(tests="skipped", ci="failure"), RAN_ALL, "skipped"),
    "its own head skips them too": (run(tests="skipped", ci="success"), SKIPS_TESTS, "passed"),
    "its own head has no run": (run(tests="skipped", ci="success"), Entry(), "unexplained"),
    "its own head has yet to tell": (run(tests="skipped", ci="success"), STILL_RUNNING, "unsure"),
    "another workflow skips a job": (
        run(ci="success") + run(2, "docs.yml", docs="skipped"), RAN_ALL, "passed"
    ),
    "a failure skips it": (run(build="failure", ci="skipped"), RAN_ALL, "failed"),
    "its failure skips a later job": (run(ci="failure", deploy="skipped"), RAN_ALL, "failed"),
    "it is cancelled": (run(ci="cancelled"), RAN_ALL, "cancelled"),
    "it sums up cancelled jobs": (run(tests="cancelled", ci="failure"), RAN_ALL, "cancelled"),
    "a matrix fails fast": (run(one="cancelled", two="failure", ci="failure"), RAN_ALL, "failed"),
    "a second start cancels the first": (
        run(ci="cancelled") + run(2, ci="success"), RAN_ALL, "passed"
    ),
    "a second pull request's run passes": (
        run(ci="failure") + run(2, ci="success"), RAN_ALL, "failed"
    ),
    "its own run is repeated": (run(ci="failure") + run(ci="success"), RAN_ALL, "passed"),
}  # fmt: skip


@pytest.mark.parametrize(("reported", "entry", "state"), CASES.values(), ids=CASES)
def test_what_a_candidates_runs_come_to(reported, entry, state):
    assert judge_candidate([Requirement("ci")], reported, entry, lambda: False).state == state


@pytest.mark.parametrize(
    ("later", "state"), [("skipped", "passed"), ("cancelled", "passed"), ("failure", "failed")]
)
def test_only_a_failure_undoes_a_pass(later, state):
    reported = since_it_passed(run(ci="success") + run(2, ci=later))

    assert [check.state for check in judge_checks([Requirement("ci")], reported)] == [state]


@pytest.mark.parametrize(
    ("job", "alike"),
    [
        ({"if": "${{ github.event_name == 'push' && startsWith(github.ref, 'refs/tags') }}"}, True),
        ({"if": "always() && needs.build.result != 'failure'"}, True),
        ({"if": "!github.event.pull_request.draft"}, False),
        ({"if": "github.actor != 'foureyes[bot]'"}, False),
        ({"if": "needs.plan.outputs.run"}, False),
        ({"if": "github['head_ref'] == 'x'"}, False),
        ({"uses": "acme/shared/.github/workflows/test.yml@v1"}, False),
    ],
)
def test_which_conditions_skip_a_job_for_every_pull_request(job, alike):
    workflow = Workflow("ci.yml", "CI", {"pull_request": {}}, {"ci": {}, "other": job})

    assert skips_alike(["ci"], {"ci.yml": workflow}) == alike


def test_each_waits_for_the_runs_ahead_and_for_a_slot():
    chain = [Spot((1,), "", "a"), Spot((1, 2), "a", "ab")]
    began = {"a": NOW - 15 * MINUTE, "ab": NOW - 5 * MINUTE}
    pulls = {number: number + 10 for number in range(1, 6)}

    places = find_places(
        Plan(Memory([1, 2]), chain=chain),
        pulls,
        lambda spot: Trial(False, 0, started=began[spot.tree]),
        usual=20 * MINUTE,
        slots=2,
        now=NOW,
    )

    assert [place.minutes for place in places.values()] == [5, 15, 35, 35, 55]
    assert (places[2].state, places[2].others, places[3].state) == ("testing", (11,), "waiting")


def test_a_change_that_moves_up_from_25th_says_so_four_times():
    said, times = Place(state="waiting", position=25, at=NOW), 0
    for position in range(24, 0, -1):
        new = Place(state="waiting", position=position, at=NOW)
        if is_worth_saying(said, new, []):
            said, times = new, times + 1

    assert (times, said.position) == (4, 1)
