"""A change gains no pass, release or approval from another target or another pull request."""

import pytest

from tests.support.lines import (
    CI,
    EAGER_CI,
    HOLD,
    MERGE,
    NEEDS_CI,
    NO_CHECKS,
    ask,
    node,
    obedient,
    pull_between,
    seen_by_ci,
    why,
)

FAILED = "Required, and not passed: `ci`."


def passes_only_on(r, branch):
    r.create_branch(branch)
    r.commit({"crutch": "1"}, branch=branch)
    r.sim.ci.rule = lambda job: job.read("crutch") is not None


@pytest.mark.parametrize("webhooks", ["deliver", "drop"])
def test_a_pass_between_two_retargetings_of_the_apps_head_does_not_count(repo, stage, webhooks):
    r = repo(CI, NEEDS_CI)
    pull = r.open_pull({"a": "1"})
    r.commit({"b": "1"})
    passes_only_on(r, "lax")
    ask(pull)
    restacked = pull.label(HOLD).head
    assert ("b" in r.files(restacked), FAILED in why(pull)) == (True, True)
    stage.advance(5)

    r.sim.webhooks(webhooks)
    pull.retarget("lax")
    pull.close()
    pull.reopen()
    assert r.checks(restacked)["ci"].conclusion == "success"
    pull.retarget("main")
    r.sim.webhooks("deliver")
    pull.unlabel(HOLD)

    assert (r.merged, FAILED in why(pull)) == ([], True)


@pytest.mark.parametrize("closed", [False, True])
def test_a_pass_for_the_branchs_other_pull_request_replaces_no_failure(repo, closed):
    r = repo(CI, NEEDS_CI)
    passes_only_on(r, "release/1")
    pull = r.open_pull({"a": "1"})
    backport = pull_between(r, pull.branch, "release/1")
    assert pull.check("ci").conclusion == "success"
    if closed:
        backport.close()

    ask(pull)

    assert (r.merged, FAILED in why(pull)) == ([], True)


def test_who_ordered_a_node_cannot_approve_anothers_pull_request_from_its_branch(repo):
    r = repo(None, obedient(required_checks=[], ci="automatic"))
    first = node(r, "echo 1 >src/a").pull
    first.close()
    second = pull_between(r, first.branch, "main", by="maintainer").label(MERGE)

    second.approve(by="developer")
    assert r.merged == []

    second.approve(by="reviewer")
    assert r.merged == [second]


def test_an_old_approval_releases_no_node_that_is_turned_to_a_branch_with_its_new_work(repo):
    r = repo(EAGER_CI, obedient())
    issue = node(r, "echo first >src/a")
    issue.pull.label(HOLD).approve()
    issue.comment("/foureyes modify RUN rm src/a; echo unseen >src/b")
    r.create_branch("develop", issue.pull.head)
    issue.comment("/foureyes modify RUN echo first >src/a")
    assert issue.pull.changed_files == ["src/a", "src/b"]

    issue.pull.retarget("develop")

    assert issue.pull.changed_files == ["src/a"]
    assert (seen_by_ci(r, "src/a"), seen_by_ci(r, "src/b")) == ({"first\n"}, set())


def test_a_replayed_child_takes_no_unreleased_work_to_ci_when_it_is_retargeted(repo):
    r = repo(CI, obedient(merge_method="rebase"))
    issue = node(r, "echo first >src/a")
    issue.pull.comment("/foureyes ci")
    child = r.open_pull({"b": "1"}, on=issue.pull).label(MERGE)
    issue.comment("/foureyes modify RUN echo second >src/a")
    assert r.files(child.head)["src/a"] == "second\n"

    child.retarget("main")
    r.commit({"other": "1"})

    assert seen_by_ci(r, "src/a") == {"first\n"}
    assert "It may hold an agent's work that CI has not seen." in why(child)


def test_a_parent_that_is_turned_to_its_childs_branch_takes_in_none_of_it(repo):
    r = repo(None, NO_CHECKS)
    parent = r.open_pull({"a": "1"})
    child = r.open_pull({"b": "1"}, on=parent)
    head = parent.push({"a": "2"})

    parent.retarget(child)
    ask(child, parent)

    assert (r.merged, parent.head) == ([], head)
