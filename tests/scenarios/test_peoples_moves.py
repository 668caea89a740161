"""People push, merge, close and hold as they please. No commit of theirs is lost."""

import pytest
from sqlalchemy import select

from ledger.line import Landing
from tests.support.builds import BUILD
from tests.support.lines import (
    CI,
    HOLD,
    MERGE,
    MERGING,
    NEEDS_CI,
    NO_CHECKS,
    STACK,
    approve,
    ask,
    assert_landed_as_tested,
    chain,
    node,
    obedient,
    seen_by_ci,
    why,
)


def landings(stage, r):
    with stage.store.read() as db:
        return list(db.scalars(select(Landing).filter_by(repo=r.id).order_by(Landing.id)))


def test_a_push_to_a_nodes_branch_releases_it_and_outlives_the_builders_next_fix(repo):
    r = repo(CI, obedient())
    issue = node(r, "echo first >src/a")
    theirs = issue.pull.push({"src/b": "by hand\n"}, by="reviewer2")
    assert seen_by_ci(r, "src/a") == {"first\n"}

    issue.comment("/foureyes modify RUN echo second >src/a")
    r.commit({"other": "1"})
    issue.pull.approve(by="reviewer2")

    assert (r.merged, seen_by_ci(r, "src/a")) == ([], {"first\n"})
    issue.pull.approve()
    assert_landed_as_tested(r, issue.pull)
    assert theirs in [commit["sha"] for commit in issue.pull.commits]
    assert (r.files()["src/a"], r.files()["src/b"]) == ("second\n", "by hand\n")


def test_a_push_just_after_the_merge_keeps_the_branch(repo):
    r = repo(None, NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    r.sim.after("PUT", MERGING, lambda: pull.push({"late": "1"}))

    ask(pull)

    assert pull.merged
    assert "late" in r.files(pull.branch)


@pytest.mark.parametrize("auto_delete", [False, True])
def test_a_merge_by_hand_is_recorded_and_the_rest_of_the_stack_lands(repo, stage, auto_delete):
    r = repo(CI, NEEDS_CI, delete_branch_on_merge=auto_delete)
    lower, upper = chain(r, 2)
    ask(upper)

    lower.merge()

    assert_landed_as_tested(r, lower, upper)
    by_hand, ours = landings(stage, r)
    assert (by_hand.state, by_hand.merged_by, ours.state) == ("observed", "admin", "verified")
    assert by_hand.facts["failed_gates"] == ["approvals"]
    assert (lower.branch in r.branches) != auto_delete


def test_a_child_merged_into_its_parent_needs_the_parent_approved_again(repo):
    r = repo(CI, NEEDS_CI)
    lower, middle, upper = chain(r, 3)
    approve(lower, middle, upper)
    middle.merge(by="developer")

    upper.label(MERGE)

    assert (r.merged, upper.base) == ([middle], lower.branch)
    lower.approve()
    assert r.merged == [middle, lower, upper]
    assert r.files()["shared.txt"] == "level 2\n"


def test_a_child_that_was_closed_with_its_parents_branch_is_brought_back(repo):
    r = repo(CI, NEEDS_CI)
    lower, upper = chain(r, 2)
    ask(upper)
    r.sim.webhooks("drop")
    lower.merge()
    r.sim.webhooks("deliver")

    r.delete_branch(lower.branch)

    assert_landed_as_tested(r, lower, upper)


def test_closing_a_parent_blocks_its_descendants_until_it_is_reopened(repo):
    r = repo(None, NO_CHECKS)
    lower, middle, upper = chain(r, 3)
    lower.close()
    ask(middle, upper)

    for pull in (middle, upper):
        check = pull.check(STACK)
        assert (check.conclusion, check.title) == ("failure", "#1 was closed without landing")
    lower.reopen()
    assert upper.check(STACK).title == "Waiting for #2 to land"
    lower.approve()
    assert r.merged == [lower, middle, upper]


def test_a_draft_a_hold_and_a_removed_label_each_stop_it(repo):
    r = repo(None, NO_CHECKS)
    pull = r.open_pull({"a": "1"}, draft=True)
    ask(pull)
    assert "It is a draft." in why(pull)
    pull.label(HOLD)
    pull.set_draft(False)
    pull.unlabel(HOLD, by="triager")
    assert "It is held" in why(pull)
    pull.unlabel(MERGE).label(HOLD).unlabel(HOLD)
    pull.label(MERGE, by="triager")
    assert (r.merged, "Nobody has asked for it to land." in why(pull)) == ([], True)

    pull.unlabel(MERGE).label(MERGE)

    assert r.merged == [pull]


def test_a_node_whose_issue_is_held_or_has_lost_its_label_does_not_land(repo):
    r = repo(None, obedient(required_checks=[]))
    issue = node(r, "echo 1 >src/a").label(HOLD)
    issue.pull.approve()
    assert "It is held" in why(issue.pull)

    issue.unlabel(BUILD).unlabel(HOLD)

    assert r.merged == []
    assert BUILD in why(issue.pull)
