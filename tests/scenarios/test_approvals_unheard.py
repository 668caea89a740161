"""A review or a push whose webhook is lost, late or out of order never lets more through."""

from contextlib import contextmanager

import pytest

from tests.support.builds import BUILD, agents, task
from tests.support.path_checks import (
    APPROVED,
    DECISION,
    MERGE,
    PROTECTED,
    READY,
    WAITING,
    guarding,
    said,
    verdict,
    within,
)

UNRECORDED = "lapsed: we were never told which commit it was for, so please approve again."
PUSHED = "The approval of `reviewer` does not count: they pushed to this pull request."


@contextmanager
def unheard(r, mode="lose"):
    r.sim.webhooks(mode)
    with r.unsettled():
        yield
    r.sim.webhooks("deliver")


def test_a_lost_approval_is_recovered_if_nothing_has_disturbed_it(repo, stage):
    r = repo(policy=guarding())
    pull = r.open_pull({"a.py": "1"}).label(MERGE)
    stage.github.pass_time(2)
    with unheard(r):
        pull.approve()
    stage.wake(f"repo:{r.id}")
    assert pull.merged


def test_an_edit_of_a_nodes_description_does_not_disturb_it(repo, stage):
    r = repo(policy=agents("mkdir src; echo 1 >src/a.py"))
    pull = task(r).label(BUILD).pull
    with unheard(r):
        pull.approve()
        pull.edit(body=pull.body + "\nA remark.")
    stage.wake(f"repo:{r.id}")
    assert pull.merged


@pytest.mark.parametrize("disturbance", ["force-push", "retargeting", "widening"])
def test_otherwise_it_is_asked_for_again(repo, disturbance):
    r = repo(policy=guarding())
    r.sim.quirks.rewrite_review_commits = True
    r.create_branch("other")
    r.commit({"unseen.py": "1"}, branch="other")
    pull = r.open_pull({DECISION: "Yes."}, on="other", body=within("docs/"))
    with unheard(r):
        pull.approve()
        {
            "force-push": lambda: pull.push({DECISION: "No."}, force=True),
            "retargeting": lambda: pull.retarget("main"),
            "widening": lambda: pull.edit(body=within("**")),
        }[disturbance]()
    pull.comment("/foureyes status")
    assert verdict(pull) == WAITING
    assert UNRECORDED in said(pull)


def test_late_and_backwards_our_own_record_still_decides(repo, stage):
    r = repo(policy=guarding())
    r.sim.quirks.rewrite_review_commits = True
    pull = r.open_pull({DECISION: "Yes."}).label(MERGE)
    heard = len(r.sim.deliveries)
    with unheard(r, "drop"):
        pull.approve()
        head = pull.push({DECISION: "No."}, force=True)
    assert pull.reviews[0]["commit_id"] == head
    for delivery in reversed(r.sim.deliveries[heard:]):
        stage.github.webhooks.redeliver(delivery)
        r.settle()
        assert not pull.merged
    assert "lapsed: the change is no longer the one that they approved." in said(pull)


@pytest.mark.parametrize("where", ["branch", "fork"])
def test_a_pusher_whose_push_we_missed_is_found_out(repo, where):
    fork = where == "fork"
    r = repo(policy=guarding(), private=False)
    pull = r.open_pull({DECISION: "Yes."}, fork=fork)
    if fork:
        source = r.client.repo(pull.data["head"]["repo"]["id"])
        source.set_role("reviewer", "write")
    with unheard(r):
        pull.push({DECISION: "Mine."}, by="reviewer")
    pull.push({"a.py": "1"})
    pull.approve()
    assert verdict(pull) == WAITING
    assert PUSHED in said(pull)


def test_no_approval_counts_while_a_push_is_unaccounted_for(repo):
    r = repo(policy=guarding())
    pull = r.open_pull({DECISION: "Yes."})
    r.sim.fail("GET", "/activity", 404, times=None)
    with unheard(r):
        pull.push({DECISION: "Whose?"})
    pull.approve()
    assert verdict(pull) == WAITING
    assert "GitHub has not told us who made one of its pushes" in said(pull, READY)
    r.sim.calm()
    pull.rerun(PROTECTED)
    assert verdict(pull) == APPROVED


@pytest.mark.parametrize("missed", ["objection", "dismissal", "push"])
def test_what_we_missed_at_the_last_moment_still_stops_the_merge(repo, missed):
    r = repo(policy=guarding())
    pull = r.open_pull({"a.py": "1"})
    pull.approve()

    def unheard_act():
        r.sim.webhooks("lose")
        {
            "objection": lambda: pull.request_changes(by="reviewer2"),
            "dismissal": pull.dismiss,
            "push": lambda: pull.push({"a.py": "2"}),
        }[missed]()
        r.sim.webhooks("deliver")

    # Its own job has then read the reviews, and finds it fit to land.
    r.sim.after("POST", "/graphql", unheard_act)
    pull.label(MERGE)
    assert not pull.merged
    reason = {"objection": "Changes are requested", "dismissal": "dismissed", "push": "no longer"}
    assert reason[missed] in said(pull, READY)


@pytest.mark.parametrize("first", ["push", "pull_request"])
def test_of_a_pushs_two_webhooks_one_is_enough_and_both_cost_one_pass(repo, stage, first):
    r = repo(policy=guarding())
    pull = r.open_pull({"a.py": "1"})
    heard = len(r.sim.deliveries)
    with unheard(r, "drop"):
        pull.push({DECISION: "Yes."})
    both = {d.event: d for d in r.sim.deliveries[heard:] if d.event in ("push", "pull_request")}
    stage.github.webhooks.redeliver(both.pop(first))
    r.settle()
    assert verdict(pull) == WAITING

    asked = len(r.sim.requests)
    stage.github.webhooks.redeliver(*both.values())
    r.settle()
    assert r.sim.requests[asked:] == []
