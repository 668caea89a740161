"""GitHub fails, lags and loses events. That may delay a landing, and never lets one through."""

import pytest

from ledger.work import Change
from tests.support.builds import agents
from tests.support.lines import (
    HOLD,
    MERGE,
    MERGING,
    NEEDS_CI,
    NO_CHECKS,
    approve,
    ask,
    chain,
    merge_requests,
    node,
    obedient,
    said,
)
from tests.support.nodes import BUILDER
from tests.support.nodes import node as built_node
from tests.support.stores import until

FAULTS = {
    "500, yet it happened": (lambda sim: sim.fail("PUT", MERGING, 500, after=True), 1),
    "no answer, yet it happened": (lambda sim: sim.hang("PUT", MERGING, after=True), 1),
    "502, and it did not": (lambda sim: sim.fail("PUT", MERGING, 502), 2),
    "the base was modified": (lambda sim: sim.fail("PUT", MERGING, 405, times=2), 3),
    "a rate limit": (lambda sim: sim.rate_limit("PUT", MERGING), 2),
}


def evidence(r):
    return r.tree("foureyes/audit") if "foureyes/audit" in r.branches else {}


def test_a_merge_is_looked_for_before_it_is_asked_for_again(repo):
    r = repo(None, NO_CHECKS)
    for number, (name, (strike, requests)) in enumerate(FAULTS.items()):
        pull = r.open_pull({str(number): "1"})
        before = len(merge_requests(r))
        strike(r.sim)

        ask(pull)

        until(lambda pull=pull: f"pulls/{pull.number}/statement.json" in evidence(r))
        assert (name, len(merge_requests(r)) - before) == (name, requests)
    assert len(r.log()) == 2 + len(FAULTS)
    assert r.issues == []


def test_a_stack_lands_though_heads_lag_mergeable_stays_null_and_tokens_expire(repo, stage):
    r = repo(None, NO_CHECKS)
    pulls = chain(r, 2)
    approve(*pulls)
    r.sim.quirks.lagging_head, r.sim.quirks.mergeable_null = 3, 1000
    stage.github.expire_tokens()

    pulls[-1].label(MERGE)

    until(lambda: r.merged == pulls)
    r.settle()
    assert r.issues == []


def test_a_refusal_that_lasts_is_shown_and_the_line_moves_on(repo):
    r = repo(None, NO_CHECKS)
    refused, other = r.open_pull({"a": "1"}), r.open_pull({"b": "1"})
    r.sim.fail("PUT", MERGING, 405, "A conversation must be resolved")

    ask(refused, other)

    assert r.merged == [other]
    assert len(said(refused, "GitHub refused the merge: A conversation must be resolved")) == 1
    refused.comment("/foureyes retry")
    assert r.merged == [other, refused]


def test_a_push_just_before_the_merge_does_not_land(repo):
    r = repo(None, NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    r.sim.before("PUT", MERGING, lambda: pull.push({"a": "unseen"}))

    ask(pull)

    assert r.merged == []
    assert [request.status for request in merge_requests(r)] == [409]


def test_a_green_pull_request_lands_though_its_last_event_is_lost(repo, stage):
    r = repo(None, NEEDS_CI)
    pull = r.open_pull({"a": "1"})
    ask(pull)
    r.sim.webhooks("drop")
    pull.report_check("ci")
    r.sim.rate_limit("POST", "/graphql")

    stage.wake(f"repo:{r.id}")

    until(lambda: pull.merged)


UNHEARD = {
    "hold": lambda r, root, middle, top: root.label(HOLD),
    "draft": lambda r, root, middle, top: root.set_draft(),
    "dismissal": lambda r, root, middle, top: root.dismiss(),
    "objection": lambda r, root, middle, top: root.request_changes(by="reviewer2"),
    "label removed": lambda r, root, middle, top: top.unlabel(MERGE),
    "label by a triager": lambda r, root, middle, top: top.unlabel(MERGE).label(
        MERGE, by="triager"
    ),
    "stack taken apart": lambda r, root, middle, top: middle.retarget("main"),
    "stack cut": lambda r, root, middle, top: middle.close(),
}


@pytest.mark.parametrize("move", UNHEARD)
def test_a_move_whose_webhook_is_lost_still_stops_the_merge(repo, move):
    r = repo(None, NEEDS_CI)
    root, middle, top = chain(r, 3)
    root.approve()
    top.label(MERGE)
    r.sim.webhooks("drop")
    UNHEARD[move](r, root, middle, top)
    r.sim.webhooks("deliver")

    root.report_check("ci")

    assert merge_requests(r) == []


def test_an_abort_whose_webhook_is_lost_still_stops_the_merge(repo):
    r = repo(None, obedient())
    issue = node(r, "echo 1 >src/a")
    issue.pull.approve()
    r.sim.webhooks("drop")
    issue.comment("/foureyes abort")
    r.sim.webhooks("deliver")

    issue.pull.report_check("ci")

    assert merge_requests(r) == []


def test_a_flood_of_checks_costs_few_requests_and_repeated_events_cost_no_write(repo, stage):
    names = [f"job {number}" for number in range(32)]
    r = repo(None, {"version": 1, "required_checks": names})
    pull, bystander = r.open_pull({"a": "1"}), r.open_pull({"b": "1"})

    def last_look_at(one):
        with stage.store.read() as db:
            return db.get(Change, (r.id, one.number)).looked_at

    head, untouched, before = pull.head, last_look_at(bystander), len(r.sim.requests)
    r.sim.webhooks("duplicate")

    for name in names:
        r.report_check(head, name)

    during = r.sim.requests[before:]
    assert len(during) <= 12
    assert last_look_at(bystander) == untouched
    before = len(r.sim.requests)
    stage.wake(f"change:{r.id}:{pull.number}")
    assert {request.is_read for request in r.sim.requests[before:]} == {True}


def test_a_crash_between_the_merge_and_its_answer_merges_once_and_goes_on(repo, stage):
    r = repo(None, NO_CHECKS)
    pulls = chain(r, 2)
    approve(*pulls)
    r.sim.after("PUT", MERGING, stage.kill)
    pulls[-1].label(MERGE)
    assert r.merged == pulls[:1]

    stage.start()

    until(lambda: r.merged == pulls)
    r.settle()
    assert (len(merge_requests(r)), r.issues) == (2, [])


def test_an_issue_that_cannot_be_closed_does_not_keep_its_node_from_ending(repo):
    r = repo({"src/a": ""}, agents(BUILDER, required_checks=[]))
    parent = built_node(r, "touch src/b")
    child = r.open_pull({"c": "1"}, on=parent.pull)
    r.sim.fail("PATCH", f"/issues/{parent.number}", status=403, times=None)

    with r.unsettled():
        parent.pull.approve()
        ask(child)

    assert r.merged == [parent.pull, child]
