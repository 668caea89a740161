from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, insert, select

from ledger import deliveries
from ledger.base import now
from ledger.store import MIGRATIONS, Store
from ledger.work import Run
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
