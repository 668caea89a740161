"""Runs the manual's own commands."""

import os
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from ledger import journal
from ledger.jobs import Jobs, is_idle
from ledger.store import Store
from tests.support.stores import POSTGRES, empty_database, empty_store, until

MANUAL = (Path(__file__).parents[2] / "docs" / "operators.md").read_text()


def follow(verb, data, backup, store_url):
    url = Store(store_url).url.set(drivername="postgresql").render_as_string(hide_password=False)
    env = os.environ | {"DATA": str(data), "BACKUP": str(backup), "FOUREYES_DATABASE_URL": url}
    for part in ("the keys", "PostgreSQL" if POSTGRES else "SQLite"):
        (commands,) = re.findall(rf"# {verb} {part}\n(.*?)```", MANUAL, re.S)
        subprocess.run(["sh", "-ec", commands], env=env, check=True)


@pytest.mark.store
def test_a_back_up_taken_in_the_middle_of_a_job_restores_keys_journal_and_job(tmp_path):
    old, new, backup = tmp_path / "old", tmp_path / "new", tmp_path / "backup"
    (old / "mirrors").mkdir(parents=True)
    (old / "credentials.env").touch(0o600)
    with empty_store(old) as store:
        jobs = Jobs(store)
        with store.write() as db:
            journal.record(db, "landed", "foureyes", journal.Scope(1), {"diff": "+line\n" * 999})
            head = journal.head(db)
            jobs.wake(db, "run:1")
        url = store.url.render_as_string(hide_password=False)
        jobs.start({"run": lambda _: follow("Back up", old, backup, url)})
        until(lambda: is_idle(store))
        jobs.stop()

    with empty_database(new) as url, closing(Store(url)) as store:
        follow("Restore", new, backup, url)
        store.migrate()
        ran, jobs = [], Jobs(store)
        jobs.start({"run": ran.append})
        until(lambda: is_idle(store))
        jobs.stop()
        assert ran == ["1"]
        with store.read() as db:
            assert journal.verify(db, [head]) == []
        with pytest.raises(DBAPIError, match="append-only"), store.write() as db:
            db.execute(text("DELETE FROM journal"))
    assert (new / "credentials.env").stat().st_mode & 0o777 == 0o600
    assert not (new / "mirrors").exists()
