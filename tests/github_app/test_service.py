"""`foureyes serve` as a process: what stops it starting, and how it ends."""

import signal
import socket

import httpx
import pytest
from sqlalchemy import select, text

from ledger.schedule import Job, is_idle
from ledger.work import Attempt, Run
from tests.support.containers import IMAGE, leftovers
from tests.support.serving import Serve
from tests.support.stores import POSTGRES, empty_store, until, url_of


def refusal(directory, env):
    with Serve(directory, env) as serve:
        assert serve.process.wait(60) == 2
    assert "Traceback" not in serve.log
    return serve.log


def test_it_does_not_start_with_half_its_settings(github, tmp_path):
    assert "WEBHOOK_SECRET is not set" in refusal(
        tmp_path, github.env | {"FOUREYES_WEBHOOK_SECRET": ""}
    )
    assert "but not FOUREYES_APP_ID" in refusal(tmp_path, {"FOUREYES_WEBHOOK_SECRET": "secret"})


def test_it_does_not_start_on_a_port_that_is_taken(github, tmp_path):
    with socket.create_server(("127.0.0.1", int(github.env["FOUREYES_PORT"]))):
        assert "Change FOUREYES_PORT" in refusal(tmp_path, github.env)


def test_it_does_not_start_beside_another_worker(stage, tmp_path):
    assert "Another Foureyes worker is using" in refusal(tmp_path, stage.env)


def test_it_does_not_start_without_its_database_and_keeps_the_password(github, tmp_path):
    url = f"postgresql://user:hunter2@/db?host={tmp_path}"
    message = refusal(tmp_path, github.env | {"FOUREYES_DATABASE_URL": url})
    assert "Check FOUREYES_DATABASE_URL" in message
    assert "hunter2" not in message


def test_it_does_not_start_on_a_newer_database(github, tmp_path):
    with empty_store(tmp_path) as store:
        with store.write() as db:
            db.execute(text("UPDATE alembic_version SET version_num = 'future'"))
        env = github.env | {"FOUREYES_DATABASE_URL": url_of(store)}
        assert "written by a newer Foureyes" in refusal(tmp_path, env)


def start_a_build(stage, seconds):
    policy = {
        "version": 1,
        "image": IMAGE,
        "builder": {"command": f"sleep {seconds}; echo built > built.txt"},
        "verifier": "none",
        "tests": {"unit": "test -s built.txt"},
        "required_checks": [],
    }
    repo = stage.people.create_repo(policy=policy)
    issue = repo.open_issue("Build it", "### Blast radius\nbuilt.txt")
    with repo.unsettled(settle=False):
        issue.label("foureyes:build")
    instance = (stage.directory / "data" / "instance").read_text()
    return issue, instance


def rows(stage, table):
    with stage.store.read() as db:
        return db.scalars(select(table).order_by(table.id)).all()


@pytest.mark.store
def test_sigterm_lets_a_builder_finish(new_stage):
    stage = new_stage({"FOUREYES_DRAIN_SECONDS": "35"})
    issue, instance = start_a_build(stage, seconds=3)
    until(lambda: any(run.state != "queued" for run in rows(stage, Run)))
    assert stage.app.stop() == 0
    assert rows(stage, Run)[0].state == "done"
    assert leftovers(instance) == []
    stage.start()
    stage.settle()
    assert issue.pull.check("foureyes/unit-tests").conclusion == "success"


@pytest.mark.store
def test_a_builder_that_outlasts_the_drain_or_a_crash_leaves_nothing_and_costs_no_attempt(
    new_stage,
):
    stage = new_stage({"FOUREYES_DRAIN_SECONDS": "1"})
    issue, instance = start_a_build(stage, seconds=600)
    until(lambda: leftovers(instance, seconds=0))
    assert stage.app.stop() == 0
    assert leftovers(instance) == []

    stage.start()
    before_crash = until(lambda: leftovers(instance, seconds=0))
    stage.restart()
    assert set(before_crash).isdisjoint(leftovers(instance, seconds=0))
    assert len(rows(stage, Attempt)) == 1
    with stage.people.unsettled():
        issue.comment("/foureyes abort")


@pytest.mark.store
def test_what_was_acknowledged_is_handled_after_a_kill_by_whoever_works_next(github, tmp_path):
    """On PostgreSQL, a web process that runs no jobs and a worker that takes no webhooks."""
    repo = github.people.create_repo(policy={"version": 1, "required_checks": []})
    with empty_store(tmp_path) as store:
        env = github.env | {"FOUREYES_DATABASE_URL": url_of(store)}
        with Serve(tmp_path, env | {"FOUREYES_ROLE": "web" if POSTGRES else "all"}) as web:
            web.wait_until_ready()
            github.switches.webhooks("deliver")
            pull = repo.open_pull({"a.txt": "a"})
            if POSTGRES:
                with store.read() as db:
                    assert db.get(Job, f"intake:{repo.id}").worker is None
        with Serve(tmp_path, env | {"FOUREYES_ROLE": "worker" if POSTGRES else "all"}) as worker:
            worker.wait_until_ready()
            until(lambda: is_idle(store))
            assert pull.check("foureyes/blast-radius").conclusion == "success"
            assert httpx.get(f"{worker.url}/healthz").status_code == 200
            worker.process.send_signal(signal.SIGTERM)
            assert worker.process.wait(60) == 0
        assert worker.events[-1] == "stopped"
