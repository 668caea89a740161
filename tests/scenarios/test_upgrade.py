"""What the first release left unfinished, this App finishes from the same store."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from sqlalchemy import select

from ledger.line import Landing, Line
from ledger.schedule import Job
from tests.support.builds import APPROVE, BUILD, agents, containers, instance, runs
from tests.support.containers import docker, leftovers
from tests.support.crashes import MARK
from tests.support.harness import workflow
from tests.support.lines import ask, candidates
from tests.support.nodes import BUILDER, attempts, node, said
from tests.support.plans import record
from tests.support.stores import until

ROOT = Path(__file__).parents[2]
FIRST_RELEASE = "a3b4018"
# A stage starts the App through a module that the release lacks, and first names a clock.
LAUNCHER = "import sys; del sys.argv[1]; import github_app.__main__"

ORACLE = {"command": "sh exists.sh src/planned", "exit_code_today": 1}
PLAN = record(write_targets=["src/"], oracle=ORACLE)
FILES = {"src/scan.py": "", "plan.json": json.dumps(PLAN), "exists.sh": "test -e $1"}
VERIFIER = f"""
    if head -n 1 /task/prompt.md | grep -q planning; then cp plan.json /out/result.json
    else {APPROVE}; fi"""
POLICY = agents(BUILDER, VERIFIER, tests={"unit": "sh exists.sh src"}, required_checks=["ci"])
HELD_BUILD = "touch /tmp/began; until test -e /tmp/go; do sleep 0.1; done; touch src/built"


@pytest.fixture
def first_release(tmp_path):
    source = tmp_path / "release"
    source.mkdir()
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    (source / "github_app/on_stage.py").write_text(LAUNCHER)
    return source


def in_held_builder(stage, command):
    """Whether a Builder has begun HELD_BUILD, and the command passed in its container."""
    for name in containers(stage):
        with suppress(AssertionError):
            docker("exec", name, "sh", "-c", f"test -e /tmp/began && {command}")
            return True
    return False


def kill_while_reading_a_command(stage, pull):
    """An edited comment is never recovered, so only the stored webhook can be answered."""
    r, reading, killed = pull.repo, threading.Event(), threading.Event()
    r.sim.before("GET", "/maintainer/permission$", lambda: (reading.set(), killed.wait(60)))
    comment = pull.comment("/foureyes status", by="maintainer")
    assert reading.wait(60)
    until(lambda: r.sim.deliveries[-1].status_code)
    stage.kill()
    killed.set()
    r.sim.webhooks("lose")
    r.api("PATCH", f"/issues/comments/{comment}", {"body": "Never mind."})
    r.sim.webhooks("deliver")


def next_sweep(stage):
    with stage.store.read() as db:
        return db.scalar(select(Job.timer_at).filter_by(key="app"))


def audit(stage, clone, *arguments):
    command = [sys.executable, "-m", "github_app", "audit", *arguments]
    return subprocess.run(command, cwd=clone, env=stage.env, capture_output=True, text=True).stdout


@pytest.mark.store
def test_work_that_the_first_release_began_is_finished_once(
    first_release, new_stage, repo, tmp_path
):
    stage = new_stage({"PYTHONPATH": str(first_release)})
    stage.skips_pauses = False  # The release keeps the machine's time.
    r = repo(FILES | workflow("ci"), POLICY, stage=stage)
    with r.unsettled():
        landed = r.open_pull({"landed": "1"})
        planned = r.open_issue("Vague", "BUILD: touch src/planned").label(BUILD)
        ask(landed)
    r.sim.ci.hold()
    with r.unsettled():
        front = r.open_pull({"front": "1"})
        ask(front)
    (tmp_path / "key.pub").write_text(audit(stage, tmp_path, "key"))
    with r.unsettled(settle=False):
        building = node(r, HELD_BUILD)
        until(lambda: in_held_builder(stage, "true"))
        kill_while_reading_a_command(stage, front)
    timer = next_sweep(stage)
    assert (r.merged, front.app_comments) == ([landed], [])
    with stage.store.read() as db:
        assert db.scalar(select(Line.front)) == front.number
    assert said(planned, "Plan version 1 is ready"), planned.app_comments

    stage.env["PYTHONPATH"] = str(ROOT)
    stage.skips_pauses = True
    stage.start()
    until(lambda: in_held_builder(stage, "touch /tmp/go"))
    with r.unsettled():
        r.sim.ci.release()
        planned.comment("/foureyes approve")
    assert (r.merged, len(front.app_comments)) == ([landed, front], 1)
    with r.unsettled():
        building.pull.approve()
        planned.pull.approve()
    assert next_sweep(stage) == timer
    stage.advance((timer - stage.now()).total_seconds())
    assert next_sweep(stage) > timer

    assert {"landed", "front", "src/built", "src/planned"} <= r.tree().keys()
    assert (len(r.pulls) - len(candidates(r)), len(r.merged), len(r.log())) == (4, 4, 2 + 4)
    assert attempts(stage, building) == attempts(stage, planned) == ["accepted"]
    assert len(runs(stage, planned, role="planner")) == 1
    for one in (building, planned, *r.pulls):
        marks = [(MARK.findall(text) or [text])[-1] for text in one.app_comments]
        assert len(set(marks)) == len(marks), one.app_comments
    with stage.store.read() as db:
        assert list(db.scalars(select(Landing.state))) == 4 * ["verified"]
    assert leftovers(instance(stage)) == []
    verified = audit(stage, r.clone(tmp_path / "clone"), "verify", "--key", tmp_path / "key.pub")
    assert "4 signed pull requests" in verified
    assert verified.endswith(" entries\nAll holds.\n")


def test_what_went_around_the_first_release_can_be_closed_and_is_reported(
    first_release, new_stage, repo, tmp_path
):
    stage = new_stage({"PYTHONPATH": str(first_release)})
    stage.skips_pauses = False
    r = repo(None, {"version": 1, "required_checks": []}, stage=stage)
    proper, forced = r.open_pull({"a": "1"}), r.open_pull({"b": "1"})
    ask(proper)
    forced.merge()
    r.commit({"c": "1"})
    stage.kill()

    stage.env["PYTHONPATH"] = str(ROOT)
    stage.start()
    stage.settle()
    for thread in (forced, *r.issues):
        thread.comment("/foureyes explain It was urgent.", by="admin")
        thread.comment("/foureyes accept", by="reviewer")
    forced.comment("/foureyes status")

    assert said(forced, "This was merged into `main`.")
    clone, key = r.clone(tmp_path / "clone"), tmp_path / "key.pub"
    key.write_text(audit(stage, tmp_path, "key"))
    assert audit(stage, clone, "verify", "--key", key).endswith("All holds.\n")
    period = ("--from", "2000-01-01", "--to", "2999-01-01", "--format", "json")
    rows = json.loads(audit(stage, clone, "report", "--key", key, *period))["changes"][-3:]
    assert [row["result"] for row in rows] == ["no finding", *2 * ["accepted exception"]]
    assert [(one["login"], one["at"]) for one in rows[0]["approvals"]] == [("reviewer", None)]
