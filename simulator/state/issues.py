"""Issues, pull requests, and what hangs from them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from simulator.state.accounts import Account, Team
from simulator.state.refusals import Json

if TYPE_CHECKING:
    from simulator.state.repos import Repo


@dataclass(eq=False)
class Label:
    id: int
    name: str
    color: str = "ededed"
    description: str | None = None


@dataclass(eq=False)
class Comment:
    id: int
    issue: "Issue"
    user: Account
    body: str
    created_at: str
    updated_at: str
    reactions: list[Json] = field(default_factory=list)


@dataclass(eq=False)
class IssueEvent:
    id: int
    event: str
    actor: Account
    created_at: str
    details: Json


@dataclass(eq=False)
class Issue:
    id: int
    repo: "Repo"
    number: int
    user: Account
    title: str
    body: str | None
    created_at: str
    updated_at: str
    closed_at: str | None = None
    closed_by: Account | None = None
    state_reason: str | None = None
    # Only a change to the body counts, as for GraphQL's lastEditedAt.
    last_edited_at: str | None = None
    labels: list[Label] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    events: list[IssueEvent] = field(default_factory=list)
    parent: "Issue | None" = None
    children: list["Issue"] = field(default_factory=list)
    blocked_by: list["Issue"] = field(default_factory=list)
    blocking: list["Issue"] = field(default_factory=list)

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "open"


@dataclass(eq=False)
class Review:
    id: int
    user: Account
    state: str
    body: str
    commit_id: str
    submitted_at: str | None
    # The merge base and tree that were reviewed; the review is stale once either differs.
    saw: tuple[str | None, str]


@dataclass(eq=False)
class ReviewComment:
    id: int
    review: Review
    path: str
    line: int | None
    body: str
    created_at: str


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    head_repo: "Repo"
    head_ref: str
    head_sha: str
    base_ref: str
    # As on GitHub, this follows the base only when the pull request itself is updated.
    base_sha: str
    last_pusher: Account
    draft: bool = False
    maintainer_can_modify: bool = True
    merged_at: str | None = None
    merged_by: Account | None = None
    merge_commit_sha: str | None = None
    previous_head_sha: str | None = None
    requested_reviewers: list[Account] = field(default_factory=list)
    requested_teams: list[Team] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    review_comments: list[ReviewComment] = field(default_factory=list)
    stack: "Stack | None" = None

    @property
    def merge_base(self) -> str | None:
        return self.repo.git.merge_base(self.base_sha, self.head_sha)

    @property
    def fingerprint(self) -> tuple[str | None, str]:
        return self.merge_base, self.repo.git.commit(self.head_sha).tree

    @property
    def ruled_by(self) -> str:
        """The branch whose rules and workflows apply: a native stack's members get its trunk's."""
        return self.stack.base_ref if self.stack else self.base_ref


@dataclass(eq=False)
class Stack:
    id: int
    number: int
    base_ref: str
    created_at: str
    pulls: list[Pull] = field(default_factory=list)


@dataclass(eq=False)
class QueueEntry:
    pull: Pull
    enqueued_by: Account
    # Set while its merge group is being tested.
    group_ref: str | None = None
    group_sha: str = ""
    base_sha: str = ""
