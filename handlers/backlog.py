"""The job `backlog`: judges again, within GitHub's limits, what nobody is waiting for.

The most recently active pull requests go first.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from handlers.repository import Repository
from handlers.services import Services
from ledger.backlog import Backlog
from ledger.base import now
from ledger.queries import live_changes
from ledger.work import Repo

# Of one installation. Each holds a turn to write, which a landing's checks must wait for.
AT_ONCE = 2
# A pass that has not ended by then is failing, and has its own retries.
PATIENCE = timedelta(seconds=60)


def put_off(repo: Repository, db: Session, active_at: Mapping[int, datetime]) -> None:
    for number, at in active_at.items():
        if repo.services.operator.writes_per_hour:
            db.merge(Backlog(repo=repo.id, number=number, active_at=at, added_at=now()))
        else:
            repo.wake_change(db, number)
    if active_at and repo.services.operator.writes_per_hour:
        repo.services.jobs.wake(db, "backlog")


def judge_again(repo: Repository, db: Session, active_at: Mapping[int, datetime]) -> None:
    """All that is on record or in `active_at`: at once if it is being built or is to land."""
    later = dict(active_at)
    for change in live_changes(db, repo.id):
        at = later.pop(change.pull or 0, change.updated_at)
        if change.is_node or change.merge_asked or change.eligible_at:
            repo.wake_change(db, change.number)
        else:
            later[change.number] = at
    put_off(repo, db, later)


@contextmanager
def crossing_off(repo: Repository, number: int) -> Iterator[None]:
    """Around a pass over a change, whatever woke it."""
    started = now()
    yield
    with repo.store.read() as db:
        row = db.get(Backlog, (repo.id, number))
    if row:
        with repo.store.write() as db:
            done = delete(Backlog).filter_by(repo=repo.id, number=number)
            db.execute(done.where(Backlog.added_at <= started))
            repo.services.jobs.wake(db, "backlog")


def work_off(services: Services) -> None:
    with services.store.write() as db:
        db.execute(delete(Backlog).where(Backlog.repo.in_(select(Repo.id).filter_by(active=False))))
        db.execute(delete(Backlog).where(Backlog.woken_at < now() - PATIENCE))
        waiting = select(Repo.installation).where(Repo.id.in_(select(Backlog.repo))).distinct()
        for installation in db.scalars(waiting).all():
            _wake_next(services, db, installation)


def _wake_next(services: Services, db: Session, installation: int) -> None:
    own = Backlog.repo.in_(select(Repo.id).filter_by(installation=installation))
    woken = db.scalar(select(func.count(Backlog.woken_at)).where(own)) or 0
    rest = select(Backlog).filter_by(woken_at=None).where(own).order_by(Backlog.active_at.desc())
    pause = PATIENCE.total_seconds()
    for row in db.scalars(rest.limit(max(0, AT_ONCE - woken))).all():
        repo = Repository(services, db.get_one(Repo, row.repo))
        if wait := repo.github.seconds_until_spare():
            pause = wait
            break
        row.woken_at = now()
        repo.wake_change(db, row.number)
    services.jobs.wake(db, "backlog", pause)
