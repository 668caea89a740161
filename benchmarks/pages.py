"""How long the dashboard's pages take, with 100,000 journal entries in one repository.

python -m benchmarks.pages
"""

import argparse
import statistics
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from github_app.logs import configure_logs
from ledger import journal
from ledger.base import now
from ledger.line import Line
from tests.support.dashboard import running_board, sign_in, visitor
from tests.support.dashboard_rows import add_attempt, add_change, add_exchange, add_plan, add_run

TARGET_MS = 200
REQUESTS = 20
LANDED, OPEN, ATTEMPTS_OF_LARGEST, CALLS_OF_LONGEST = 1000, 200, 30, 1000
OUTPUT = "".join(f"tests/test_scan.py::test_{n} PASSED\n" for n in range(150))


def add_attempts(db, change, count, **columns):
    for number in range(1, count + 1):
        add_attempt(db, change, number, evidence=OUTPUT)
        for role in ("builder", "runner", "verifier"):
            run = add_run(db, change, OUTPUT, role, attempt=number, tokens=90_000, **columns)
    return run


def fill(store, repo, entries):
    """Returns each page's path by its name."""
    base = repo.tip()
    head = repo.commit({f"src/file_{n}.py": f"{n}\n{OUTPUT}" for n in range(40)})
    with store.write() as db:
        for index in range(LANDED):
            change = add_change(db, repo.id, 2 * index + 1, state="landed")
            add_attempts(db, change, 1, started_at=now() - timedelta(hours=index))
        for index in range(OPEN):
            number = 2 * (LANDED + index) + 1
            place = {"parent": number - 2} if index % 4 else {"eligible_at": now()}
            change = add_change(db, repo.id, number, base=base, head=head, **place)
        db.add(Line(repo=repo.id, state="testing", front=2 * LANDED + 1))
        run = add_attempts(db, change, ATTEMPTS_OF_LARGEST)
        for version in range(1, 6):
            add_plan(db, change, version, f"Version {version}")
        for call in range(CALLS_OF_LONGEST):
            entry = add_exchange(db, run, f"{call}\n{OUTPUT}")
        for index in range(entries - CALLS_OF_LONGEST):
            node = 2 * (index % (LANDED + OPEN)) + 1
            scope = journal.Scope(repo.id, node, node, node + 1, run=index % (3 * LANDED) + 1)
            kind = "model_exchange" if index % 2 else "blockers_changed"
            journal.record(db, kind, "foureyes", scope, {"status": 200, "seconds": index})
    return {
        f"line, {OPEN} open changes": "",
        f"history, {LANDED:,} landed": "/history",
        f"node, {ATTEMPTS_OF_LARGEST} attempts": f"/{change.number}",
        "node, landed": "/1",
        "diff, 40 files": f"/{change.number}/diff",
        "plans": f"/{change.number}/plans",
        f"run, {CALLS_OF_LONGEST:,} model calls": f"/runs/{run.id}",
        "run, last page": f"/runs/{run.id}?page=25",
        "journal": "/journal",
        "journal, oldest page": "/journal?before=51",
        "journal of a node": f"/{change.number}/journal",
        "journal of a run": f"/journal?run={run.id}",
        "journal entry": f"/journal/{entry.seq}",
    }


def milliseconds(client, url):
    started = time.perf_counter()
    client.get(url).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    entries = parser.parse_args().entries
    configure_logs("warning")
    with (
        tempfile.TemporaryDirectory() as directory,
        running_board(Path(directory)) as board,
        visitor() as client,
    ):
        repo = board.repo()
        pages = {name: repo.url + path for name, path in fill(board.store, repo, entries).items()}
        with board.store.read() as db:
            print(f"{journal.head(db).seq:,} journal entries; {REQUESTS} requests a page, in ms.")
        print("The first also compiles templates, asks GitHub for access, or fetches commits.")
        print(f"{'page':32}{'first':>8}{'median':>8}{'slowest':>8}{'mean CPU':>10}")
        sign_in(client, board.url, "developer")
        slowest = 0
        for name, url in ({"repositories": board.url} | pages).items():
            first, used = milliseconds(client, url), time.process_time()
            later = [milliseconds(client, url) for _ in range(REQUESTS)]
            cpu = 1000 * (time.process_time() - used) / REQUESTS
            median = statistics.median(later)
            print(f"{name:32}{first:8.0f}{median:8.0f}{max(later):8.0f}{cpu:10.0f}")
            slowest = max(slowest, *later)
    print(f"Slowest: {slowest:.0f} ms. Target: under {TARGET_MS} ms.")
    return int(slowest >= TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
