"""Works through one repository's deliveries in the order in which they arrived.

One that fails is put off and the rest go on. It then counts as late, which any webhook may be.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

import structlog
from sqlalchemy.orm import Session

from forge.errors import GitHubError, NotFound, RateLimited, Unavailable, Uninstalled
from forge.parsers import Json, parse_repo
from handlers.installations import admit, follow_event, serves
from handlers.intake import (
    checks,
    commands,
    labels,
    pulls,
    pushes,
    recovery,
    review_commands,
    reviews,
    rules,
)
from handlers.intake.effects import Effects
from handlers.outputs import Outputs
from handlers.repository import Repository
from handlers.services import Services
from ledger import deliveries
from ledger.base import now
from ledger.deliveries import Delivery
from ledger.jobs import Fenced
from ledger.work import Repo
from policies.messages import stuck
from policies.model.github import RepoInfo

BATCH = 100
# GitHub can answer 404 for a moment after something is made. After that, it is gone.
TRIES_WHEN_NOT_FOUND = 4

READERS: dict[str, Callable[[Effects, Json], None]] = {
    "issues": labels.on_issue,
    "issue_comment": commands.on_comment,
    "pull_request": pulls.on_pull,
    "pull_request_review": review_commands.on_review,
    "pull_request_review_thread": reviews.on_thread,
    "push": pushes.on_push,
    "check_run": checks.on_check_run,
    "check_suite": checks.on_check_suite,
    "status": checks.on_status,
    "deployment_status": checks.on_deployment_status,
    "merge_group": pulls.on_merge_group,
    "repository_ruleset": rules.on_rules,
    "branch_protection_rule": rules.on_rules,
    recovery.EVENT: recovery.recover,
}

Served = Callable[[int, RepoInfo], Repo | None]
Outcome = Effects | Exception | None

log = structlog.get_logger()


class _Retired(Exception):
    """The repository is not served now, but may be again, as after a suspension."""


def take_in(services: Services, repo_id: int) -> None:
    # What arrives after a short batch has its own wake-up. Chasing it would mean a commit for each.
    more, burst = True, False
    while more and not burst and not services.jobs.stopping.is_set():
        with services.store.read() as db:
            batch = deliveries.pending(db, repo_id, BATCH)
            more = len(batch) == BATCH
            burst = more and deliveries.in_a_burst(db)
        _take_batch(services, repo_id, batch)
    with services.store.read() as db:
        due = now() if more else deliveries.next_retry(db, repo_id)
    if due:
        pause = deliveries.BURST_SECONDS if burst else (due - now()).total_seconds()
        with services.store.write() as db:
            services.jobs.wake(db, f"intake:{repo_id}", pause)


def _take_batch(services: Services, repo_id: int, batch: list[Delivery]) -> None:
    # A burst names the same repository over and over, so it is looked up once a batch.
    served = lru_cache(maxsize=1)(partial(_served, services, repo_id))
    read: dict[Delivery, Outcome] = {}
    for delivery in batch:
        try:
            outcome: Outcome = _read(services, delivery, served)
        except (RateLimited, Fenced):
            _commit(services, read)
            raise
        except Exception as error:
            outcome = error
            if delivery.failures + 1 == TRIES_WHEN_NOT_FOUND:
                _tell(services, delivery, error)
        read[delivery] = outcome
        # A later delivery may ask whether this one's act is on record.
        if delivery is batch[-1] or (isinstance(outcome, Effects) and outcome.acts):
            _commit(services, read)
            read = {}


def _read(services: Services, delivery: Delivery, served: Served) -> Effects | None:
    reader = READERS.get(delivery.event)
    if reader is None:
        follow_event(services, delivery.event)
        return None
    payload = delivery.payload
    if "installation" in payload and "repository" in payload:
        told = parse_repo(payload["repository"])
        row = served(payload["installation"]["id"], told)
        if row and not row.active and not serves(services, told.full_name):
            return None
    else:
        with services.store.read() as db:
            row = db.get(Repo, delivery.repo)
    if row is None:
        return None
    if not row.active:
        raise _Retired
    # A new one each time, since it remembers permissions and branches.
    effects = Effects(Repository(services, row), delivery.received_at)
    reader(effects, payload)
    return effects or None


def _tell(services: Services, delivery: Delivery, error: Exception) -> None:
    """Whoever acted would otherwise wait for an answer that is not coming."""
    repo, payload = Repository.open(services, delivery.repo), delivery.payload
    number = (payload.get("issue") or payload.get("pull_request") or payload).get("number")
    if repo is None or number is None or isinstance(error, Unavailable):
        return
    cause = str(error) if isinstance(error, GitHubError) else type(error).__name__
    with suppress(GitHubError):
        Outputs(repo, number).notice(number, f"event-failed:{cause}", stuck.event_failed(cause))


def _served(services: Services, repo_id: int, installation: int, told: RepoInfo) -> Repo | None:
    admit(services, installation, told)
    with services.store.read() as db:
        return db.get(Repo, repo_id)


def _commit(services: Services, read: dict[Delivery, Outcome]) -> None:
    with services.store.write() as db:
        done = []
        for delivery, outcome in read.items():
            if error := _apply(db, outcome) if isinstance(outcome, Effects) else outcome:
                _put_off(services, db, delivery, error)
            else:
                done.append(delivery)
        deliveries.mark_done(db, *done)


def _apply(db: Session, effects: Effects) -> Exception | None:
    try:
        with db.begin_nested():
            effects.commit(db)
    except Exception as error:
        return error
    return None


def _put_off(services: Services, db: Session, delivery: Delivery, error: Exception) -> None:
    about = {"guid": delivery.guid, "kind": delivery.event, "cause": str(error)}
    if isinstance(error, _Retired):
        row = db.get(Repo, delivery.repo)
        if row and not row.active:
            deliveries.shelve(db, delivery)
        return
    if isinstance(error, NotFound | Uninstalled):
        services.jobs.wake(db, "installations")
    if isinstance(error, NotFound) and delivery.failures + 1 >= TRIES_WHEN_NOT_FOUND:
        log.warning("delivery_dropped", **about)
        deliveries.mark_done(db, delivery)
        return
    if isinstance(error, GitHubError):
        log.warning("delivery_put_off", **about)
    else:
        log.error("delivery_put_off", **about, exc_info=error)
    deliveries.put_off(db, delivery)
