"""What we read of GitHub's replies and webhooks. Absent text is the empty string."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from policies.rules.checks import Reported


@dataclass(frozen=True)
class AppIdentity:
    id: int
    slug: str
    owner: str
    permissions: Mapping[str, str]
    events: tuple[str, ...]

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"


@dataclass(frozen=True)
class Installation:
    id: int
    account: str
    permissions: Mapping[str, str]
    events: tuple[str, ...]
    suspended: bool


@dataclass(frozen=True)
class HookDelivery:
    """One attempt. All attempts at one event share a `guid`."""

    id: int
    guid: str
    event: str
    status_code: int
    delivered_at: datetime
    installation_id: int | None
    repository_id: int | None
    action: str | None = None

    @property
    def ok(self) -> bool:
        return 200 <= self.status_code < 300


@dataclass(frozen=True)
class RepoInfo:
    """Lists and webhooks leave out the merge methods, which then all count as allowed."""

    id: int
    full_name: str
    default_branch: str
    merge_methods: frozenset[str]
    private: bool
    archived: bool
    # True, too, where GitHub does not say.
    deletes_merged_branches: bool = True
    demands_sign_off: bool = False
    # By merge method, what the title and the body of its commit are made from.
    commit_texts: Mapping[str, tuple[str, str]] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Permission:
    level: str
    role: str
    can_write: bool
    can_maintain: bool


@dataclass(frozen=True)
class Issue:
    id: int
    number: int
    # A sub-issue may belong to another repository, where its number means something else.
    repository: str
    title: str
    body: str
    state: str
    labels: tuple[str, ...]
    author: str
    is_pull: bool
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class IssueEvent:
    id: int
    event: str
    actor: str
    is_bot: bool
    label: str | None
    commit_id: str | None
    created_at: datetime
    # The slug of the App through which the actor did it.
    app: str | None = None
    # The review that was dismissed; and its state before that, or the title before a renaming.
    review: int | None = None
    was: str | None = None

    @property
    def lower_label(self) -> str:
        return (self.label or "").lower()


@dataclass(frozen=True)
class Comment:
    id: int
    issue: int
    author: str
    is_bot: bool
    body: str
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class Pull:
    """Lists leave out `merged_by` and `maintainer_can_modify`."""

    number: int
    title: str
    body: str
    state: str
    merged: bool
    merged_by: str | None
    draft: bool
    author: str
    labels: tuple[str, ...]
    head_ref: str
    head_sha: str
    # None once a fork is deleted.
    head_repo: str | None
    is_fork: bool
    base_ref: str
    base_sha: str
    maintainer_can_modify: bool
    in_native_stack: bool
    created_at: datetime
    updated_at: datetime
    merged_at: datetime | None


@dataclass(frozen=True)
class Review:
    id: int
    author: str
    is_bot: bool
    # In capitals, as REST has it.
    state: str
    # After a force-push GitHub may list the new head here. Trust only the webhook's.
    commit_id: str | None
    body: str
    submitted_at: datetime | None
    # Whether its author may push now. Only GraphQL says.
    can_write: bool | None = None
    # Its author's number, and the name on their profile, which only GraphQL gives.
    author_id: int | None = None
    author_name: str | None = None


@dataclass(frozen=True)
class Overview:
    """One read of a pull request. A list that did not come whole is None, or is left out."""

    pull: Pull
    reviews: list[Review] | None
    # Labellings, retargetings and the ends of drafts. They have no ids.
    events: list[IssueEvent] | None
    checks: Mapping[str, list[Reported]]
    # Of each commit, the account that wrote it, if that is a person's, and the address.
    authors: list[tuple[str, str]] | None


@dataclass(frozen=True)
class ReviewComment:
    id: int
    author: str
    path: str
    # In the commit on which it was made. `hunk` is the diff down to that line.
    line: int | None
    first_line: int | None
    hunk: str
    review: int | None
    # The comment that began its thread.
    thread: int
    body: str
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class AsyncMerge:
    # pending, merged, enqueued or failed.
    status: str
    uuid: str | None
    sha: str | None
    message: str


@dataclass(frozen=True)
class Activity:
    id: int
    # push, force_push, branch_creation, branch_deletion, pr_merge or merge_queue_merge.
    kind: str
    actor: str
    is_bot: bool
    before: str | None
    after: str | None
    at: datetime


@dataclass(frozen=True)
class CheckRun:
    id: int
    name: str
    head_sha: str
    app_id: int | None
    app_slug: str
    suite_id: int | None
    status: str
    conclusion: str | None
    external_id: str
    title: str
    summary: str
    text: str
    started_at: datetime | None
    completed_at: datetime | None = None
    url: str = ""


@dataclass(frozen=True)
class Status:
    id: int
    context: str
    state: str
    creator: str
    description: str
    created_at: datetime
    url: str = ""


@dataclass(frozen=True)
class Deployment:
    id: int
    sha: str
    environment: str
    creator: str
    # Of its latest status; None before the first.
    state: str | None
    url: str
    succeeded_at: datetime | None = None
