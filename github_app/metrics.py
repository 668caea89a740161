"""Prometheus metrics. Gauges are read when they are asked for."""

from collections import Counter as Tally
from collections.abc import Iterator

from prometheus_client import REGISTRY, Counter, Summary, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from forge.app import GitHubApp
from ledger import deliveries, journal
from ledger.base import now
from ledger.schedule import Job, Worker
from ledger.store import Store

WEBHOOKS = Counter("foureyes_webhooks", "Webhooks answered, by HTTP status", ["status"])
GITHUB_SECONDS = Summary(
    "foureyes_github_request_seconds",
    "Calls to GitHub; status 0 is no answer",
    ["method", "status"],
)


def observe_github(method: str, status: int, seconds: float) -> None:
    GITHUB_SECONDS.labels(method, status).observe(seconds)


def exposition(store: Store, github: GitHubApp) -> bytes:
    return generate_latest(REGISTRY) + generate_latest(_Gauges(store, github))


class _Gauges(Collector):
    def __init__(self, store: Store, github: GitHubApp) -> None:
        self._store = store
        self._github = github

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._store.read() as db:
            jobs = db.scalars(select(Job)).all()
            pending, put_off = deliveries.count_pending(db), deliveries.count_put_off(db)
            workers = db.scalar(select(func.count()).select_from(Worker)) or 0
            entries = journal.head(db).seq
        by_state = GaugeMetricFamily("foureyes_jobs", "Jobs now", labels=["kind", "state"])
        states = Tally((job.key.partition(":")[0], _state(job)) for job in jobs)
        for labels, count in sorted(states.items()):
            by_state.add_metric(labels, count)
        yield by_state
        queued = [job.queued_at for job in jobs if job.queued_at and not job.worker]
        wait = (now() - min(queued)).total_seconds() if queued else 0
        yield GaugeMetricFamily("foureyes_queue_wait_seconds", "Age of the oldest queued job", wait)
        yield GaugeMetricFamily("foureyes_deliveries_pending", "Webhooks not yet handled", pending)
        yield GaugeMetricFamily("foureyes_deliveries_put_off", "Webhooks that failed", put_off)
        yield GaugeMetricFamily("foureyes_workers", "Workers not known to be dead", workers)
        yield GaugeMetricFamily("foureyes_journal_entries", "Length of the journal", entries)
        left = GaugeMetricFamily(
            "foureyes_github_requests_left", "Of the hourly rate limit", labels=["installation"]
        )
        for installation, requests in self._github.remaining_requests().items():
            left.add_metric([str(installation)], requests)
        yield left


def _state(job: Job) -> str:
    if job.failures:
        return "failing"
    return "running" if job.worker else "queued" if job.ticket else "sleeping"
