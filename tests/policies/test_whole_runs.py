"""Workflows and wildcards as required checks."""

import random
from fnmatch import fnmatchcase

import pytest

from policies.config import PolicyError, load_policy
from policies.line.results import judge_candidate, since_it_passed
from policies.model.line import Entry
from policies.rules.branch_rules import CommitPattern
from policies.rules.checks import Reported, judge_checks
from policies.rules.commit_patterns import breaks
from policies.rules.requirements import Requirement
from policies.text.wildcards import fits
from policies.workflows.files import read_workflows
from policies.workflows.starts import awaited_events

PATH = ".github/workflows/ci.yml"
WHOLE = Requirement(PATH, events=("pull_request",))


def run(suite, conclusion, event="pull_request", file=PATH, **jobs):
    origin = {"source": f"{file} {event}", "workflow": f"{file} {event}", "event": event}
    return [
        Reported(
            10 * suite + n,
            name,
            its,
            "github-actions",
            suite=suite,
            file=file,
            run_conclusion=conclusion,
            **origin,
        )
        for n, (name, its) in enumerate((jobs or {"test": conclusion}).items())
    ]


RUNS = {
    "passed": run(1, "success", test="success", ship="skipped"),
    "running": run(1, None, test="success"),
    "passed again": run(1, "failure") + run(2, "success"),
    "failed later": run(1, "success") + run(2, "failure"),
    "failed, whatever a label's run skips": run(1, "failure") + run(2, "skipped"),
    "passed, whatever a label's run skips": run(1, "success") + run(2, "skipped"),
    "passed on the push, which it defers to": run(1, "success", "push") + run(2, "skipped"),
    "failed on the push": run(1, "failure", "push") + run(2, "success"),
    "failed for skipping all": run(1, "skipped"),
    "missing but for the push": run(1, "success", "push"),
    "missing but for a review": run(1, "success", "pull_request_review"),
    "missing but for another file": run(1, "success", file=".github/workflows/other-ci.yml"),
}


@pytest.mark.parametrize("case", RUNS)
def test_a_workflow_goes_by_its_latest_runs(case):
    (check,) = judge_checks([WHOLE], RUNS[case])

    assert case.startswith(check.state)


def test_a_run_that_closing_a_candidate_cancels_takes_nothing_back():
    reported = run(1, "success") + run(2, "cancelled", lint="success", test="cancelled")

    assert judge_checks([WHOLE], since_it_passed(reported))[0].state == "passed"


@pytest.mark.parametrize(
    ("jobs", "state"),
    [
        ({"test (1)": "cancelled", "test (2)": "failure"}, "failed"),
        ({"test (1)": "cancelled", "all-green": "failure"}, "cancelled"),
    ],
)
def test_a_candidates_cancelled_run_accuses_nobody(jobs, state):
    assert (
        judge_candidate([WHOLE], run(1, "cancelled", **jobs), Entry(), lambda: True).state == state
    )


def test_skips_in_a_workflow_that_only_others_need_vouch_for_nothing():
    reported = run(1, "success", lint="success", test="skipped")

    verdict = judge_candidate([WHOLE], reported, Entry(has_runs=True), lambda: False, [PATH])

    assert (verdict.state, verdict.partly_run) == ("passed", {PATH})


@pytest.mark.parametrize(
    ("on", "events"),
    [
        ("pull_request", ("pull_request",)),
        ("{pull_request: {paths-ignore: ['docs/**']}, push: {branches: [main]}}", None),
        ("{pull_request: {paths: ['src/**']}, push: }", ()),
        ("{pull_request: {branches: [other]}}", None),
        ("{pull_request: {paths: ['${{ doubt }}']}}", ()),
        ("{pull_request: {types: [labeled]}}", ()),
        ("{push: {paths: ['src/**']}}", None),
        ("{push: {branches: [main]}}", ()),
        ("schedule", ()),
        ("[pull_request", ()),
    ],
)
def test_only_a_filter_excuses_a_change(on, events):
    workflow = read_workflows([PATH], lambda _: f"on: {on}\njobs: {{test: {{}}}}")[PATH]

    assert awaited_events([workflow], "main", ["docs/a.md"]) == events


@pytest.mark.parametrize("typed", ["ci.yml", PATH, f"./{PATH}", " ci.yml "])
def test_a_workflow_may_be_named_with_its_folder(typed):
    policy = load_policy(f"required_checks: [{{workflow: '{typed}'}}]".encode())

    assert policy.required_checks[0].known_as == PATH


@pytest.mark.parametrize("check", ["{workflow: CI}", "{workflow: a.yml, name: a}", "{per: pull}"])
def test_a_check_that_names_no_one_thing_is_a_mistake(check):
    with pytest.raises(PolicyError, match=r"required_checks\[0\]"):
        load_policy(f"required_checks: [{check}]".encode())


def test_wildcards_agree_with_fnmatch():
    dice = random.Random(1)
    for _ in range(3000):
        pattern, text = ("".join(dice.choices(kind, k=dice.randrange(6))) for kind in ("ab*", "ab"))
        assert fits(pattern, text) == fnmatchcase(text, pattern), (pattern, text)


@pytest.mark.parametrize(
    ("rule", "text", "is_broken"),
    [
        (CommitPattern("message", "regex", r"^fix: .+$"), "fix: a\n", False),
        (CommitPattern("message", "regex", r"^fix"), "Oops\n\nfix", True),
        (CommitPattern("message", "regex", r"^(a+)+$"), "a" * 50_000 + "b", True),
        (CommitPattern("message", "regex", r"(unclosed"), "a", False),
        (CommitPattern("message", "contains", "WIP", negate=True), "WIP: a", True),
        (CommitPattern("message", "from_tomorrow", "a"), "b", False),
        (CommitPattern("author", "ends_with", "@acme.example"), "A@Acme.example", False),
    ],
    ids=range(7),
)
def test_a_commit_pattern_blocks_only_what_surely_breaks_it(rule, text, is_broken):
    assert breaks(rule, text) == is_broken
