"""Many changes are tested at once, and each commit that lands is a tree that passed."""

import re

import pytest

from github_app.trial.people.rules import Rules
from tests.support.harness import workflow
from tests.support.lines import (
    CI,
    HOLD,
    MERGE,
    NEEDS_CI,
    READY,
    TRUNK_CI,
    URGENT,
    approve,
    ask,
    assert_landed_as_tested,
    assert_nothing_is_left,
    candidate_runs,
    candidates,
    chain,
    evidence,
    files_in,
    finish,
    green,
    import_ruleset,
    merge_requests,
    said,
    why,
)


def waiting(repo, *files, policy=None, more=None, **settings):
    """A line of green pull requests that the trunk has left behind, with CI that takes its time."""
    r = repo(CI | (more or {}), NEEDS_CI | (policy or {}), **settings)
    pulls = green(r, *files)
    r.commit({"moved": "1"})
    r.sim.ci.hold()
    ask(*pulls)
    return r, pulls


@pytest.mark.store
def test_unrelated_changes_are_tested_together_and_land_untouched(repo):
    r, pulls = waiting(repo, *"abcd", policy={"line": {"parallel": 3}})
    heads = [pull.head for pull in pulls]

    drafts = candidates(r, "open")
    assert [draft.draft for draft in drafts] == [True] * 3
    assert [r.sim.state.git.commit(one.head_sha).parents for one in drafts] == [(r.tip(),)] * 3
    assert not re.search(r"[#@]", drafts[0].title + drafts[0].body)
    assert all(
        READY not in r.checks(one.head_sha) and not one.requested_reviewers for one in drafts
    )
    tested = f"It is being tested with #1 and #2 on #{max(one.number for one in drafts)}."
    assert f"number 3 in the line. {tested}" in why(pulls[2])
    assert "number 4 in the line. It waits for its turn" in why(pulls[3])
    assert finish(r, "abc") == ["abc"] and r.merged == []
    assert "minute" in why(pulls[3])
    assert finish(r) == ["a", "ab", "abcd"]

    assert_landed_as_tested(r, *pulls)
    assert [pull.head for pull in pulls] == heads
    assert len(candidates(r)) == 3, "The fourth takes over an open draft."
    tested = evidence(r, pulls[1]).change.tested
    assert (tested.commit, tested.pull, tested.retries) == (candidate_runs(r)[1].commit, 7, ())
    assert_nothing_is_left(r)


@pytest.mark.parametrize("rules", ["none", "ours"])
@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_green_stack_on_the_tip_waits_for_no_further_ci(repo, method, rules):
    r = repo(CI, NEEDS_CI | {"merge_method": method})
    if rules == "ours":
        import_ruleset(r)
    pulls = chain(r, 3)
    approve(*pulls)
    r.sim.ci.hold()

    pulls[-1].label(MERGE)

    assert_landed_as_tested(r, *pulls)
    assert candidates(r) == []
    assert [call.status for call in merge_requests(r)] == [200] * 3


@pytest.mark.parametrize(
    ("ci", "moves"), [(CI, True), (TRUNK_CI, False)], ids=["moved", "untested"]
)
def test_a_stack_that_ci_has_not_tested_on_the_tip_takes_one_round(repo, ci, moves):
    r = repo(ci, NEEDS_CI)
    import_ruleset(r)
    pulls = chain(r, 3)
    approve(*pulls)
    if moves:
        r.commit({"moved": "1"})
    r.sim.ci.hold()

    pulls[-1].label(MERGE)
    assert len(r.merged) == (0 if moves else 1)
    finish(r)

    assert_landed_as_tested(r, *pulls)
    assert_nothing_is_left(r)


def test_a_stack_whose_ci_is_still_running_needs_no_candidate(repo):
    r = repo(CI, NEEDS_CI)
    r.sim.ci.hold()
    lower = r.open_pull({"a": "1"})
    upper = r.open_pull({"b": "1"}, on=lower)
    ask(lower, upper)

    finish(r, "a")
    assert (r.merged, upper.base) == ([lower], "main")
    finish(r, "ab")

    assert_landed_as_tested(r, lower, upper)
    assert len(r.sim.ci.runs) == 2


def test_a_head_that_was_tested_with_a_parent_since_rewound_does_not_serve(repo):
    r = repo(CI, NEEDS_CI)
    r.sim.ci.rule = lambda job: bool(job.read("fix") or not job.read("b"))
    lower = r.open_pull({"a": "1"})
    first = lower.head
    r.sim.webhooks("hold")
    upper = r.open_pull({"b": "1"}, on=lower)
    lower.push({"fix": "1"})
    upper.push({"b": "2"})
    r.api("PATCH", f"/git/refs/heads/{lower.branch}", {"sha": first, "force": True}, "developer")
    r.sim.webhooks("deliver")
    assert upper.check("ci").conclusion == "success"

    ask(lower, upper)

    assert_landed_as_tested(r, lower)


def test_a_change_leaves_only_on_a_second_failure_and_the_rest_land(repo):
    r, (first, bad, last) = waiting(repo, *"abc")
    child = r.open_pull({"d": "1"}, on=bad)
    finish(r, "bd")
    ask(child)
    r.sim.ci.rule = lambda job: not (job.read("a") and job.read("b"))
    head = bad.head

    finish(r, "ab")
    assert "It failed with #1" in why(bad) and not said(bad, "left the line")
    assert files_in(r, candidate_runs(r)[-1]) == "ac"
    finish(r, "a", "ac")
    assert r.merged == [first], "Nothing lands behind a suspect while it is run again."
    finish(r, "ab")

    assert_landed_as_tested(r, first, last)
    assert len(said(bad, "It left the line: `ci` failed twice on the latest `main`")) == 1
    assert (bad.head, bad.check(READY).conclusion) == (head, "failure")
    assert "#2, which must land first" in why(child) and "in the line" not in why(child)
    assert_nothing_is_left(r)

    r.sim.ci.rule = lambda job: True
    r.sim.ci.release()
    bad.comment("/foureyes retry")
    assert_landed_as_tested(r, first, last, bad, child)


def test_a_flaky_run_is_tried_again_in_place_and_the_evidence_says_so(repo, auditor):
    r, pulls = waiting(repo, *"ab")
    flaky = candidate_runs(r)[0]
    r.sim.ci.rule = lambda job: job.run is not flaky

    finish(r, "ab")
    finish(r, "a")
    assert r.merged == []
    assert finish(r) == ["a"]

    assert_landed_as_tested(r, *pulls)
    (retry,) = evidence(r, pulls[0]).change.tested.retries
    assert (retry.commit, retry.failed) == (flaky.commit, ("ci",))
    assert candidate_runs(r)[-1].commit != flaky.commit
    assert "ci failed at first" in auditor(r)("why", "a:1").stdout


def test_a_change_that_conflicts_with_one_ahead_waits_for_its_outcome(repo):
    r, (first, second, last) = waiting(repo, {"a": "1"}, {"a": "2"}, "c")
    assert f"It conflicts with #{first.number}, which is ahead of it" in why(second)
    assert not said(second, "conflicts")

    first.label(HOLD)
    r.sim.ci.release()
    r.settle()
    first.unlabel(HOLD)

    assert_landed_as_tested(r, last, second)
    assert said(first, "It conflicts with its base in `a`.")
    assert_nothing_is_left(r)


def test_a_candidate_is_built_again_if_its_target_moves_before_its_runs_begin(repo):
    """The second undoes the first, so merged with the first it is another tree than its own."""
    r = repo(CI, NEEDS_CI)
    r.sim.ci.rule = lambda job: bool(job.read("a") or not job.read("b"))
    r.sim.ci.hold()
    lower = r.open_pull({"a": "1"})
    finish(r)
    r.sim.webhooks("hold")
    upper = r.open_pull({"a": None, "b": "1"}, on=lower)
    upper.retarget("main")
    upper.retarget(lower)
    r.sim.webhooks("deliver")
    r.sim.ci.rule, rule = (lambda job: True), r.sim.ci.rule
    finish(r)
    r.sim.ci.rule = rule
    r.commit({"moved": "1"})
    ask(lower)
    r.sim.before("POST", "/pulls$", lambda: lower.merge())

    ask(upper)
    assert "ab" in [files_in(r, run) for run in candidate_runs(r)]
    r.sim.ci.release()
    r.settle()

    assert r.merged == [lower]
    assert files_in(r, candidate_runs(r)[-1]) == "b"


def test_a_pass_on_an_older_trunk_lands_nothing(repo):
    r, _ = waiting(repo, "a")
    r.sim.ci.rule = lambda job: not job.read("b")

    r.commit({"b": "1"})
    assert finish(r, "a") == ["a"]

    assert r.merged == []
    assert files_in(r, candidate_runs(r)[-1]) == "ab"


def test_a_candidates_latest_result_decides(repo):
    r, (first, second) = waiting(repo, *"ab")
    finish(r, "ab")
    r.report_check(candidate_runs(r)[1].commit, "ci", "failure")

    finish(r)

    assert r.merged == [first] and second.check(READY).conclusion is None
    assert finish(r) == ["ab"] and r.merged == [first, second]


def test_a_suspect_is_not_ready_and_its_failure_is_in_the_evidence(repo):
    r, (first, second) = waiting(repo, *"ab")
    flaky = candidate_runs(r)[0]
    r.sim.ci.rule = lambda job: job.run is not flaky

    finish(r, "a")
    assert first.check(READY).conclusion is None
    r.sim.ci.release()
    r.settle()

    assert first.merged and second.merged
    assert [one.commit for one in evidence(r, first).change.tested.retries] == [flaky.commit]


def test_a_candidate_whose_change_was_merged_by_hand_holds_up_no_other(repo):
    r, (first, second) = waiting(repo, *"ab")

    second.merge()
    finish(r)

    assert r.merged == [second, first]
    assert evidence(r, first).outcome == "verified"
    assert_nothing_is_left(r)


def test_an_urgent_change_goes_first_with_its_ancestors(repo):
    r, (first, lower) = waiting(repo, *"ab")
    upper = r.open_pull({"c": "1"}, on=lower)
    ask(upper)

    upper.label(URGENT, by="triager")
    assert "number 1 in the line" in why(first)
    upper.unlabel(URGENT)
    upper.label(URGENT)
    r.sim.ci.release()
    r.settle()

    assert_landed_as_tested(r, lower, upper, first)


def test_a_check_of_the_pull_request_is_awaited_on_its_head_alone(repo):
    checks = {"required_checks": ["ci", {"name": "title", "per": "pull"}]}
    r, (pull,) = waiting(repo, "a", policy=checks)

    finish(r)
    assert "Required, and not finished: `title`." in why(pull)
    pull.report_check("title")

    assert_landed_as_tested(r, pull)


def test_where_github_requires_ci_only_a_restacked_head_runs_it_again(repo):
    r = repo(CI, NEEDS_CI, Rules(checks=["ci"]))
    lower, upper = chain(r, 2)
    apart = r.open_pull({"c": "1"}, on=upper)
    approve(lower, upper, apart)
    r.sim.ci.hold()

    apart.label(MERGE)
    assert r.merged == [lower]
    finish(r)
    finish(r)

    assert_landed_as_tested(r, lower, upper, apart)
    assert candidates(r) == []


def test_a_forks_change_gets_no_candidate_until_its_own_checks_pass(repo):
    r = repo(CI, NEEDS_CI)
    r.sim.ci.hold()
    pull = r.open_pull({"a": "1"}, author="outsider", fork=True)
    r.commit({"moved": "1"})
    head = pull.head

    ask(pull)
    assert candidates(r) == []
    finish(r)
    finish(r)

    assert_landed_as_tested(r, pull)
    assert (pull.head, len(candidates(r))) == (head, 1)


def test_a_fork_that_only_its_author_can_update_waits_outside(repo):
    r = repo(CI, NEEDS_CI)
    import_ruleset(r)
    pull = r.open_pull({"a": "1"}, author="outsider", fork=True)
    r.api("PATCH", pull.path, {"maintainer_can_modify": False}, "outsider")
    r.commit({"moved": "1"})

    ask(pull)
    assert said(pull, "its fork allows no edits by maintainers") and candidates(r) == []
    r.api("PATCH", pull.path, {"maintainer_can_modify": True}, "outsider")
    pull.comment("/foureyes retry")

    assert_landed_as_tested(r, pull)


@pytest.mark.parametrize("dismisses", [False, True], ids=["kept", "dismissed on retargeting"])
def test_where_a_restack_costs_an_approval_only_those_that_need_one_go_alone(repo, dismisses):
    r = repo(CI, NEEDS_CI | {"merge_method": "merge"}, Rules(approvals=1, dismiss_stale=True))
    r.sim.quirks.retargeting_dismisses = dismisses
    lower, other = green(r, *"ab")
    upper = r.open_pull({"c": "1"}, on=lower)
    r.commit({"moved": "1"})
    r.sim.ci.hold()
    ask(lower, upper, other)

    assert finish(r) == ["a", "ab"]
    r.sim.ci.release()
    r.settle()
    assert upper.merged != dismisses
    if dismisses:
        upper.approve()

    assert_landed_as_tested(r, lower, other, upper)


def test_a_change_that_needs_no_check_needs_no_candidate(repo):
    files = workflow("ci", on={"pull_request": {"paths": ["src/**"]}})
    r = repo(files, {"version": 1, "required_checks": [{"name": "ci", "paths": ["src/"]}]})
    pull = r.open_pull({"docs/a": "1"})
    r.commit({"moved": "1"})

    ask(pull)

    assert (r.merged, r.sim.ci.runs) == ([pull], [])


def test_two_changes_that_raise_a_contract_to_the_same_version_do_not_both_land(repo):
    def contract(version, first, last):
        return {
            "api.yml": f"version: {version}\n"
            + "\n" * 8
            + f"a: {first}"
            + "\n" * 8
            + f"b: {last}\n"
        }

    policy = {"contracts": [{"paths": ["api.yml"]}]}
    r, (one, other) = waiting(
        repo, contract(2, 1, 0), contract(2, 0, 1), policy=policy, more=contract(1, 0, 0)
    )

    finish(r)

    assert r.merged == [one]
    assert "without raising the version" in why(other)
