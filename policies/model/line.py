"""What a change's job and the line tell each other, through the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from policies.runs.requests import Record

# Who set the label. Only a maintainer's lets it through a freeze.
Urgency = Literal["writer", "maintainer"]
Progress = Literal["passed", "running"]
# `dropped` gave no result: it was cancelled, never started, or no longer needed.
CandidateState = Literal["building", "running", "passed", "failed", "dropped"]
UNDER_WAY: tuple[CandidateState, ...] = ("building", "running")


class OwnRuns(Record):
    """The runs on a head that are known to test that head's own tree."""

    commit: str
    tree: str
    target: str
    keys: tuple[str, ...]


class GateNews(Record):
    """What a node's own tests have made of its candidate."""

    commit: str
    state: Literal["passed", "failed", "running", "waiting"]
    name: str = ""


class Lapse(Record):
    """A candidate that had passed, and on which these checks no longer do."""

    commit: str
    names: tuple[str, ...]


class Entry(Record):
    """A change, as the line needs to know it."""

    # It is tested on its own pull request; or it goes straight into GitHub's queue.
    alone: bool = True
    enqueues: bool = False
    # It keeps its seniority, but may not be tested yet.
    waits: bool = False
    # Only its author can bring its branch up to date, so it can be first or nowhere.
    must_be_first: bool = False
    urgent: Urgency | None = None
    # The ancestors that it takes through a freeze.
    urgent_for: tuple[int, ...] = ()
    own_runs: OwnRuns | None = None
    # Its head's tree, and how far that has come on its own pull request.
    tree: str | None = None
    own: Progress | None = None
    # Its head has runs that show what CI skips for it; and those jobs, once the runs have ended.
    has_runs: bool = False
    skipped: tuple[str, ...] | None = None
    lapse: Lapse | None = None
    # A node's own tests, and whether one of them needs a deployment.
    has_gates: bool = False
    deploys: bool = False
    gates: GateNews | None = None
    # The target's tip, if its head can be merged onto that as it is.
    fits: str | None = None


class Place(Record):
    """A change's place in the line."""

    # The tree that it is tested as; that candidate's commit; and how often the tree has failed.
    tree: str | None = None
    commit: str | None = None
    failures: int = 0
    # The rest is what its pull request says, and is brought up to date only when that is worth it.
    state: Literal["waiting", "testing", "passed", "suspect", "conflict"]
    position: int
    # The pull requests ahead of it in its tree, or the one that it conflicts with.
    others: tuple[int, ...] = ()
    pull: int | None = None
    minutes: int | None = None
    at: datetime


@dataclass(frozen=True, kw_only=True)
class CandidateRecord:
    id: int
    number: int
    tree: str
    commit: str | None
    pull: int | None
    state: CandidateState
    is_scout: bool
    is_spent: bool = False
    required: Sequence[str]
    checks: Mapping[str, str]


@dataclass(frozen=True)
class Freeze:
    by: str
    reason: str
    # The issue or pull request on which it was ordered.
    where: int


@dataclass(frozen=True, kw_only=True)
class PortRecord:
    """A backport or a revert that a person asked for."""

    act: str
    kind: Literal["backport", "revert"]
    original: int
    target: str
    by: str
    at: datetime
    # Those who could not approve the original.
    barred: Sequence[str]
    # It makes the change from the one commit to the other.
    before: str
    after: str
    title: str
    body: str
    # None where a Builder resolves it. `opened` is then that node's issue.
    branch: str | None
    opened: int | None
