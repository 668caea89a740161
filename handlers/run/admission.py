"""Reads what is running and what was spent, to ask whether one more run may start."""

from datetime import timedelta
from typing import Any, get_args

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from handlers.services import Services
from ledger.base import now
from ledger.work import Run
from policies.config.budget import Limits
from policies.runs.capacity import Lack, Tokens, fitted, must_wait

WOKEN_AT_ONCE = 4


def reason_to_wait(db: Session, services: Services, run: Run, *, metered: bool) -> Lack | None:
    """Call it in the transaction that starts the run, or two could take the same room."""

    def limits(request: dict[str, Any]) -> Limits:
        return fitted(Limits(**request["limits"]), services.operator)

    running = db.execute(
        select(Run.request, Run.worker, Run.tokens, Run.role).filter_by(state="running")
    ).all()
    ahead = [limits(stored) for stored, worker, *_ in running if worker == services.jobs.worker]
    # Room is held for the one that has waited longest, or small runs could keep a large one out.
    earlier = select(Run.request).filter_by(state="queued", lacks="capacity", cancel=False)
    ahead += map(limits, db.scalars(earlier.where(Run.id < run.id).order_by(Run.id).limit(1)))
    tokens = None
    if metered:
        midnight = now().replace(hour=0, minute=0, second=0, microsecond=0)
        lately = Run.started_at >= midnight - timedelta(days=1)  # this one has an index
        today = or_(Run.ended_at >= midnight, Run.state == "running")
        spent = db.scalar(select(func.sum(Run.tokens)).where(lately, today)) or 0
        left = (max(0, limits(s).tokens - used) for s, _, used, role in running if role != "runner")
        tokens = Tokens(spent, sum(left))
    return must_wait(services.operator, limits(run.request), ahead, tokens)


def wake_waiting(db: Session, services: Services) -> None:
    """The oldest few of each kind. Each that starts or ends wakes the next."""
    for lack in get_args(Lack):
        waiting = select(Run.id).filter_by(state="queued", lacks=lack).order_by(Run.id)
        for run_id in db.scalars(waiting.limit(WOKEN_AT_ONCE)).all():
            services.jobs.wake(db, f"run:{run_id}")
