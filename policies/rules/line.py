"""Who is at the front of the line, and what happens there next."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from policies.backoff import back_off
from policies.rules.blockers import REAPPROVAL, may_keep_front
from policies.rules.branch_rules import BranchRules

FIRST_RETRY_SECONDS = 0.5
MAX_RETRY_SECONDS = 30
MAX_POLL_SECONDS = 120
_TRANSIENT_REFUSAL = re.compile(r"was modified|not mergeable|try .*again|in progress", re.I)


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

    @property
    def expects_news(self) -> bool:
        """If not, as when the App was down before it could restack, nothing would bring it back."""
        return not self.codes.isdisjoint({REAPPROVAL, "checks-pending", "gate-pending"})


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


def is_set_aside(entry: Mapping[str, str | None], progress: str, now: datetime) -> bool:
    """Until something about the change moves, or the time to try again has come."""
    until = entry["until"]
    return entry["progress"] == progress and (until is None or datetime.fromisoformat(until) > now)


def is_transient(status: int, message: str) -> bool:
    """Whether GitHub may say yes in a moment: a head that lags, a base that moved, a new stack."""
    return status in (403, 409) or _TRANSIENT_REFUSAL.search(message) is not None


def seconds_before_retry(refusals: int) -> float:
    return back_off(refusals, FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS)


def poll_pause(waited: timedelta, at_least: float) -> float:
    """The seconds until the next look at GitHub: the longer the wait so far, the more."""
    return min(max(at_least, waited.total_seconds() / 2), MAX_POLL_SECONDS)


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
