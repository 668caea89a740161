"""Which repositories the App serves, and under which names."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from forge.errors import Forbidden, GitHubError, NotFound, Uninstalled
from handlers.backlog import judge_again
from handlers.repository import APP_ACTOR, Repository
from handlers.services import Services
from ledger import deliveries, journal
from ledger.work import Repo, Run
from policies.model.github import RepoInfo

_EVENTS = ("repository", "installation", "installation_repositories", "installation_target")


def serves(services: Services, name: str) -> bool:
    """Of an account or a repository. Anyone can install a public App, and spend our machines."""
    accounts = (services.github.identity().owner, *services.operator.accounts)
    return name.partition("/")[0].lower() in {account.lower() for account in accounts}


def served(db: Session) -> set[int]:
    return set(db.scalars(select(Repo.id).filter_by(active=True)))


def follow_event(services: Services, event: str) -> None:
    """These say only that something changed. GitHub's lists say what is so now."""
    if event in _EVENTS:
        with services.store.write() as db:
            services.jobs.wake(db, "installations")


def admit(services: Services, installation: int, told: RepoInfo) -> None:
    """A webhook can be old, so whatever it says that is news is checked with GitHub."""
    with services.store.read() as db:
        row = db.get(Repo, told.id)
    is_active = row is not None and row.active
    if row and is_active and _same(row, installation, told) and not told.archived:
        return
    if not is_active and not serves(services, told.full_name):
        return
    try:
        info = services.github.repo(installation, told.full_name).info()
    except (NotFound, Forbidden, Uninstalled):
        info = None
    wanted = info is not None and serves(services, info.full_name) and not info.archived
    with services.store.write() as db:
        if info is None or info.id != told.id:
            services.jobs.wake(db, "installations")
        elif wanted:
            _store(services, db, installation, info)
        else:
            _retire(db, info.id)


def sync_installations(services: Services) -> None:
    """An installation that cannot be read is left as it was, and raises once the rest are done."""
    with services.store.read() as db:
        before = {row.id: row for row in db.scalars(select(Repo).filter_by(active=True))}
    found: dict[int, tuple[int, RepoInfo]] = {}
    unread: dict[int, GitHubError] = {}
    for installation in services.github.installations():
        if serves(services, installation.account) and not installation.suspended:
            try:
                listed = services.github.repositories(installation.id)
            except GitHubError as error:
                unread[installation.id] = error
            else:
                found |= {info.id: (installation.id, info) for info in listed if not info.archived}
    with services.store.write() as db:
        for installation_id, info in found.values():
            _store(services, db, installation_id, info)
        for repo_id in before.keys() - found.keys():
            if before[repo_id].installation not in unread:
                _retire(db, repo_id)
    if unread:
        raise next(iter(unread.values()))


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
    if deliveries.bring_forward(db, info.id):
        services.jobs.wake(db, f"intake:{info.id}")
    judge_again(Repository(services, row), db, {})
    for key in (f"repo:{info.id}", "labels"):
        services.jobs.wake(db, key)


def _retire(db: Session, repo_id: int) -> None:
    if (row := db.get(Repo, repo_id)) and row.active:
        row.active = False
        unfinished = update(Run).filter_by(repo=repo_id).where(Run.state.in_(("queued", "running")))
        db.execute(unfinished.values(cancel=True))
        journal.record(db, "repository_retired", APP_ACTOR, journal.Scope(repo_id), {})
