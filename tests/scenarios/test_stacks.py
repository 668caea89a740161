"""Chains, trees, mixed stacks and forks land root first, each as the tree that CI passed."""

import pytest

from github_app.trial.people.rules import Rules
from tests.support.lines import (
    CI,
    MERGE,
    NEEDS_CI,
    NO_CHECKS,
    ONE_AT_A_TIME,
    STACK,
    TRUNK_CI,
    approve,
    ask,
    assert_landed_as_tested,
    chain,
    node,
    obedient,
    said,
    why,
)


@pytest.mark.parametrize(
    "method",
    [
        pytest.param("squash", marks=pytest.mark.store),
        "merge",
        "rebase",
    ],
)
def test_a_chain_lands_root_first_though_ci_runs_only_for_the_trunk(repo, method):
    r = repo(TRUNK_CI, NEEDS_CI | {"merge_method": method})
    pulls = chain(r, 3)
    r.commit({"other.txt": "meanwhile\n"})
    approve(*pulls)
    assert r.merged == []
    assert pulls[1].check(STACK).conclusion == "action_required"

    pulls[-1].label(MERGE)

    assert_landed_as_tested(r, *pulls)
    assert r.files()["shared.txt"] == "level 2\n"
    assert not any(event["event"] == "reopened" for pull in pulls for event in pull.events)
    assert [len(pull.reviews) for pull in pulls] == [1, 1, 1]
    landed = r.api("GET", f"/git/commits/{pulls[-1].merge_commit}")
    assert len(landed["parents"]) == (2 if method == "merge" else 1)
    assert ("Approved-by: reviewer" in landed["message"]) == (method != "rebase")


def test_the_label_covers_ancestors_and_nothing_else_in_a_tree(repo):
    r = repo(CI, NEEDS_CI)
    with r.unsettled():
        root = r.open_pull({"root": "1"})
        left, right = r.open_pull({"left": "1"}, on=root), r.open_pull({"right": "1"}, on=root)
        leaf = r.open_pull({"leaf": "1"}, on=right)
    approve(root, left, right, leaf)
    leaf_head = leaf.head

    left.label(MERGE)

    assert_landed_as_tested(r, root, left)
    assert (right.base, right.changed_files) == ("main", ["right"])
    assert (leaf.head, leaf.changed_files) == (leaf_head, ["leaf"])

    leaf.label(MERGE)

    assert_landed_as_tested(r, root, left, right, leaf)


def test_new_content_in_a_parent_restacks_its_descendants(repo):
    r = repo(CI, NEEDS_CI)
    lower, middle, upper = chain(r, 3)
    approve(middle, upper)
    upper.label(MERGE)

    lower.push({"later.txt": "more\n"})

    assert "later.txt" in r.tree(upper.head)
    assert upper.changed_files == ["2.txt", "shared.txt"]
    lower.approve()
    assert_landed_as_tested(r, lower, middle, upper)


def test_a_mixed_stack_lands(repo):
    r = repo(CI, obedient(merge_method="merge"))
    lower = r.open_pull({"src/a": "person\n"})
    issue = node(r, "echo agent >src/a", on=lower)
    upper = r.open_pull({"src/a": "person again\n"}, on=issue.pull)
    approve(lower, issue.pull, upper)
    assert r.merged == []

    upper.label(MERGE)

    assert_landed_as_tested(r, lower, issue.pull, upper)
    assert r.files()["src/a"] == "person again\n"
    assert issue.state == "closed"


def test_a_method_that_the_repository_forbids_gives_way_to_one_that_it_allows(repo):
    r = repo(None, NO_CHECKS | {"merge_method": "merge"}, Rules(methods=["rebase"]))
    pull = r.open_pull({"a": "1"}, title="First")
    pull.push({"b": "1"}, "Second")

    ask(pull)

    assert r.log()[:2] == ["Second", "First"]


def test_a_title_cannot_bring_the_marker_to_the_trunk(repo):
    r = repo(None, NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    pull.push({"b": "1"})
    pull.edit(title="Tidy [skip [no ci]ci] up [CI SKIP]")

    ask(pull)

    assert pull.merged
    assert r.log()[0].startswith("Tidy  up (#1)")


def test_a_fork_is_updated_through_github_or_its_author_is_asked(repo):
    r = repo(CI, ONE_AT_A_TIME, private=False)
    with r.unsettled():
        open_to_us = r.open_pull({"a": "1"}, author="outsider", fork=True)
        closed_to_us = r.open_pull({"b": "1"}, author="triager", fork=True)
        r.api("PATCH", open_to_us.path, {"maintainer_can_modify": True}, "outsider")
        r.api("PATCH", closed_to_us.path, {"maintainer_can_modify": False}, "triager")
        r.commit({"c": "1"})

    ask(closed_to_us, open_to_us)

    assert_landed_as_tested(r, open_to_us)
    assert len(said(closed_to_us, "Its author can update the branch")) == 1
    fork = r.client.repo(closed_to_us.data["head"]["repo"]["id"])
    rebased = fork.write_commit({"b": "1"}, "Rebased", r.tip(), "triager")
    fork.api("PATCH", f"/git/refs/heads/{closed_to_us.branch}", {"sha": rebased, "force": True})
    assert_landed_as_tested(r, open_to_us, closed_to_us)


def test_a_fork_is_not_updated_where_that_would_take_it_outside_its_radius(repo):
    r = repo(CI | {"src/a": "one\ntwo\nthree\n"}, NEEDS_CI, private=False)
    edit, radius = {"src/a": "one\ntwo\nfour\n"}, "### Blast radius\nsrc/"
    r.create_branch("aside")
    fork = r.open_pull(edit, on="aside", author="outsider", fork=True, body=radius)
    r.api("PATCH", fork.path, {"maintainer_can_modify": True}, "outsider")
    head = fork.head
    r.commit({"src/a": None, "lib/a": "one\ntwo\nthree\n"})
    fork.retarget("main")

    ask(fork)

    assert (r.merged, fork.head) == ([], head)
    assert "`lib/a`, outside its blast radius" in why(fork)


def test_a_forks_author_cannot_aim_its_label_at_another_pull_request(repo):
    r = repo(None, NO_CHECKS, private=False)
    unasked = r.open_pull({"a": "1"})
    unasked.approve()
    fork = r.open_pull({"b": "1"}, author="outsider", fork=True).label(MERGE)

    fork.retarget(unasked, by="outsider")

    assert (fork.base, r.merged) == (unasked.branch, [])


def test_a_pull_request_into_another_branch_is_left_alone(repo):
    r = repo(None, NO_CHECKS)
    r.create_branch("release")
    pull = r.open_pull({"a": "1"}, on="release")

    ask(pull)

    assert r.merged == []
    assert "It targets `release`" in why(pull)
