"""`foureyes/ready`, the ruleset that asks for it, and freezes."""

import pytest

from github_app.trial.people import ApiError
from github_app.trial.people.organisation import as_yaml
from github_app.trial.people.rules import Rules
from policies.config import POLICY_PATH
from tests.support.harness import in_time, workflow
from tests.support.lines import (
    CI,
    HOLD,
    MERGE,
    NEEDS_CI,
    NO_CHECKS,
    READY,
    URGENT,
    ask,
    assert_landed_as_tested,
    candidates,
    finish,
    green,
    import_ruleset,
    said,
    why,
)


def is_green(pull):
    return pull.check(READY).conclusion == "success"


def test_under_our_ruleset_a_person_merges_only_what_is_ready(repo):
    r = repo(CI, NEEDS_CI)
    import_ruleset(r)
    r.sim.ci.hold()
    lower = r.open_pull({"a": "1"})
    upper = r.open_pull({"b": "1"}, on=lower)
    with r.unsettled():
        lower.approve()
        upper.approve()

    assert not is_green(lower)
    with pytest.raises(ApiError, match=READY):
        lower.merge(by="developer")
    finish(r)
    assert (is_green(lower), is_green(upper)) == (True, False)
    lower.label(HOLD)
    assert not is_green(lower)
    lower.unlabel(HOLD)
    lower.merge(by="developer")


def test_it_is_not_green_on_results_from_another_target(repo):
    r = repo(CI, NEEDS_CI)
    r.create_branch("develop")
    pull = r.open_pull({"a": "1"}, on="develop")
    pull.approve()
    assert not is_green(pull)

    pull.retarget("main")

    assert (pull.check("ci").conclusion, is_green(pull)) == ("success", False)


@pytest.mark.store
def test_a_freeze_stops_all_but_what_a_maintainer_calls_urgent(repo):
    r = repo(CI, NEEDS_CI)
    waiting, lower, unasked = green(r, *"abc")
    upper = r.open_pull({"d": "1"}, on=lower)
    unasked.approve()
    issue = r.open_issue("Release 2.0")

    issue.comment("/foureyes freeze", "developer")
    assert said(issue, "Only a maintainer") and is_green(unasked)
    issue.comment("/foureyes freeze we are cutting 2.0 @everyone", "maintainer")
    ask(waiting, lower, upper)
    upper.label(URGENT)

    assert (r.merged, candidates(r), is_green(unasked)) == ([], [], False)
    assert f"`maintainer` froze landings in #{issue.number}: we are cutting 2.0" in why(waiting)
    assert "@everyone" not in why(waiting)
    upper.unlabel(URGENT)
    upper.label(URGENT, by="maintainer")
    assert r.merged == [lower, upper]
    waiting.comment("/foureyes unfreeze", "developer")
    assert not waiting.merged
    waiting.comment("/foureyes unfreeze", "admin")
    assert_landed_as_tested(r, lower, upper, waiting)
    assert is_green(unasked)


def test_an_urgent_pull_request_takes_no_new_parent_through_a_freeze(repo, stage):
    r = repo(None, NO_CHECKS)
    frozen, fix = r.open_pull({"a": "1"}), r.open_pull({"b": "1"})
    frozen.comment("/foureyes freeze", "maintainer")
    ask(frozen)
    fix.label(URGENT, by="maintainer")

    fix.retarget(frozen)
    assert r.merged == []

    stage.advance(2)
    fix.unlabel(URGENT, by="maintainer")
    fix.label(URGENT, by="maintainer")
    assert r.merged == [frozen]


def test_nothing_stays_ready_once_the_policy_is_deleted(repo):
    r = repo(None, NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    pull.approve()
    assert is_green(pull)

    r.commit({POLICY_PATH: None})
    pull.comment("/foureyes status")

    assert not is_green(pull) and said(pull, "judges and lands nothing here")
    r.commit({POLICY_PATH: as_yaml(NO_CHECKS)})
    assert is_green(pull)


def test_an_approval_does_not_follow_a_change_to_a_new_default_branch(repo):
    r = repo(None, NO_CHECKS)
    r.create_branch("next")
    pull = r.open_pull({"a": "1"})
    pull.approve()
    r.configure(default_branch="next")

    pull.retarget("next")
    pull.label("foureyes:merge")

    assert r.merged == []
    pull.approve()
    assert r.merged == [pull]


def test_an_unfreeze_that_names_one_branch_lifts_nothing(repo):
    r = repo(None, NO_CHECKS | {"branches": ["stable"]})
    r.create_branch("stable")
    pull = r.open_pull({"a": "1"})
    pull.comment("/foureyes freeze", "maintainer")
    ask(pull)

    pull.comment("/foureyes unfreeze stable", "maintainer")
    assert not pull.merged and said(pull, "A freeze covers every branch")
    pull.comment("/foureyes unfreeze all clear", "maintainer")

    assert pull.merged


def test_a_freeze_whose_webhook_is_lost_holds_all_the_same(repo, stage):
    r = repo(None, NO_CHECKS)
    pull, issue = r.open_pull({"a": "1"}), r.open_issue("Release")
    r.sim.webhooks("lose")
    issue.comment("/foureyes freeze", "maintainer")
    r.sim.webhooks("deliver")

    ask(pull)

    assert r.merged == [] and in_time(stage, lambda: "froze landings" in why(pull))


def test_an_urgent_label_that_was_taken_off_unheard_lets_no_ancestor_through(repo):
    r = repo(None, NO_CHECKS)
    lower = r.open_pull({"a": "1"})
    upper = r.open_pull({"b": "1"}, on=lower).label(URGENT, by="maintainer")
    lower.comment("/foureyes freeze", "maintainer")
    r.sim.webhooks("lose")
    upper.unlabel(URGENT, by="maintainer")
    r.sim.webhooks("deliver")

    ask(lower)

    assert r.merged == []


@pytest.mark.parametrize(("ours", "queued"), [([READY], 3), ([], 1)], ids=["all", "no say"])
def test_githubs_queue_gets_every_ready_root_where_it_waits_for_the_app(repo, ours, queued):
    files = workflow("ci", on=["pull_request", "merge_group"])
    r = repo(files, NEEDS_CI, Rules(["ci", *ours], queue=True))
    pulls = green(r, *"abc")
    r.sim.ci.hold()

    with r.unsettled():
        for pull in pulls:
            pull.approve()
    for pull in pulls:
        pull.label(MERGE)

    assert len(r.sim.state.queue) == queued
    r.sim.ci.release()
    r.settle()
    assert_landed_as_tested(r, *pulls)
    assert (candidates(r), r.issues) == ([], [])
