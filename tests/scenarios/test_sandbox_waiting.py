"""Runs that wait, are stopped, or are lost."""

import os

import pytest

from tests.support.agent_images import HEAVY, agent_image
from tests.support.builds import BUILD, agents, containers, instance, runs, task, told
from tests.support.containers import docker, leftovers
from tests.support.model_server import ModelServer, Say, commands
from tests.support.stores import until

# It works until the test lets it go.
HELD = "echo working; until test -e /tmp/go; do sleep 0.1; done; echo done >src/a"


def start(stage, issue):
    with issue.repo.unsettled(settle=False):
        issue.label(BUILD)
    until(lambda: [run for run in runs(stage, issue, state="running") if run.live_output])


def let_go(stage, issue):
    def name():
        (run,) = runs(stage, issue, state="running") or [None]
        return run and run.live_output and [n for n in containers(stage) if f"-{run.id}-" in n]

    (container,) = until(name)
    assert f"-issue-{issue.number}-builder-" in container
    docker("exec", container, "/bin/sh", "-c", ": >/tmp/go")


@pytest.mark.parametrize(
    "stop",
    [
        pytest.param(lambda issue: issue.comment("/foureyes abort"), id="abort"),
        pytest.param(lambda issue: issue.unlabel(BUILD), id="unlabel"),
        pytest.param(lambda issue: issue.close(), id="close"),
    ],
)
def test_a_person_stops_the_containers(repo, stage, stop):
    issue = task(repo({"src/a": "x"}, agents(HELD)))
    start(stage, issue)

    stop(issue)

    assert [(run.state, run.live_output) for run in runs(stage, issue)] == [
        ("cancelled", "working\n")
    ]
    assert leftovers(instance(stage)) == []
    assert issue.pull is None


def test_work_waits_for_capacity_and_a_crash_costs_no_attempt(repo, new_stage):
    stage = new_stage({"FOUREYES_CAPACITY_CPUS": "3"})
    r = repo({"src/a": "x"}, agents(HELD, budget={"cpus": 2}), stage=stage)
    first, second = task(r), task(r)
    start(stage, first)
    with r.unsettled(settle=False):
        second.label(BUILD)
    until(lambda: "Waiting for capacity" in told(second))
    assert len(containers(stage)) == 1

    let_go(stage, first)
    until(lambda: first.pull and [run for run in runs(stage, second) if run.live_output])
    stage.kill()
    until(lambda: not containers(stage))
    stage.start()
    until(lambda: len(runs(stage, second)) == 2)
    let_go(stage, second)
    stage.settle()

    assert [(run.state, run.attempt) for run in runs(stage, second)] == [("lost", 1), ("done", 1)]
    assert second.pull
    assert leftovers(instance(stage)) == []


def test_work_waits_at_the_daily_token_cap(repo, new_stage):
    call = """python3 -c 'import os, urllib.request as web
body = b"{\\"model\\": \\"m\\", \\"messages\\": []}"
web.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)' && date >src/a"""
    policy = agents(call, budget={"tokens": 6000})
    policy["builder"]["model"] = "m"
    with ModelServer(lambda asked: Say(usage=(4000, 1000, 0))) as server:
        stage = new_stage(server.env | {"FOUREYES_DAILY_TOKENS": "10000"})
        r = repo({"src/a": "x"}, policy, stage=stage)
        first = task(r).label(BUILD)
        second = task(r).label(BUILD)
        smaller = task(r, more="### Budget\ntokens: 5000").label(BUILD)

    assert first.pull and smaller.pull
    assert [run.state for run in runs(stage, second)] == ["queued"]
    assert "Waiting for tokens" in told(second)
    assert len(server.requests) == 2


def test_docker_being_down_costs_no_attempt(repo, new_stage, tmp_path_factory):
    link = tmp_path_factory.mktemp("docker") / "socket"
    stage = new_stage({"DOCKER_HOST": f"unix://{link}"})
    r = repo({"src/a": "x"}, agents("echo done >src/a"), stage=stage)
    issue = task(r)
    with r.unsettled(settle=False):
        issue.label(BUILD)
    until(lambda: "Docker does not answer" in told(issue))

    link.symlink_to(os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://"))

    until(lambda: issue.pull)
    assert {run.attempt for run in runs(stage, issue)} == {1}


@HEAVY
def test_claude_codes_step_is_in_the_live_output_while_it_runs(repo, new_stage):
    policy = agents("", image=agent_image("claude-code"))
    policy["builder"] = {"agent": "claude-code", "model": "claude-sonnet-4-6"}
    with ModelServer(commands(HELD)) as server:
        stage = new_stage(server.env)
        issue = task(repo({"src/a": "x"}, policy, stage=stage))

        start(stage, issue)

        (run,) = runs(stage, issue, state="running")
        assert run.live_output.endswith(f"The agent calls Bash:\n    command: {HELD}\n")
        let_go(stage, issue)
        until(lambda: issue.pull)
    assert "It gave:\n    working\n" in runs(stage, issue, role="builder")[0].live_output
