"""Pull requests that are to be judged again when GitHub's limits have room."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from ledger.base import Base


class Backlog(Base):
    """Woken by the backlog job, and deleted by the change's own."""

    __tablename__ = "backlog"
    repo: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    # When GitHub last saw anything happen on it.
    active_at: Mapped[datetime] = mapped_column(index=True)
    added_at: Mapped[datetime]
    woken_at: Mapped[datetime | None] = mapped_column(default=None)
