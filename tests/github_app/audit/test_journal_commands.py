import csv
import io
import json
import os

import pytest
from typer.testing import CliRunner

from github_app.cli.audit import command
from ledger import journal
from ledger.work import Change, Repo, Run
from tests.support.stores import empty_store, url_of

pytestmark = pytest.mark.store
SECRET = 'sk-live-"0123456789'
LONG = f"Output, with ünïcode\n{'x' * 300} {SECRET}"


@pytest.fixture
def store(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("FOUREYES_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    with empty_store(tmp_path) as store:
        monkeypatch.setenv("FOUREYES_DATABASE_URL", url_of(store))
        with store.write() as db:
            db.add(Repo(id=5, installation=1, full_name="acme/app", trunk="main"))
            db.add(Change(repo=5, number=1, is_node=True, pull=2))
            journal.record(db, "built", "foureyes", journal.Scope(5, node=1), {"output": LONG})
            journal.record(db, "approved", "=cmd|' /c calc'!A1", journal.Scope(5, pull=2), {})
            journal.record(
                db, "other", "dana", journal.Scope(5, pull=3), {"branch": "short but kept"}
            )
        yield store


def audit(*arguments, typed=None):
    return CliRunner().invoke(command, arguments, input=typed, catch_exceptions=False)


def exported(*options):
    return [json.loads(line) for line in audit("export", *options).stdout.splitlines()]


def test_export_gives_whole_entries_in_their_chain(store):
    first, second, _ = exported()

    assert (first["repository"], first["node"], first["data"]) == ("acme/app", 1, {"output": LONG})
    assert first["at"].endswith("+00:00") and second["previous"] == first["hash"]


@pytest.mark.parametrize("number", ["1", "2"])
def test_a_node_and_its_pull_request_are_exported_together(store, number):
    entries = exported("--repo", "Acme/App", "--number", number)
    assert [entry["kind"] for entry in entries] == ["built", "approved"]


def test_text_stays_text_in_a_spreadsheet(store):
    rows = list(csv.DictReader(io.StringIO(audit("export", "--format", "csv").stdout)))

    assert json.loads(rows[0]["data"]) == {"output": LONG}
    assert rows[1]["actor"] == "'=cmd|' /c calc'!A1"


def test_a_body_is_redacted_by_the_hash_that_export_shows(store):
    (key,) = exported()[0]["bodies"]

    assert audit("redact", key, "--reason", "Leak", "--by", "dana").exit_code == 0

    first, *_, last = exported()
    assert first["data"] == {"output": f"[redacted {key}]"}
    assert (last["actor"], last["data"]) == ("dana", {"hash": key, "reason": "Leak"})
    with store.read() as db:
        assert journal.verify(db) == []


def add_copy(store):
    with store.write() as db:
        ids = {"repo": 5, "node": 1, "issue": 1, "epoch": "e", "key": "k"}
        copies = {"request": {}, "result": {"commands": [{"output": LONG}]}, "live_output": SECRET}
        db.add(Run(role="runner", purpose="unit", **ids, **copies))


def test_a_redacted_body_goes_from_its_copies_too(store):
    add_copy(store)

    audit("redact", *exported()[0]["bodies"], "--reason", "Leak")

    with store.read() as db:
        assert db.get(Run, 1).result == {"commands": [{"output": "[redacted]"}]}


def test_text_is_removed_from_the_journal_and_from_its_copies(store):
    add_copy(store)

    done = audit("redact", "--text", "--reason", "Leak", typed=SECRET + "\n")

    assert done.exit_code == 0
    assert "Removed 1 body, and masked the text in 1 row." in done.stdout
    assert "0123456789" not in audit("export").stdout + done.stdout
    with store.read() as db:
        run = db.get(Run, 1)
    assert run.live_output == "[redacted]"
    assert run.result["commands"][0]["output"] == LONG.replace(SECRET, "[redacted]")


def test_a_leak_in_short_output_is_removed_too(store):
    with store.write() as db:
        data = {"commands": [{"output": "token abc-0123456"}], "report": {"any": "abc-01234567"}}
        journal.record(db, "run_ended", "foureyes", journal.Scope(5), data)

    assert audit("redact", "--text", "--reason", "Leak", typed="abc-01234567").exit_code == 0
    assert audit("redact", "--text", "--reason", "Leak", typed="ken abc-0123456").exit_code == 0
    assert "abc-" not in audit("export").stdout


def test_text_that_cannot_be_removed_is_reported(store):
    done = audit("redact", "--text", "--reason", "Leak", typed="short but kept")
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (
        1,
        "Still in 1 row of the table journal.",
    )


@pytest.mark.parametrize(
    ("arguments", "typed", "message"),
    [
        (["export", "--repo", "acme/ap"], None, "one of: acme/app"),
        (["export", "--number", "1"], None, "needs --repo"),
        (["redact", "--reason", "Leak"], None, "either the hashes of bodies or --text"),
        (["redact", "KNOWN", "abc", "--reason", "Leak"], None, "Nothing was redacted"),
        (["redact", "--text", "--reason", "Leak"], "x", "at least 12 characters"),
        (["redact", "--text", "--reason", f"{SECRET} leaked"], SECRET, "must not hold the text"),
    ],
)
def test_bad_input_changes_nothing(store, arguments, typed, message):
    before = exported()

    done = audit(*(before[0]["bodies"][0] if a == "KNOWN" else a for a in arguments), typed=typed)

    assert done.exit_code == 2 and message in done.stderr
    assert exported() == before


def test_a_missing_store_is_not_made(store, tmp_path, monkeypatch):
    monkeypatch.setenv("FOUREYES_DATABASE_URL", f"sqlite:///{tmp_path}/typo.db")

    done = audit("export")

    assert done.exit_code == 2 and "The App has no database at" in done.stderr
    assert not (tmp_path / "typo.db").exists()
