"""GitHub's other rules cost a change no run of CI, and no refusal."""

import pytest

from github_app.trial.people.organisation import as_yaml
from github_app.trial.people.rules import Rules
from policies.config import POLICY_PATH
from tests.support.harness import bot, in_time, workflow
from tests.support.lines import (
    CI,
    MERGE,
    MERGING,
    NEEDS_CI,
    NO_CHECKS,
    ask,
    candidates,
    green,
    merge_requests,
    said,
    why,
)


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


def behind(r, *files, **more):
    """Green, asked for, and in need of a candidate."""
    (pull,) = green(r, *files, **more)
    r.commit({"moved": "1"})
    ask(pull)
    return pull


def assert_it_waits(pull, words):
    assert words in why(pull)
    assert (candidates(pull.repo), merge_requests(pull.repo)) == ([], [])


def test_a_team_that_a_ruleset_requires_is_named(repo, stage):
    team = {"id": stage.github.organisation.teams["qa"].id, "type": "Team"}
    wanted = {"reviewer": team, "file_patterns": ["*.sql", "!old.sql"], "minimum_approvals": 1}
    reviews = Rules(approvals=1).ruleset()["rules"][-1]["parameters"]
    r = repo(CI, NEEDS_CI, Rules(more={"pull_request": reviews | {"required_reviewers": [wanted]}}))
    (pull,) = green(r, {"db/a.sql": "1", "old.sql": "1"})
    r.commit({"moved": "1"})
    pull.approve(by="reviewer2")
    pull.label(MERGE)
    assert_it_waits(pull, "It needs 1 approval for `db/a.sql`, under protection.")

    pull.approve()

    assert pull.merged


@pytest.mark.parametrize("classic", [False, True])
def test_a_required_deployment_is_named_and_wakes_it(repo, classic):
    wanted = {"required_deployments": {"required_deployment_environments": ["staging"]}}
    r = repo(CI, NEEDS_CI, Rules(classic=True) if classic else Rules(more=wanted))
    if classic:
        r.api("PUT", "/_sim/branches/main/protection", {"required_deployments": ["staging"]})
    pull = behind(r, "a")
    assert_it_waits(pull, "GitHub wants its last commit deployed to `staging`.")

    r.deploy(pull.head, "staging")

    assert pull.merged


def test_a_workflow_that_a_ruleset_requires_must_pass(repo):
    wanted = {"path": ".github/workflows/org.yml", "repository_id": 1}
    r = repo(
        CI | workflow("org", name="org"),
        NEEDS_CI,
        Rules(more={"workflows": {"workflows": [wanted]}}),
    )
    r.sim.ci.rule = lambda job: job.name != "org"
    pull = behind(r, "a")
    assert_it_waits(pull, "not passed: `.github/workflows/org.yml`")

    r.sim.ci.rule = lambda job: True
    pull.rerun("org")

    assert pull.merged


def test_a_scan_that_has_found_something_is_named(repo, stage):
    tool = {"tool": "CodeQL", "alerts_threshold": "errors", "security_alerts_threshold": "all"}
    r = repo(CI, NEEDS_CI, Rules(more={"code_scanning": {"code_scanning_tools": [tool]}}))
    scanner = bot(stage, "github-advanced-security")
    (pull,) = green(r, "a")
    pull.report_check("CodeQL", "failure", by=scanner)
    r.commit({"moved": "1"})
    ask(pull)
    assert_it_waits(pull, "not passed: `CodeQL`")

    pull.report_check("CodeQL", by=scanner)

    assert pull.merged


@pytest.mark.parametrize("classic", [False, True])
def test_a_branch_that_the_app_may_not_update_is_named(repo, stage, classic):
    r, app = repo(CI, NEEDS_CI), stage.github.app
    ruleset = Rules(more={"update": None}).ruleset()
    path = (
        "/branches/main/protection"
        if classic
        else f"/rulesets/{r.api('POST', '/rulesets', ruleset)['id']}"
    )

    def allow(*apps):
        only = {"users": [], "teams": [], "apps": [one.slug for one in apps]}
        listed = [
            {"actor_type": "Integration", "actor_id": one.id, "bypass_mode": "always"}
            for one in apps
        ]
        rules = Rules(classic=True).protection() | {"restrictions": only}
        r.api(
            "PUT", path, rules if classic else {"bypass_actors": ruleset["bypass_actors"] + listed}
        )

    allow()
    pull = behind(r, "a")
    assert_it_waits(pull, "GitHub lets only some merge into `main`")

    allow(app)

    assert pull.merged


CONVENTIONAL = {"commit_message_pattern": {"operator": "regex", "pattern": r"^(fix|chore): .+"}}


def test_a_commit_or_a_title_that_breaks_a_pattern_is_named(repo):
    r = repo(CI, NEEDS_CI, Rules(more=CONVENTIONAL))
    pull = behind(r, "a", title="Oops")
    assert_it_waits(pull, f"to match `^(fix|chore): .+`, and `{pull.head[:12]}` breaks that.")
    pull.push({"a": "2"}, "fix: a", force=True)
    pull.push({"b": "2"}, "fix: b")
    pull.approve()
    assert_it_waits(pull, "its merge would break that. Edit its title")

    pull.edit(title="fix: a and b")

    assert pull.merged


def test_the_app_pushes_no_restack_that_would_break_a_pattern(repo):
    r = repo(CI, NEEDS_CI, Rules(["ci"], strict=True, more=CONVENTIONAL))
    pull = behind(r, "a", title="fix: a")
    assert_it_waits(pull, "the App's restack would break that")
    assert len(pull.commits) == 1

    r.commit({POLICY_PATH: as_yaml(NEEDS_CI | {"commits": {"title": "chore: {title}"}})})

    assert pull.merged


def test_a_refusal_by_a_rule_is_quoted_once_and_not_retried_until_something_changes(repo, stage):
    r = repo(CI, NEEDS_CI, Rules(more={"code_quality": {"severity": "errors"}}))
    refusal = "Repository rule violations found\n\nCode quality is still in progress."
    rule = r.sim.fail("PUT", MERGING, 405, refusal, times=None)
    (pull,) = green(r, "a")
    ask(pull)
    r.commit({"moved": "1"})
    stage.advance(3 * 3600)
    assert (len(merge_requests(r)), len(said(pull, "Code quality is still in progress"))) == (1, 1)

    rule.clear()
    pull.report_check("Code quality")

    assert in_time(stage, lambda: pull.merged)
