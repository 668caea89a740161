"""Which repositories an address may mean."""

from sqlalchemy import exists, func, select

from ledger.journal import JournalEntry
from ledger.store import Store
from ledger.work import Change, Repo, Sweep


def in_use(store: Store) -> list[Repo]:
    """An App may be installed on thousands that never use it, and each would cost a look-up."""
    has_changes = exists().where(Change.repo == Repo.id)
    has_labels = exists().where(Sweep.repo == Repo.id, Sweep.has_labels)
    query = select(Repo).where(Repo.active, has_changes | has_labels)
    with store.read() as db:
        return list(db.scalars(query.order_by(func.lower(Repo.full_name))))


def named(store: Store, name: str) -> list[Repo]:
    """A deleted repository and its successor can share a name for a while."""
    query = select(Repo).where(Repo.active, func.lower(Repo.full_name) == name.lower())
    with store.read() as db:
        return list(db.scalars(query))


def once_named(store: Store, name: str) -> list[Repo]:
    """The journal has each name under which a repository was served. The latest holder is first."""
    with store.read() as db:
        repos = {repo.id: repo for repo in db.scalars(select(Repo).filter_by(active=True))}
        served = select(JournalEntry.seq, JournalEntry.repo, JournalEntry.data).where(
            JournalEntry.repo.in_(select(Repo.id).filter_by(active=True)),
            JournalEntry.kind == "repository_served",
        )
        entries = sorted(db.execute(served), reverse=True)
    wanted = name.lower()
    holders = (repos[id] for _, id, data in entries if str(data["full_name"]).lower() == wanted)
    return [repo for repo in dict.fromkeys(holders) if repo.full_name.lower() != wanted]


def any_served(store: Store) -> Repo | None:
    with store.read() as db:
        return db.scalar(select(Repo).filter_by(active=True).order_by(Repo.id.desc()).limit(1))
