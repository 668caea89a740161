"""A worker for tests to kill or freeze: python -m tests.support.worker URL NAME DIRECTORY.

Its jobs write to the journal, wait for a file named after the worker, and write again.
"""

import sys
import time
from pathlib import Path

from github_app.logs import configure_logs
from ledger import journal
from ledger.jobs import Jobs
from ledger.store import Store

url, name, directory = sys.argv[1:]
configure_logs("info")
store = Store(url)


def run(rest):
    for kind in ("began", "ended"):
        with store.write() as db:
            journal.record(db, kind, name, journal.Scope(1, run=int(rest)), {})
        while not Path(directory, name).exists():
            time.sleep(0.02)


Jobs(store, name, worker_timeout=1).start({"run": run})
sys.stdin.read()
