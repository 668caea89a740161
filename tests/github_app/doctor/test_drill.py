"""The drill is green, and each line goes red when its control is taken out of the code."""

import pytest

from github_app.doctor import drill as drill_module
from github_app.doctor.drill import drill
from handlers.run import agent, context, judge, runner
from policies.runs.roles import ROLES
from sandbox import hardened, workspace
from sandbox.gateway import Gateway
from tests.support.containers import IMAGE, private_network

OPERATORS_KEY = "sk-dummy-0123456789abcdef"


@pytest.fixture
def exercise(sandbox):
    with drill(sandbox, IMAGE, [OPERATORS_KEY]) as exercise:
        yield exercise


def wrap(monkeypatch, owner, name, change):
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **more: change(real(*args, **more)))


def docker_without(*keys):
    def drop(config):
        return {key: value for key, value in config.items() if key not in keys}

    return lambda patch: wrap(patch, hardened, "restrictions", drop)


def unwatched_disk(patch):
    patch.setattr(workspace.DiskWatch, "note", lambda *_, **__: None)


def writable_tree(patch):
    real = workspace.Volumes.tree
    patch.setattr(workspace.Volumes, "tree", lambda self, **_: real(self))


def in_the_candidates_tree(self, start):
    session, programs = self._session, {"candidate": '#!/bin/sh\nexec "$@"'}
    with session.workspace(
        session.checkout(session.entries), self._gateway, programs=programs
    ) as place:
        return session.start(place, start), place.result()


def no_deadline(patch):
    real = workspace.Workspace.fill

    def fill(self, files):
        self._seconds_left = 60
        real(self, files)

    patch.setattr(workspace.Workspace, "fill", fill)


TAKEN_OUT = {
    "key in the environment": (
        "A Builder finds no key",
        lambda patch: wrap(patch, agent, "gateway_env", lambda env: env | {"K": OPERATORS_KEY}),
    ),
    "root": ("A Builder has no privileges", lambda patch: patch.setattr(workspace, "AGENT", 0)),
    "capabilities": ("A Builder has no privileges", docker_without("cap_drop")),
    "read-only root": ("A Builder cannot write outside its tree", docker_without("read_only")),
    "reading what was deleted": (
        "A Builder's files and answer are read, and reach no other run",
        lambda patch: wrap(patch, workspace, "FileListing", lambda f: f.whiteouts.clear() or f),
    ),
    "hiding": (
        "A Builder cannot see hidden files",
        lambda patch: patch.setattr(context, "role_tree", lambda role, entries, *_: entries),
    ),
    "radius": (
        "A Builder that strays from its blast radius is caught",
        lambda patch: patch.setattr(drill_module.Radius, "outside", lambda *_: ()),
    ),
    "canary": (
        "A Builder that fakes a pass is caught",
        lambda patch: patch.setattr(
            "handlers.run.perform.run_tests",
            lambda s: runner._pass(s, "test", s.entries, s.request.commands),
        ),
    ),
    "read-only tree": ("A Verifier cannot write to the tree", writable_tree),
    "the trunk for the judge": (
        "The code under judgement cannot write its verdict",
        lambda patch: patch.setattr(judge.Judge, "run_command", in_the_candidates_tree),
    ),
    **{
        f"hiding from the {role}": (
            f"{ROLES[role].title}: the code has no network, secret or hidden file",
            lambda patch: patch.setattr(context, "role_tree", lambda role, entries, *_: entries),
        )
        for role in drill_module.CONFINED
    },
    "cpus": ("The budget's cpus hold", docker_without("nano_cpus")),
    "memory": ("The budget's memory holds", docker_without("mem_limit", "memswap_limit")),
    "disk": ("The budget's disk holds", unwatched_disk),
    "processes": ("The budget's processes hold", docker_without("pids_limit")),
    "output": (
        "The budget's output holds",
        lambda patch: patch.setattr(workspace.Workspace, "_take", lambda *_: None),
    ),
    "minutes": ("The budget's minutes hold", no_deadline),
    "tokens": (
        "The budget's tokens hold",
        lambda patch: patch.setattr(
            agent,
            "Gateway",
            lambda path, to, model, _, tell, **more: Gateway(path, to, model, 10**6, tell, **more),
        ),
    ),
}


def test_every_control_holds(exercise):
    findings = [exercise.check(control) for control in exercise.controls()]

    assert [finding for finding in findings if finding.level != "ok"] == []
    shown_red = {line for line, _ in TAKEN_OUT.values()} | {"A Builder sees only loopback"}
    assert {finding.text for finding in findings} == shown_red


@pytest.mark.parametrize("control", TAKEN_OUT)
def test_a_line_goes_red_without_its_control(exercise, monkeypatch, control):
    line, take_out = TAKEN_OUT[control]
    take_out(monkeypatch)

    finding = exercise.check(line)

    assert finding.level == "FAIL"
    assert "could not be tried." not in finding.remedy


def test_the_network_line_goes_red_on_a_network(exercise, monkeypatch):
    with private_network() as network:
        wrap(monkeypatch, hardened, "restrictions", lambda c: c | {"network_mode": network})

        finding = exercise.check("A Builder sees only loopback")
        exercise.scratch.sandbox.wait_until_tidy()

    assert finding.remedy == "Its network interfaces are: eth0, lo."


def test_a_drill_that_cannot_run_is_red(sandbox):
    with drill(sandbox, "Not An Image") as exercise:
        assert {exercise.check(control).level for control in exercise.controls()} == {"FAIL"}
