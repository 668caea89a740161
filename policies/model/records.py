"""Frozen copies of the store's rows. ledger/work.py and ledger/plans.py say what each column is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, TypedDict

from policies.model.line import Entry, Place
from policies.rules.attempts import AttemptState
from policies.rules.blockers import WorkState
from policies.runs.requests import RunResult
from policies.runs.roles import Role

ChangeState = WorkState | Literal["open", "landed"]
ENDED: tuple[ChangeState, ...] = ("landed", "aborted")
Origin = Literal["seen", "built", "restacked", "shown", "queued"]
RunState = Literal["queued", "running", "done", "lost", "cancelled"]
ACTIVE: tuple[RunState, ...] = ("queued", "running")
# In the place of a landing's ticket: it is in GitHub's merge queue; a person took it out of there.
ENQUEUED, DEQUEUED = "enqueued", "dequeued"


@dataclass(frozen=True, kw_only=True)
class ChangeRecord:
    number: int
    is_node: bool
    state: ChangeState
    title: str
    pull: int | None
    branch: str | None
    target: str | None
    lands_on: str
    parent: int | None
    head: str | None
    base: str | None
    entry: Mapping[str, Any]
    blockers: Sequence[Mapping[str, str]]
    waits: Sequence[Mapping[str, Any]]
    notes: Mapping[str, Any]
    checks: Mapping[str, str]
    facts: Mapping[str, Any]
    merge_asked: bool
    eligible_at: datetime | None
    released: bool
    incoming: bool
    pushing: str | None
    stuck: Mapping[str, Any]
    pushers: Sequence[str]
    pushers_head: str | None
    epoch: str | None
    onto: str | None
    issues: Sequence[int]
    for_children: Mapping[str, str]
    budget: Mapping[str, Any]
    progress: str
    needs_landing: bool
    began_at: datetime | None
    merged_at: datetime | None
    updated_at: datetime

    @property
    def codes(self) -> frozenset[str]:
        return frozenset(blocker["code"] for blocker in self.blockers)

    @cached_property
    def in_line(self) -> Entry:
        return Entry.model_validate(self.entry)


class Columns(TypedDict, total=False):
    """Those of a change that a pass may set."""

    state: ChangeState
    title: str
    pull: int | None
    branch: str | None
    target: str | None
    lands_on: str
    parent: int | None
    head: str | None
    base: str | None
    entry: Mapping[str, Any]
    blockers: Sequence[Mapping[str, str]]
    waits: Sequence[Mapping[str, Any]]
    notes: Mapping[str, Any]
    checks: Mapping[str, str]
    facts: Mapping[str, Any]
    merge_asked: bool
    eligible_at: datetime | None
    released: bool
    incoming: bool
    pushing: str | None
    stuck: Mapping[str, Any]
    pushers: Sequence[str]
    pushers_head: str | None
    epoch: str | None
    onto: str | None
    issues: Sequence[int]
    for_children: Mapping[str, str]
    budget: Mapping[str, Any]
    progress: str
    needs_landing: bool
    began_at: datetime | None
    merged_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class HeadRecord:
    # None until it is stored.
    id: int | None
    commit: str
    base: str
    target: str
    lands_on: str
    parent: int | None
    origin: Origin
    at: datetime


@dataclass(frozen=True, kw_only=True)
class AttemptRecord:
    id: int
    issue: int
    epoch: str
    number: int
    state: AttemptState
    onto: str
    start: str
    commit: str | None
    context: int | None
    feedback: str
    resolves: Sequence[str]
    failed_check: str | None
    why: str
    evidence: str
    test_run: int | None
    verifier_run: int | None
    published: str | None
    created_at: datetime
    ended_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    id: int
    issue: int
    attempt: int | None
    epoch: str
    role: Role
    purpose: str = ""
    key: str
    cancel: bool
    state: RunState
    note: str
    # None unless it is done.
    result: RunResult | None
    tokens: int
    money: float | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class ContextRecord:
    version: int
    parent: int
    contract: str
    text: str


@dataclass(frozen=True, kw_only=True)
class LandingRecord:
    state: Literal["intended", "verified", "mismatch", "refused", "observed"]
    head: str
    ticket: str | None
    reason: str
    ended_at: datetime | None


def for_lack_of_approval(reason: str, ticket: str | None) -> bool:
    """Whether that is why GitHub refused a merge. Its answer has no code, only a sentence."""
    return ticket != DEQUEUED and "approv" in reason.lower()


@dataclass(frozen=True, kw_only=True)
class LineRecord:
    state: Literal["idle", "testing", "merging", "stopped"]
    front: int | None
    since: datetime | None
    stop_issue: int | None
    set_aside: Mapping[str, Mapping[str, Any]]
    places: Mapping[str, Mapping[str, Any]]
    alone: Mapping[str, Any]
    fallback: Mapping[str, str]

    def place_of(self, number: int) -> Place | None:
        found = self.places.get(str(number))
        return Place.model_validate(found) if found else None


IDLE = LineRecord(
    state="idle",
    front=None,
    since=None,
    stop_issue=None,
    set_aside={},
    places={},
    alone={},
    fallback={},
)


@dataclass(frozen=True, kw_only=True)
class VersionRecord:
    version: int
    order_id: str
    answers: Sequence[int]
    trunk: str
    run: int
    record: Mapping[str, Any]
    private_evidence: Sequence[Any]
    evidence_hash: str
    faults: Sequence[str]
    oracle_run: int | None
    oracle_exit: int | None
    comment: str
    shown_at: datetime | None
    shown_in: int | None


@dataclass(frozen=True, kw_only=True)
class PlanApprovalRecord:
    node: int
    version: int
    by: str
    at: datetime
    requesters: Sequence[str]
    issues: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class PlannedIssueRecord:
    node: int
    version: int
    position: int
    kind: str
    title: str
    body: str
    number: int | None
