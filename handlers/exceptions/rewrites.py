"""Force-pushes that took off a target what the App never saw there."""

from collections import Counter
from datetime import timedelta

from sqlalchemy import select

from handlers.exceptions.raising import is_at_hand, raise_exception, raised_for, raised_on
from handlers.repository import Repository
from ledger.audit import FORCE_PUSH, Watched
from ledger.base import now
from ledger.work import Act
from policies.audit.pushes import Push
from policies.model.github import Activity

# For those whose webhook never came.
READ_EVERY = timedelta(hours=1)
PAGE = 100


def find_rewrites(repo: Repository, row: Watched) -> None:
    """`row` is up to date, so any other loss of commits is on record."""
    branch, started = row.lands_on or repo.trunk, now()
    query = select(Act).filter_by(repo=repo.id, kind=FORCE_PUSH).where(Act.id > row.last_act)
    with repo.store.read() as db:
        acts = db.scalars(query.order_by(Act.id)).all()
    if not acts and started - row.rewrites_read_at <= READ_EVERY:
        return
    heard = [
        Activity(0, FORCE_PUSH, act.actor, False, act.data["before"], act.data["after"], act.at)
        for act in acts
        if act.data["target"] == branch
    ]
    began = row.began_at.replace(microsecond=0)
    # A branch can be wound back from one commit twice, which only GitHub's list shows.
    times: Counter[str] = Counter()
    for one in reversed(repo.github.force_pushes(branch)):
        if one.before and one.at >= began:
            times[one.before] += 1
            _raise_if_unseen(repo, row, one, one.before, times[one.before])
    # That list can lag its webhooks.
    for one in heard:
        if one.before and one.at >= began:
            _raise_if_unseen(repo, row, one, one.before, 1)
    row.rewrites_read_at, row.last_act = started, acts[-1].id if acts else row.last_act
    with repo.store.write() as db:
        db.merge(row)


def _raise_if_unseen(
    repo: Repository, row: Watched, rewrite: Activity, before: str, nth: int
) -> None:
    told = Counter(sha for one in raised_on(repo, row.lands_on) for sha in one.removed)
    if told[before] >= nth:
        return
    standing = set(repo.git.touching(row.commit))
    taken = repo.git.touching(before) if is_at_hand(repo, before) else [before]
    if removed := tuple(sha for sha in taken if sha not in standing and told[sha] < nth):
        branch = row.lands_on or repo.trunk
        log = repo.github.branch_activity(branch, PAGE)
        pushers = tuple(one.actor for one in log if one.after in removed)
        found = raised_for(repo, branch, row.commit, Push(rewrite, (), removed, pushers))
        with repo.store.write() as db:
            raise_exception(repo, db, found, f"{branch} was wound back")
