"""The tables behind the evidence. Neither holds a private key."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index, false
from sqlalchemy.orm import Mapped, mapped_column

from ledger.base import Base, now

# Kinds of acts: closing or deleting an open exception's issue, `/foureyes status` on such an issue,
# and rewriting a target.
THREAD_ENDED, THREAD_STATUS, FORCE_PUSH = "exception_thread_ended", "exception_status", "force_push"


class SigningKey(Base):
    """Its private half is derived from the App's key and `salt`, so a copy of this cannot sign."""

    __tablename__ = "signing_keys"
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    keyid: Mapped[str] = mapped_column(unique=True)
    public_pem: Mapped[str]
    salt: Mapped[bytes]
    # The latest head of the journal that this key has signed.
    seal: Mapped[bytes]
    created_at: Mapped[datetime] = mapped_column(default_factory=now)


class Evidence(Base):
    """By the trunk job: what it signed for a landing, kept until and after it is on GitHub."""

    __tablename__ = "evidence"
    __table_args__ = (
        Index("evidence_by_state", "repo", "published"),
        Index("evidence_to_judge", "repo", "judged"),
    )
    landing: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    repo: Mapped[int]
    pull: Mapped[int]
    # Text by name, within the pull request's folder on the audit branch.
    files: Mapped[dict[str, Any]]
    published: Mapped[bool] = mapped_column(default=False)
    # It was searched for an exception.
    judged: Mapped[bool] = mapped_column(default=False, server_default=false())


class KeptRecord(Base):
    """By the trunk job: a signed version of a control, or a step in an exception's course."""

    __tablename__ = "records"
    __table_args__ = (
        Index("records_by_subject", "repo", "subject"),
        Index("records_by_state", "repo", "published"),
    )
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    repo: Mapped[int]
    # Records on one subject form a chain.
    subject: Mapped[str]
    path: Mapped[str]
    signed: Mapped[str]
    published: Mapped[bool] = mapped_column(default=False)


class AuditException(Base):
    """By the trunk job: something that reached a target outside the rules."""

    __tablename__ = "exceptions"
    __table_args__ = (
        Index("exceptions_by_state", "state", "repo"),
        Index("exceptions_by_thread", "repo", "thread"),
    )
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    repo: Mapped[int]
    branch: Mapped[str]
    commit: Mapped[str]
    # policies.evidence.records.Cause.
    cause: Mapped[str]
    pull: Mapped[int | None]
    title: Mapped[str]
    by: Mapped[str | None]
    happened_at: Mapped[datetime]
    faults: Mapped[list[str]]
    # Logins, in lower case, that may not accept it: whoever wrote, pushed, merged or explained it.
    involved: Mapped[list[str]]
    # The pull request or issue on which it is discussed. None until it has one.
    thread: Mapped[int | None] = mapped_column(default=None)
    has_own_issue: Mapped[bool] = mapped_column(default=False)
    announced: Mapped[bool] = mapped_column(default=False)
    # The reply that shows the explanation.
    shown_by: Mapped[int | None] = mapped_column(default=None)
    # open, explained or accepted.
    state: Mapped[str] = mapped_column(default="open")
    explanation: Mapped[str] = mapped_column(default="")
    explained_by: Mapped[str | None] = mapped_column(default=None)
    explained_at: Mapped[datetime | None] = mapped_column(default=None)
    accepted_by: Mapped[str | None] = mapped_column(default=None)
    accepted_at: Mapped[datetime | None] = mapped_column(default=None)
    created_at: Mapped[datetime] = mapped_column(default_factory=now)

    def lose_thread(self) -> None:
        """It will be announced again, and its explanation shown again before it is accepted."""
        self.thread, self.announced, self.has_own_issue, self.shown_by = None, False, False, None


class ExceptionReply(Base):
    """By the trunk job: what comes of an act on an exception's thread."""

    __tablename__ = "exception_replies"
    __table_args__ = (Index("exception_replies_by_state", "repo", "posted"),)
    act: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    # The comment that it answers. Acts that are recovered are not stored in that order.
    answers: Mapped[int]
    repo: Mapped[int]
    thread: Mapped[int]
    text: Mapped[str] = mapped_column(default="")
    # close or reopen, if its issue is to be.
    then: Mapped[str] = mapped_column("action", default="")
    posted: Mapped[bool] = mapped_column(default=False)
    comment: Mapped[int | None] = mapped_column(default=None)

    @property
    def key(self) -> str:
        return f"exception-reply:{self.act}"


class Watched(Base):
    """By the trunk job: the commit up to which a target was searched for exceptions."""

    __tablename__ = "watched_targets"
    repo: Mapped[int] = mapped_column(primary_key=True)
    lands_on: Mapped[str] = mapped_column(primary_key=True)
    commit: Mapped[str]
    # A landing may have come and gone, which only the whole history shows.
    is_in_doubt: Mapped[bool] = mapped_column(default=False)
    # policies.audit.pushes.Wait.
    waiting_for: Mapped[str | None] = mapped_column(default=None)
    waiting_since: Mapped[datetime | None] = mapped_column(default=None)
    began_at: Mapped[datetime] = mapped_column(default_factory=now)
    # How far its force-pushes are known: from GitHub's list, and from webhooks.
    rewrites_read_at: Mapped[datetime] = mapped_column(default_factory=now)
    last_act: Mapped[int] = mapped_column(default=0)
