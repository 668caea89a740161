"""Promise 4, judged by the trees that CI checked out."""

import json

import pytest

from policies.config import POLICY_PATH
from tests.support.harness import workflow
from tests.support.lines import (
    CI,
    EAGER_CI,
    READY,
    assert_landed_as_tested,
    node,
    obedient,
    said,
    seen_by_ci,
)


def test_ci_sees_nothing_before_an_approval_and_then_only_what_was_approved(repo):
    r = repo(EAGER_CI, obedient())
    issue = node(r, "echo first >src/a")
    issue.pull.comment("/foureyes ci", by="triager")
    issue.pull.approve(by="developer")
    assert seen_by_ci(r, "src/a") == set()

    issue.pull.press(READY, "ci")
    assert seen_by_ci(r, "src/a") == {"first\n"}
    issue.comment("/foureyes modify RUN echo second >src/a")
    r.commit({"other": "1"})
    assert r.files(issue.pull.head)["src/a"] == "second\n"
    assert seen_by_ci(r, "src/a") == {"first\n"}

    issue.pull.approve()

    assert_landed_as_tested(r, issue.pull)
    assert sum(run.pull == issue.pull.number for run in r.sim.ci.runs) == 2


def test_a_child_is_released_only_with_all_below_it(repo):
    r = repo(EAGER_CI, obedient())
    lower = node(r, "echo first >src/a")
    upper = node(r, "echo child >src/b", on=lower)
    upper.pull.approve()
    assert seen_by_ci(r, "src/a") == seen_by_ci(r, "src/b") == set()
    lower.pull.comment("/foureyes ci")
    assert seen_by_ci(r, "src/b") == {"child\n"}
    person = r.open_pull({"c": "1"}, on=upper.pull)

    lower.comment("/foureyes modify RUN echo second >src/a")
    for child in (upper.pull, person):
        child.close()
        child.reopen()

    assert r.files(upper.pull.head)["src/a"] == "second\n"
    assert seen_by_ci(r, "src/a") == {"first\n"}
    lower.pull.approve()
    assert_landed_as_tested(r, lower.pull, upper.pull)
    assert person.check("ci").conclusion == "success"


def test_reopening_a_released_child_does_not_expose_what_its_parent_gained_meanwhile(repo):
    r = repo(CI, obedient())
    lower = node(r, "echo first >src/a")
    upper = node(r, "echo child >>src/b", on=lower)
    lower.pull.comment("/foureyes ci")
    upper.pull.comment("/foureyes ci")
    upper.pull.close()
    lower.comment("/foureyes modify RUN echo second >src/a")

    upper.comment("/foureyes retry")

    assert upper.pull.state == "open"
    assert seen_by_ci(r, "src/a") == {"first\n"}


def test_landing_a_parent_restacks_its_unreleased_child_unseen(repo):
    r = repo(EAGER_CI, obedient())
    lower = node(r, "echo parent >src/a")
    upper = node(r, "echo child >src/a", on=lower)

    lower.pull.approve()

    assert (upper.pull.base, upper.pull.changed_files) == ("main", ["src/a"])
    assert seen_by_ci(r, "src/a") == {"parent\n"}
    upper.pull.approve()
    assert_landed_as_tested(r, lower.pull, upper.pull)


def test_before_push_shows_the_diff_and_pushes_nothing_until_it_is_released(repo):
    r = repo(EAGER_CI, obedient(ci="before-push"))
    issue = node(r, "echo first >src/a")
    assert (issue.pull, len(said(issue, "+first"))) == (None, 1)
    assert not [branch for branch in r.branches if "node" in branch]

    issue.comment("/foureyes ci")
    issue.comment("/foureyes modify RUN echo second >src/a")

    assert r.files(issue.pull.head)["src/a"] == "first\n"
    assert seen_by_ci(r, "src/a") == {"first\n"}
    issue.comment("/foureyes ci")
    r.commit({"other": "1"})
    issue.pull.approve()
    assert_landed_as_tested(r, issue.pull)
    assert r.files()["src/a"] == "second\n"


def test_a_stack_lands_under_before_push(repo):
    r = repo(EAGER_CI, obedient(ci="before-push"))
    lower = node(r, "echo parent >src/a")
    upper = node(r, "echo child >src/b", on=lower)
    lower.comment("/foureyes ci")
    lower.pull.approve()
    assert (upper.pull, seen_by_ci(r, "src/b")) == (None, set())

    upper.comment("/foureyes ci")
    upper.pull.approve()

    assert_landed_as_tested(r, lower.pull, upper.pull)


@pytest.mark.parametrize("event", ["create", "pull_request_review", "deployment_status"])
def test_a_workflow_that_ignores_the_marker_switches_to_before_push(repo, event):
    r = repo(CI | workflow("preview", name="preview", on=event), obedient())

    issue = node(r, "echo first >src/a")

    assert (issue.pull, seen_by_ci(r, "src/a")) == (None, set())
    assert said(issue, ".github/workflows/preview.yml")


def test_a_checkout_is_found_in_what_a_workflow_calls_and_not_in_a_comment(repo):
    outer = "on: pull_request_target\njobs: {t: {uses: ./.github/workflows/inner.yml}}"
    inner = "on: workflow_call\njobs: {t: {steps: [{uses: ./.github/get}]}}"
    action = "runs: {using: composite, steps: [{run: .github/get/head.sh, shell: bash}]}"
    files = {"workflows/outer.yml": outer, "workflows/inner.yml": inner, "get/action.yml": action}
    files |= {"get/head.sh": "# never gh pr checkout $NUMBER\n"}
    r = repo({f".github/{path}": text for path, text in files.items()}, obedient(ci="on-approval"))
    assert node(r, "echo first >src/a").pull

    r.commit({".github/get/head.sh": "gh pr checkout $NUMBER\n"})
    issue = node(r, "echo second >src/b")

    assert issue.pull is None
    assert said(issue, "`.github/workflows/outer.yml` may check this branch out")


def test_secrets_for_another_repositorys_workflow_hold_work_back_unless_an_admin_vouches(repo):
    job = "{uses: acme/ci/.github/workflows/a.yml@v1, secrets: inherit}"
    r = repo(
        {".github/workflows/far.yml": f"on: pull_request_target\njobs: {{t: {job}}}"}, obedient()
    )

    issue = node(r, "echo first >src/a")

    assert issue.pull is None and said(issue, "far.yml")
    r.commit({POLICY_PATH: json.dumps(obedient(ci="on-approval"))})
    assert issue.pull


SIGNS = {
    "has `.circleci/`": lambda r: r.commit({".circleci/config.yml": "version: 2.1"}),
    "has deployments, such as to `preview`": lambda r: r.deploy(r.tip(), "preview"),
    "has checks from `ci`": lambda r: (r.report_check(r.tip(), "build"), r.commit({"b": "1"})),
}


@pytest.mark.parametrize("sign", SIGNS)
def test_signs_of_another_ci_hold_work_back_until_an_admin_vouches_for_it(repo, sign):
    r = repo(CI, obedient())
    SIGNS[sign](r)

    issue = node(r, "echo first >src/a")
    r.commit({"other": "1"})
    r.commit({"other": "2"})
    issue.comment("/foureyes modify RUN echo second >src/a")

    assert not [branch for branch in r.branches if "node" in branch]
    assert len(said(issue, f"This repository {sign}, so")) == 2
    r.commit({POLICY_PATH: json.dumps(obedient(ci="on-approval"))})
    assert issue.pull and seen_by_ci(r, "src/a") == set()


def test_a_status_on_a_marked_head_holds_back_the_work_of_every_node(repo):
    r = repo(EAGER_CI, obedient())
    first = node(r, "echo first >src/a")
    first.pull.report_status("jenkins", "pending", by="developer")

    second = node(r, "echo second >src/b")
    first.comment("/foureyes modify RUN echo more >src/a")

    assert (second.pull, r.files(first.pull.head)["src/a"]) == (None, "first\n")
    assert said(second, "has checks from `jenkins`")
    second.comment("/foureyes ci")
    second.pull.approve()
    assert_landed_as_tested(r, second.pull)


def test_deployments_that_cannot_be_read_hold_work_back(repo):
    r = repo(CI, obedient())
    r.sim.fail("GET", "/deployments", 403, times=None)

    issue = node(r, "echo first >src/a")

    assert issue.pull is None
    assert said(issue, "may not read this repository's `deployments`")


def test_automatic_needs_no_release_and_marks_nothing(repo):
    r = repo(CI, obedient(ci="automatic"))
    lower = node(r, "echo parent >src/a")
    upper = node(r, "echo child >src/b", on=lower)
    assert seen_by_ci(r, "src/b") == {"child\n"}
    assert "[skip ci]" not in "".join(r.log(upper.pull.head))

    upper.pull.approve()
    lower.pull.approve()

    assert_landed_as_tested(r, lower.pull, upper.pull)
