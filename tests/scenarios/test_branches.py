"""The App changes a long-lived branch only by merging into it, and deletes only what it made."""

import pytest

from github_app.trial.people.rules import Rules
from tests.support.lines import (
    CI,
    MERGE,
    NEEDS_CI,
    NO_CHECKS,
    STACK,
    approve,
    ask,
    assert_landed_as_tested,
    chain,
    node,
    obedient,
    pull_between,
    said,
    seen_by_ci,
    why,
)

GUARDED = NO_CHECKS | {"protected": [{"paths": ["decisions/"], "approvers": ["@admin"]}]}
NOT_LANDED = "on which the App does not land. List that under `branches`"


def ruleset(r, pattern, rule="deletion"):
    names = {"ref_name": {"include": [f"refs/heads/{pattern}"], "exclude": []}}
    fields = {"name": "kept", "enforcement": "active", "conditions": names}
    r.api("POST", "/rulesets", fields | {"rules": [{"type": rule}]})


def test_updating_a_branch_from_the_trunk_brings_nothing_to_the_trunk(repo):
    r = repo({"decisions/1.md": "one"}, GUARDED)
    feature = r.open_pull({"decisions/1.md": "rewritten"})
    tip = r.commit({"fix": "1"})

    update = pull_between(r, "main", feature.branch)
    ask(update)

    assert (r.tip(), r.merged) == (tip, [])
    assert len(said(update, NOT_LANDED)) == 1


def test_a_pull_request_from_the_trunk_into_a_node_holds_its_new_work_back(repo, stage):
    r = repo(CI, obedient())
    issue = node(r, "echo first >src/a")
    tip, head = r.commit({"fix": "1"}), issue.pull.head
    update = pull_between(r, "main", issue.pull.branch)

    issue.comment("/foureyes modify RUN echo second >src/a")
    assert (r.tip(), issue.pull.head) == (tip, head)
    assert f"Pull request {update.number} is open from main" in why(issue.pull)

    update.close()
    stage.advance(31)
    assert (r.tip(), r.files(issue.pull.head)["src/a"]) == (tip, "second\n")
    assert "second\n" not in seen_by_ci(r, "src/a")


@pytest.mark.parametrize("known_by", ["name", "ruleset", "classic"])
def test_a_backport_does_not_take_its_branch_to_the_trunk(repo, known_by):
    r = repo(None, GUARDED)
    branch = "stable" if known_by == "name" else "lts"
    sync = r.open_pull({"s": "1"}, branch=branch)
    if known_by == "ruleset":
        ruleset(r, branch)
    if known_by == "classic":
        r.api("PUT", f"/branches/{branch}/protection", Rules(classic=True).protection())
    backport = r.open_pull({"decisions/b": "1"}, on=branch)
    tips = r.tip(), r.tip(branch)
    sync.approve()

    ask(backport)

    assert ((r.tip(), r.tip(branch)), backport.base) == (tips, branch)
    assert backport.check("foureyes/protected-paths").conclusion == "action_required"
    assert len(said(backport, NOT_LANDED)) == 1


def test_a_wildcard_rule_or_an_exempted_name_makes_no_branch_long_lived(repo):
    r = repo(None, NO_CHECKS | {"short_lived": ["next"]})
    ruleset(r, "*")
    lower = r.open_pull({"a": "1"}, branch="next")
    upper = r.open_pull({"b": "1"}, on=lower)
    lower.approve()

    ask(upper)

    assert r.merged == [lower, upper]


def test_what_a_backport_brings_from_the_trunk_is_judged_too(repo):
    r = repo(None, GUARDED)
    r.create_branch("stable")
    r.commit({"decisions/new.md": "1"})
    pull = r.open_pull({"fix": "1"})

    pull.retarget("stable")

    assert "decisions/new.md" in pull.check("foureyes/protected-paths").summary


def test_a_long_lived_branch_lands_as_a_merge_commit_again_and_again(repo):
    r = repo(CI, NEEDS_CI)
    first = r.open_pull({"a": "1"}, branch="develop", author="reviewer2")
    feature = r.open_pull({"f": "1"}, on="develop")
    ask(first)
    head = r.commit({"b": "1"}, branch="develop", by="developer")
    second = pull_between(r, "develop", "main")

    second.approve(by="reviewer2")  # What they pushed has landed already.
    second.label(MERGE)

    assert_landed_as_tested(r, first, second)
    parents = r.api("GET", f"/git/commits/{r.tip()}")["parents"]
    assert [parent["sha"] for parent in parents] == [first.merge_commit, head]
    assert (r.tip("develop"), feature.base, r.issues) == (head, "develop", [])


def test_a_long_lived_branch_that_is_behind_waits_outside_the_line(repo):
    r = repo(CI, NEEDS_CI)
    promotion, other = r.open_pull({"a": "1"}, branch="develop"), r.open_pull({"b": "1"})
    head = promotion.head
    r.commit({"c": "1"})

    ask(promotion, other)
    assert (r.merged, r.tip("develop")) == ([other], head)
    assert len(said(promotion, "so the App never pushes to it")) == 1

    promotion.update_branch()
    assert_landed_as_tested(r, other, promotion)


def test_a_long_lived_branch_is_not_squashed_or_left_to_auto_delete(repo, stage):
    r = repo(None, NO_CHECKS, allow_merge_commit=False, delete_branch_on_merge=True)
    pull = r.open_pull({"a": "1"}, branch="develop")
    ask(pull)
    assert (r.merged, "lands only as a merge commit" in why(pull)) == ([], True)

    r.configure(allow_merge_commit=True)
    stage.advance(601)
    assert (r.merged, "GitHub would delete that branch" in why(pull)) == ([], True)

    ruleset(r, "develop")
    assert (r.merged, "develop" in r.branches) == ([pull], True)


def test_a_node_is_neither_built_on_a_long_lived_branch_nor_taken_from_one(repo):
    r = repo(None, obedient(required_checks=[]))
    promotion = r.open_pull({"a": "1"}, branch="develop")
    stacked, moved = node(r, "echo 1 >src/a", on=promotion), node(r, "echo 1 >src/b")

    moved.pull.retarget("develop")
    moved.pull.approve()

    assert (stacked.pull, bool(said(stacked, "is long-lived"))) == (None, True)
    assert (moved.pull.base, r.merged) == ("develop", [])


def test_the_guard_refuses_a_push_that_a_handler_asks_for(repo):
    r = repo(None, obedient(required_checks=[]))
    issue = node(r, "echo first >src/a")
    head = issue.pull.head
    ruleset(r, issue.pull.branch)

    issue.comment("/foureyes modify RUN echo second >src/a")

    assert issue.pull.head == head
    assert said(issue, "is a long-lived branch")


def test_only_a_nodes_branch_is_deleted(repo):
    r = repo(None, obedient(required_checks=[]))
    pull, issue = r.open_pull({"a": "1"}), node(r, "echo 1 >src/a")

    ask(pull)
    issue.pull.approve()

    assert r.merged == [pull, issue.pull]
    assert r.branches == [pull.branch, "foureyes/audit", "main"]


def test_a_label_covers_only_ancestors_by_the_same_author(repo):
    r = repo(None, NO_CHECKS)
    lower = r.open_pull({"a": "1"}, author="reviewer2")
    upper = r.open_pull({"b": "1"}, on=lower)
    approve(lower, upper)

    upper.label(MERGE)
    assert (r.merged, "Nobody has asked" in why(lower)) == ([], True)

    lower.label(MERGE)
    assert r.merged == [lower, upper]


@pytest.mark.parametrize("pushed_to", [False, True])
def test_a_child_is_not_green_while_it_targets_a_merged_branch(repo, pushed_to):
    r = repo(None, NO_CHECKS)
    lower, upper = chain(r, 2)

    lower.merge()
    if pushed_to:
        r.commit({"late": "1"}, branch=lower.branch)

    check = upper.check(STACK)
    assert (check.conclusion, check.title) == (
        "action_required",
        "Its target has been merged already",
    )


def test_a_pull_request_opened_into_a_branch_after_it_landed_stays_there(repo, stage):
    r = repo(None, NO_CHECKS)
    ask(r.open_pull({"a": "1"}, branch="team"))
    stage.advance(5)
    later = r.open_pull({"b": "1"}, on="team")

    ask(later)

    assert (later.base, later.merged) == ("team", False)


def test_the_child_of_a_backport_does_not_land_on_the_trunk(repo):
    r = repo(None, NO_CHECKS)
    r.create_branch("stable")
    backport = r.open_pull({"a": "1"}, on="stable")
    child = r.open_pull({"b": "1"}, on=backport)
    ask(child)

    backport.merge()

    assert (r.merged, child.base) == ([backport], backport.branch)
    assert child.check(STACK).title == "#1 was merged into another branch"


def test_a_fix_for_two_branches_does_not_take_the_trunk_to_the_other(repo):
    r = repo(None, NO_CHECKS)
    r.create_branch("release/1")
    fix = r.open_pull({"fix": "1"})
    backport = pull_between(r, fix.branch, "release/1")
    r.commit({"unreleased": "1"})

    ask(fix)
    assert (r.merged, "unreleased" in r.files(backport.head)) == ([], False)
    assert said(fix, f"would bring unrelated work into #{backport.number}")

    backport.merge("merge")
    assert (fix.merged, "unreleased" in r.files(r.tip("release/1"))) == (True, False)


def test_a_nodes_branch_that_a_person_made_is_kept(repo):
    r = repo(None, obedient(required_checks=[]))
    r.create_branch("foureyes/node-1")
    issue = node(r, "echo 1 >src/a")

    issue.pull.approve()

    assert (r.merged, "foureyes/node-1" in r.branches) == ([issue.pull], True)
