"""Who is at the front of the line, and what happens there next."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from policies.blockers import REAPPROVAL, may_keep_front
from policies.branch_rules import BranchRules


@dataclass(frozen=True)
class Entrant:
    """An open change, as its own job last judged it."""

    number: int
    codes: frozenset[str]
    base: str | None
    eligible_at: datetime | None

    @property
    def waits_for(self) -> str:
        return "approval" if REAPPROVAL in self.codes else "checks"


@dataclass(frozen=True)
class Take:
    entrant: Entrant | None


@dataclass(frozen=True)
class Land:
    entrant: Entrant


@dataclass(frozen=True)
class Wait:
    entrant: Entrant


@dataclass(frozen=True)
class TimeOut:
    entrant: Entrant


def next_step(
    front: Entrant | None, entrants: Sequence[Entrant], trunk: str, overdue: bool
) -> Take | Land | Wait | TimeOut:
    """`Take(None)` leaves the line idle. The first to be eligible goes first."""
    if front is None or not may_keep_front(front.codes):
        waiting = [entrant for entrant in entrants if entrant.eligible_at]
        return Take(min(waiting, key=lambda e: (e.eligible_at, e.number), default=None))
    if front.codes <= {"turn", "stopped"} and front.base == trunk:
        return Land(front)
    return TimeOut(front) if overdue else Wait(front)


def merge_method(
    wanted: str, is_node: bool, allowed: Collection[str], rules: BranchRules
) -> str | None:
    """None if the repository allows none that will do. A node's marked commits need a squash."""
    possible = set(allowed) & rules.merge_methods
    if rules.linear_history:
        possible.discard("merge")
    if rules.signatures:
        # GitHub cannot sign what it rebases.
        possible.discard("rebase")
    choices = ("squash",) if is_node else (wanted, "squash", "merge", "rebase")
    return next((method for method in choices if method in possible), None)
