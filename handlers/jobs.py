"""The jobs, by the first word of their keys."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import structlog

from forge.errors import NotFound, RateLimited, Unavailable, Uninstalled
from forge.git import GitError
from forge.mirror import RemoteError
from handlers.backlog import crossing_off, work_off
from handlers.base_policy import follow_base
from handlers.change.job import reconcile_change
from handlers.diagram import draw_stack
from handlers.installations import sync_installations
from handlers.intake.job import take_in
from handlers.line.job import run_line
from handlers.repository import Repository
from handlers.run.job import execute
from handlers.services import Services
from handlers.sweep.app import sweep_app, sweep_installations
from handlers.sweep.labels import create_labels
from handlers.sweep.repo import sweep_repository
from handlers.sweep.trunk import follow_trunk
from handlers.sweep.watch import watch_deliveries
from ledger.work import Run

Handler = Callable[[str], None]

log = structlog.get_logger()


class Delayed(Exception):
    """GitHub is away or wants us to wait. The job engine tries again, and raises no alarm."""

    transient = True

    def __init__(self, cause: Exception) -> None:
        super().__init__(str(cause))
        self.retry_after = getattr(cause, "retry_after", None)


def job_handlers(services: Services) -> dict[str, Handler]:
    def in_repository(job: Callable[..., None]) -> Handler:
        def handler(rest: str) -> None:
            repo_id, *numbers = map(int, rest.split(":"))
            if repo := Repository.open(services, repo_id):
                with _doubting_its_address(repo), _doubting_its_mirror(services, repo_id):
                    job(repo, *numbers)

        return handler

    def change(repo: Repository, number: int) -> None:
        with crossing_off(repo, number):
            reconcile_change(repo, number)

    def run(rest: str) -> None:
        with services.store.read() as db:
            row = db.get(Run, int(rest))
        if row:
            with _doubting_its_mirror(services, row.repo):
                execute(services, row.id)

    handlers: dict[str, Handler] = {
        "intake": lambda rest: take_in(services, int(rest)),
        "change": in_repository(change),
        "backlog": lambda _: work_off(services),
        "base": lambda _: follow_base(services),
        "diagram": in_repository(draw_stack),
        "run": run,
        "line": in_repository(run_line),
        "repo": in_repository(sweep_repository),
        "trunk": in_repository(follow_trunk),
        "app": lambda _: sweep_app(services),
        "installations": lambda _: sweep_installations(services),
        "labels": lambda _: create_labels(services),
        "watch": lambda _: watch_deliveries(services),
    }
    return {kind: partial(_patiently, handler) for kind, handler in handlers.items()}


@contextmanager
def _doubting_its_address(repo: Repository) -> Iterator[None]:
    """It may have been renamed, moved or taken away, with the webhook still to come or lost."""
    try:
        yield
    except (Uninstalled, RemoteError):
        with repo.store.write() as db:
            repo.services.jobs.wake(db, "installations")
        raise
    except NotFound:
        sync_installations(repo.services)
        if Repository.open(repo.services, repo.id):
            raise


@contextmanager
def _doubting_its_mirror(services: Services, repo_id: int) -> Iterator[None]:
    try:
        yield
    except GitError as error:
        if "unable to access" in str(error) or not services.mirrors.drop_if_damaged(repo_id):
            raise
        log.warning("mirror_dropped", repo=repo_id, cause=str(error))
        raise Delayed(error) from error


def _patiently(handler: Handler, rest: str) -> None:
    try:
        handler(rest)
    except (Unavailable, RateLimited, RemoteError, Uninstalled) as error:
        raise Delayed(error) from error
