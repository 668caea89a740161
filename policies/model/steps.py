"""Steps: the writes whose result a decision must see before it can go on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from policies.model.github import Pull
from policies.model.graph import Person
from policies.model.line import PortRecord
from policies.model.records import (
    AttemptRecord,
    ContextRecord,
    PlanApprovalRecord,
    PlannedIssueRecord,
    VersionRecord,
)
from policies.rules.marker import Cause


@dataclass(frozen=True)
class Refusal:
    """Why a step did not happen."""

    # `rule` lasts until someone mends it, and `incident` may pass. After `moved` the facts differ,
    # and after `parent` it is the parent's job that has news. `child` lasts until a person closes
    # a pull request into the branch.
    kind: Literal["rule", "incident", "moved", "parent", "child"]
    reason: str = ""
    status: int = 0


@dataclass(frozen=True)
class Taken:
    """What a step came to: its refusal, the pull request as it now is, and branches that moved."""

    refusal: Refusal | None = None
    pull: Pull | None = None
    tips: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class NewCommit:
    tree: str
    message: str
    author: Person | None = None


@dataclass(frozen=True, kw_only=True)
class PushCommits:
    """`commits` go on `start` in order, and the first also takes in `merged`."""

    why: Literal["work", "restack", "replay", "release", "mark"]
    commits: tuple[NewCommit, ...]
    start: str
    merged: str | None = None
    base: str
    target: str
    expected: str | None
    released: bool
    # The parent that must still be released when the push is recorded.
    needs_released: int | None = None
    attempts: tuple[int, ...] = ()


@dataclass(frozen=True)
class SettlePush:
    """Ends the record of a push whose answer was lost."""

    arrived: bool


@dataclass(frozen=True)
class AdoptHead:
    """Counts attempts as published whose work the branch holds already."""

    head: str
    base: str
    target: str
    attempts: tuple[int, ...]


@dataclass(frozen=True)
class WithdrawRelease:
    """From here on no child can record a push without the marker."""


@dataclass(frozen=True)
class ShowWork:
    """Posts work that is not pushed on the issue, and only then records it as shown."""

    commit: str
    base: str
    target: str
    comment: str


@dataclass(frozen=True)
class ShowManifest:
    """Posts the change that a Builder asks for, and only then notes on its attempt that it was."""

    attempt: AttemptRecord
    commit: str
    comment: str


@dataclass(frozen=True)
class RestoreBranch:
    branch: str
    commit: str


@dataclass(frozen=True)
class PushForCi:
    """Pushes the head to a branch of the App's that stood at `base`, so that filters see it all."""

    head: str
    base: str

    KEY = "pushed-for-ci:"

    @property
    def key(self) -> str:
        return f"{self.KEY}{self.head}"


@dataclass(frozen=True)
class OpenPull:
    target: str
    title: str
    body: str


@dataclass(frozen=True)
class Retarget:
    old: str
    new: str


@dataclass(frozen=True)
class ReopenPull:
    """Restores its target first if that is given, and retargets it afterwards if that is."""

    restore: RestoreBranch | None = None
    target: str | None = None


@dataclass(frozen=True)
class UpdateFork:
    head: str
    onto: str

    KEY = "update-branch"

    @property
    def version(self) -> str:
        return f"{self.head} {self.onto}"


@dataclass(frozen=True)
class RememberOtherCi:
    causes: tuple[Cause, ...]


@dataclass(frozen=True, kw_only=True)
class NewAttempt:
    issue: int
    number: int
    epoch: str
    onto: str
    start: str
    context: int | None
    feedback: str
    resolves: tuple[str, ...]
    failed_check: str | None


@dataclass(frozen=True)
class BeginAttempts:
    brief: str
    attempts: tuple[NewAttempt, ...]


@dataclass(frozen=True)
class MoveAttempts:
    attempts: tuple[AttemptRecord, ...]


@dataclass(frozen=True)
class RecordContext:
    context: ContextRecord


@dataclass(frozen=True)
class RecordPlan:
    version: VersionRecord


@dataclass(frozen=True)
class ShowPlan:
    version: int
    comment: str


@dataclass(frozen=True)
class ApprovePlan:
    approval: PlanApprovalRecord
    command: int
    evidence_hash: str


@dataclass(frozen=True)
class OpenPlannedIssue:
    """If it `was_intended` before, it may exist already."""

    approval: PlanApprovalRecord
    issue: PlannedIssueRecord
    was_intended: bool


@dataclass(frozen=True)
class OpenPort:
    """Pushes `commit` on `onto` and opens its pull request; or, with none, a node's issue."""

    port: PortRecord
    onto: str
    commit: NewCommit | None


BranchStep = PushCommits | SettlePush | AdoptHead | WithdrawRelease | ShowWork | RestoreBranch
PullStep = PushForCi | OpenPull | Retarget | ReopenPull | UpdateFork
WorkStep = ShowManifest | BeginAttempts | MoveAttempts | RecordContext | RememberOtherCi
PlanStep = RecordPlan | ShowPlan | ApprovePlan | OpenPlannedIssue
Step = BranchStep | PullStep | WorkStep | PlanStep | OpenPort
