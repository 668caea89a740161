"""Starting the runs that a decision wants, and cancelling those that it does not."""

from collections.abc import Sequence

from sqlalchemy import select

from handlers.repository import Repository
from ledger.work import Run
from policies.model.records import ACTIVE
from policies.runs.answers import WantedRun


def start(repo: Repository, node: int, wanted: Sequence[WantedRun]) -> bool:
    """Whether there was any to start."""
    new = {run.key: (run, run.request) for run in wanted if run.request}
    for run, request in new.values():
        for commit in filter(None, (request.commit, request.dependencies)):
            repo.keep_scratch(commit)
        row = Run(
            repo=repo.id,
            node=node,
            issue=run.issue,
            attempt=run.attempt,
            epoch=run.epoch,
            role=request.role,
            purpose=run.purpose,
            key=run.key,
            request=request.model_dump(mode="json"),
        )
        with repo.store.write() as db:
            db.add(row)
            db.flush()
            repo.services.jobs.wake(db, f"run:{row.id}")
    return bool(new)


def cancel_the_rest(repo: Repository, node: int, wanted: Sequence[WantedRun]) -> None:
    query = select(Run.id).filter_by(repo=repo.id, node=node, cancel=False)
    query = query.where(Run.state.in_(ACTIVE), Run.key.not_in([run.key for run in wanted]))
    with repo.store.read() as db:
        unwanted = db.scalars(query).all()
    for id in unwanted:
        with repo.store.write() as db:
            run = db.get_one(Run, id)
            run.cancel = True
            data = {"purpose": run.purpose}
            repo.record(db, "run_cancel_asked", data, node=node, issue=run.issue, run=id)
            repo.services.jobs.wake(db, f"run:{id}")
