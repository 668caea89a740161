"""Backports and reverts are pull requests like any other, and their askers cannot approve them."""

import threading

import pytest

from tests.support.builds import agents
from tests.support.lines import (
    CI,
    MERGE,
    NEEDS_CI,
    NO_CHECKS,
    ask,
    assert_landed_as_tested,
    evidence,
    other_issues,
    said,
    seen_by_ci,
    why,
)

STABLE = {"branches": ["stable", "release/*"]}


def landed(repo, policy, files=None, old=None):
    r = repo((files or {}) | {"src/a": "old\n"}, policy | STABLE)
    r.create_branch("stable")
    pull = r.open_pull({"src/a": "fixed\n"}, title="Fix a")
    if old:
        r.commit(old, branch="stable")
    r.commit({"only-on-main": "1"})
    pull.push({"src/b": "new\n"}, by="maintainer")
    ask(pull)
    assert pull.merged
    return r, pull


@pytest.mark.store
@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_backport_needs_an_approver_who_could_have_approved_the_original(repo, method):
    r, pull = landed(repo, NEEDS_CI | {"merge_method": method}, CI)

    pull.comment("/foureyes backport stable", "triager")
    assert r.pull_from("foureyes/backport-1-to-stable") is None
    pull.comment("/foureyes backport stable", "reviewer2")
    port = r.pull_from("foureyes/backport-1-to-stable")
    assert (port.base, port.changed_files) == ("stable", ["src/a", "src/b"])
    assert said(pull, f"#{port.number} is the backport of #1 to `stable`.")
    with r.unsettled():
        for login in ("developer", "maintainer", "reviewer2"):
            port.approve(login)
        port.label(MERGE)
    assert not port.merged and "could not approve the pull request that this backports" in why(port)
    port.approve("reviewer")

    assert_landed_as_tested(r, pull, port)
    change = evidence(r, port).change
    assert (change.port, change.port_of, change.requested_by) == ("backport", 1, ("reviewer2",))
    assert "only-on-main" not in r.tree("stable") and port.branch not in r.sim.state.branches


def test_a_revert_waits_for_its_label_and_may_be_approved_by_the_originals_author(repo):
    r, pull = landed(repo, NO_CHECKS)

    pull.comment("/foureyes revert", "reviewer")
    port = r.pull_from("foureyes/revert-1")
    port.approve("reviewer")
    port.label(MERGE)
    assert (port.title, port.merged) == ('Revert "Fix a"', False)
    port.unlabel(MERGE)
    port.approve("developer")
    assert not port.merged
    port.label(MERGE)

    assert r.files()["src/a"] == "old\n" and "src/b" not in r.tree()


def test_what_cannot_be_ported_is_answered_and_opens_nothing(repo):
    r, pull = landed(repo, NO_CHECKS)
    r.create_branch("develop")
    unlanded = r.open_pull({"c": "1"})
    answers = {
        "": "The App lands on `stable`.",
        "stabel": "Did you mean `stable`?",
        "develop": "List it under `branches`",
        "main": "`main` already has this change",
    }

    with r.unsettled():
        for argument in answers:
            pull.comment(f"/foureyes backport {argument}")
        unlanded.comment("/foureyes revert")
        pull.comment("/foureyes revert stable")

    assert [len(said(pull, answer)) for answer in answers.values()] == [1] * 4
    assert said(unlanded, "is for a pull request that has landed")
    assert said(pull, "To revert it on `stable`, give the command")
    assert r.pulls == [pull, unlanded]


def test_one_command_serves_several_branches_and_a_second_opens_no_twin(repo):
    r, pull = landed(repo, NO_CHECKS)
    r.create_branch("release/1", r.tip("stable"))

    pull.comment("/foureyes backport to `stable`, release/1.")
    pull.comment("/foureyes backport origin/stable")

    assert [one.base for one in r.pulls[1:]] == ["stable", "release/1"]
    assert said(pull, f"#{r.pulls[1].number} is the backport of #1 to `stable` already.")


def test_a_builder_resolves_a_conflict_unreleased_and_within_the_originals_paths(repo):
    builder = "grep -q '^+fixed' /task/prompt.md && test -e src/b && echo resolved >src/a"
    r, pull = landed(repo, agents(builder, required_checks=["ci"]), CI, {"src/a": "older\n"})

    pull.comment("/foureyes backport stable", "reviewer2")
    assert said(pull, "conflicts in:\n\n- `src/a`") and other_issues(r) == []
    assert said(pull, "`/foureyes backport stable resolve`")
    pull.comment("/foureyes backport stable resolve", "reviewer2")

    (issue,) = other_issues(r)
    port = issue.pull
    assert (port.base, port.changed_files) == ("stable", ["src/a", "src/b"])
    assert "### Blast radius\n\n- `src/a`\n- `src/b`\n" in issue.body
    port.approve("developer")
    port.approve("reviewer2")
    assert "resolved\n" not in seen_by_ci(r, "src/a")
    port.approve("reviewer")
    assert_landed_as_tested(r, pull, port)


def test_a_kill_just_after_its_pull_request_is_opened_opens_no_second(repo, stage):
    r, pull = landed(repo, NO_CHECKS)
    written, killed = threading.Event(), threading.Event()
    with r.unsettled(settle=False):
        r.sim.after("POST", "/pulls$", lambda: (written.set(), killed.wait(60)))
        pull.comment("/foureyes backport stable")
        assert written.wait(60)
        stage.kill()
        killed.set()

    stage.start()
    stage.settle()

    assert len(r.pulls) == 2 and len(said(pull, "is the backport")) == 1
