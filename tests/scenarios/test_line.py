"""Gate 3: the front is tested on the current trunk, and nothing holds the line for long."""

import pytest

from tests.support.harness import workflow
from tests.support.lines import (
    CI,
    MERGING,
    NEEDS_CI,
    NO_CHECKS,
    ONE_AT_A_TIME,
    ask,
    assert_landed_as_tested,
    node,
    obedient,
    said,
    why,
)


def test_a_move_of_the_trunk_restacks_only_the_front(repo):
    r = repo(CI, ONE_AT_A_TIME)
    r.sim.ci.hold()
    with r.unsettled():
        pulls = [r.open_pull({name: "1"}) for name in "abc"]
    ask(*pulls)
    heads = [pull.head for pull in pulls]

    r.commit({"other": "1"})

    assert [pull.head == head for pull, head in zip(pulls, heads, strict=True)] == [
        False,
        True,
        True,
    ]
    r.sim.ci.release()
    r.settle()
    assert_landed_as_tested(r, *pulls)
    assert [sum(run.pull == pull.number for run in r.sim.ci.runs) for pull in pulls] == [2, 2, 2]


def test_siblings_that_fail_or_conflict_together_do_not_land_and_the_line_moves_on(repo):
    r = repo(CI, ONE_AT_A_TIME)
    r.sim.ci.rule = lambda job: not (job.read("a") and job.read("b"))
    with r.unsettled():
        first, failing = r.open_pull({"a": "1"}), r.open_pull({"b": "1"})
        conflicting, last = r.open_pull({"a": "2"}), r.open_pull({"c": "1"})
        r.commit({"other": "1"})
    r.sim.ci.hold()
    ask(first, failing, conflicting, last)
    head = conflicting.head

    r.sim.ci.release()
    r.settle()

    assert_landed_as_tested(r, first, last)
    assert "Required, and not passed: `ci`." in why(failing)
    assert len(said(failing, "`ci`. It was just restacked, which brought in `a` and `other`.")) == 1
    assert len(said(conflicting, "It conflicts with its base in `a`.")) == 1
    assert conflicting.head == head


def test_a_check_that_never_ends_gives_up_the_front_and_lands_when_it_does_end(repo, stage):
    r = repo(None, NEEDS_CI)
    slow, quick = r.open_pull({"a": "1"}), r.open_pull({"b": "1"})
    slow.report_check("ci", None)
    quick.report_check("ci")

    ask(slow, quick)
    stage.advance(59 * 60)
    assert not quick.merged
    stage.advance(60)
    quick.report_check("ci")

    assert quick.merged and said(slow, "It waited too long for its checks")
    slow.report_check("ci")
    assert not slow.merged
    slow.report_check("ci")
    assert r.merged == [quick, slow]


def test_a_node_that_conflicts_goes_back_to_its_builder_on_the_new_base(repo):
    r = repo(CI | {"src/a": "old\n"}, obedient(budget={"attempts": 2}))
    issue = node(r, "grep -q trunk src/a && echo both >src/a || echo agent >src/a")
    r.commit({"src/a": "trunk\n"})

    issue.pull.approve()

    assert r.files(issue.pull.head)["src/a"] == "both\n"
    assert r.merged == []
    issue.pull.approve()
    assert_landed_as_tested(r, issue.pull)


@pytest.mark.parametrize("caught_by", ["unit", "ci"])
def test_a_node_that_fails_on_the_new_trunk_goes_back_to_its_builder(repo, caught_by):
    agree = "! test -e src/copy || cmp src/copy version"
    tests = {"tests": {"unit": agree}} if caught_by == "unit" else {}
    r = repo(CI | {"version": "1\n"}, obedient(budget={"attempts": 2}, **tests))
    r.sim.ci.rule = lambda job: caught_by != "ci" or job.succeeds(agree)
    issue = node(r, "cp version src/copy")
    r.commit({"version": "2\n"})

    issue.pull.approve()

    assert r.merged == []
    assert r.files(issue.pull.head)["src/copy"] == "2\n"
    issue.pull.approve()
    assert_landed_as_tested(r, issue.pull)


@pytest.mark.store
def test_a_landed_tree_that_was_not_tested_stops_the_line_until_a_writer_closes_the_issue(repo):
    r = repo(None, NO_CHECKS)
    raced, waiting = r.open_pull({"a": "1"}), r.open_pull({"b": "1"})
    r.sim.before("PUT", MERGING, lambda: r.commit({"sneaked": "in"}))

    ask(raced, waiting)

    alarm, pushed = sorted(r.issues, key=lambda issue: issue.title, reverse=True)
    assert pushed.title.endswith("was pushed straight to main")
    assert "Exception: an untested tree landed on main" in "".join(raced.app_comments)
    assert alarm.title == "Foureyes stopped the line: pull request 1 did not land as tested"
    assert f"The line is stopped: see #{alarm.number}." in why(waiting)
    alarm.close(by="triager")
    assert (r.merged, alarm.state) == ([raced], "open")
    alarm.close()
    assert r.merged == [raced, waiting]
    assert len(r.issues) == 2


def test_each_component_waits_only_for_its_own_workflow(repo):
    files, checks = {}, []
    for name in ("api", "web"):
        files |= workflow(name, name=name, on={"pull_request": {"paths": [f"{name}/**"]}})
        checks.append({"name": name, "app": "github-actions", "paths": [f"{name}/"]})
    r = repo(files, {"version": 1, "required_checks": checks})
    r.sim.ci.rule = lambda job: job.read("web/x") != "broken"
    api = r.open_pull({"api/x": "1"})
    web = r.open_pull({"web/x": "broken"}, on=api)

    ask(api, web)

    assert_landed_as_tested(r, api)
    assert "Required, and not passed: `web`." in why(web)
