"""Facts that only some decisions need. Each costs a request or a query, so it is read on demand.

`Snapshot.ask` raises `Unread` for one that has no answer yet. The job then reads it, and decides
again from the start.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from policies.model.github import (
    Activity,
    Deployment,
    Issue,
    IssueEvent,
    Permission,
    Pull,
    RepoInfo,
    Review,
)
from policies.model.heads import Heads
from policies.model.line import CandidateRecord, Freeze, PortRecord
from policies.model.records import (
    ChangeRecord,
    LandingRecord,
    PlanApprovalRecord,
    PlannedIssueRecord,
    RunRecord,
    VersionRecord,
)
from policies.rules.branch_rules import BranchRules
from policies.rules.checks import Reported
from policies.rules.marker import Cause
from policies.runs.requests import RunRequest

T = TypeVar("T", covariant=True)


class Question(Generic[T]):
    """Its type says what the answer is."""


class OfGitHub(Question[T]):
    """The answer is kept for the whole pass."""


class OfStore(Question[T]):
    """The answer is read again after each step."""


class Unread(Exception):
    def __init__(self, question: Question[object]) -> None:
        super().__init__(question)
        self.question = question


@dataclass(frozen=True)
class TargetRules(OfGitHub[tuple[BranchRules, str | None]]):
    """With the error, if they could not be read."""

    branch: str


@dataclass(frozen=True)
class RulesOn(OfGitHub[BranchRules]):
    branch: str


@dataclass(frozen=True)
class ProtectedNames(OfGitHub[frozenset[str]]):
    """The branches that GitHub's rules against deletion or direct pushes name."""


@dataclass(frozen=True)
class MergeSettings(OfGitHub[RepoInfo]):
    """Some seconds old, unless `fresh`."""

    fresh: bool = False


@dataclass(frozen=True)
class PermissionOf(OfGitHub[Permission]):
    login: str


@dataclass(frozen=True)
class MembersOf(OfGitHub[frozenset[str] | None]):
    """Of ORG/SLUG, or with no team the maintainers. None if GitHub does not show them."""

    team: str | None


@dataclass(frozen=True)
class TeamIsGone(OfGitHub[bool | None]):
    """True if GitHub knows of no such team. None if the App may not ask."""

    team: str


@dataclass(frozen=True)
class Teams(OfGitHub[dict[int, str] | None]):
    """The organisation's, as ORG/SLUG by id. None if the App may not ask."""


@dataclass(frozen=True)
class QueuedAs(OfGitHub[tuple[str, str] | None]):
    """The commit that GitHub's queue has made of a pull request, and its base."""

    pull: int


@dataclass(frozen=True)
class LoginOf(OfGitHub[str | None]):
    """Whose address it is. None unless GitHub credits them with a commit here that bears it."""

    address: str


@dataclass(frozen=True)
class UnresolvedThreads(OfGitHub[list[str]]):
    """The path of each. GitHub says when one was begun, but not when it was resolved."""

    pull: int
    begun_by: datetime | None = None


@dataclass(frozen=True)
class DescriptionAt(OfGitHub[str | None]):
    """A pull request's. None if it was edited since, and GitHub no longer shows what it said."""

    pull: int
    at: datetime


@dataclass(frozen=True)
class IssueNumbered(OfGitHub[Issue | None]):
    number: int


@dataclass(frozen=True)
class PullNumbered(OfGitHub[Pull]):
    number: int


@dataclass(frozen=True)
class PullsFrom(OfGitHub[list[Pull]]):
    branch: str


@dataclass(frozen=True)
class PullHead(OfGitHub[str]):
    """From git, which also has it for a fork and for a deleted branch."""

    number: int


@dataclass(frozen=True)
class ReviewsOf(OfGitHub[list[Review]]):
    number: int


@dataclass(frozen=True)
class EventsOf(OfGitHub[list[IssueEvent]]):
    number: int


@dataclass(frozen=True)
class LandedCommit(OfGitHub[str]):
    number: int


@dataclass(frozen=True)
class AddressesOf(OfGitHub[set[str]]):
    """Those under which an account wrote a pull request's commits."""

    number: int
    login: str


@dataclass(frozen=True)
class ActivityOn(OfGitHub[list[Activity] | None]):
    """Newest first. None if the App may not see that repository."""

    repository: str
    branch: str
    limit: int | None = None


@dataclass(frozen=True)
class ForcePushesTo(OfGitHub[list[Activity]]):
    branch: str


@dataclass(frozen=True)
class TipAfter(OfGitHub[str | None]):
    """A branch's tip, read only once these runs are known to have begun."""

    branch: str
    runs: frozenset[str]


@dataclass(frozen=True)
class TimelineOf(OfGitHub[list[IssueEvent]]):
    """At least a pull request's labellings, retargetings and ends of drafts, without their ids."""

    number: int


@dataclass(frozen=True)
class ChecksOn(OfGitHub[list[Reported]]):
    """Others' check runs and statuses."""

    commit: str


@dataclass(frozen=True)
class EveryCheckOn(OfGitHub[list[Reported]]):
    """With those that a later one has replaced."""

    commit: str


@dataclass(frozen=True)
class JobLog(OfGitHub[str | None]):
    check: int


@dataclass(frozen=True)
class DeploymentsOf(OfGitHub[list[Deployment]]):
    commit: str
    environment: str


@dataclass(frozen=True)
class SignOfDeployments(OfGitHub[Cause | None]):
    pass


@dataclass(frozen=True)
class ImageName(OfGitHub[str]):
    """What names the image that this commit's policy runs in."""

    commit: str
    dependencies: str | None = None


@dataclass(frozen=True)
class ImageInputs(OfGitHub[frozenset[str]]):
    """The paths that this commit's Dockerfile copies."""

    commit: str


@dataclass(frozen=True)
class ChangeFor(OfStore[ChangeRecord | None]):
    """The change that an issue, a sub-issue or a pull request belongs to."""

    number: int


@dataclass(frozen=True)
class ChangesFrom(OfStore[list[ChangeRecord]]):
    branch: str


@dataclass(frozen=True)
class Lineage(OfStore[list[ChangeRecord]]):
    """That change, and then its ancestors up to the root."""

    number: int


@dataclass(frozen=True)
class Descendants(OfStore[list[ChangeRecord]]):
    number: int


@dataclass(frozen=True)
class ChildHeads(OfStore[tuple[bool, list[tuple[Pull, str]]]]):
    """Whether a child is in the middle of a push, and then each pull request into the branch.

    It is one question, since only that order shows that no child's push was missed.
    """

    number: int
    branch: str


@dataclass(frozen=True)
class HeadsOf(OfStore[Heads]):
    number: int


@dataclass(frozen=True)
class LandingsOf(OfStore[list[LandingRecord]]):
    pull: int


@dataclass(frozen=True)
class CandidatesOf(OfStore[list[CandidateRecord]]):
    """Those of a line that gave a result, and had this tree or added this change. Oldest first."""

    lands_on: str
    tree: str
    number: int


@dataclass(frozen=True)
class FreezeInForce(OfStore[Freeze | None]):
    at: datetime | None = None


@dataclass(frozen=True)
class PortsOf(OfStore[list[PortRecord]]):
    """The backports and reverts of a pull request."""

    original: int


@dataclass(frozen=True)
class PortAt(OfStore[PortRecord | None]):
    """The backport or revert that has this branch, or this issue."""

    where: str | int


@dataclass(frozen=True)
class LandedBy(OfStore[int | None]):
    """The change whose landing this commit is on record as."""

    commit: str


@dataclass(frozen=True)
class RequestOf(OfStore[RunRequest]):
    run: int


@dataclass(frozen=True)
class LocksOf(OfStore[list[RunRecord]]):
    """Another node's runs of the policy's `lock`, oldest first."""

    node: int


@dataclass(frozen=True)
class OtherCiOnRecord(OfStore[set[Cause]]):
    pass


@dataclass(frozen=True)
class LastMarkedPush(OfStore[str | None]):
    """The last commit with the marker that the App pushed in this repository."""


@dataclass(frozen=True)
class Plans:
    latest: VersionRecord | None
    # Of the latest version.
    approval: PlanApprovalRecord | None
    issues: tuple[PlannedIssueRecord, ...]
    # The titles of the nodes that any version opened, and that nobody has aborted.
    live_titles: tuple[str, ...]


@dataclass(frozen=True)
class PlansOf(OfStore[Plans]):
    node: int


@dataclass(frozen=True)
class PlannedAs(OfStore[tuple[PlannedIssueRecord, PlanApprovalRecord] | None]):
    """How an approved plan came to open this issue, if one did."""

    number: int
