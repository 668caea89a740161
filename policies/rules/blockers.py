"""The reasons why a change has not merged, and which of them keep it out of the line."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

WorkState = Literal["planning", "building", "blocked", "escalated", "aborted"]
# These are stored, and stand in evidence, so a code never changes its meaning.
Code = Literal[
    "work", "not-asked", "draft", "held", "dequeued", "policy-broken", "proposed-policy-broken",
    "ancestor-open", "ancestor-closed", "ancestor-elsewhere", "other-target", "target-merged",
    "long-lived", "conflict", "purged", "would-expose",
    "empty", "radius-unreadable", "outside-radius", "contract",
    "changes-requested", "pushers-unknown", "approvals", "protected", "reapproval",
    "unresolved", "locked", "restricted", "undeployed", "commit-pattern",
    "unreleased", "gate-pending", "gate-failed", "rules-unreadable", "no-required-checks",
    "checks-failed", "checks-filtered", "checks-skipped", "checks-pending",
    "stuck", "set-aside", "stopped", "frozen", "turn", "behind",
]  # fmt: skip

# These clear by themselves, or only at the front, so they do not keep a change from it.
TRANSIENT: frozenset[Code] = frozenset(
    {"checks-pending", "gate-pending", "unreleased", "behind", "turn", "stopped"}
)
# The front keeps its place for a while when its own restack cost it an approval.
REAPPROVAL: Code = "reapproval"
# These leave `foureyes/ready` green: nobody has asked, or it waits for its place in the line.
PLACE: frozenset[Code] = frozenset({"not-asked", "turn", "behind"})
# These stop only the App's own merge. They are no fault of the change.
LINE: frozenset[Code] = frozenset(
    {"not-asked", "behind", "turn", "stopped", "set-aside", "stuck", "long-lived", "dequeued",
     "would-expose", "restricted"}
)  # fmt: skip


@dataclass(frozen=True)
class Work:
    """Why a node's branch does not hold all of its work."""

    state: WorkState
    # One or two sentences of Markdown.
    reason: str
    # While it is building, what it waits for besides the App: another change, or a person.
    waits_for: int | Literal["release"] | None = None


@dataclass(frozen=True)
class Blocker:
    code: Code
    # What it is about (paths, checks, logins, a reason), and who can clear it, where we know.
    about: tuple[str, ...] = ()
    who: tuple[str, ...] = ()
    count: int = 0
    work: Work | None = None


def may_take_front(codes: Collection[str]) -> bool:
    return TRANSIENT.issuperset(codes)


def may_keep_front(codes: Collection[str]) -> bool:
    return (TRANSIENT | {REAPPROVAL}).issuperset(codes)


def may_enter(codes: Collection[str], *, behind_its_parent: bool) -> bool:
    """A freeze keeps it waiting, but costs it no seniority."""
    return TRANSIENT.issuperset(set(codes) - {"frozen", behind_its_parent and "ancestor-open"})


def minds_the_line(codes: Collection[str]) -> bool:
    """Whether so little else is in its way that a stop or a freeze is worth telling it of."""
    return may_keep_front(set(codes) - {"not-asked", "ancestor-open", "frozen"})
