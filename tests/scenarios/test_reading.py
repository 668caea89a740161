"""Reading a change and deciding on it leave GitHub, the store and the engine as they were."""

import pytest

from github_app.settings import load_settings
from github_app.wiring import build_services
from handlers.change.read.reading import Reading
from handlers.repository import Repository
from policies.decide import decide
from tests.support.builds import APPROVE, agents
from tests.support.lines import ask
from tests.support.nodes import BUILDER, node


def test_reading_and_deciding_write_nothing(stage, repo, monkeypatch, tmp_path):
    r = repo({"src/a": ""}, agents(BUILDER, APPROVE, required_checks=[]))
    built, pull = node(r, "touch src/b"), r.open_pull({"c": "1"})
    r.sim.webhooks("lose")
    ask(pull)
    built.pull.approve()
    r.commit({"d": "1"})

    for name, value in (stage.github.env | {"FOUREYES_DATA_DIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("FOUREYES_DATABASE_URL", stage.store.url.render_as_string(False))
    services = build_services(load_settings())
    monkeypatch.setattr(services.store, "write", lambda: pytest.fail("It wrote to the store."))
    before = len(stage.github.requests)
    for number in (built.number, pull.number):
        decision = Reading.begin(Repository.open(services, r.id), number).evaluate(decide)
        assert decision.step or decision.outputs

    sent = [one for one in stage.github.requests[before:] if not one.is_read]
    assert {one.path.rpartition("/")[2] for one in sent} <= {"git-upload-pack", "access_tokens"}
    services.jobs.stop()
    services.store.close()
