"""The job `labels`: creates the App's labels in each repository, once.

One job does them all in turn, so that a large installation's writes crowd out no others.
"""

import structlog
from sqlalchemy import select

from forge.errors import GitHubError
from handlers.repository import Repository
from handlers.services import Services
from ledger.work import Repo, Sweep
from policies.messages.labels import LABELS

RETRY_SECONDS = 1800

log = structlog.get_logger()


def create_labels(services: Services) -> None:
    labelled = select(Sweep.repo).filter_by(has_labels=True)
    query = select(Repo).filter_by(active=True).where(Repo.id.not_in(labelled))
    with services.store.read() as db:
        rows = list(db.scalars(query.order_by(Repo.since.desc())))
    pauses = []
    for row in rows:
        repo = Repository(services, row)
        if wait := repo.github.seconds_until_spare():
            pauses.append(wait)
        elif services.jobs.stopping.is_set() or not _label(repo):
            pauses.append(RETRY_SECONDS)
    if pauses:
        with services.store.write() as db:
            services.jobs.wake(db, "labels", min(pauses))


def _label(repo: Repository) -> bool:
    try:
        present = {name.lower() for name in repo.github.labels()}
        for name, (color, description) in LABELS.items():
            if name not in present:
                repo.github.create_label(name, color, description)
    except GitHubError as error:
        log.warning("labels_put_off", repo=repo.id, cause=str(error))
        return False
    with repo.store.write() as db:
        sweep = db.get(Sweep, repo.id) or Sweep(repo=repo.id)
        sweep.has_labels = True
        db.add(sweep)
    return True
