"""The jobs `app` and `watch`: installations, missed deliveries and pruning."""

from collections import Counter
from datetime import timedelta

from sqlalchemy import delete

from forge.errors import NotFound, Unprocessable
from handlers.installations import sync_installations
from handlers.services import Services
from ledger import deliveries
from ledger.base import now
from ledger.work import CheckHint

APP_SWEEP_SECONDS = 6 * 3600
WATCH_SECONDS = 60
REDELIVERY_WINDOW = timedelta(days=3)
MAX_FAILED_ATTEMPTS = 3
MAX_FAILURES_READ = 1000
HINTS_KEPT = timedelta(days=1)
MIRROR_UNUSED_DAYS = 30


def sweep_app(services: Services) -> None:
    """Runs at start-up."""
    served = sync_installations(services)
    services.mirrors.prune(keep=served, unused_days=MIRROR_UNUSED_DAYS)
    with services.store.write() as db:
        db.execute(delete(CheckHint).where(CheckHint.at < now() - HINTS_KEPT))
        for key in ("watch", *(f"repo:{repo_id}" for repo_id in served)):
            services.jobs.wake(db, key)
        services.jobs.wake(db, "app", APP_SWEEP_SECONDS)


def watch_deliveries(services: Services) -> None:
    with services.store.write() as db:
        services.jobs.wake(db, "watch", WATCH_SECONDS)
    if services.operator.public_url is None:
        sync_installations(services)
        return
    # GitHub never tries a webhook again by itself.
    failures = services.github.deliveries(
        since=now() - REDELIVERY_WINDOW, failed_only=True, limit=MAX_FAILURES_READ
    )
    attempts = Counter(failure.guid for failure in failures)
    with services.store.read() as db:
        known = deliveries.known(db, attempts)
    for guid, failure in {failure.guid: failure for failure in reversed(failures)}.items():
        if guid not in known and attempts[guid] < MAX_FAILED_ATTEMPTS:
            try:
                services.github.redeliver(failure.id)
            except (NotFound, Unprocessable):
                continue  # Too old by now. The repository's sweep recovers what it can.
