"""The jobs `app` and `installations`: they start every sweep, and prune."""

from datetime import timedelta

from sqlalchemy import delete

from handlers.installations import served, sync_installations
from handlers.services import Services
from ledger.base import now
from ledger.line import Candidate
from ledger.work import CheckHint

APP_SWEEP_SECONDS = 6 * 3600
HINTS_KEPT = timedelta(days=1)
CANDIDATES_KEPT = timedelta(days=30)
MIRROR_UNUSED_DAYS = 30


def sweep_app(services: Services) -> None:
    """Runs at start-up. It asks GitHub nothing, so no fault there keeps the others from running."""
    with services.store.write() as db:
        db.execute(delete(CheckHint).where(CheckHint.at < now() - HINTS_KEPT))
        old = Candidate.ended_at < now() - CANDIDATES_KEPT
        db.execute(delete(Candidate).filter_by(is_open=False).where(old))
        for key in (
            "installations",
            "watch",
            "labels",
            "backlog",
            "base",
            *(f"repo:{id}" for id in served(db)),
        ):
            services.jobs.wake(db, key)
        services.jobs.wake(db, "app", APP_SWEEP_SECONDS)
    prune_mirrors(services)


def sweep_installations(services: Services) -> None:
    with services.store.write() as db:
        services.jobs.wake(db, "installations", services.operator.sweep_seconds)
    sync_installations(services)
    if services.operator.base_policy:
        with services.store.write() as db:
            services.jobs.wake(db, "base")


def prune_mirrors(services: Services) -> None:
    """This worker's. A repository that is no longer served leaves no copy of its code."""
    with services.store.read() as db:
        kept = served(db)
    services.mirrors.prune(keep=kept, unused_days=MIRROR_UNUSED_DAYS)
