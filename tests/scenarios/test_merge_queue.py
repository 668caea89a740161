"""Where the trunk requires GitHub's queue, the root is enqueued and judged again in it."""

import pytest

from github_app.trial.people.rules import Rules
from tests.support.harness import in_time, workflow
from tests.support.lines import (
    HOLD,
    MERGE,
    NEEDS_CI,
    STACK,
    approve,
    ask,
    assert_landed_as_tested,
    chain,
    node,
    obedient,
    other_issues,
    said,
)
from tests.support.stores import until

QUEUE_CI = workflow("ci", on=["pull_request", "merge_group"])
REQUIRED = ["ci", STACK, "foureyes/blast-radius", "foureyes/unit-tests"]


def waiting_in_the_queue(r):
    pull = r.open_pull({"a": "1"})
    r.sim.ci.hold()
    ask(pull)
    until(lambda: r.sim.state.queue)
    r.settle()
    return pull


def test_a_stack_goes_through_the_queue_root_first(repo):
    r = repo(QUEUE_CI, NEEDS_CI, Rules(REQUIRED, queue=True))
    pulls = chain(r, 2)
    approve(*pulls)

    pulls[-1].label(MERGE)

    until(lambda: r.merged == pulls)
    r.settle()
    assert_landed_as_tested(r, *pulls)
    assert r.issues == []


@pytest.mark.parametrize("method", ["squash", "merge"])
def test_the_queues_own_message_brings_no_marker_from_a_node(repo, method):
    r = repo(QUEUE_CI, obedient(), Rules(REQUIRED, queue=method))
    issue = node(r, "echo 1 >src/a")

    issue.pull.approve()

    until(lambda: issue.state == "closed")
    assert_landed_as_tested(r, issue.pull)
    assert r.issues == [issue]


def test_a_pull_request_that_a_person_enqueues_gets_the_apps_checks_again(repo):
    r = repo(QUEUE_CI, NEEDS_CI, Rules(REQUIRED, queue=True))
    pull = r.open_pull({"a": "1"})
    r.commit({"other": "1"})

    r.api("PUT", f"{pull.path}/merge-async", {"merge_action": "merge_queue"}, "developer")

    assert (r.merged, other_issues(r)) == ([pull], [])


def test_a_hold_takes_it_out_of_the_queue(repo):
    r = repo(QUEUE_CI, NEEDS_CI, Rules(REQUIRED, queue=True))
    pull = waiting_in_the_queue(r)

    pull.label(HOLD)

    r.sim.ci.release()
    r.settle()
    assert (r.merged, r.sim.state.queue) == ([], [])


def test_one_that_a_person_takes_out_of_the_queue_stays_out_until_it_is_asked_for(repo, stage):
    r = repo(QUEUE_CI, NEEDS_CI, Rules(REQUIRED, queue=True))
    pull = waiting_in_the_queue(r)

    r.api("DELETE", f"/_sim{pull.path}/queue", by="developer")
    r.sim.ci.release()
    pull.approve(by="reviewer2")
    stage.advance(3600)
    assert (r.merged, len(said(pull, "taken out of the merge queue by hand"))) == ([], 1)

    pull.comment("/foureyes retry")
    until(lambda: pull.merged)


def test_a_failure_in_the_queue_is_found_though_its_webhook_is_lost(repo, stage):
    r = repo(QUEUE_CI, NEEDS_CI, Rules(REQUIRED, queue=True))
    r.sim.ci.rule = lambda job: job.run.event != "merge_group"
    pull = waiting_in_the_queue(r)
    r.sim.webhooks("drop")
    r.sim.ci.release()
    r.settle()

    assert in_time(stage, lambda: said(pull, "It left the merge queue"))
    assert r.merged == []


def test_a_check_that_only_the_policy_requires_must_pass_on_the_tree_that_the_queue_lands(repo):
    files = QUEUE_CI | workflow("extra", name="extra")
    r = repo(files, {"version": 1, "required_checks": ["extra"]}, Rules(REQUIRED, queue=True))
    r.sim.ci.rule = lambda job: job.name == "ci" or job.read("other") is None
    pull = waiting_in_the_queue(r)

    r.commit({"other": "1"})
    r.sim.ci.release()

    until(lambda: pull.merged or pull.checks.get("extra", pull).data.get("conclusion") == "failure")
    assert r.merged == []


@pytest.mark.parametrize("kind", ["classic", "enterprise", "polling"])
def test_the_queue_works_wherever_github_has_one(repo, stage, kind):
    r = repo(
        QUEUE_CI, NEEDS_CI, Rules(REQUIRED, queue=kind != "classic", classic=kind == "classic")
    )
    r.sim.quirks.no_native_stacks = kind == "enterprise"
    if kind == "classic":
        r.api("PUT", "/_sim/branches/main/protection", {"merge_queue": "SQUASH"})
    pull = r.open_pull({"a": "1"})
    r.commit({"moved": "1"})
    pull.approve()
    r.sim.webhooks("lose" if kind == "polling" else "deliver")

    pull.label(MERGE)

    assert in_time(stage, lambda: pull.merged, 1200)
    assert_landed_as_tested(r, pull)


def test_a_branch_that_is_only_named_like_the_queues_gets_no_check(repo, stage):
    r = repo(QUEUE_CI, NEEDS_CI, Rules(REQUIRED, queue=True))
    pull = r.open_pull({"a": "1"})
    sha = r.write_commit({"a": "2"}, "Mine", r.tip(), "developer")
    r.create_branch(f"gh-readonly-queue/main/pr-{pull.number}-{r.tip()}", sha, "developer")

    pull.approve()

    assert STACK not in r.checks(sha)
