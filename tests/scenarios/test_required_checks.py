"""Only the latest run of each producer counts, only success, and only on the right tree."""

import pytest
from sqlalchemy import select

from github_app.trial.people.rules import Rules
from ledger.sightings import Sighting
from tests.support.harness import workflow
from tests.support.lines import (
    CI,
    HOLD,
    NEEDS_CI,
    NO_CHECKS,
    TRUNK_CI,
    ask,
    assert_landed_as_tested,
    why,
)
from tests.support.stores import until


def test_the_latest_run_decides_and_only_success_passes(repo):
    r = repo(None, NEEDS_CI)
    pull = r.open_pull({"a": "1"}).label(HOLD)
    ask(pull)
    assert "Required, and not finished: `ci`." in why(pull)
    pull.report_check("ci")
    pull.report_check("ci", "failure")
    pull.unlabel(HOLD)
    assert "Required, and not passed: `ci`." in why(pull)
    for conclusion, words in ((None, "finished"), ("skipped", "passed"), ("neutral", "passed")):
        pull.report_check("ci", conclusion)
        assert f"Required, and not {words}: `ci`." in why(pull)
    assert r.merged == []

    pull.report_check("ci")

    assert r.merged == [pull]


def test_two_workflows_with_a_job_of_one_name_must_both_pass(repo):
    r = repo(workflow("ci", name="first") | workflow("ci", name="second"), NEEDS_CI)
    r.sim.ci.rule = lambda job: job.run.name == "second"
    pull = r.open_pull({"a": "1"})

    ask(pull)

    assert r.merged == []
    assert "Required, and not passed: `ci`." in why(pull)


def test_a_new_run_of_a_workflow_replaces_one_that_was_cancelled(repo):
    r = repo(CI, NEEDS_CI)
    r.sim.ci.rule = lambda job: "cancelled"
    pull = r.open_pull({"a": "1"})
    ask(pull)
    r.sim.ci.rule = lambda job: True

    pull.close()
    pull.reopen()

    assert_landed_as_tested(r, pull)


def test_statuses_count_and_so_does_a_check_beyond_the_first_page(repo):
    r = repo(None, {"version": 1, "required_checks": ["Jenkins", "needle"]})
    pull = r.open_pull({"a": "1"})
    with r.unsettled():
        head = pull.head
        r.report_check(head, "needle", "failure")
        pull.report_status("jenkins", "pending")
        for number in range(101):
            r.report_check(head, f"hay {number}")
    ask(pull)
    assert "Required, and not passed: `needle`." in why(pull)
    pull.report_check("needle")
    assert "Required, and not finished: `Jenkins`." in why(pull)

    pull.report_status("jenkins")

    assert r.merged == [pull]


def test_a_check_that_is_pinned_to_an_app_cannot_be_faked_with_a_status(repo):
    r = repo(None, {"version": 1, "required_checks": [{"name": "build", "app": "ci"}]})
    pull = r.open_pull({"a": "1"})
    ask(pull)

    pull.report_status("build", by="developer")

    assert r.merged == []
    pull.report_check("build")
    assert r.merged == [pull]


def test_nothing_lands_until_a_check_is_required_and_githubs_rules_can_require_one(repo):
    r = repo(None, {"version": 1})
    pull = r.open_pull({"a": "1"})
    ask(pull)
    assert "No check is required." in why(pull)

    r.protect(Rules(checks=["ruled", "foureyes/stack"]))

    assert "Required, and not finished: `ruled`." in why(pull)
    pull.report_check("ruled")
    assert r.merged == [pull]


def test_unreadable_rules_block_except_on_a_plan_that_has_none(repo, stage):
    r = repo(None, NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    r.sim.fail("GET", "/rules/branches/", 403, "Resource not accessible", times=None)
    ask(pull)
    assert r.merged == []
    assert "Its target's rules cannot be read" in why(pull)

    r.sim.calm()
    r.sim.quirks.free_plan = True
    stage.wake(f"repo:{r.id}")

    assert r.merged == [pull]


def test_a_pass_against_another_target_does_not_count_though_the_retargeting_went_unseen(repo):
    r = repo(CI, NEEDS_CI)
    r.sim.ci.rule = lambda job: job.read("crutch") is not None
    r.create_branch("lax")
    r.sim.webhooks("drop")
    with r.unsettled():
        pull = r.open_pull({"a": "1"}, on="lax")
        r.commit({"crutch": "1"}, branch="lax")
        pull.push({"a": "2"})
        pull.retarget("main")
    assert pull.check("ci").conclusion == "success"
    r.sim.webhooks("deliver")

    ask(pull)

    assert r.merged == []
    assert "Required, and not passed: `ci`." in why(pull)


def test_a_second_pull_request_of_the_same_commit_cannot_overwrite_the_firsts_checks(repo):
    r = repo(None, NO_CHECKS)
    first = r.open_pull({"a": "1"}, body="### Blast radius\nsrc/")
    r.create_branch("twin", first.head)

    r.api("POST", "/pulls", {"title": "Twin", "head": "twin", "base": "main"}, "developer")

    assert first.check("foureyes/blast-radius").conclusion == "failure"
    first.close()
    assert first.check("foureyes/blast-radius").conclusion == "success"
    first.reopen()
    assert first.check("foureyes/blast-radius").conclusion == "failure"


def test_a_childs_failure_that_went_unheard_is_found_when_its_parent_lands(repo):
    r = repo(policy={"version": 1, "required_checks": ["lint"]})
    lower = r.open_pull({"a": "1"})
    upper = r.open_pull({"b": "1"}, on=lower)
    for pull in (lower, upper):
        pull.report_check("lint", "success")
    r.sim.webhooks("lose")
    upper.report_check("lint", "failure")
    r.sim.webhooks("deliver")
    for pull in (upper, lower):
        pull.approve()
    upper.label("foureyes:merge")
    assert r.merged == [lower]
    assert "`lint`" in upper.check("foureyes/ready").summary


NOT_FOR_DOCS = workflow("ci", on={"pull_request": {"paths-ignore": ["docs/**"]}})


def test_a_check_that_will_not_start_blocks_its_own_change_and_no_other(repo):
    r = repo(NOT_FOR_DOCS, NEEDS_CI)
    words, code = r.open_pull({"docs/a.md": "a"}), r.open_pull({"src/b.py": "1"})

    ask(words, code)

    assert_landed_as_tested(r, code)
    assert "Required, and will not start: `ci`." in why(words)
    words.push({"src/c.py": "1"})
    words.approve()
    assert_landed_as_tested(r, code, words)


@pytest.mark.parametrize("webhooks", ["deliver", "lose"])
def test_a_check_that_was_not_expected_counts_when_it_reports(repo, stage, webhooks):
    def nothing_is_news():
        stage.wake(f"repo:{r.id}")
        with stage.store.read() as db:
            return all(db.scalars(select(Sighting.settled).filter_by(repo=r.id)))

    r = repo(NOT_FOR_DOCS, NEEDS_CI)
    words = r.open_pull({"docs/a.md": "a"})
    ask(words)
    assert "will not start" in why(words)
    until(nothing_is_news)

    r.sim.webhooks(webhooks)
    words.report_check("ci")
    assert words.merged == (webhooks == "deliver")
    stage.wake(f"repo:{r.id}")

    assert r.merged == [words]


def test_a_child_is_not_filtered_out_by_a_workflow_that_runs_only_for_the_trunk(repo):
    r = repo(TRUNK_CI, NEEDS_CI)
    upper = r.open_pull({"b": "1"}, on=r.open_pull({"a": "1"}))

    assert "Required, and not finished: `ci`." in why(upper)


def test_a_pass_against_its_branchs_other_target_does_not_replace_a_failure(repo):
    r = repo(CI, NEEDS_CI)
    r.create_branch("develop")
    r.commit({"needed": "1"}, branch="develop")
    r.sim.ci.rule = lambda job: "success" if job.read("needed") else "failure"
    pull = r.open_pull({"a": "1"})
    r.api("POST", "/pulls", {"title": "The same", "head": pull.branch, "base": "develop"})

    ask(pull)

    assert r.merged == []
