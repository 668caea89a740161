"""The job `base`: keeps the base policy in the store, and has every repository follow a change."""

from sqlalchemy import func, select

from forge.errors import Forbidden, NotFound, Uninstalled
from handlers.installations import served, sync_installations
from handlers.repository import APP_ACTOR, Repository
from handlers.services import Services
from ledger import journal
from ledger.base_policies import BaseVersion, latest_base
from ledger.work import Repo
from policies.config import MAX_POLICY_BYTES, POLICY_PATH
from policies.config.file import BasePolicy

OUT_OF_REACH = "is in a repository that the App is not installed on"


def follow_base(services: Services) -> None:
    if name := services.operator.base_policy:
        if home_of(services, name) is None:
            sync_installations(services)
        read_base(services, name)


def read_afresh(repo: Repository) -> None:
    if (name := repo.services.operator.base_policy) and not repo.is_the_base:
        repo.base = read_base(repo.services, name)


def read_base(services: Services, name: str) -> BasePolicy:
    base, is_private, commit = from_github(home_of(services, name))
    with services.store.read() as db:
        last = latest_base(db, repository=name)
    if last and (last.sha256, last.problem, last.is_private) == (
        base.sha256,
        base.problem,
        is_private,
    ):
        return base
    with services.store.write() as db:
        db.add(
            BaseVersion(
                repository=name,
                is_private=is_private,
                content=base.content,
                sha256=base.sha256,
                problem=base.problem,
            )
        )
        data = {
            "repository": name,
            "commit": commit,
            "sha256": base.sha256,
            "problem": base.problem,
        }
        journal.record(db, "base_policy_changed", APP_ACTOR, journal.Scope(0), data)
        for repo_id in served(db):
            services.jobs.wake(db, f"trunk:{repo_id}")
    return base


def from_github(home: Repository | None) -> tuple[BasePolicy, bool, str | None]:
    """With whether it is private, and its commit."""
    try:
        info = home.github.info() if home else None
    except (NotFound, Forbidden, Uninstalled):
        info = None
    if home is None or info is None or info.id != home.id:
        return BasePolicy(None, OUT_OF_REACH), True, None
    tip = home.tip(info.default_branch)
    content = home.git.read(tip, POLICY_PATH) if tip else None
    problem = "is missing from its repository's default branch" if content is None else None
    return BasePolicy(content and content[: MAX_POLICY_BYTES + 1], problem), info.private, tip


def home_of(services: Services, name: str) -> Repository | None:
    query = select(Repo).filter_by(active=True).where(func.lower(Repo.full_name) == name)
    with services.store.read() as db:
        row = db.scalar(query)
    return Repository(services, row) if row else None
