"""A candidate that gives no result accuses nobody, and none is left behind."""

import threading

import pytest

from github_app.trial.people.organisation import as_yaml
from github_app.trial.people.rules import Rules
from tests.support.harness import in_time, workflow
from tests.support.lines import (
    CI,
    MERGE,
    NEEDS_CI,
    READY,
    approve,
    ask,
    assert_landed_as_tested,
    assert_nothing_is_left,
    candidate_runs,
    candidates,
    chain,
    finish,
    green,
    said,
)

ONE_AT_A_TIME = "changes are tested one at a time"
STEPS = {"runs-on": "ubuntu-latest", "steps": [{"uses": "actions/checkout@v4"}]}
NOT_A_DRAFT = "github.event.pull_request.draft == false"


def summed_up(condition, on="pull_request"):
    """The required job passes whatever became of the tests, unless they failed."""
    jobs = {"tests": STEPS | {"if": condition}, "ci": STEPS | {"needs": "tests", "if": "always()"}}
    return {".github/workflows/ci.yml": as_yaml({"on": on, "jobs": jobs})}


def behind(repo, files, *names, policy=NEEDS_CI, rules=None):
    r = repo(files, policy, rules)
    pulls = green(r, *names)
    r.commit({"moved": "1"})
    return r, pulls


def test_tests_that_a_draft_skips_are_no_pass_and_the_line_goes_one_at_a_time(repo):
    r, (bad, good) = behind(repo, summed_up(NOT_A_DRAFT), *"ab")
    r.sim.ci.rule = lambda job: not (job.read("a") and job.read("moved"))

    ask(bad, good)

    assert r.merged == [good]
    assert said(bad, "CI skipped `tests` on a candidate") and said(bad, "draft: false")
    assert len(candidates(r)) == 1
    assert_nothing_is_left(r)


def test_a_step_that_a_draft_skips_is_found_in_the_workflow(repo):
    jobs = {"ci": STEPS | {"steps": [{"run": "make test", "if": NOT_A_DRAFT}]}}
    files = {".github/workflows/ci.yml": as_yaml({"on": "pull_request", "jobs": jobs})}
    r, (bad,) = behind(repo, files, "a")
    r.sim.ci.rule = lambda job: job.run.draft or not job.read("moved")
    from_a_draft = r.open_pull({"b": "1"}, draft=True)
    from_a_draft.set_draft(False)

    ask(from_a_draft, bad)

    assert (r.merged, candidates(r)) == ([], [])
    assert said(from_a_draft, "`.github/workflows/ci.yml` may do less for a draft")


def test_candidates_that_are_no_drafts_run_such_tests(repo):
    policy = NEEDS_CI | {"line": {"draft": False}}
    r, pulls = behind(repo, summed_up(NOT_A_DRAFT), *"ab", policy=policy)

    ask(*pulls)

    assert_landed_as_tested(r, *pulls)
    assert {pull.draft for pull in candidates(r)} == {False}


def test_a_job_that_is_skipped_on_its_own_head_too_is_no_obstacle(repo):
    r = repo(summed_up("true"), NEEDS_CI)
    r.sim.ci.rule = lambda job: job.name == "ci" or "skipped"
    (pull,) = green(r, "a")
    r.commit({"moved": "1"})

    ask(pull)

    assert r.merged == [pull] and not said(pull, ONE_AT_A_TIME)


def test_a_head_whose_tests_were_skipped_for_being_stacked_does_not_serve(repo):
    r = repo(summed_up("github.base_ref == 'main'"), NEEDS_CI)
    lower = r.open_pull({"a": "1"})
    r.sim.ci.rule = lambda job: job.name == "ci" or "skipped"
    upper = r.open_pull({"b": "1"}, on=lower)
    r.sim.ci.rule = lambda job: not job.read("b")

    ask(lower, upper)

    assert r.merged == [lower]


@pytest.mark.parametrize(
    ("condition", "together"), [("github.event_name == 'push'", True), ("github.actor", False)]
)
def test_a_skip_with_no_run_on_its_own_head_to_explain_it(repo, condition, together):
    r = repo(summed_up(condition, {"pull_request": {"branches": ["main"]}}), NEEDS_CI)
    r.sim.ci.rule = lambda job: job.name == "ci" or "skipped"
    lower, upper = chain(r, 2)
    r.sim.ci.hold()
    approve(lower, upper)

    upper.label(MERGE)
    finish(r)
    assert upper.merged == together
    r.sim.ci.release()
    r.settle()

    assert_landed_as_tested(r, lower, upper)
    assert not said(upper, ONE_AT_A_TIME)


@pytest.mark.parametrize("parallel", [1, 5])
def test_a_head_that_ci_saw_only_as_a_draft_is_tested_before_it_lands(repo, stage, parallel):
    r = repo(summed_up(NOT_A_DRAFT), NEEDS_CI | {"line": {"parallel": parallel}})
    r.sim.ci.rule = lambda job: job.name == "ci" and job.run.draft
    pull = r.open_pull({"a": "1"}, draft=True)
    pull.set_draft(False)
    pull.approve()
    assert (pull.check("ci").conclusion, pull.check(READY).conclusion) == (
        "success",
        "action_required",
    )

    pull.label(MERGE)

    assert r.merged == [] and pull.check("ci").conclusion == "failure"


def test_a_cancelled_run_is_started_again_and_counts_as_no_failure(repo):
    r, (pull,) = behind(repo, CI, "a", policy=NEEDS_CI | {"line": {"retries": 0}})
    results = iter(["cancelled", "cancelled", True])
    r.sim.ci.rule = lambda job: next(results)

    ask(pull)

    assert_landed_as_tested(r, pull)
    assert len(candidate_runs(r)) == 3


def test_candidates_that_are_always_cancelled_give_way_to_the_pull_request(repo):
    r, (pull,) = behind(repo, CI, "a")
    r.sim.ci.rule = lambda job: "cancelled" if job.run.draft else True

    ask(pull)

    assert_landed_as_tested(r, pull)
    assert said(pull, "`concurrency` group")


def test_a_workflow_that_leaves_candidates_branches_out_costs_no_wait(repo):
    r, (pull,) = behind(repo, workflow("ci", on={"push": {"branches": ["change-*"]}}), "a")

    ask(pull)

    assert r.merged == [pull] and candidates(r) == []
    assert said(pull, "`ci` did not start on a candidate")


def test_a_ci_that_ignores_candidates_is_given_ten_minutes(repo, stage):
    r, (pull,) = behind(repo, None, "a")
    pull.report_check("ci")
    ask(pull)
    head = pull.head

    stage.advance(8 * 60)
    assert pull.head == head
    stage.advance(3 * 60)
    pull.report_check("ci")

    assert r.merged == [pull] and said(pull, "`ci` did not start on a candidate")
    assert_nothing_is_left(r)


def test_a_check_of_titles_that_nobody_marked_keeps_nothing_from_landing(repo):
    policy = {"version": 1, "required_checks": ["ci", "title"]}
    r, (first, second) = behind(repo, workflow("ci", "title"), *"ab", policy=policy)
    r.sim.ci.rule = lambda job: job.name == "ci" or not job.run.draft

    ask(first, second)

    assert_landed_as_tested(r, first, second)
    assert len(candidate_runs(r)) == 2


REFUSALS = {
    "no drafts": (None, "draft: false"),
    "no new branches": ("creation", "Exempt `foureyes/line/**`"),
}


@pytest.mark.parametrize(("rule", "remedy"), REFUSALS.values(), ids=REFUSALS)
def test_a_repository_that_refuses_candidates_keeps_landing(repo, rule, remedy):
    r, pulls = behind(repo, CI, *"ab")
    r.sim.quirks.no_drafts = rule is None
    if rule:
        names = {"ref_name": {"include": ["refs/heads/foureyes/line/*"], "exclude": []}}
        fields = {"name": "x", "enforcement": "active", "conditions": names}
        r.api("POST", "/rulesets", fields | {"rules": [{"type": rule}]})

    ask(*pulls)

    assert_landed_as_tested(r, *pulls)
    assert said(pulls[0], remedy)
    assert_nothing_is_left(r)


def test_the_rules_that_the_first_docs_asked_for_keep_landing_one_at_a_time(repo):
    ours = ["foureyes/blast-radius", "foureyes/protected-paths", "foureyes/stack"]
    r, pulls = behind(repo, CI, *"ab", rules=Rules([*ours, "ci"], strict=True, approvals=1))

    ask(*pulls)

    assert_landed_as_tested(r, *pulls)
    assert candidates(r) == []


def test_a_candidate_that_never_ends_gives_up_its_place(repo, stage):
    r, (slow, quick) = behind(repo, CI, *"ab")
    r.sim.ci.rule = lambda job: None if job.read("a") else True

    ask(slow, quick)
    stage.advance(59 * 60)
    assert r.merged == []
    stage.advance(2 * 60)

    assert_landed_as_tested(r, quick)
    assert said(slow, "had not ended after 60 minutes")


def test_a_candidates_result_is_found_without_its_webhook(repo, stage):
    r, (pull,) = behind(repo, CI, "a")
    r.sim.ci.hold()
    ask(pull)
    r.sim.webhooks("lose")

    finish(r)

    assert in_time(stage, lambda: pull.merged)


def test_a_draft_that_someone_closed_is_not_used_again(repo):
    r, pulls = behind(repo, CI, *"abc", policy=NEEDS_CI | {"line": {"parallel": 2}})
    r.sim.ci.hold()
    ask(*pulls)
    r.api("PATCH", f"/pulls/{candidates(r)[1].number}", {"state": "closed"}, "developer")

    finish(r, "ab")
    finish(r)

    assert_landed_as_tested(r, *pulls)
    assert_nothing_is_left(r)


@pytest.mark.store
@pytest.mark.parametrize("write", [("POST", "/git-receive-pack$"), ("POST", "/pulls$")])
def test_a_kill_while_one_is_made_leaves_no_branch_and_no_draft(repo, stage, write):
    r, (pull,) = behind(repo, CI, "a")
    pull.approve()
    written, killed = threading.Event(), threading.Event()
    with r.unsettled(settle=False):
        r.sim.after(*write, lambda: (written.set(), killed.wait(60)))
        pull.label(MERGE)
        assert written.wait(60)
        stage.kill()
        killed.set()
        pull.close()

    stage.start()
    stage.settle()

    assert len(candidates(r)) <= 1
    assert_nothing_is_left(r)
