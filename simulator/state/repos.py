"""A repository, its issues and its pull requests. They refer to each other, so share a module."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from simulator.state.accounts import Account, Team
from simulator.state.checks import Deployment, Status, Suite
from simulator.state.git import Git, GitError
from simulator.state.refusals import Json

DEFAULT_SETTINGS = {
    "allow_merge_commit": True,
    "allow_squash_merge": True,
    "allow_rebase_merge": True,
    "allow_auto_merge": False,
    "allow_update_branch": False,
    "delete_branch_on_merge": False,
    "squash_merge_commit_title": "COMMIT_OR_PR_TITLE",
    "squash_merge_commit_message": "COMMIT_MESSAGES",
    "merge_commit_title": "MERGE_MESSAGE",
    "merge_commit_message": "PR_TITLE",
    "web_commit_signoff_required": False,
    "archived": False,
    "has_issues": True,
    "description": None,
}


@dataclass(slots=True)
class Quirks:
    """Things that GitHub does to some repositories, or some of the time."""

    # Rules cannot be read or set (403), as for a private repository on a free plan.
    free_plan: bool = False
    # For this many reads of an open pull request, `mergeable` is null.
    mergeable_null: int = 0
    # For this many reads of a pull request that was pushed to, the head before is listed.
    lagging_head: int = 0
    # After a force-push, approvals are listed against the new head.
    rewrite_review_commits: bool = False
    # Stacks and merge-async answer 404, as on Enterprise Server.
    no_native_stacks: bool = False
    # Sub-issues answer 404, and no issue sums them up, as on Enterprise Server 3.19.
    no_sub_issues: bool = False
    # After a native stack's merge, the rest is retargeted but not rebased.
    skip_stack_rebase: bool = False
    # A draft cannot be opened (422), as in a private repository on some plans.
    no_drafts: bool = False
    # Retargeting dismisses approvals under the rule for stale ones, even if the diff is the same.
    retargeting_dismisses: bool = False

    def lags(self, pull: "Pull") -> bool:
        """Whether this read of it is one of `lagging_head`."""
        lags = bool(self.lagging_head and pull.previous_head_sha and pull.state == "open")
        self.lagging_head -= lags
        return lags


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
    # Once it is edited, each text that the body has had. Oldest first.
    versions: list[Json] = field(default_factory=list)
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
    start_line: int | None = None
    hunk: str = ""
    in_reply_to: "ReviewComment | None" = None
    # Of the thread that it begins.
    is_resolved: bool = False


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
    def threads(self) -> list[ReviewComment]:
        return [c for c in self.review_comments if c.review.submitted_at and not c.in_reply_to]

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


@dataclass(eq=False)
class Repo:
    id: int
    owner: Account
    name: str
    private: bool
    git: Git
    created_at: str
    pushed_at: str
    default_branch: str = "main"
    parent: "Repo | None" = None
    deleted: bool = False
    settings: Json = field(default_factory=lambda: dict(DEFAULT_SETTINGS))
    quirks: Quirks = field(default_factory=Quirks)
    collaborators: dict[str, str] = field(default_factory=dict)
    refs: dict[str, str] = field(default_factory=dict)
    activity: list[Json] = field(default_factory=list)
    labels: dict[str, Label] = field(default_factory=dict)
    issues: dict[int, Issue] = field(default_factory=dict)
    deleted_issues: set[int] = field(default_factory=set)
    last_number: int = 0
    merged: list[Pull] = field(default_factory=list)
    stacks: dict[int, Stack] = field(default_factory=dict)
    async_merges: dict[str, tuple[Pull, Json]] = field(default_factory=dict)
    queue: list[QueueEntry] = field(default_factory=list)
    suites: dict[str, list[Suite]] = field(default_factory=dict)
    statuses: dict[str, list[Status]] = field(default_factory=dict)
    deployments: dict[int, Deployment] = field(default_factory=dict)
    rulesets: dict[int, Json] = field(default_factory=dict)
    protections: dict[str, Json] = field(default_factory=dict)
    large_files: dict[str, bytes] = field(default_factory=dict)

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def url(self) -> str:
        return f"{self.owner.host}/repos/{self.full_name}"

    @property
    def html_url(self) -> str:
        return f"{self.owner.host}/{self.full_name}"

    @property
    def branches(self) -> dict[str, str]:
        return {
            ref.removeprefix("refs/heads/"): sha
            for ref, sha in sorted(self.refs.items())
            if ref.startswith("refs/heads/")
        }

    def tip(self, branch: str) -> str | None:
        return None if self.deleted else self.refs.get(f"refs/heads/{branch}")

    def resolve(self, name: str) -> str | None:
        """The commit that a branch, tag, ref or SHA names."""
        if name == "HEAD":
            return self.tip(self.default_branch)
        prefixes = ("refs/heads/", "refs/tags/", "refs/", "")
        sha = next((self.refs[p + name] for p in prefixes if p + name in self.refs), name)
        if not re.fullmatch(r"[0-9a-f]{7,40}", sha):
            return None
        try:
            return self.git.commit(sha).sha
        except GitError:
            # An abbreviation, an annotated tag, or nothing.
            found = self.git.run("rev-parse", "-q", "--verify", f"{sha}^{{commit}}", ok=1)
            return found.decode().strip() or None

    def next_number(self) -> int:
        self.last_number += 1
        return self.last_number

    def pulls(self, state: str = "open") -> list[Pull]:
        return [
            issue
            for issue in self.issues.values()
            if isinstance(issue, Pull) and state in (issue.state, "all")
        ]

    def all_suites(self) -> Iterator[Suite]:
        return (suite for suites in self.suites.values() for suite in suites)

    def workflow_id(self, path: str) -> int:
        """It stays the same from run to run."""
        runs = (suite.workflow for suite in self.all_suites())
        return min(run.id for run in runs if run and run.path == path)

    def role_of(self, account: Account) -> str:
        if account is self.owner:
            return "admin"
        granted = self.collaborators.get(account.login) or self.owner.members.get(account.login)
        if granted in (None, "none"):
            return "none" if self.private else "read"
        return str(granted)
