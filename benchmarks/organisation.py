"""A year of an organisation's work, made up from a seed and put straight into a store."""

import random
from collections import defaultdict
from datetime import timedelta
from itertools import count
from types import SimpleNamespace

from sqlalchemy import delete, func, insert, inspect, select

from ledger import journal
from ledger.base import now
from ledger.endings import Ending, ending_of
from ledger.flakes import CheckFailure
from ledger.journal import JournalEntry
from ledger.line import Landing
from ledger.work import Attempt, Change, Run
from policies.messages.blockers import stored
from policies.rules.blockers import Blocker, Work
from tests.support.dashboard_rows import add_attempt, add_exception, add_landed, add_run, wait

OUTPUT = "".join(f"tests/test_scan.py::test_{n} PASSED\n" for n in range(150))
PEOPLE = ("developer", "reviewer", "admin", "ann", "bo", "chidi", "dana", "emre")
VERBS = ("Retry", "Cache", "Validate", "Speed up", "Paginate", "Log", "Export", "Deduplicate")
THINGS = ("invoices", "webhooks", "search results", "shipping labels", "refunds", "uploads")
PLACES = ("in the importer", "on checkout", "for large accounts", "after a time-out", "in the API")
CHECKS = {"e2e (chromium)": 0.6, "integration": 0.3, "test (3.12)": 0.1, "lint": 0.01}
STAGES = {"gate1": 9, "verify": 5, "radius": 2, "build": 2, "accepted": 1}
BATCH = 2000
ENTRIES_WRITTEN_ONE_BY_ONE = 5000


class Organisation:
    """The first repository has half of everything."""

    def __init__(self, db, repos, seed=1):
        self.db, self.repos, self.dice = db, repos, random.Random(seed)
        self.numbers = {repo: count(1, 2) for repo in repos}
        self.rows = defaultdict(list)
        change = add_landed(db, 0, 1)
        models = {
            Change: change,
            Landing: db.scalar(select(Landing).filter_by(repo=0)),
            Attempt: add_attempt(db, change, 1, evidence=OUTPUT),
            Run: add_run(db, change, OUTPUT),
        }
        self.usual = {table: _columns(row) for table, row in models.items()}
        for table in (*models, Ending):
            db.execute(delete(table).filter_by(repo=0))

    def add(self, table, **columns):
        self.rows[table].append(row := self.usual.get(table, {}) | columns)
        if len(self.rows[table]) == BATCH:
            self.flush()
        return SimpleNamespace(**row)

    def flush(self):
        for table, rows in self.rows.items():
            self.db.execute(insert(table).execution_options(render_nulls=True), rows)
        self.rows.clear()

    def repo(self):
        return self.repos[0] if self.dice.random() < 0.5 else self.dice.choice(self.repos[1:])

    def title(self):
        return " ".join(map(self.dice.choice, (VERBS, THINGS, PLACES)))

    def change(self, repo, asker, approver, **columns):
        number, is_node = next(self.numbers[repo]), self.dice.random() < 0.5
        facts = self.usual[Change]["facts"] | {"requested_by": [asker], "issues": []}
        facts |= {"approvals": [facts["approvals"][0] | {"login": approver}], "task": OUTPUT[:2000]}
        usual = {"is_node": is_node, "title": self.title(), "branch": f"change-{number}"}
        usual |= {"pull": number + is_node, "facts": facts}
        return self.add(Change, repo=repo, number=number, **usual | columns)

    def landed(self, how_many):
        dice = self.dice
        for index in range(how_many):
            at = now() - timedelta(days=365) * (1 - index / how_many)
            began = at - timedelta(hours=dice.lognormvariate(2.2 - index / how_many, 1))
            change = self.change(self.repo(), *dice.sample(PEOPLE, 2), began_at=began, merged_at=at)
            failed = ["approvals"] * (dice.random() < 0.01)
            own = {"repo": change.repo, "number": change.number, "pull": change.pull}
            own |= {"state": "observed" if failed else "verified", "ended_at": at}
            own |= {"commit": f"{dice.getrandbits(160):040x}"}
            landing = self.add(Landing, **own, facts=change.facts | {"failed_gates": failed})
            self.add(Ending, **ending_of(change, landing))
            if change.is_node:
                self.attempts(change, at)
            name = dice.choice(list(CHECKS))
            failure = {"name": name, "is_flaky": dice.random() < CHECKS[name], "at": at}
            self.add(CheckFailure, repo=change.repo, commit=landing.commit, suite=1, **failure)

    def attempts(self, change, at):
        dice, own = self.dice, {"repo": change.repo, "node": change.number, "issue": change.number}
        for number in count(1):
            passed = dice.random() < 0.68
            (stage,) = dice.choices(list(STAGES), list(STAGES.values()))
            how = {"state": "accepted" if passed else "failed", "ended_in": stage}
            how["failed_check"] = "lint" if number > 1 and dice.random() < 0.1 else None
            self.add(Attempt, **own, **how, number=number, ended_at=at)
            for role, most in (("builder", 900_000), ("runner", 0), ("verifier", 250_000)):
                tokens = dice.randint(most // 4, most)
                spent = {"tokens": tokens, "money": tokens / 1e6 if tokens else None}
                self.add(Run, **own, **spent, attempt=number, role=role, started_at=at, ended_at=at)
            if passed:
                return

    def open(self, how_many):
        for _ in range(how_many):
            asker, other = self.dice.sample(PEOPLE, 2)
            spent = Work("escalated", "The budget of 3 attempts is spent. The unit tests failed.")
            review = (Blocker("approvals", who=(other,), count=1), "writer", [other])
            causes = self.dice.choice(
                [
                    [review],
                    [(Blocker("approvals", count=1), "writer", [])],
                    [(Blocker("protected", ("billing/rates.py",), (other,), 1), "people", [other])],
                    [review, (Blocker("checks-failed", ("integration",)), "people", [asker])],
                    [review, (Blocker("checks-pending", ("e2e (chromium)",)), "ci", [])],
                    [(Blocker("conflict", ("src/orders.py",)), "people", [asker])],
                    [(Blocker("approvals", who=("acme/qa",), count=1), "writer", ["acme/qa"])],
                    [(Blocker("work", work=spent), "writer", [asker])],
                ]
            )
            hours = self.dice.lognormvariate(3, 1)
            waits = [
                wait(one.code, on, hours, people=people, barred=[asker] * (one.code == "approvals"))
                for one, on, people in causes
            ]
            state = "escalated" if causes[0][0].work else "open"
            blockers = stored(one for one, *_ in causes)
            self.change(self.repo(), asker, other, state=state, waits=waits, blockers=blockers)

    def exceptions(self, how_many):
        for index in range(how_many):
            at = now() - timedelta(hours=self.dice.uniform(2, 90))
            own = {"happened_at": at, "thread": 200 + index, "faults": ["It lacked approvals."]}
            if index % 2:
                own |= {"state": "explained", "explained_by": "admin", "explained_at": at}
                own |= {"explanation": "Checkout was down, and no reviewer was awake."}
            add_exception(self.db, self.repo(), self.title(), **own)

    def journal(self, entries):
        """The first are recorded, and the rest are copies of those, whose hashes do not chain."""
        self.flush()
        for index in range(min(entries, ENTRIES_WRITTEN_ONE_BY_ONE)):
            node = 2 * (index // 2) + 1
            scope = journal.Scope(self.repo(), node, node, node + 1, run=index + 1)
            kind = "model_exchange" if index % 2 else "judged"
            journal.record(self.db, kind, "foureyes", scope, {"status": 200, "seconds": index})
        columns = JournalEntry.__table__.c
        while (have := self.db.scalar(select(func.max(columns.seq)))) < entries:
            copies = select(*(one + have if one.name == "seq" else one for one in columns))
            copies = copies.where(columns.seq <= entries - have)
            self.db.execute(insert(JournalEntry.__table__).from_select(list(columns), copies))


def _columns(row):
    names = (column.key for column in inspect(type(row)).column_attrs)
    return {name: getattr(row, name) for name in names if name != "id"}
