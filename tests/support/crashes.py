"""Kills the App at seeded moments while people order builds and landings on an unreliable GitHub.

People do each thing once, so whatever the App loses never lands.
"""

import random
import re
import threading
import time
from collections import Counter
from pathlib import Path

from sqlalchemy import select

from ledger import deliveries, journal
from ledger.deliveries import Delivery
from ledger.line import Landing
from ledger.work import Attempt, Run
from tests.support.builds import BUILD, agents, task
from tests.support.containers import leftovers
from tests.support.harness import workflow
from tests.support.lines import CANDIDATES, candidates
from tests.support.stores import POSTGRES

SETTINGS = {"FOUREYES_SWEEP_SECONDS": "8", "FOUREYES_WORKER_TIMEOUT": "5"}
WORKERS = 2 if POSTGRES else 1
BUILDER = "name=$(grep -om1 'src/node-[0-9]*' /task/prompt.md | head -1); echo built >$name"
POLICY = agents(
    BUILDER, tests={"unit": "test -s src/seed"}, required_checks=["ci"], line={"parallel": 3}
)
WRITES = ("POST", "PUT", "PATCH", "DELETE")
MOST_WRITES_SURVIVED = 5
LONGEST_LIFE_SECONDS = 8
LONGEST_DELAY_SECONDS = 1.5
FINISH_SECONDS = 240
# One more than the line has slots, once in so many kills.
CROWD, CROWD_EVERY = 4, 15
MARK = re.compile(r"<!-- foureyes:\w+ -->")


class Ordeal:
    def __init__(self, stage, seed):
        self.stage = stage
        self.dice = random.Random(seed)
        self.repo = stage.people.create_repo({"src/seed": "1", **workflow()}, POLICY)
        self.nodes, self.pulls, self.crowd, self.approved = [], [], [], set()
        self.files = set()
        self.moments = Counter()
        self._writes_left = 0
        self._due, self._killed = threading.Event(), threading.Event()
        for method in WRITES:
            self.repo.sim.after(method, "^/repos/|/git-receive-pack$", self._wrote, times=None)
        self.repo.sim.chaos(seed)

    def run(self, kills):
        with self.repo.unsettled(settle=False):
            for turn in range(kills):
                # People's changes land sooner, and would otherwise crowd out the nodes.
                while len(self._unlanded(self.nodes)) < 2:
                    self._order_a_node()
                if not self._unlanded(self.pulls) and len(self.pulls) - len(self.crowd) + 2 <= len(
                    self.nodes
                ):
                    self._open_a_stack()
                if not self._unlanded(self.crowd) and turn % CROWD_EVERY == 1:
                    self._fill_the_line()
                self._crash()
            deadline = time.monotonic() + FINISH_SECONDS
            while self._unlanded(self.nodes + self.pulls) and time.monotonic() < deadline:
                self._approve()
                time.sleep(0.3)
        self.repo.sim.calm()
        self.stage.wake("app")

    def faults(self):
        """Empty if every promise was kept."""
        r, stage = self.repo, self.stage
        found = [f"{one} did not land" for one in self._unlanded(self.nodes + self.pulls)]
        found += [f"{path} is not on the trunk" for path in self.files - r.tree().keys()]
        changes, drafts = len(self.nodes) + len(self.pulls), candidates(r)
        pulls = [pull for pull in r.pulls if pull.number not in {one.number for one in drafts}]
        found += [f"candidate #{one.number} is open" for one in candidates(r, "open")]
        found += [f"{name} was left" for name in r.branches if name.startswith(CANDIDATES)]
        passed = {run.tree for run in r.sim.ci.runs if run.conclusion == "success"}
        for pull in r.sim.state.merged:
            if r.sim.state.git.commit(pull.merge_commit_sha).tree not in passed:
                found.append(f"#{pull.number} landed as a tree that CI never passed")
        if len(pulls) != changes:
            found.append(f"{len(pulls)} pull requests for {changes} changes")
        if (commits := len(r.log()) - 2) != changes:
            found.append(f"{commits} commits for {changes} changes")
        for one in self.nodes + pulls:
            said = [MARK.findall(text)[-1] for text in one.app_comments]
            found += [f"{one} has {mark} twice" for mark, n in Counter(said).items() if n > 1]
        acknowledged = {sent.guid for sent in r.sim.deliveries if sent.status_code == 202}
        with stage.store.read() as db:
            handled = set(db.scalars(select(Delivery.guid).filter_by(processed=True)))
            found += [f"delivery {guid} was not handled" for guid in acknowledged - handled]
            found += ["a delivery keeps failing"] * deliveries.count_put_off(db)
            landings = Counter(db.scalars(select(Landing.state).filter_by(repo=r.id)))
            attempts = list(db.scalars(select(Attempt.state).filter_by(repo=r.id)))
            runs = Counter(db.scalars(select(Run.state).filter_by(repo=r.id)))
            found += journal.verify(db)
        if landings["verified"] != changes or set(landings) - {"verified", "refused"}:
            found.append(f"the landings of {changes} changes are {dict(landings)}")
        if attempts != ["accepted"] * len(self.nodes):
            found.append(f"the attempts of {len(self.nodes)} nodes are {attempts}")
        if runs["queued"] or runs["running"]:
            found.append(f"the runs are {dict(runs)}")
        for process in stage.processes:
            instance = (Path(process.env["FOUREYES_DATA_DIR"]) / "instance").read_text().strip()
            found += [f"{name} was left in Docker" for name in leftovers(instance)]
        return found + [f"the App logged {error}" for error in stage.errors()]

    def _order_a_node(self):
        path = f"src/node-{len(self.nodes)}"
        self.files.add(path)
        issue = task(self.repo, path).label(BUILD)
        issue.comment("/foureyes status")
        self.nodes.append(issue)

    def _open_a_stack(self):
        below = None
        for _ in range(2):
            path = f"src/pull-{len(self.pulls)}"
            self.files.add(path)
            below = self.repo.open_pull({path: "written"}, on=below)
            self.pulls.append(below)
        below.label("foureyes:merge")

    def _fill_the_line(self):
        for _ in range(CROWD):
            path = f"src/pull-{len(self.pulls)}"
            self.files.add(path)
            self.pulls.append(self.repo.open_pull({path: "written"}).label("foureyes:merge"))
            self.crowd.append(self.pulls[-1])

    def _approve(self):
        for change in self.nodes + self.pulls:
            if change not in self.approved and (pull := self._pull_of(change)):
                pull.approve()
                self.approved.add(change)

    def _pull_of(self, change):
        return change.pull if change in self.nodes else change

    def _unlanded(self, changes):
        merged = self.repo.merged
        return [change for change in changes if self._pull_of(change) not in merged]

    def _wrote(self):
        """Holds back the answer to the fatal write, so that the App never hears that it worked."""
        self._writes_left -= 1
        if self._writes_left == 0:
            self._due.set()
            self._killed.wait(LONGEST_LIFE_SECONDS)

    def _crash(self):
        dice, processes = self.dice, self.stage.processes
        victims = dice.sample(processes, dice.randint(1, len(processes)))
        delay = dice.choice([0, dice.uniform(0, LONGEST_DELAY_SECONDS)])
        life = dice.uniform(LONGEST_LIFE_SECONDS / 2, LONGEST_LIFE_SECONDS)
        self._due.clear()
        (self._killed.set if delay else self._killed.clear)()
        self._writes_left = dice.randint(1, MOST_WRITES_SURVIVED)
        wrote = self._due.wait(life)
        time.sleep(delay)
        for victim in victims:
            victim.kill()
        self._writes_left = 0
        self._killed.set()
        self.moments["with candidates open"] += bool(candidates(self.repo, "open"))
        self.moments["during a write" if wrote and not delay else "at another moment"] += 1
        for victim in victims:
            victim.start(wait=False)
        self._approve()
        self.stage.start()
