"""The tables of the work itself. Each says which job writes it. `repo` is GitHub's id."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from ledger.base import Base, now


class Repo(Base):
    """By intake, and by the sweep of installations."""

    __tablename__ = "repos"
    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    installation: Mapped[int]
    full_name: Mapped[str]
    trunk: Mapped[str]
    active: Mapped[bool] = mapped_column(default=True)
    since: Mapped[datetime] = mapped_column(default_factory=now)


class Sweep(Base):
    """By the repo job: what it last saw."""

    __tablename__ = "sweeps"
    repo: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    # The latest update that GitHub has listed, by its own clock.
    watermark: Mapped[datetime | None] = mapped_column(default=None)
    has_labels: Mapped[bool] = mapped_column(default=False)
    # The last time that anything had moved. A busy repository is swept more often.
    busy_at: Mapped[datetime | None] = mapped_column(default=None)


class Trunk(Base):
    """By the trunk job: the commit that it last saw, and the version of the base policy."""

    __tablename__ = "trunks"
    repo: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    commit: Mapped[str]
    base_policy: Mapped[str | None] = mapped_column(default=None)


class Act(Base):
    """By intake: something that a person did, as it was at the time."""

    __tablename__ = "acts"
    __table_args__ = (
        Index("acts_by_key", "repo", "key", unique=True),
        Index("acts_by_number", "repo", "number"),
        Index("acts_by_branch", "repo", "branch"),
        Index("acts_by_kind", "repo", "kind"),
    )
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    repo: Mapped[int]
    # The same act has the same key, however often and by whichever way it arrives.
    key: Mapped[str]
    kind: Mapped[str]
    actor: Mapped[str]
    # When it was done, by GitHub's clock, and when it reached us, by ours.
    at: Mapped[datetime]
    received_at: Mapped[datetime]
    number: Mapped[int | None] = mapped_column(default=None)
    branch: Mapped[str | None] = mapped_column(default=None)
    data: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)


class CheckHint(Base):
    """By intake: what webhooks said of a check. It decides when to look, never what passed."""

    __tablename__ = "check_hints"
    repo: Mapped[int] = mapped_column(primary_key=True)
    head: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    # passed, failed or running.
    state: Mapped[str]
    at: Mapped[datetime] = mapped_column(default_factory=now)


class Change(Base):
    """By its change job: the state last published. `number` is a node's issue or a pull request."""

    __tablename__ = "changes"
    __table_args__ = (
        Index("changes_by_pull", "repo", "pull"),
        Index("changes_by_branch", "repo", "branch"),
        Index("changes_by_head", "repo", "head"),
        Index("changes_by_parent", "repo", "parent"),
        Index("changes_by_state", "repo", "state"),
    )
    repo: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    is_node: Mapped[bool]
    # planning, building, open, blocked, escalated, landed or aborted (a closed pull request too).
    state: Mapped[str] = mapped_column(default="open")
    title: Mapped[str] = mapped_column(default="")
    pull: Mapped[int | None] = mapped_column(default=None)
    # None for a fork.
    branch: Mapped[str | None] = mapped_column(default=None)
    # Its pull request's base branch; and the target that its stack lands on, as in ledger/line.py.
    target: Mapped[str | None] = mapped_column(default=None)
    lands_on: Mapped[str] = mapped_column(default="", server_default="")
    parent: Mapped[int | None] = mapped_column(default=None)
    head: Mapped[str | None] = mapped_column(default=None)
    base: Mapped[str | None] = mapped_column(default=None)
    # [{code, text, who}], in Markdown: the answer to "why has this not merged?".
    blockers: Mapped[list[Any]] = mapped_column(default_factory=list)
    # policies.model.waits: a Wait for each blocker that is somebody's to clear now, and Notes.
    waits: Mapped[list[Any]] = mapped_column(default_factory=list, server_default="[]")
    notes: Mapped[dict[str, Any]] = mapped_column(default_factory=dict, server_default="{}")
    # Required checks by name: passed, failed, running or missing.
    checks: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    # policies.evidence.facts.LandingFacts, for the head.
    facts: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    # It bears `foureyes:merge` from someone who may set it.
    merge_asked: Mapped[bool] = mapped_column(default=False)
    # Since when it may be in the line, and policies.model.line.Entry.
    eligible_at: Mapped[datetime | None] = mapped_column(default=None)
    entry: Mapped[dict[str, Any]] = mapped_column(default_factory=dict, server_default="{}")
    # Its head holds only released work, its ancestors' included.
    released: Mapped[bool] = mapped_column(default=False)
    # Unreleased work is about to go onto its branch, so its children need a marked head.
    incoming: Mapped[bool] = mapped_column(default=False)
    # A push that is recorded and not yet seen to have happened.
    pushing: Mapped[str | None] = mapped_column(default=None)
    # {progress, reason, until}: GitHub refused to update the branch, so do not ask again too soon.
    stuck: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    pushers: Mapped[list[Any]] = mapped_column(default_factory=list)
    pushers_head: Mapped[str | None] = mapped_column(default=None)
    # A node's: its epoch, the commit that work in progress is built on, the issues that it
    # covers, what it hands down to its children, and the budget that they inherit.
    epoch: Mapped[str | None] = mapped_column(default=None)
    onto: Mapped[str | None] = mapped_column(default=None)
    issues: Mapped[list[Any]] = mapped_column(default_factory=list)
    for_children: Mapped[dict[str, Any]] = mapped_column("bequest", default_factory=dict)
    budget: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    # A digest of its head, reviews and checks. One that is set aside returns when this moves.
    progress: Mapped[str] = mapped_column(default="")
    # It was merged into a target in our time and under a policy, so it must have a Landing.
    needs_landing: Mapped[bool] = mapped_column(default=False)
    # When its pull request was opened, or a node's work first asked for; and when it was merged.
    began_at: Mapped[datetime | None] = mapped_column(default=None)
    merged_at: Mapped[datetime | None] = mapped_column(default=None)
    # When its job last began to read GitHub, so that a sweep wakes only what has moved since.
    looked_at: Mapped[datetime] = mapped_column(default_factory=now)
    updated_at: Mapped[datetime] = mapped_column(default_factory=now)


class Head(Base):
    """By its change job: a commit that a change has had at its tip, and the base of its diff."""

    __tablename__ = "heads"
    __table_args__ = (Index("heads_by_change", "repo", "number"),)
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    repo: Mapped[int]
    number: Mapped[int]
    commit: Mapped[str]
    base: Mapped[str]
    target: Mapped[str]
    lands_on: Mapped[str] = mapped_column(default="", server_default="")
    parent: Mapped[int | None] = mapped_column(default=None)
    # seen (a person's), built, restacked, shown (a draft that waits for release), or queued
    # (a commit of GitHub's merge queue on which the App's checks passed).
    origin: Mapped[str] = mapped_column(default="seen")
    # For a built head: the attempts that it publishes.
    attempts: Mapped[list[Any]] = mapped_column(default_factory=list)
    at: Mapped[datetime] = mapped_column(default_factory=now)


class Attempt(Base):
    """By its change job."""

    __tablename__ = "attempts"
    __table_args__ = (
        Index("attempts_by_node", "repo", "node"),
        Index("attempts_by_issue", "repo", "issue"),
        # With all that the plots read, so that they need not open the rows.
        Index("attempts_by_end", "ended_at", "repo", "number", "state", "ended_in", "failed_check"),
    )
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    repo: Mapped[int]
    node: Mapped[int]
    issue: Mapped[int]
    epoch: Mapped[str]
    # Counts up for the issue, through all epochs.
    number: Mapped[int]
    # build, radius, gate1, verify, accepted, failed, blocked, escalated or superseded.
    state: Mapped[str] = mapped_column(default="build")
    # The state that it had before it ended. Empty until then, and where that was not recorded.
    ended_in: Mapped[str] = mapped_column(default="", server_default="")
    # The node's base at the time; the node's work on that base; and this attempt's on top.
    onto: Mapped[str]
    start: Mapped[str]
    commit: Mapped[str | None] = mapped_column(default=None)
    context: Mapped[int | None] = mapped_column(default=None)
    # What this attempt was told to put right, and the paths whose conflicts it resolves.
    feedback: Mapped[str] = mapped_column(default="")
    resolves: Mapped[list[Any]] = mapped_column(default_factory=list)
    # The required check whose failure it answers. If that passes after all, it is withdrawn.
    failed_check: Mapped[str | None] = mapped_column(default=None)
    # Why it failed, was blocked or escalated: one line, and the evidence. Both are plain text.
    why: Mapped[str] = mapped_column(default="")
    evidence: Mapped[str] = mapped_column(default="")
    test_run: Mapped[int | None] = mapped_column(default=None)
    verifier_run: Mapped[int | None] = mapped_column(default=None)
    # The head in which it reached the node's branch.
    published: Mapped[str | None] = mapped_column(default=None)
    created_at: Mapped[datetime] = mapped_column(default_factory=now)
    ended_at: Mapped[datetime | None] = mapped_column(default=None)


class Run(Base):
    """The change job inserts it and may set `cancel`. The run job writes the rest."""

    __tablename__ = "runs"
    __table_args__ = (
        Index("runs_by_key", "repo", "node", "key"),
        Index("runs_by_state", "state"),
        Index("runs_by_start", "started_at"),
        # With all that the plot of costs reads, so that it need not open the rows.
        Index("runs_by_role", "role", "started_at", "repo", "tokens", "money"),
    )
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    repo: Mapped[int]
    node: Mapped[int]
    issue: Mapped[int]
    # The attempt's number, if it is part of one.
    attempt: Mapped[int | None] = mapped_column(default=None)
    epoch: Mapped[str]
    role: Mapped[str]
    # What it is for: build, unit, base, verify, integration, e2e, trace, plan or oracle.
    purpose: Mapped[str]
    # The question that it answers. A lost run is asked again, as a new row with the same key.
    key: Mapped[str]
    # policies.runs.requests.RunRequest.
    request: Mapped[dict[str, Any]]
    cancel: Mapped[bool] = mapped_column(default=False)
    # queued, running, done, lost or cancelled.
    state: Mapped[str] = mapped_column(default="queued")
    # What keeps a queued run from starting: capacity or tokens.
    lacks: Mapped[str | None] = mapped_column(default=None)
    # For people: what a queued run waits for, or why one was lost.
    note: Mapped[str] = mapped_column(default="")
    # policies.runs.requests.RunResult, once done.
    result: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    # The end of its output so far.
    live_output: Mapped[str] = mapped_column(default="")
    worker: Mapped[str | None] = mapped_column(default=None)
    tokens: Mapped[int] = mapped_column(default=0)
    money: Mapped[float | None] = mapped_column(default=None)
    created_at: Mapped[datetime] = mapped_column(default_factory=now)
    started_at: Mapped[datetime | None] = mapped_column(default=None)
    ended_at: Mapped[datetime | None] = mapped_column(default=None)


class Context(Base):
    """By its change job: each version of what a node was told by its parent."""

    __tablename__ = "contexts"
    repo: Mapped[int] = mapped_column(primary_key=True)
    node: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    parent: Mapped[int]
    contract: Mapped[str]
    text: Mapped[str]
    at: Mapped[datetime] = mapped_column(default_factory=now)


class KeptCommit(Base):
    """By whichever job made it: a commit that GitHub does not have, as a git pack."""

    __tablename__ = "kept_commits"
    repo: Mapped[int] = mapped_column(primary_key=True)
    commit: Mapped[str] = mapped_column(primary_key=True)
    # Commits that must be present before the pack is.
    needs: Mapped[list[Any]]
    pack: Mapped[bytes]


class Output(Base):
    """By its change job: a comment, check or request that it wrote, so that it writes it once."""

    __tablename__ = "outputs"
    repo: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    # None from the moment that the write is intended until it is known to have happened.
    digest: Mapped[str | None] = mapped_column(default=None)
    github_id: Mapped[int | None] = mapped_column(default=None)
