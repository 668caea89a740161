"""The App works within GitHub's strictest rules, and bypasses none."""

import pytest

from github_app.trial.people.rules import Rules
from tests.support.lines import (
    CI,
    MERGE,
    NEEDS_CI,
    approve,
    ask,
    assert_landed_as_tested,
    chain,
    merge_requests,
    node,
    obedient,
    said,
    why,
)
from tests.support.stores import until

OURS = ["foureyes/blast-radius", "foureyes/protected-paths", "foureyes/stack"]
AGAIN = "GitHub's rules want it approved again"


@pytest.mark.parametrize("classic", [False, True])
def test_up_to_date_branches_and_linear_history(repo, classic):
    checks = ["ci", *OURS, "foureyes/unit-tests"]
    r = repo(CI, NEEDS_CI, Rules(checks, strict=True, approvals=1, linear=True, classic=classic))
    pulls = chain(r, 2)
    r.commit({"other": "1"})
    approve(*pulls)

    pulls[-1].label(MERGE)

    until(lambda: r.merged == pulls)
    r.settle()
    assert_landed_as_tested(r, *pulls)
    assert [request.status for request in merge_requests(r)] == [200, 200]


def test_github_may_ask_for_more_approvals_than_the_policy(repo):
    r = repo(CI, NEEDS_CI, Rules(approvals=2))
    pull = r.open_pull({"a": "1"})
    ask(pull)
    assert (merge_requests(r), "It needs 1 more approval." in why(pull)) == ([], True)

    pull.approve(by="reviewer2")

    assert pull.merged


@pytest.mark.parametrize("rule", ["dismiss_stale", "last_push"])
def test_an_approval_that_a_restack_costs_is_asked_for_again_and_the_front_waits(repo, rule):
    r = repo(CI, NEEDS_CI, Rules(["ci"], strict=True, approvals=1, **{rule: True}))
    first, second = r.open_pull({"a": "1"}), r.open_pull({"b": "1"})
    r.commit({"other": "1"})
    head = second.head

    ask(first, second)

    until(lambda: said(first, AGAIN))
    assert (r.merged, first.requested_reviewers, second.head) == ([], ["reviewer"], head)
    first.approve()
    until(lambda: said(second, AGAIN))
    second.approve()
    until(lambda: second.merged)
    assert_landed_as_tested(r, first, second)
    assert [len(said(pull, "cannot land yet")) for pull in (first, second)] == [1, 1]


def test_the_front_waits_for_an_approval_only_so_long(repo, stage):
    policy = NEEDS_CI | {"line": {"approval_timeout_minutes": 10}}
    r = repo(CI, policy, Rules(["ci"], strict=True, approvals=1, dismiss_stale=True))
    forgotten = r.open_pull({"a": "1"})
    r.commit({"other": "1"})
    fresh = r.open_pull({"b": "1"})

    ask(forgotten, fresh)
    stage.advance(8 * 60)
    assert not fresh.merged
    stage.advance(2 * 60)

    assert fresh.merged
    assert said(forgotten, "It waited too long for an approval")


def test_a_node_is_restacked_and_released_in_one_push_where_that_dismisses(repo):
    r = repo(CI, obedient(), Rules(["ci"], strict=True, approvals=1, dismiss_stale=True))
    pull = node(r, "echo 1 >src/a").pull
    r.commit({"other": "1"})

    pull.approve()

    pushes = r.items(f"/activity?ref={pull.branch}")
    assert (len(pushes), len(r.sim.ci.runs), len(said(pull, AGAIN))) == (2, 1, 1)
    pull.approve()
    assert_landed_as_tested(r, pull)
    assert len(r.sim.ci.runs) == 1


def test_a_stack_lands_where_retargeting_dismisses_approvals_without_a_word(repo):
    r = repo(CI, NEEDS_CI, Rules(["ci"], strict=True, approvals=1, dismiss_stale=True))
    lower, upper = chain(r, 2)
    ask(upper, lower)
    assert (r.merged, len(said(upper, AGAIN))) == ([lower], 1)

    upper.approve()

    assert_landed_as_tested(r, lower, upper)


def test_required_signatures(repo):
    r = repo(CI, obedient(), Rules(["ci"], signatures=True))
    pull = node(r, "echo 1 >src/a; chmod +x src/a").pull
    upper = r.open_pull({"src/a": "2\n"}, on=pull)
    r.commit({"other": "1"})
    ask(upper)

    pull.approve()

    assert_landed_as_tested(r, pull, upper)
    assert all(commit["commit"]["verification"]["verified"] for commit in pull.commits)
