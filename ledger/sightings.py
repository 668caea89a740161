"""The updates that a repository's sweep has seen lately, so that it follows each up once."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from ledger.base import Base


class Sighting(Base):
    """By the repo job."""

    __tablename__ = "sightings"
    repo: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    # By GitHub's clock, and by ours.
    updated_at: Mapped[datetime]
    first_seen_at: Mapped[datetime]
    # It was followed up after that second had ended, so nothing more can hide in it.
    settled: Mapped[bool] = mapped_column(default=False)
