"""The jobs, by the first word of their keys."""

from collections.abc import Callable
from functools import partial

from forge.errors import RateLimited, Unavailable, Uninstalled
from forge.mirror import RemoteError
from handlers.change.diagram import draw_stack
from handlers.change.job import reconcile_change
from handlers.intake.job import take_in
from handlers.line.job import run_line
from handlers.repository import Repository
from handlers.run import execute
from handlers.services import Services
from handlers.sweep.app import sweep_app, watch_deliveries
from handlers.sweep.repo import sweep_repository
from handlers.sweep.trunk import follow_trunk

Handler = Callable[[str], None]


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
                job(repo, *numbers)

        return handler

    handlers: dict[str, Handler] = {
        "intake": lambda rest: take_in(services, int(rest)),
        "change": in_repository(reconcile_change),
        "diagram": in_repository(draw_stack),
        "run": lambda rest: execute(services, int(rest)),
        "line": in_repository(run_line),
        "repo": in_repository(sweep_repository),
        "trunk": in_repository(follow_trunk),
        "app": lambda _: sweep_app(services),
        "watch": lambda _: watch_deliveries(services),
    }
    return {kind: partial(_patiently, services, handler) for kind, handler in handlers.items()}


def _patiently(services: Services, handler: Handler, rest: str) -> None:
    try:
        handler(rest)
    except (Unavailable, RateLimited, RemoteError) as error:
        raise Delayed(error) from error
    except Uninstalled as error:
        with services.store.write() as db:
            services.jobs.wake(db, "app", after=1)
        raise Delayed(error) from error
