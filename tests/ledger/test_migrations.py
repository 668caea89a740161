from contextlib import closing
from datetime import timedelta

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, insert, select

from ledger import deliveries
from ledger.backlog import Backlog
from ledger.base import now
from ledger.endings import Ending
from ledger.store import MIGRATIONS, Store
from ledger.work import Attempt, Run
from tests.support.stores import empty_database

pytestmark = pytest.mark.store

FOR_CAPACITY = "Waiting for capacity: other runs are using this machine's CPUs or memory."
FOR_TOKENS = "Waiting for tokens: this run's budget would pass the operator's daily cap."
BLANKS = {int: 0, str: "{}", bool: False}


@pytest.fixture
def first(tmp_path):
    """A store at revision 0001."""
    with empty_database(tmp_path) as url, closing(Store(url)) as store:
        with store.write() as db:
            config = Config(attributes={"connection": db.connection()})
            config.set_main_option("script_location", str(MIGRATIONS))
            command.upgrade(config, "0001")
        yield store


def add(store, name, **values):
    with store.write() as db:
        (tables := MetaData()).reflect(db.connection(), only=[name])
        table = tables.tables[name]
        needed = [column for column in table.c if not (column.nullable or column.primary_key)]
        blanks = {column.name: BLANKS.get(column.type.python_type, now()) for column in needed}
        db.execute(insert(table).values(blanks | values))


def test_webhooks_that_were_waiting_can_still_be_read(first):
    add(first, "deliveries", guid="waiting", body='{"title": "é"}'.encode())
    add(first, "deliveries", guid="done", body=b"", processed=True)
    first.migrate()
    with first.read() as db:
        assert [one.payload for one in deliveries.pending(db, 0, 10)] == [{"title": "é"}]
        assert db.scalar(select(deliveries.Delivery.body).filter_by(guid="done")) == b""


def test_queued_runs_keep_their_places(first):
    for state, note in [("queued", FOR_CAPACITY), ("queued", FOR_TOKENS), ("queued", "")]:
        add(first, "runs", state=state, note=note)
    add(first, "runs", state="lost", note=FOR_TOKENS)
    first.migrate()
    with first.read() as db:
        lacks = db.scalars(select(Run.lacks).order_by(Run.id)).all()
    assert lacks == ["capacity", "tokens", None, None]


def test_what_had_ended_is_in_the_history_and_what_is_open_is_judged_again(first):
    began, merged = now() - timedelta(hours=3), now() - timedelta(hours=1)
    facts = '{"requested_by":["Ann"],"approvals":[],"failed_gates":["approvals"]}'
    for number, state in enumerate(["landed", "landed", "aborted", "open"], start=1):
        own = {"repo": 7, "number": number, "pull": number, "target": "main"}
        add(first, "changes", **own, state=state, title="Größe")
    add(first, "heads", repo=7, number=1, at=began)
    landing = {"repo": 7, "number": 1, "pull": 1, "commit": "abc", "ended_at": merged}
    add(first, "landings", **landing, state="observed", facts=facts, merged_by="admin")
    add(first, "attempts", state="failed", test_run=1, commit="abc")

    first.migrate()

    with first.read() as db:
        around, *others = db.scalars(select(Ending).order_by(Ending.number))
        assert (around.outcome, around.failed_gates) == ("around", ["approvals"])
        assert (around.at, around.seconds) == (merged, 7200)
        assert around.words == "grösse main abc ann admin"
        assert [one.outcome for one in others] == ["elsewhere", "closed"]
        assert db.scalar(select(Attempt.ended_in)) == "gate1"
        assert db.scalars(select(Backlog.number)).all() == [4]
