"""The tables of the lines, and of what lands through them. `repo` is GitHub's id.

`lands_on` names a line's target. It is empty for the trunk, so that renaming that changes nothing.
"""

from datetime import datetime
from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from ledger.base import Base, now


class Line(Base):
    """By the line job."""

    __tablename__ = "lines"
    repo: Mapped[int] = mapped_column(primary_key=True)
    lands_on: Mapped[str] = mapped_column(primary_key=True, default="")
    # idle, testing, merging or stopped.
    state: Mapped[str] = mapped_column(default="idle")
    front: Mapped[int | None] = mapped_column(default=None)
    tip: Mapped[str | None] = mapped_column("trunk", default=None)
    # What the front waits for (checks or approval), since when, and until when.
    waits_for: Mapped[str | None] = mapped_column(default=None)
    since: Mapped[datetime | None] = mapped_column(default=None)
    deadline: Mapped[datetime | None] = mapped_column(default=None)
    # The issue whose closing resumes a stopped line.
    stop_issue: Mapped[int | None] = mapped_column(default=None)
    # Changes that left the line, by number: {progress, reason, until}. Each returns once it moves.
    set_aside: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    # policies.line.plan.Memory; and by number, policies.model.line.Place.
    memory: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    places: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    # By number, the checks that it failed only on candidates, and is to try on its own head.
    alone: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    # {reason, until, policy}: candidates give no result, so it goes one at a time.
    fallback: Mapped[dict[str, Any]] = mapped_column(default_factory=dict)
    # The seconds for which each of the last to land had the front.
    turns: Mapped[list[Any]] = mapped_column(default_factory=list)


class Landing(Base):
    """By the line job."""

    __tablename__ = "landings"
    __table_args__ = (
        Index("landings_by_pull", "repo", "pull"),
        Index("landings_by_state", "repo", "state"),
    )
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    repo: Mapped[int]
    number: Mapped[int]
    pull: Mapped[int]
    lands_on: Mapped[str] = mapped_column(default="", server_default="")
    # intended, then verified, mismatch or refused. Someone else's merge is observed.
    state: Mapped[str] = mapped_column(default="intended")
    head: Mapped[str]
    # Its target's commit before it, and the tree that was tested.
    trunk: Mapped[str]
    tree: Mapped[str]
    # merge, squash or rebase; unknown for someone else's.
    method: Mapped[str]
    # direct, async or queue; and GitHub's id for a merge that it has accepted and not yet made.
    route: Mapped[str] = mapped_column(default="direct")
    ticket: Mapped[str | None] = mapped_column(default=None)
    # Its target's commit after it.
    commit: Mapped[str | None] = mapped_column(default=None)
    merged_by: Mapped[str | None] = mapped_column(default=None)
    reason: Mapped[str] = mapped_column(default="")
    # policies.evidence.facts.LandingFacts.
    facts: Mapped[dict[str, Any]]
    # Its branch is gone, or is to stay.
    tidied: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default_factory=now)
    looked_at: Mapped[datetime | None] = mapped_column(default=None)
    ended_at: Mapped[datetime | None] = mapped_column(default=None)


class Candidate(Base):
    """By the line job: one try of one tree."""

    __tablename__ = "candidates"
    __table_args__ = (
        Index("candidates_by_tree", "repo", "tree"),
        Index("candidates_by_commit", "repo", "commit"),
        Index("candidates_by_age", "repo", "created_at"),
    )

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    repo: Mapped[int]
    lands_on: Mapped[str]
    # The change that it adds; and each change in it, as [number, head].
    number: Mapped[int]
    members: Mapped[list[Any]]
    is_scout: Mapped[bool] = mapped_column(default=False)
    # Its commit has this tree, and the target's tip of the time as its only parent.
    tip: Mapped[str]
    tree: Mapped[str]
    commit: Mapped[str | None] = mapped_column(default=None)
    # None where only the App's own tests run on it.
    branch: Mapped[str | None] = mapped_column(default=None)
    pull: Mapped[int | None] = mapped_column(default=None)
    # Its branch and pull request may exist, and no later candidate has taken them over.
    is_open: Mapped[bool] = mapped_column(default=False)
    # building, running, passed, failed or dropped; and for the last, why.
    state: Mapped[str] = mapped_column(default="building")
    reason: Mapped[str] = mapped_column(default="")
    # What it must pass; each check's state; and what those last came to.
    required: Mapped[list[str]]
    checks: Mapped[dict[str, Any]]
    verdict: Mapped[str] = mapped_column(default="running")
    # Its runs were seen to have begun while its target could not change what they test.
    has_begun: Mapped[bool] = mapped_column(default=False)
    # Its change has left the line for this failure, and starts afresh if it comes back.
    is_spent: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default_factory=now)
    looked_at: Mapped[datetime] = mapped_column(default_factory=now)
    ended_at: Mapped[datetime | None] = mapped_column(default=None)


class Port(Base):
    """By the original's change job: a backport or a revert. See policies.model.line.PortRecord."""

    __tablename__ = "ports"

    repo: Mapped[int] = mapped_column(primary_key=True)
    act: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    original: Mapped[int]
    target: Mapped[str]
    by: Mapped[str]
    at: Mapped[datetime]
    barred: Mapped[list[str]]
    before: Mapped[str]
    after: Mapped[str]
    title: Mapped[str]
    body: Mapped[str]
    branch: Mapped[str | None]
    opened: Mapped[int | None]
