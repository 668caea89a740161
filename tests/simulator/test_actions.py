import pytest

from simulator.behaviour.workflows import Workflow
from tests.support.harness import workflow

NEEDS = """
on: pull_request
jobs:
  test: {name: Unit tests, needs: build}
  build: {runs-on: ubuntu-latest}
"""


def events(r):
    return [run.event for run in r.sim.ci.runs]


@pytest.mark.parametrize(
    ("filters", "branch", "paths", "starts"),
    [
        ({"branches": ["release/*"]}, "release/1", [], True),
        ({"branches": ["release/*"]}, "release/1/x", [], False),
        ({"branches": ["v[0-9]+"]}, "v12", [], True),
        ({"branches-ignore": "foureyes/**"}, "foureyes/node-1", [], False),
        ({"tags": ["v*"]}, "main", [], False),
        ({"paths": ["**/*.py"]}, "main", ["a.py"], True),
        ({"paths": ["src/**", "!src/docs/**"]}, "main", ["src/docs/a"], False),
        ({"paths": ["src/**"]}, "main", [], False),
        ({"paths-ignore": ["docs/**"]}, "main", ["docs/a", "b"], True),
    ],
)
def test_filters(filters, branch, paths, starts):
    assert (
        Workflow("", "", {"push": filters}, {}).starts("push", None, branch, lambda: paths)
        is starts
    )


def test_a_pull_request_is_tested_merged_into_its_base(make, app):
    r = make(workflow("test"))
    r.sim.ci.rule = lambda job: job.succeeds("echo looking; test ! -e a || test ! -e b")
    pull = r.open_pull({"a": "1"})
    r.commit({"b": "1"})
    pull.rerun("test")
    assert pull.check("test").conclusion == "success"
    pull.push({})

    check = pull.check("test")
    assert (check.conclusion, check.data["app"]["slug"]) == ("failure", "github-actions")
    assert (r.sim.ci.runs[-1].commit, r.sim.ci.runs[-1].conclusion) == (pull.head, "failure")
    link = app("GET", f"~/actions/jobs/{check.id}/logs")
    assert app.http.get(link.headers["Location"]).text.endswith("Z looking\n")
    (run,) = app("GET", f"~/actions/runs?head_sha={pull.head}").json()["workflow_runs"]
    assert app("GET", f"~/actions/runs/{run['id']}/jobs").json()["jobs"][0]["id"] == check.id


def test_the_marker_stops_push_and_pull_request_and_nothing_else(make):
    others = ["create", "pull_request_target", "pull_request_review"]
    r = make(workflow(on=["push", "pull_request", *others]))
    r.sim.ci.runs.clear()
    pull = r.open_pull({"a": "1"}, title="Agent's work [skip ci]")
    pull.approve()
    assert events(r) == others

    r.sim.ci.runs.clear()
    pull.push({}, "Release")
    assert sorted(events(r)) == ["pull_request", "pull_request_target", "push"]


def test_retargeting_starts_nothing(make):
    r = make(workflow(on={"pull_request": {"branches": ["main"]}}))
    child = r.open_pull({"b": "1"}, on=r.open_pull({"a": "1"}))
    child.retarget("main")
    assert child.checks == {}
    child.push({})
    assert child.check("ci").conclusion == "success"


def test_a_conflicting_pull_request_starts_nothing(make):
    r = make(workflow())
    pull = r.open_pull({"a": "1"})
    r.commit({"a": "2"})
    pull.push({"b": "1"})
    assert (pull.checks, events(r)) == ({}, ["pull_request"])


def test_a_branch_brings_its_own_workflows(r):
    r.open_pull(workflow(on="push") | {".github/workflows/broken.yml": "on: ["})
    assert events(r) == ["push"]


def test_jobs_can_be_held_skipped_or_endless(make):
    r = make({".github/workflows/ci.yml": NEEDS})
    r.sim.ci.rule = lambda job: False
    r.sim.ci.hold()
    pull = r.open_pull({"a": "1"})
    assert pull.check("build").status == "queued"
    r.sim.ci.release()
    r.settle()
    assert {name: c.conclusion for name, c in pull.checks.items()} == {
        "build": "failure",
        "Unit tests": "skipped",
    }

    r.sim.ci.rule = lambda job: None
    pull.push({})
    assert {name: c.status for name, c in pull.checks.items()} == {"build": "in_progress"}
