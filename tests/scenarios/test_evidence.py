"""A statement says who approved and when, what ran where, and who had a hand in the change."""

from importlib.metadata import version

import pytest

from github_app.trial.people.rules import Rules
from policies.evidence.statement import AUDIT_BRANCH
from tests.support.harness import bot, workflow
from tests.support.lines import MERGE, NEEDS_CI, NO_CHECKS, ask, evidence
from tests.support.stores import until

NAME = "Renée | <b>@all</b>"


@pytest.fixture
def reviewer(stage, monkeypatch):
    account = stage.github.world.account("reviewer")
    monkeypatch.setattr(account, "name", NAME)
    return account


def page(r, pull):
    return r.files(AUDIT_BRANCH)[f"pulls/{pull.number}/README.md"]


def test_the_apps_own_merge_names_its_approval_its_checks_and_its_pushers(repo, stage, reviewer):
    r = repo(None, {"required_checks": ["ci", "lint"]})
    pull = r.open_pull({"a": "1"})
    head = pull.push({"a": "2"}, by="maintainer")
    pull.report_check("ci", "failure")
    pull.report_check("ci", "success")
    for state in ("pending", "error", "failure", "success"):
        pull.report_status("lint", state)
    review = pull.approve()
    stage.advance(60)
    pull.label(MERGE)

    landing = evidence(r, pull)
    (approval,), (ci, lint) = landing.change.approvals, landing.change.checks
    assert (approval.id, approval.name, approval.review) == (reviewer.id, NAME, review)
    assert f"{approval.at:%Y-%m-%dT%H:%M:%SZ}" == pull.reviews[0]["submitted_at"]
    run = r.api("GET", f"/check-runs/{ci.run}")
    assert (ci.url, ci.producer, ci.commit, ci.reruns) == (run["html_url"], "ci", head, 1)
    assert (run["conclusion"], run["completed_at"]) == ("success", f"{ci.finished_at:%FT%TZ}")
    assert (lint.producer, lint.commit, lint.reruns) == ("ci", head, 2)
    assert landing.change.pushed_by == ("developer", "maintainer")
    assert (landing.change_type, landing.repository_id) == ("normal", r.id)
    assert landing.app_version == version("foureyes")
    shown = page(r, pull)
    assert f"| {reviewer.id} | {approval.at:%F %T} UTC | {review} |" in shown
    assert f"| 1 | `{ci.url}` |" in shown and "| Type of change | normal |" in shown
    assert "Renée" in shown and "<b>" not in shown and "@all" not in shown


def test_checks_that_ran_once_cost_no_request(repo):
    r = repo(workflow("ci"), NEEDS_CI)
    pull = r.open_pull({"a": "1"})
    ask(pull)

    assert [check.reruns for check in evidence(r, pull).change.checks] == [0]
    assert not [one for one in r.sim.requests if one.is_read and one.path.endswith("/check-runs")]


def test_an_approval_by_command_has_its_comment_and_its_authors_name(repo, reviewer):
    r = repo(None, NO_CHECKS | {"approvals": {"allow_self_approval": True}})
    pull = r.open_pull({"a": "1"}, author="reviewer")
    pull.comment(f"/foureyes approve {pull.head}", by="reviewer")
    pull.label(MERGE)

    (approval,) = evidence(r, pull).change.approvals
    comment = r.api("GET", f"/issues/comments/{approval.review}")
    assert (approval.id, approval.name) == (reviewer.id, NAME)
    assert (comment["user"]["login"], comment["created_at"]) == (
        "reviewer",
        f"{approval.at:%FT%TZ}",
    )


def test_a_waived_approval_is_standard_and_an_urgent_change_an_emergency(repo, stage):
    rule = {"author": f"{bot(stage, 'bumper')}[bot]", "paths": ["lock"], "approvals": 0}
    r = repo(None, NO_CHECKS | {"auto_merge": [rule]})
    waived = r.open_pull({"lock": "1"}, author="bumper")
    urgent = r.open_pull({"a": "1"}).label("foureyes:urgent")
    ask(urgent)

    assert [evidence(r, one).change_type for one in (waived, urgent)] == ["standard", "emergency"]


def test_a_landing_through_githubs_queue_has_the_checks_of_the_queues_commit(repo):
    files = workflow("ci", on=["pull_request", "merge_group", "push"])
    r = repo(files, NEEDS_CI, Rules(["ci"], queue=True))
    pull = r.open_pull({"a": "1"})
    head = pull.head
    ask(pull)
    until(lambda: pull.merged)
    r.settle()

    landing = evidence(r, pull)
    assert [(check.commit, check.state, check.reruns) for check in landing.change.checks] == [
        (head, "passed", 0),
        (landing.commit, "passed", 0),
    ]
    assert landing.change.approvals[0].at <= landing.landed_at


def test_a_merge_by_hand_names_every_hand_and_its_own_time_though_no_webhook_came(repo, stage):
    r = repo(None, NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    r.sim.webhooks("lose")
    helper = stage.github.world.account("triager").email
    message = f"Mend it\n\nCo-authored-by: T <{helper}>"
    written = r.write_commit({"a": "2"}, message, pull.head, "reviewer2")
    r.api("PATCH", f"/git/refs/heads/{pull.branch}", {"sha": written}, "maintainer")
    pull.merge()
    stage.advance(3600)

    landing = evidence(r, pull)
    assert (landing.outcome, landing.change_type) == ("observed", "emergency")
    assert landing.change.pushed_by == ("developer", "maintainer")
    assert landing.change.involved == ("developer", "maintainer", "reviewer2", "triager")
    assert f"{landing.landed_at:%FT%TZ}" == pull.data["merged_at"]


def test_a_fact_that_cannot_be_read_costs_no_statement(repo):
    r = repo(None, NEEDS_CI)
    pull = r.open_pull({"a": "1"})
    pull.report_check("ci", "success")
    pull.approve()
    r.sim.fail("GET", r"/(check-runs|pulls/\d+/commits)$", 403, times=None)

    pull.merge()

    landing = evidence(r, pull)
    (check,) = landing.change.checks
    assert (check.producer, check.reruns, landing.change_type) == ("ci", None, "normal")
    assert landing.change.involved == ("developer",)
    assert "UTC | not recorded |" in page(r, pull)
