"""A fault of the set-up is named as one, and is never blamed on a Builder."""

from tests.support.builds import BUILD, agents, runs, task, told
from tests.support.nodes import BLOCKED, attempts, node, said, scripted, status

POLICY = ".github/foureyes.yml"


def test_a_canary_that_the_trunk_misses_too_spends_no_further_attempt(repo, stage):
    canary = {"path": "elsewhere/bad.sh", "content": "exit 1"}
    tests = {"unit": "sh tests/a.sh", "canary": canary}
    policy = agents("echo new >src/a", budget={"attempts": 3}, tests=tests)
    issue = task(repo({"src/a": "", "tests/a.sh": "true"}, policy)).label(BUILD)
    assert attempts(stage, issue) == ["blocked"]
    assert "Set `tests.canary.path`" in told(issue)


def test_a_radius_that_is_all_off_limits_starts_nothing_and_retry_is_answered(repo, stage):
    r = repo({"secret/a": ""}, agents("true", hidden=["secret/"]))
    issue = task(r, ".github/workflows/\nsecret/*").label(BUILD)
    (comment,) = issue.app_comments
    assert "holds only workflows, the policy or hidden paths" in comment
    issue.comment("/foureyes retry")
    assert said(issue, "The work still cannot start")
    assert runs(stage, issue) == []


def test_a_node_names_missing_rules_its_verdict_its_rework_and_a_broken_policy(repo):
    r = repo({"src/a": "old\n"}, scripted(verifier=True, rules=["AGENT.md"]))
    issue = node(r, "date +%N >src/a")
    assert "name files that are not on the default branch" in status(issue)
    assert "Tree `" in issue.pull.check("foureyes/verifier").summary

    issue.comment("/foureyes modify Once more.")
    assert "Attempt 2 of #1 answers this: developer asks for changes" in status(issue)

    good = r.files()[POLICY]
    r.commit({POLICY: f"{good}\nhiden: []\n"})
    (comment,) = issue.app_comments
    assert "The policy on the default branch is missing or has mistakes." in comment
    r.commit({POLICY: good})
    assert "Ready for review" in status(issue) and BLOCKED not in issue.labels


def test_tests_that_fail_on_the_trunk_too_block_once_and_a_retry_may_mend_them(repo, stage):
    builder = "grep -q 'Attempt 2 was' /task/prompt.md && echo mended >src/a || date +%N >src/a"
    policy = agents(builder, budget={"attempts": 3}, tests={"unit": "grep mended src/a"})
    issue = task(repo({"src/a": ""}, policy)).label(BUILD)
    assert attempts(stage, issue) == ["blocked"]
    assert "fail without this change too" in told(issue)

    issue.comment("/foureyes retry")
    assert attempts(stage, issue) == ["blocked", "failed", "accepted"]


def test_tests_that_only_the_change_breaks_are_tried_on_the_trunk_once(repo, stage):
    policy = agents("date +%N >src/a", budget={"attempts": 2}, tests={"unit": "grep good src/a"})
    issue = task(repo({"src/a": "good"}, policy)).label(BUILD)
    assert attempts(stage, issue) == ["failed", "failed"]
    assert [run.purpose for run in runs(stage, issue)] == ["build", "unit", "base", "build", "unit"]
