"""How long the dashboard's pages take for someone who may see a whole large organisation.

python -m benchmarks.pages
eval "$(scripts/postgres)" && python -m benchmarks.pages
"""

import argparse
import gc
import statistics
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from sqlalchemy import create_engine, func, select

from benchmarks.organisation import OUTPUT, Organisation
from github_app.dashboard import access
from github_app.logs import configure_logs
from ledger import journal
from ledger.base import now
from ledger.line import Line
from ledger.work import Attempt, Run
from tests.support.dashboard import running_board, sign_in, visitor, whole
from tests.support.dashboard_rows import add_attempt, add_change, add_exchange, add_plan, add_run

TARGET_MS = 200
REQUESTS = 20
IN_STACKS, ATTEMPTS_OF_LARGEST, CALLS_OF_LONGEST, EXCEPTIONS = 200, 30, 1000, 1000


def add_largest(db, repo, numbers):
    """Stacks, a line, and a node with much of everything. Gives its pages' paths by name."""
    base = repo.tip()
    head = repo.commit({f"src/file_{n}.py": f"{n}\n{OUTPUT}" for n in range(40)})
    for index, number in zip(range(IN_STACKS), numbers, strict=False):
        place = {"parent": number - 2} if index % 4 else {"eligible_at": now()}
        change = add_change(db, repo.id, number, base=base, head=head, **place)
    db.add(Line(repo=repo.id, state="testing", front=number - 6))
    for attempt in range(1, ATTEMPTS_OF_LARGEST + 1):
        add_attempt(db, change, attempt, evidence=OUTPUT)
        for role in ("builder", "runner", "verifier"):
            run = add_run(db, change, OUTPUT, role, attempt=attempt, tokens=90_000)
    for version in range(1, 6):
        add_plan(db, change, version, f"Version {version}")
    for call in range(CALLS_OF_LONGEST):
        entry = add_exchange(db, run, f"{call}\n{OUTPUT}")
    return {
        f"node, {ATTEMPTS_OF_LARGEST} attempts": f"/{number}",
        "diff, 40 files": f"/{number}/diff",
        "plans": f"/{number}/plans",
        f"run, {CALLS_OF_LONGEST:,} model calls": f"/runs/{run.id}",
        "run, last page": f"/runs/{run.id}?page=25",
        "journal of a node": f"/{number}/journal",
        "journal of a run": f"/journal?run={run.id}",
        "journal entry": f"/journal/{entry.seq}",
    }


def fill(board, size):
    """Returns each page's address by its name."""
    repos = [board.repo() for _ in range(size.repositories)]
    largest, year = repos[0], f"from={(now() - timedelta(days=365)).date()}"
    with board.store.write() as db:
        made = Organisation(db, [repo.id for repo in repos])
        made.landed(size.landed)
        made.open(size.open - IN_STACKS)
        made.exceptions(EXCEPTIONS)
        made.journal(size.entries - CALLS_OF_LONGEST)
        own = add_largest(db, largest, made.numbers[largest.id])
    if not board.store.is_sqlite:
        # Autovacuum does this within a minute, and would otherwise do it while we measure.
        with create_engine(board.store.url, isolation_level="AUTOCOMMIT").connect() as server:
            server.exec_driver_sql("VACUUM ANALYZE")
    across = {
        "for you": "/",
        "for any writer": "/?show=open",
        "stuck": "/stuck",
        "stuck for an hour, page 20": "/stuck?over=hour&page=20",
        "exceptions": "/exceptions",
        "trends, 30 days": "/trends",
        "trends, a year": f"/trends?{year}",
        "history": "/history",
        "history, page 300": "/history?page=300",
        "search": "/history?q=cache+refunds",
        "search that finds nothing": "/history?q=refunds+nowhere",
        "history, filtered": f"/history?outcome=around&kind=agent&who=ann&{year}",
        "history of a small repository": f"/history?repo={repos[-1].full_name}",
    }
    own = {
        "line and stacks": "",
        "its trends, a year": f"/trends?{year}",
        "its history": "/history",
        "its report's form": "/report",
        "its journal": "/journal",
        "journal, oldest page": "/journal?before=51",
        "change, landed": "/1",
        **own,
    }
    pages = {name: board.url + path for name, path in across.items()}
    return pages | {name: largest.url + path for name, path in own.items()}


def milliseconds(client, url):
    started = time.perf_counter()
    answer = client.get(url).raise_for_status()
    return 1000 * (time.perf_counter() - started), 'id="partial"' not in answer.text


def describe(store, size):
    with store.read() as db:
        attempts, runs = (db.scalar(select(func.count(table.id))) for table in (Attempt, Run))
        print(
            f"{'SQLite' if store.is_sqlite else 'PostgreSQL'}: {size.repositories} repositories,"
            f" {size.open:,} open and {size.landed:,} landed changes, {attempts:,} attempts,"
            f" {runs:,} runs, {journal.head(db).seq:,} journal entries. One repository has half."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    usual = {"repositories": 100, "open": 2000, "landed": 20_000, "entries": 1_000_000}
    for name, default in usual.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    size = parser.parse_args()
    configure_logs("warning")
    with (
        tempfile.TemporaryDirectory() as directory,
        running_board(Path(directory)) as board,
        visitor() as client,
    ):
        pages = fill(board, size)
        describe(board.store, size)
        sign_in(client, board.url, "developer")
        whole(client, board.url)
        gc.freeze()  # as `foureyes serve` does
        # The simulator shares this process, so its answers to renewals would count as our time.
        access.RENEW_SECONDS = access.ACCESS_SECONDS = 3600
        print(f"In ms: the first request, which compiles or fetches, and then {REQUESTS} more.")
        print(f"{'page':32}{'first':>8}{'median':>8}{'slowest':>8}")
        slowest = 0
        for name, url in pages.items():
            times, complete = zip(
                *(milliseconds(client, url) for _ in range(REQUESTS + 1)), strict=True
            )
            assert all(complete), f"{name} was not shown in full"
            first, *later = times
            print(f"{name:32}{first:8.0f}{statistics.median(later):8.0f}{max(later):8.0f}")
            slowest = max(slowest, *later)
        sign_in(client, board.url, "reviewer")
        started = time.perf_counter()
        first, _ = milliseconds(client, board.url)
        whole(client, board.url)
        print(f"With nothing known of a visitor's access, their first page takes {first:.0f} ms,")
        print(f"and is complete after {time.perf_counter() - started:.1f} s.")
    print(f"Slowest: {slowest:.0f} ms. Target: under {TARGET_MS} ms.")
    return int(slowest >= TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
