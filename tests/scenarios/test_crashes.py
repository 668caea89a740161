"""An acknowledged webhook survives kill -9. A repeated, late or lost one lets no more through."""

import threading

import pytest

from tests.support.crashes import SETTINGS, WORKERS, Ordeal
from tests.support.stores import until

POLICY = {"version": 1, "required_checks": []}
MERGE = "foureyes:merge"


@pytest.mark.store
def test_builds_and_landings_come_through_seeded_kills_once_each(new_stage):
    ordeal = Ordeal(new_stage(SETTINGS, WORKERS), seed=1)
    ordeal.run(kills=5)
    assert ordeal.faults() == []


@pytest.mark.store
def test_an_acknowledged_webhook_survives_a_kill(repo, stage):
    """An edited comment is never recovered, so only the stored webhook can have been answered."""
    r = repo(policy=POLICY)
    pull = r.open_pull({"a": "1"})
    reading, killed = threading.Event(), threading.Event()
    with r.unsettled(settle=False):
        r.sim.before("GET", "/permission$", lambda: (reading.set(), killed.wait(60)))
        comment = pull.comment("/foureyes status")
        assert reading.wait(60)
        until(lambda: [d for d in r.sim.deliveries if d.event == "issue_comment"])
        stage.kill()
        killed.set()
        r.sim.webhooks("lose")
        r.api("PATCH", f"/issues/comments/{comment}", {"body": "Never mind."})
    assert pull.app_comments == []

    stage.start()
    stage.settle()

    assert len(pull.app_comments) == 1


def test_a_repeated_late_or_lost_webhook_lets_nothing_more_through(repo, stage):
    r = repo(policy=POLICY | {"required_checks": ["ci"]})
    repeated, late, held, objected = (r.open_pull({name: "1"}) for name in "abcd")

    repeated.approve()
    approval = next(d for d in r.sim.deliveries if d.event == "pull_request_review")
    repeated.dismiss()
    with r.unsettled():
        stage.github.webhooks.redeliver(approval)

    r.sim.webhooks("drop")
    late.approve()
    approval = r.sim.deliveries[-1]
    r.sim.webhooks("deliver")
    late.push({"b": "2"})
    with r.unsettled():
        stage.github.webhooks.redeliver(approval)

    with r.unsettled():
        held.approve()
        objected.approve()
        for pull in (repeated, late, held, objected):
            pull.label(MERGE)
    r.sim.webhooks("lose")
    held.label("foureyes:hold")
    objected.request_changes(by="reviewer2")
    r.sim.webhooks("deliver")
    with r.unsettled():
        for pull in (repeated, late, held, objected):
            pull.report_check("ci")
    assert r.merged == []

    late.approve()
    assert r.merged == [late]
