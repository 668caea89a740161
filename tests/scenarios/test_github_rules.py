"""GitHub's other rules cost a change no run of CI, and no refusal."""

import pytest

from github_app.trial.people.rules import Rules
from tests.support.harness import workflow
from tests.support.lines import CI, NEEDS_CI, NO_CHECKS, ask, candidates, green, merge_requests, why


@pytest.mark.parametrize("classic", [False, True])
def test_an_open_conversation_keeps_it_out_of_the_line_until_it_is_resolved(repo, classic):
    r = repo(CI, NEEDS_CI, Rules(resolved_threads=True, classic=classic))
    (pull,) = green(r, "a")
    r.commit({"moved": "1"})

    pull.review("One thing.", comments={("a", 1): "Why?"})
    assert "GitHub wants 1 conversation resolved, on `a`." in why(pull)
    ask(pull)
    assert (candidates(r), merge_requests(r)) == ([], [])
    pull.resolve_threads()

    assert pull.merged


@pytest.mark.parametrize("rules", [None, Rules(approvals=1)])
def test_a_bots_request_for_changes_blocks_only_where_github_heeds_it(repo, rules):
    r = repo(policy=NO_CHECKS, rules=rules)
    pull = r.open_pull({"a": "1"})
    pull.request_changes("No.", by="ci")

    ask(pull)

    assert len(merge_requests(r)) == pull.merged == (rules is None)
    assert pull.merged or "Changes are requested by `ci[bot]`" in why(pull)


def test_a_locked_branch_is_named_and_unlocking_it_lets_the_change_land(repo):
    r = repo(policy=NO_CHECKS)
    protection = Rules(classic=True).protection()
    r.api("PUT", "/branches/main/protection", protection | {"lock_branch": True})
    pull = r.open_pull({"a": "1"})

    ask(pull)
    assert "`main` is locked" in why(pull) and merge_requests(r) == []
    r.api("PUT", "/branches/main/protection", protection)

    assert pull.merged


@pytest.mark.parametrize("build", ["success", "failure"])
def test_a_check_that_only_github_requires_may_be_skipped_but_not_by_a_failure(repo, build):
    r = repo(policy=NO_CHECKS, rules=Rules(checks=["ci"]))
    pull = r.open_pull({"a": "1"})
    pull.report_check("build", build)
    pull.report_check("ci", "skipped")

    ask(pull)

    assert pull.merged == (build == "success")


def test_a_run_that_someone_started_by_hand_answers_no_check(repo):
    r = repo(workflow("ci", on="workflow_dispatch"), NEEDS_CI)
    pull = r.open_pull({"a": "1"})
    r.api("POST", "/actions/workflows/ci.yml/dispatches", {"ref": pull.branch}, "developer")

    ask(pull)

    assert (pull.check("ci").conclusion, pull.merged) == ("success", False)


@pytest.mark.parametrize("mode", ["deliver", "lose"])
def test_a_reviewer_who_only_updates_the_branch_still_counts(repo, mode):
    r = repo(policy=NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    r.commit({"moved": "1"})
    r.sim.webhooks(mode)
    pull.update_branch("reviewer")
    r.sim.webhooks("deliver")

    ask(pull)

    assert pull.merged


def test_a_reviewer_whose_merge_adds_anything_does_not_count(repo):
    r = repo(policy=NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    tip = r.commit({"moved": "1"})
    tree = r.api("GET", f"/git/commits/{r.write_commit({'a': '2'}, 'Mine', tip, 'reviewer')}")[
        "tree"
    ]
    merge = {"message": "Merge main", "tree": tree["sha"], "parents": [pull.head, tip]}
    sha = r.api("POST", "/git/commits", merge, "reviewer")["sha"]
    r.api("PATCH", f"/git/refs/heads/{pull.branch}", {"sha": sha}, "reviewer")

    ask(pull)

    assert not pull.merged and "they pushed to this pull request" in why(pull)
