"""A workflow is required as a whole, where its own filters start it; and names take wildcards."""

import pytest

from github_app.trial.people.rules import Rules
from policies.config import POLICY_PATH
from tests.support.harness import workflow
from tests.support.lines import (
    ask,
    assert_landed_as_tested,
    assert_nothing_is_left,
    candidate_runs,
    evidence,
    finish,
    green,
    node,
    obedient,
    said,
    why,
)

PATH = ".github/workflows/tests.yml"
WHOLE = {"version": 1, "required_checks": [{"workflow": "tests.yml"}]}
CALLED = {".github/workflows/unit.yml": "on: workflow_call\njobs: {unit: {}}"}
JOBS = """
  plan: {}
  test: {needs: plan, strategy: {matrix: {v: [1, 2]}}}
  call: {needs: test, uses: ./.github/workflows/unit.yml}
  nightly: {continue-on-error: true}
"""


def workflows(on="{pull_request: {paths: ['src/**']}}", jobs=JOBS):
    return {PATH: f"on: {on}\njobs:{jobs}"} | CALLED


@pytest.mark.parametrize("failing", ["test (2)", "call / unit", "nightly"])
def test_any_job_that_fails_the_run_keeps_it_from_landing(repo, failing):
    r = repo(workflows(), WHOLE)
    r.sim.ci.rule = lambda job: job.name != failing
    pull = r.open_pull({"src/a": "1"})

    ask(pull)

    assert pull.merged == (failing == "nightly")
    assert pull.merged or f"Required, and not passed: `{PATH}`." in why(pull)


@pytest.mark.parametrize("check", [{"workflow": "tests.yml"}, {"name": "step (*)"}])
def test_a_run_counts_only_once_it_has_ended(repo, check):
    jobs = "\n  one: {name: step (1)}\n  pause: {needs: one}\n  two: {name: step (2), needs: pause}"
    r = repo(workflows(jobs=jobs), {"version": 1, "required_checks": [check]})
    r.sim.ci.rule = lambda job: None if job.name == "pause" else True
    pull = r.open_pull({"src/a": "1"})
    ask(pull)
    assert pull.check("step (1)").conclusion == "success"
    assert "not finished" in why(pull)

    r.sim.ci.rule = lambda job: True
    pull.rerun("step (1)")

    assert pull.merged


def test_a_wildcard_needs_a_match_and_all_its_matches(repo):
    r = repo(None, {"version": 1, "required_checks": [{"name": "lint (*)", "ignore": ["docs/"]}]})
    docs, pull = green(r, "docs/a", {"docs/b": "1", "b": "1"})
    ask(pull)
    assert "not finished: `lint (*)`" in why(pull)
    with r.unsettled():
        pull.report_check("lint (go)", "failure")
        pull.report_check("lint (py)")
    assert "not passed: `lint (*)`" in why(pull)

    pull.report_check("lint (go)")
    ask(docs)

    assert r.merged == [pull, docs]


def test_a_change_that_it_does_not_start_for_does_not_wait_and_the_audit_agrees(repo, auditor):
    r = repo(workflows(), WHOLE)
    docs, code = green(r, "docs/a", "src/a")

    ask(docs, code)

    assert r.merged == [docs, code]
    assert [[one.name for one in evidence(r, p).change.checks] for p in r.merged] == [[], [PATH]]
    assert auditor(r)("audit", "verify", "--key", "key.pub").returncode == 0


@pytest.mark.parametrize("edit", [workflows("{pull_request: {paths: [never]}}")[PATH], None])
def test_a_change_cannot_filter_itself_out(repo, edit):
    r = repo(workflows(), WHOLE)
    pull = r.open_pull({"src/a": "1", PATH: edit})
    pull.approve(by="admin")

    ask(pull)

    assert not pull.merged and f"`{PATH}`" in why(pull)


def test_a_file_that_is_not_there_blocks_and_says_so(repo):
    r = repo(workflow("ci"), WHOLE)
    pull = r.open_pull({"a": "1"})

    ask(pull)

    assert not pull.merged and f"will not start: `{PATH}`" in why(pull)


def test_a_run_for_the_push_does_not_stand_in_for_the_pull_requests(repo):
    r = repo(workflows("[push, pull_request]"), WHOLE)
    r.sim.ci.hold()
    pull = r.open_pull({"a": "1"})
    ask(pull)
    suites = r.sim.state.suites[pull.head]
    suites[:] = [one for one in suites if not one.workflow or one.workflow.event == "push"]

    r.sim.ci.finish(lambda run: run.event == "push")
    r.settle()

    assert not pull.merged and "not finished" in why(pull)


def test_changes_that_need_different_workflows_are_tested_together(repo):
    on_drafts = "\n  test: {}\n  deploy: {if: '${{ github.actor == github.repository_owner }}'}"
    files = workflows(jobs=on_drafts) | workflow("docs", name="docs")
    r = repo(
        files, WHOLE | {"required_checks": [{"workflow": f} for f in ("tests.yml", "docs.yml")]}
    )
    r.sim.ci.rule = lambda job: "skipped" if job.name == "deploy" else True
    pulls = green(r, "src/a", "docs/a")
    r.commit({"moved": "1"})
    r.sim.ci.hold()
    ask(*pulls)

    finish(r)

    assert_landed_as_tested(r, *pulls)
    assert len(candidate_runs(r)) == 4
    assert_nothing_is_left(r)


def test_a_failed_job_goes_back_to_the_builder(repo):
    r = repo(workflows(), obedient(**WHOLE, budget={"attempts": 2}))

    def rule(job):
        job.log = "RUN echo 2 >src/a"
        return job.name != "test (2)" or job.read("src/a") == "2\n"

    r.sim.ci.rule = rule
    issue = node(r, "echo 1 >src/a")

    issue.pull.comment("/foureyes ci")

    assert r.files(issue.pull.branch)["src/a"] == "2\n"
    assert said(issue, "test (2)") or said(issue.pull, "test (2)")


ON_PUSH = workflow("ci", on={"push": {"paths": ["src/**"]}})


@pytest.mark.parametrize("rules", [None, Rules(["ci"], strict=True)], ids=["together", "alone"])
def test_a_push_filter_that_the_last_push_or_a_restack_misses_still_lets_it_land(repo, rules):
    r = repo(ON_PUSH, {"version": 1, "required_checks": ["ci"]}, rules)
    first, second = green(r, "src/a", "src/b")
    first.push({"docs/a": "1"})
    assert "ci" not in first.checks
    ask(first)
    r.commit({"moved": "1"})

    ask(second)

    assert r.merged == [first, second]
    passed = {run.tree for run in r.sim.ci.runs if run.conclusion == "success"}
    assert {evidence(r, pull).tree for pull in r.merged} <= passed
    assert_nothing_is_left(r)


def test_the_release_of_a_node_starts_a_filtered_push_workflow_and_nothing_before_it_does(repo):
    r = repo(ON_PUSH, obedient(), Rules(["ci"]))
    issue = node(r, "echo 1 >src/a")
    assert r.sim.ci.runs == []

    issue.pull.approve()

    assert issue.state == "closed"
    assert_nothing_is_left(r)


def test_tests_that_run_only_for_the_push_are_run_though_the_last_push_missed_them(repo):
    on = "{push: {paths: ['src/**']}, pull_request: {paths: ['src/**']}}"
    r = repo(workflows(on, "\n  lint: {}\n  test: {}"), WHOLE)
    r.sim.ci.rule = lambda job: job.name == "lint" or (job.run.event != "push" and "skipped")
    pull = r.open_pull({"src/a": "broken"})
    pull.push({"docs/a": "1"})

    ask(pull)

    assert not pull.merged and f"not passed: `{PATH}`" in why(pull)


def test_a_forks_change_needs_no_run_for_a_push(repo):
    r = repo(workflows("[push, pull_request]"), WHOLE)
    pull = r.open_pull({"a": "1"}, author="outsider", fork=True)

    ask(pull)

    assert pull.merged


def test_a_wildcard_waits_for_another_workflow_that_may_yet_match(repo):
    later = workflows("pull_request", "\n  build: {}\n  test-e2e: {needs: build}")
    r = repo(later | workflow("test-unit"), {"version": 1, "required_checks": ["test*"]})
    r.sim.ci.rule = lambda job: None if job.name == "build" else True
    pull = r.open_pull({"a": "1"})

    ask(pull)

    assert not pull.merged and "not finished: `test*`" in why(pull)


def test_a_misspelt_workflow_is_warned_of_and_can_be_mended(repo):
    r = repo(workflows(), {"version": 1, "required_checks": []})
    pulls = []
    for name in ("test.yml", "tests.yml"):
        pulls.append(r.open_pull({POLICY_PATH: f"required_checks: [{{workflow: {name}}}]"}))
        pulls[-1].approve(by="admin")
        ask(pulls[-1])

    assert "Did you mean tests.yml?" in pulls[0].check("foureyes/policy").summary
    assert r.merged == pulls
