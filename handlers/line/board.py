"""What one step of a line has read: its target, its entrants, and its recent candidates."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from handlers.branch_rules import rules_of
from handlers.change.read.graph import MirrorGraph
from handlers.change.read.records import frozen
from handlers.line.state import LineState
from ledger.base import now
from ledger.line import Candidate, Landing
from ledger.queries import changes_where
from ledger.work import Change
from policies.config import Policy
from policies.line.plan import Entrant, History, Plan, Result, Spot, plan_line
from policies.line.results import is_covered
from policies.line.starts import tree_requirements
from policies.model.line import UNDER_WAY
from policies.model.records import ChangeRecord
from policies.rules.blockers import may_keep_front
from policies.rules.branches import is_target
from policies.rules.line import fallback_reason, is_set_aside
from policies.rules.pace import Pace, line_pace
from policies.rules.requirements import Requirement

RESULTS_KEPT = timedelta(days=1)


@dataclass
class Board:
    line: LineState
    # None if the branch is gone, or is no longer a target. There are no entrants then.
    tip: str | None
    # In the order of their arrival.
    changes: dict[int, ChangeRecord]
    # The parents of those that have not landed.
    open_parents: set[int]
    candidates: list[Candidate]
    in_force: Policy | None

    @classmethod
    def read(cls, line: LineState) -> "Board | None":
        """None if there is nothing to do, which costs no request."""
        repo, row = line.repo, line.row
        with repo.store.read() as db:
            changes, parents = _entrants(db, line) if row.state != "stopped" else ({}, set())
            recent = or_(Candidate.is_open, Candidate.created_at > now() - RESULTS_KEPT)
            query = select(Candidate).filter_by(repo=repo.id, lands_on=row.lands_on)
            query = query.where(recent | Candidate.state.in_(UNDER_WAY)).order_by(Candidate.id)
            candidates = list(db.scalars(query))
        is_busy = any(one.is_open or one.state in UNDER_WAY for one in candidates)
        if not (changes or is_busy or row.front or row.places):
            return None
        repo.look_again()
        trunk = repo.tip(repo.trunk)
        policy = repo.policy_at(trunk).policy if trunk else None
        tip = (
            repo.tip(line.target) if trunk and is_target(line.target, repo.trunk, policy) else None
        )
        return cls(line, tip, changes if tip else {}, parents, candidates, policy)

    @property
    def policy(self) -> Policy:
        return self.in_force or Policy()

    @cached_property
    def git(self) -> MirrorGraph:
        return MirrorGraph(self.line.repo.git, self.line.repo)

    @cached_property
    def tree(self) -> str:
        return self.git.tree(self.tip) if self.tip else ""

    @cached_property
    def pace(self) -> Pace:
        kept = rules_of(self.line.repo, self.line.target)
        if kept.error or self.in_force is None:
            return "alone"
        pace = line_pace(self.in_force, kept.rules)
        fell_back = fallback_reason(self.line.row.fallback, self.in_force, now())
        return "alone" if pace == "together" and fell_back else pace

    @property
    def enqueuing(self) -> list[ChangeRecord]:
        """Those that go into GitHub's queue without waiting for each other."""
        return [c for c in self.changes.values() if c.in_line.enqueues and self.pace == "queue"]

    def is_alone(self, change: ChangeRecord) -> bool:
        entry, sent_alone = change.in_line, str(change.number) in self.line.row.alone
        return entry.alone or entry.enqueues or sent_alone or self.pace != "together"

    def plan(self) -> Plan:
        settings, memory = self.policy.line, self.line.memory
        enqueuing = {change.number for change in self.enqueuing}
        entrants = [
            self._entrant(change)
            for change in self.changes.values()
            if change.number not in enqueuing
            if not change.in_line.must_be_first or [*memory.chain[:1]] in ([], [change.number])
        ]
        return plan_line(
            entrants,
            self.tree,
            memory,
            self.put,
            self.result,
            slots=settings.parallel,
            retries=settings.retries,
        )

    def required(self, onto: str, tree: str) -> tuple[Requirement, ...]:
        rules = rules_of(self.line.repo, self.line.target).rules
        return tree_requirements(
            self.git, self.policy, rules, self.line.target, self.tip or onto, onto, tree
        )

    def tries(self, spot: Spot) -> list[Candidate]:
        """A node's own tests run only on a candidate that adds that node."""
        alike = (one for one in self.candidates if one.tree == spot.tree)
        found = [one for one in alike if one.number == spot.number or self._can_end(one)]
        if spot.is_scout or not self.changes[spot.number].in_line.has_gates:
            return found
        return [one for one in found if one.number == spot.number and not one.is_scout]

    def result(self, spot: Spot) -> Result:
        tries = self.tries(spot)
        failures = sum(one.state == "failed" and not one.is_spent for one in tries)
        is_running = any(one.state in UNDER_WAY for one in tries)
        if spot.is_scout and is_running:
            return Result("running", failures)
        entry = None if spot.is_scout else self.changes[spot.number].in_line
        own = entry.own if entry and entry.tree == spot.tree else None
        if own == "passed":
            return Result("passed")
        required = self.required(spot.onto, spot.tree)
        has_passed = any(
            # Further back it may yet be given a diff that needs other checks.
            one.state == "passed" and (spot.onto != self.tree or is_covered(required, one.required))
            for one in tries
        )
        if has_passed or not (required or (entry and entry.has_gates)):
            return Result("passed", failures)
        if own and not is_running:
            return Result("own")
        return Result("running" if is_running else None, failures)

    def _can_end(self, row: Candidate) -> bool:
        """One that was made for another change may wait for word from that, which will not come."""
        change = self.changes.get(row.number)
        is_free = change is not None and (row.is_scout or not change.in_line.has_gates)
        return is_free or row.state not in UNDER_WAY

    def _entrant(self, change: ChangeRecord) -> Entrant:
        entry, is_alone = change.in_line, self.is_alone(change)
        return Entrant(
            change.number,
            change.parent if change.parent in self.open_parents else None,
            urgent=entry.urgent is not None,
            alone=is_alone,
            history="untried" if is_alone else self._history(change),
            stands_on=self.git.tree(change.base)
            if entry.own and change.base and not is_alone
            else None,
        )

    def _history(self, change: ChangeRecord) -> History:
        if change.in_line.own == "passed" or (change.number, change.head, "passed") in self._tried:
            return "passed"
        return "doubted" if (change.number, change.head, "failed") in self._tried else "untried"

    @cached_property
    def _tried(self) -> set[tuple[int, str | None, str]]:
        """A chain's failure is pinned on one change, so only a scout's casts doubt on several."""
        telling = (one for one in self.candidates if one.state == "passed" or one.is_scout)
        return {(number, head, one.state) for one in telling for number, head in one.members}

    def put(self, onto: str, number: int) -> str | None:
        change = self.changes[number]
        if not (
            self.tip and change.base and change.head and self.git.has(change.base, change.head)
        ):
            return None
        if onto == self.tree:
            merged = self.git.restack(change.head, change.base, self.tip)
        else:
            merged = self.git.merge_trees(change.base, change.head, onto)
        return None if merged.conflicts else merged.tree


def _entrants(db: Session, line: LineState) -> tuple[dict[int, ChangeRecord], set[int]]:
    """Less those that have landed or are set aside, which their own jobs may not know yet."""
    repo, row = line.repo.id, line.row
    merged = select(Landing.number).filter_by(repo=repo, tidied=False)
    gone = set(db.scalars(merged.where(Landing.state != "refused")))
    changes = []
    for one in changes_where(db, repo, state="open", lands_on=row.lands_on):
        if one.number in gone or not (one.eligible_at or one.number == row.front):
            continue
        change, aside = frozen(ChangeRecord, one), row.set_aside.get(str(one.number))
        is_in = change.eligible_at or may_keep_front(change.codes)
        if (
            is_in
            and not change.in_line.waits
            and not (aside and is_set_aside(aside, one.progress, now()))
        ):
            changes.append(change)
    changes.sort(key=lambda change: (change.eligible_at or change.updated_at, change.number))
    parents = {change.parent for change in changes if change.parent} - gone
    landed = select(Change.number).filter_by(repo=repo, state="landed")
    parents -= set(db.scalars(landed.where(Change.number.in_(parents))))
    return {change.number: change for change in changes}, parents
