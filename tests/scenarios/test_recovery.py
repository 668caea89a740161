"""What the App does when webhooks do not come, and when GitHub fails or sets limits."""

import json
from datetime import timedelta
from itertools import pairwise

import pytest
from sqlalchemy import select, update

from handlers.sweep.repo import SAME_SECOND
from ledger import deliveries, journal
from ledger.deliveries import Arrival
from ledger.schedule import Job
from ledger.work import Act, CheckHint
from policies.rules.check_news import SUITE_ENDED
from tests.support.builds import BUILD, agents, task
from tests.support.harness import in_time, workflow
from tests.support.stores import until

POLICY = {"version": 1, "required_checks": []}
MERGE = "foureyes:merge"
RADIUS = "foureyes/blast-radius"


def sweep(stage, r):
    stage.wake(f"repo:{r.id}")


def acts(stage, r):
    with stage.store.read() as db:
        return list(db.scalars(select(Act.kind).filter_by(repo=r.id).order_by(Act.id)))


def put_off(stage):
    with stage.store.read() as db:
        return deliveries.count_put_off(db)


def redelivered(r):
    return [sent.event for sent in r.sim.deliveries if sent.redelivery]


@pytest.mark.store
def test_deliveries_missed_while_down_are_fetched_again_once(repo, stage):
    r = repo(policy=POLICY)
    pull = r.open_pull({"a": "1"})
    stage.kill()
    # No list shows a comment as it was before an edit.
    comment = pull.comment("/foureyes status")
    pull.report_check("lint")
    pull.approve()
    r.configure(name="renamed-while-down")
    r.sim.webhooks("lose")
    r.api("PATCH", f"/issues/comments/{comment}", {"body": "Never mind."})
    r.sim.webhooks("deliver")

    stage.start()
    stage.settle()

    assert len(pull.app_comments) == 1
    asked_for = redelivered(r)
    assert asked_for[:2] == ["issue_comment", "pull_request_review"]
    assert asked_for[2:].count("check_run") == 1 and "repository" not in asked_for
    stage.wake("watch")
    assert redelivered(r) == asked_for


def test_a_delivery_that_fails_again_is_not_asked_for_at_once(repo, stage):
    r = repo(policy=POLICY)
    r.sim.webhooks("drop")
    r.open_issue("A title")
    # Only now can GitHub not reach us, as when a proxy is down.
    address, stage.github.app.webhook_url = stage.github.app.webhook_url, f"{stage.app.url}/none"
    try:
        stage.wake("watch")
        stage.wake("watch")
    finally:
        stage.github.app.webhook_url = address
    assert redelivered(r) == ["issues"]


@pytest.mark.store
def test_the_sweep_recovers_lost_pulls_pushes_commands_reviews_and_labels(repo, stage):
    r = repo(policy=POLICY)
    r.sim.webhooks("lose")
    pull = r.open_pull({"a": "1"})
    sweep(stage, r)
    assert pull.check(RADIUS).conclusion == "success"

    pull.push({"a": "2"}, by="reviewer2")
    pull.comment("/foureyes status")
    sweep(stage, r)
    assert pull.check(RADIUS).conclusion == "success"
    assert len(pull.app_comments) == 1

    pull.label(MERGE)
    pull.approve(by="reviewer2")
    sweep(stage, r)
    assert not pull.merged, "Whoever pushed may not approve, though the push was never reported."

    pull.approve()
    sweep(stage, r)
    assert pull.merged


def test_the_sweep_does_not_depend_on_the_two_clocks_agreeing(repo, stage):
    stage.github.pass_time(-30)
    r = repo(policy=POLICY)
    pull = r.open_pull({"a": "1"})
    pull.approve()
    r.sim.webhooks("lose")
    pull.label(MERGE)
    sweep(stage, r)
    assert pull.merged


def test_an_idle_sweep_is_one_request_that_github_does_not_count(repo, stage):
    r = repo()
    r.open_pull({"a": "1"})
    sweep(stage, r)
    stage.advance(SAME_SECOND.total_seconds())
    sweep(stage, r)

    before = len(r.sim.requests)
    sweep(stage, r)
    assert [request.status for request in r.sim.requests[before:]] == [304]


def test_the_first_sweep_leaves_what_was_closed_before_the_installation(repo, stage):
    stage.github.uninstall()
    stage.github.pass_time(-3600)
    r = repo(policy=POLICY)
    still_open = r.open_pull({"a": "1"})
    stage.github.pass_time(600)
    closed = r.open_pull({"b": "1"})
    closed.comment("/foureyes status")
    closed.close()
    stage.github.pass_time(3000)
    with r.unsettled():
        stage.github.install()
    sweep(stage, r)
    assert still_open.check(RADIUS).conclusion == "success"
    assert not [call for call in r.sim.requests if f"/{closed.number}" in call.path]


def test_polling_takes_an_issue_from_label_to_landing(repo, new_stage):
    quiet = {"FOUREYES_PUBLIC_URL": "", "FOUREYES_WEBHOOK_SECRET": ""}
    stage = new_stage(quiet | {"FOUREYES_WRITE_INTERVAL": "0.2"})
    stage.github.app.webhook_url = ""
    builder = "if grep -q Louder /task/prompt.md; then echo HI; else echo hi; fi >src/a"
    policy = agents(builder, required_checks=["ci"])
    r = repo({"src/a": "", **workflow()}, policy, stage=stage)
    issue = task(r)
    stage.advance(1)  # Without a webhook, a text written in its label's second is in doubt.

    issue.label(BUILD)
    pull = in_time(stage, lambda: issue.pull)
    pull.request_changes("Louder, please.")
    in_time(stage, lambda: r.files(pull.branch)["src/a"] == "HI\n")
    pull.approve()
    in_time(stage, lambda: pull.merged)

    assert r.files()["src/a"] == "HI\n"
    assert pull.check("ci").conclusion == "success"
    assert not r.sim.deliveries
    writes = [call.at for call in r.sim.requests if not call.is_read]
    assert writes[5] - writes[0] > 4 * 0.2, "Writes are paced."


def test_a_rate_limit_is_waited_out_and_loses_nothing(repo):
    r = repo(policy=POLICY)
    pull = r.open_pull({"a": "1"})
    pull.approve()
    with r.unsettled(settle=False):
        r.sim.rate_limit("GET", "/permission$", seconds=2, secondary=True)
        pull.label(MERGE)
        until(lambda: pull.merged)
    r.settle()
    ((refusal, following),) = (pair for pair in pairwise(r.sim.requests) if pair[0].status == 403)
    assert following.at - refusal.at >= 2


def test_a_failing_repository_holds_up_no_other_and_catches_up(repo):
    broken, sound = repo(policy=POLICY), repo(policy=POLICY)
    with broken.unsettled(settle=False):
        broken.sim.fail("*", "", times=None)
        waiting = broken.open_pull({"a": "1"}).label(MERGE)
        waiting.approve()
        pull = sound.open_pull({"a": "1"}).label(MERGE)
        pull.approve()
        until(lambda: pull.merged)
        assert not waiting.checks
        broken.sim.calm()
        until(lambda: waiting.merged)


@pytest.mark.store
@pytest.mark.parametrize("status", [403, 502])
def test_a_delivery_that_fails_waits_aside_and_its_act_is_kept(repo, stage, status):
    r = repo(policy=POLICY)
    pull = r.open_pull({"a": "1"})
    with r.unsettled(settle=False):
        fault = r.sim.fail("GET", "/developer/permission$", status, times=None)
        pull.comment("/foureyes status", by="developer")
        pull.comment("/foureyes status", by="maintainer")
        until(lambda: pull.app_comments)
        assert put_off(stage) == 1
        fault.clear()
    in_time(stage, lambda: acts(stage, r).count("command") == 2)
    assert put_off(stage) == 0


@pytest.mark.store
@pytest.mark.faults
def test_a_delivery_that_cannot_be_read_or_stored_is_reported_and_holds_up_none(repo, stage):
    r = repo(policy=POLICY)
    unstorable = {"sha": ["no commit"], "context": "ci", "state": "success"}
    with stage.store.write() as db:
        bad = [("issues", {}), ("status", unstorable)]
        sent = [Arrival(f"{r.id}:{e}", e, r.id, json.dumps(body).encode()) for e, body in bad]
        deliveries.receive(db, sent)
    try:
        assert r.open_pull({"a": "1"}).check(RADIUS).conclusion == "success"
        assert {error.get("guid") for error in stage.errors()} >= {one.guid for one in sent}
        assert put_off(stage) == 2
    finally:
        with stage.store.write() as db:
            ours = update(deliveries.Delivery).filter_by(repo=r.id)
            db.execute(ours.values(processed=True))


def test_a_delivery_that_meets_a_suspension_is_read_when_that_ends(repo, stage):
    """An edited comment is never recovered, so only the stored webhook can have been answered."""
    r = repo(policy=POLICY)
    pull = r.open_pull({"a": "1"})
    r.sim.before("GET", "/permission$", stage.github.suspend)
    comment = pull.comment("/foureyes status")
    r.api("PATCH", f"/issues/comments/{comment}", {"body": "Never mind."})
    assert pull.app_comments == []
    with r.unsettled():
        stage.github.suspend(False)
    assert len(pull.app_comments) == 1


def test_sweeps_go_on_while_installations_cannot_be_listed(repo, stage):
    r = repo(policy=POLICY)
    r.sim.webhooks("lose")
    pull = r.open_pull({"a": "1"})
    with stage.store.write() as db:
        db.execute(update(Job).where(Job.key.in_(["app", "installations"])).values(timer_at=None))
    with r.unsettled(settle=False):
        fault = stage.github.switches.fail("GET", "^/app/installations$", times=None)
        stage.wake("app")
        until(lambda: pull.checks and fault.struck)
    with stage.store.read() as db:
        assert db.get(Job, "app").timer_at and db.get(Job, "installations").timer_at


@pytest.mark.store
def test_old_hints_and_unserved_mirrors_are_pruned_and_the_journal_is_not(repo, stage):
    r, gone = repo(policy=POLICY), repo(policy=POLICY)
    with r.unsettled():
        r.report_check(r.tip(), "old")
        r.report_check(r.tip(), "new")
        gone.api("DELETE", "")
    mirrors = stage.directory / "data/mirrors"
    with stage.store.write() as db:
        long_ago = stage.now() - timedelta(days=400)
        db.execute(update(CheckHint).filter_by(repo=r.id, name="old").values(at=long_ago))
        head = journal.head(db)

    stage.wake("app")

    assert [(mirrors / f"{one.id}.git").exists() for one in (r, gone)] == [True, False]
    with stage.store.read() as db:
        assert set(db.scalars(select(CheckHint.name).filter_by(repo=r.id))) == {"new", SUITE_ENDED}
        assert journal.verify(db, [head]) == []
        assert db.get(Job, f"intake:{r.id}") is None
