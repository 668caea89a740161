"""Works through one repository's deliveries in the order in which they arrived."""

from collections.abc import Callable
from functools import lru_cache, partial

import structlog

from forge.errors import Forbidden, NotFound, Uninstalled
from forge.parsers import Json, parse_repo
from forge.types import RepoInfo
from handlers.installations import admit, sync_installations
from handlers.intake import checks, commands, labels, pulls, pushes, recovery, reviews
from handlers.intake.effects import Effects
from handlers.repository import Repository
from handlers.services import Services
from ledger import deliveries
from ledger.deliveries import Delivery
from ledger.work import Repo

BATCH = 100

READERS: dict[str, Callable[[Effects, Json], None]] = {
    "issues": labels.on_issue,
    "issue_comment": commands.on_comment,
    "pull_request": pulls.on_pull,
    "pull_request_review": reviews.on_review,
    "push": pushes.on_push,
    "check_run": checks.on_check_run,
    "check_suite": checks.on_check_suite,
    "status": checks.on_status,
    "deployment_status": checks.on_deployment_status,
    "merge_group": pulls.on_merge_group,
    "repository_ruleset": pulls.on_rules,
    "branch_protection_rule": pulls.on_rules,
    recovery.EVENT: recovery.recover,
}
# A payload of another shape than we know, or about something that is gone or not ours to see.
# Trying again would only hold up the deliveries behind it.
_HOPELESS = (
    *(KeyError, TypeError, ValueError, AttributeError),
    *(NotFound, Forbidden, Uninstalled),
)

log = structlog.get_logger()


def take_in(services: Services, repo_id: int) -> None:
    while True:
        with services.store.read() as db:
            batch = deliveries.pending(db, repo_id, BATCH)
        if not batch:
            return
        done: list[tuple[Delivery, Effects | None]] = []
        # A burst names the same repository over and over, so it is looked up once a batch.
        served = lru_cache(maxsize=1)(partial(_served, services, repo_id))
        for delivery in batch:
            effects = _read(services, delivery, served)
            done.append((delivery, effects))
            # A later delivery may ask whether this one's act is on record.
            if delivery is batch[-1] or (effects and effects.acts):
                _commit(services, done)
                done = []


def _commit(services: Services, done: list[tuple[Delivery, Effects | None]]) -> None:
    with services.store.write() as db:
        for _, effects in done:
            if effects:
                effects.commit(db)
        deliveries.mark_done(db, *(delivery for delivery, _ in done))


def _read(
    services: Services, delivery: Delivery, served: Callable[[int, RepoInfo], Repo | None]
) -> Effects | None:
    reader = READERS.get(delivery.event)
    try:
        payload = delivery.payload
        if reader and "installation" in payload:
            row = served(payload["installation"]["id"], parse_repo(payload["repository"]))
            # A new one each time, since it remembers permissions and branches.
            repo = Repository(services, row) if row and row.active else None
        else:
            _follow_installation(services, delivery.event, payload)
            repo = Repository.open(services, delivery.repo) if reader else None
        if repo is None or reader is None:
            return None
        effects = Effects(repo, delivery.received_at)
        reader(effects, delivery.payload)
    except _HOPELESS as error:
        log.warning("delivery_ignored", guid=delivery.guid, kind=delivery.event, cause=repr(error))
        return None
    return effects


def _served(services: Services, repo_id: int, installation: int, told: RepoInfo) -> Repo | None:
    admit(services, installation, told)
    with services.store.read() as db:
        return db.get(Repo, repo_id)


def _follow_installation(services: Services, event: str, payload: Json) -> None:
    action = payload.get("action")
    if event == "installation_repositories" and action == "added":
        for added in payload["repositories_added"]:
            admit(services, payload["installation"]["id"], parse_repo(added))
    elif event in ("installation", "installation_repositories", "installation_target") or (
        event == "repository" and action in ("deleted", "transferred")
    ):
        sync_installations(services)
    elif event == "repository" and "installation" in payload:
        admit(services, payload["installation"]["id"], parse_repo(payload["repository"]))
