"""The drill, on each kind of engine."""

import pytest

from github_app.doctor.drill import drill
from sandbox.containers import Sandbox
from tests.support.containers import IMAGE
from tests.support.engines import engine

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]


@pytest.mark.parametrize("name", ["docker-28", "podman", "userns-remap", "gvisor", "remote"])
def test_every_control_holds(name, monkeypatch):
    content = Sandbox("engines").images.find(IMAGE).content
    with engine(name) as client:
        for variable, value in client.items():
            monkeypatch.setenv(variable, value)
        sandbox = Sandbox("engines", "runsc" if name == "gvisor" else None)
        with drill(sandbox, IMAGE) as exercise:
            findings = [exercise.check(control) for control in exercise.controls()]
        sandbox.close()
        same_image = sandbox.images.find(IMAGE)

    assert [finding for finding in findings if finding.level != "ok"] == []
    assert sandbox.engine.has_overlays
    assert same_image.content == content
