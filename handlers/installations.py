"""Which repositories the App serves, and under which names."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from forge.errors import Forbidden, NotFound, Uninstalled
from forge.types import RepoInfo
from handlers.repository import APP_ACTOR
from handlers.services import Services
from ledger import journal
from ledger.queries import live_changes
from ledger.work import Repo, Run


def serves(services: Services, account: str) -> bool:
    """Anyone can install a public App, and would then spend the operator's machines and keys."""
    accounts = (services.github.identity().owner, *services.operator.accounts)
    return account.lower() in {name.lower() for name in accounts}


def admit(services: Services, installation: int, told: RepoInfo) -> None:
    """A webhook can be old, so whatever it says that is news is checked with GitHub."""
    with services.store.read() as db:
        row = db.get(Repo, told.id)
    if row and row.active and _same(row, installation, told) and not told.archived:
        return
    if not row and not serves(services, told.full_name.partition("/")[0]):
        return
    try:
        info = services.github.repo(installation, told.full_name).info()
    except (NotFound, Forbidden, Uninstalled):
        if row and row.active:
            sync_installations(services)
        return
    if info.id == told.id:
        served = serves(services, info.full_name.partition("/")[0]) and not info.archived
        with services.store.write() as db:
            if served:
                _store(services, db, installation, info)
            else:
                _retire(db, info.id)


def sync_installations(services: Services) -> list[int]:
    """Returns the ids of all the repositories that are served."""
    with services.store.read() as db:
        before = set(db.scalars(select(Repo.id).filter_by(active=True)))
    found = {
        info.id: (installation.id, info)
        for installation in services.github.installations()
        if serves(services, installation.account) and not installation.suspended
        for info in services.github.repositories(installation.id)
        if not info.archived
    }
    with services.store.write() as db:
        for installation_id, info in found.values():
            _store(services, db, installation_id, info)
        for repo_id in before - found.keys():
            _retire(db, repo_id)
    return list(found)


def _same(row: Repo, installation: int, info: RepoInfo) -> bool:
    named = (installation, info.full_name, info.default_branch or row.trunk)
    return (row.installation, row.full_name, row.trunk) == named


def _store(services: Services, db: Session, installation: int, info: RepoInfo) -> None:
    row = db.get(Repo, info.id)
    if row and row.active and _same(row, installation, info):
        return
    names = {"installation": installation, "full_name": info.full_name}
    row = row or Repo(id=info.id, installation=installation, full_name="", trunk="")
    row.installation, row.full_name, row.trunk = installation, info.full_name, info.default_branch
    row.active = True
    db.add(row)
    scope = journal.Scope(info.id)
    journal.record(db, "repository_served", APP_ACTOR, scope, names | {"trunk": row.trunk})
    services.jobs.wake(db, f"repo:{info.id}")
    for change in live_changes(db, info.id):
        services.jobs.wake(db, f"change:{info.id}:{change.number}")


def _retire(db: Session, repo_id: int) -> None:
    if (row := db.get(Repo, repo_id)) and row.active:
        row.active = False
        unfinished = update(Run).filter_by(repo=repo_id).where(Run.state.in_(("queued", "running")))
        db.execute(unfinished.values(cancel=True))
        journal.record(db, "repository_retired", APP_ACTOR, journal.Scope(repo_id), {})
