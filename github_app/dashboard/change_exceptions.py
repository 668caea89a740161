"""The exceptions that concern one change."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from handlers.exceptions.raising import raised_in
from handlers.outputs import CLOCK_SLACK
from ledger.audit import AuditException
from ledger.line import Landing
from ledger.work import Change


def raised_for(db: Session, change: Change) -> list[AuditException]:
    """By its pull request, and not by thread: with Issues off, a push borrows one."""
    if change.pull is None:
        return []
    query = select(AuditException).filter_by(repo=change.repo, pull=change.pull)
    return list(db.scalars(query.order_by(AuditException.id)))


def taken_off_by(db: Session, change: Change, landing: Landing | None) -> AuditException | None:
    """The push that took it off its target. Only the signed record names the commits."""
    if landing is None or landing.commit is None:
        return None
    since = (change.merged_at or landing.created_at) - CLOCK_SLACK
    later = select(AuditException).filter_by(repo=change.repo, cause="push")
    later = later.where(AuditException.happened_at >= since)
    if not db.scalar(select(later.exists())):
        return None
    for one in reversed(raised_in(db, change.repo)):
        if one.lands_on == landing.lands_on and landing.commit in one.removed:
            same = {"branch": one.branch, "commit": one.commit, "happened_at": one.happened_at}
            return db.scalar(later.filter_by(**same).order_by(AuditException.id.desc()).limit(1))
        if one.lands_on == landing.lands_on and landing.commit in one.commits and not one.statement:
            break  # It was put back.
    return None
