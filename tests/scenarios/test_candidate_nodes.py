"""Agents' work in the line: only once it is released, and with the App's own tests."""

from tests.support.lines import (
    CI,
    ask,
    assert_landed_as_tested,
    assert_nothing_is_left,
    candidates,
    evidence,
    finish,
    green,
    node,
    obedient,
    seen_by_ci,
)


def behind_a_persons_change(repo, command, files, **policy):
    """A released node that passes on its own head, and is second in the line."""
    r = repo(CI | {"version": "1\n"}, obedient(**policy))
    (first,) = green(r, files)
    issue = node(r, command)
    issue.pull.comment("/foureyes ci", "reviewer")
    r.commit({"moved": "1"})
    r.sim.ci.hold()
    ask(first)
    issue.pull.approve()
    return r, first, issue


def test_gate_3_runs_on_the_candidate_and_the_evidence_names_that_run(repo):
    tests = {"e2e": "test -e a && test -e src/b"}
    r, first, issue = behind_a_persons_change(repo, "echo 1 >src/b", "a", tests=tests)

    finish(r)

    assert_landed_as_tested(r, first, issue.pull)
    landing = evidence(r, issue.pull)
    assert [(run.purpose, run.tree) for run in landing.tests] == [("e2e", landing.tree)]
    assert_nothing_is_left(r)


def test_a_node_whose_gate_3_fails_with_the_change_ahead_goes_back_to_its_builder(repo):
    policy = {"tests": {"e2e": "cmp src/copy version"}, "budget": {"attempts": 2}}
    r, first, issue = behind_a_persons_change(
        repo, "cp version src/copy", {"version": "2\n"}, **policy
    )

    r.sim.ci.release()
    r.settle()

    assert r.merged == [first]
    assert r.files(issue.pull.head)["src/copy"] == "2\n"
    issue.pull.approve()
    assert_landed_as_tested(r, first, issue.pull)


def test_a_node_that_ci_fails_on_its_candidate_goes_back_to_its_builder(repo):
    r, first, issue = behind_a_persons_change(
        repo, "cp version src/copy", {"version": "2\n"}, budget={"attempts": 2}
    )
    r.sim.ci.rule = lambda job: job.read("src/copy") in (None, job.read("version"))

    r.sim.ci.release()
    r.settle()

    assert r.merged == [first]
    assert r.files(issue.pull.head)["src/copy"] == "2\n"


def test_an_approved_child_takes_its_unreleased_parent_into_no_candidate(repo):
    r = repo(CI, obedient())
    parent = node(r, "echo secret >src/a")
    child = node(r, "echo 1 >src/b", on=parent)
    r.commit({"moved": "1"})

    child.pull.approve()

    assert (seen_by_ci(r, "src/a"), candidates(r)) == (set(), [])
    parent.pull.approve()
    assert_landed_as_tested(r, parent.pull, child.pull)
