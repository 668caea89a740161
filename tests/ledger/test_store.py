import enum
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, select
from sqlalchemy.exc import DBAPIError, StatementError
from sqlalchemy.orm import Mapped, mapped_column

from ledger.base import Base
from ledger.migrations.models import all_tables
from ledger.store import Store, after_commit
from tests.support.stores import url_of

pytestmark = pytest.mark.store


class Colour(enum.StrEnum):
    RED = "red"


class Sample(Base):
    __tablename__ = "samples"
    metadata = MetaData()

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    number: Mapped[int | None] = mapped_column(default=None)
    fraction: Mapped[float | None] = mapped_column(default=None)
    text: Mapped[str | None] = mapped_column(default=None)
    at: Mapped[datetime | None] = mapped_column(default=None)
    mapping: Mapped[dict[str, Any] | None] = mapped_column(default=None)
    items: Mapped[list[Any] | None] = mapped_column(default=None)
    raw: Mapped[bytes | None] = mapped_column(default=None)
    colour: Mapped[Colour | None] = mapped_column(default=None)


@pytest.fixture
def store(store):
    with store.write() as db:
        Sample.metadata.create_all(db.connection())
    return store


def test_the_migration_equals_the_models(store):
    with store.read() as db:
        found = compare_metadata(MigrationContext.configure(db.connection()), all_tables())
    extra_tables = [change[1].name for change in found if change[0] == "remove_table"]
    assert (len(found), extra_tables) == (1, ["samples"]), "Add a migration for the new tables."


def test_values_come_back_as_they_went_in_and_can_be_looked_up(store):
    awkward = "nul\0 lone\udc80 mark\uffff0041 \U0001f440"
    cases = [
        ("number", 2**63 - 1),
        ("fraction", 0.1 + 0.2),
        ("text", awkward),
        ("text", ""),
        ("at", datetime(2026, 3, 1, 12, 0, 0, 5, timezone(timedelta(hours=-7)))),
        ("mapping", {awkward: [awkward, None, 1.5]}),
        ("items", []),
        ("raw", bytes(range(256))),
        ("colour", Colour.RED),
    ]
    with store.write() as db:
        db.add_all(Sample(**{name: value}) for name, value in cases)
    with store.read() as db:
        found = [db.scalars(select(Sample).filter_by(**dict([case]))).one() for case in cases]
    assert [
        (name, getattr(row, name)) for row, (name, _) in zip(found, cases, strict=True)
    ] == cases
    assert found[4].at.tzinfo == UTC


def test_a_time_without_a_zone_is_refused(store):
    with pytest.raises(StatementError, match="no time zone"), store.write() as db:
        db.add(Sample(at=datetime(2026, 1, 1)))


def test_writers_on_separate_connections_take_turns(store):
    with store.write() as db:
        db.add(Sample(number=0))

    def count(_):
        with closing(Store(url_of(store))) as own:
            for _ in range(15):
                with own.write() as db:
                    db.get(Sample, 1).number += 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    with store.read() as db:
        assert db.get(Sample, 1).number == 60


def test_a_reader_keeps_its_snapshot_and_cannot_write(store):
    with store.read() as reader:
        assert reader.scalars(select(Sample)).all() == []
        with store.write() as db:
            db.add(Sample())
        assert reader.scalars(select(Sample)).all() == []
        reader.add(Sample())
        with pytest.raises(DBAPIError, match=r"read-?only"):
            reader.flush()


def test_a_failed_transaction_leaves_nothing_and_calls_nobody_back(store):
    called = []
    with pytest.raises(RuntimeError, match="already writing"), store.write() as db:
        db.add(Sample())
        db.flush()
        after_commit(db, lambda: called.append("failed"))
        with store.write():
            pass
    with store.write() as db:
        assert db.scalars(select(Sample)).all() == []
        after_commit(db, lambda: called.append("committed"))
    assert called == ["committed"]


def test_sqlite_files_are_for_their_owner_only(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/own.db")) as store:
        store.migrate()
        assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("own.db*")} == {0o600}
