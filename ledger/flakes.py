"""Failures of CI's checks, as webhooks told them, and which of them passed on the same code."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Index, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from ledger.base import Base, now
from ledger.line import Candidate


class CheckFailure(Base):
    """By intake. It feeds a plot, and decides nothing."""

    __tablename__ = "check_failures"
    __table_args__ = (
        Index("check_failures_by_tree", "repo", "tree"),
        Index("check_failures_by_time", "at", "repo", "name", "is_flaky"),
    )
    repo: Mapped[int] = mapped_column(primary_key=True)
    commit: Mapped[str] = mapped_column(primary_key=True)
    # A re-run stays in its suite, and another workflow's job of this name does not. 0 for a status.
    suite: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    # A candidate's, since the line tries a tree again as a new commit.
    tree: Mapped[str | None] = mapped_column(default=None)
    is_flaky: Mapped[bool] = mapped_column(default=False)
    at: Mapped[datetime] = mapped_column(default_factory=now)


@dataclass(frozen=True)
class CheckResult:
    repo: int
    commit: str
    suite: int
    name: str
    passed: bool


def note_result(db: Session, result: CheckResult) -> None:
    key = {name: getattr(result, name) for name in ("repo", "commit", "suite", "name")}
    tree = select(Candidate.tree).filter_by(repo=result.repo, commit=result.commit).limit(1)
    if not result.passed:
        if db.get(CheckFailure, key) is None:
            db.add(CheckFailure(**key, tree=db.scalar(tree)))
        return
    flaky = update(CheckFailure).values(is_flaky=True).execution_options(synchronize_session=False)
    db.execute(flaky.filter_by(**key))
    retried = (CheckFailure.tree == tree.scalar_subquery(), CheckFailure.commit != result.commit)
    db.execute(flaky.filter_by(repo=result.repo, name=result.name).where(*retried))
