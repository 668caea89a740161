"""The tables behind the evidence. Neither holds a private key."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from ledger.base import Base, now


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
    __table_args__ = (Index("evidence_by_state", "repo", "published"),)
    landing: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    repo: Mapped[int]
    pull: Mapped[int]
    # Text by name, within the pull request's folder on the audit branch.
    files: Mapped[dict[str, Any]]
    published: Mapped[bool] = mapped_column(default=False)
