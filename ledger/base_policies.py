"""Each version of the base policy that the App has seen. The last is in force."""

from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Mapped, Session, mapped_column

from ledger.base import Base, now


class BaseVersion(Base):
    __tablename__ = "base_policies"
    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    repository: Mapped[str]
    is_private: Mapped[bool]
    # The file and its SHA-256; or else why there is none.
    content: Mapped[bytes | None]
    sha256: Mapped[str | None] = mapped_column(index=True)
    problem: Mapped[str | None]
    seen_at: Mapped[datetime] = mapped_column(default_factory=now)


def latest_base(db: Session, **columns: str) -> BaseVersion | None:
    query = select(BaseVersion).filter_by(**columns).order_by(BaseVersion.id.desc())
    return db.scalar(query.limit(1))
