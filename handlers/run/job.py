"""Takes a run from queued to done, lost or cancelled, and wakes its change at each step."""

import re
from collections.abc import Mapping
from typing import Any

from sqlalchemy.orm import Session

from forge.git_process import GitTimeout
from forge.mirror import RemoteError
from handlers.repository import APP_ACTOR, Repository
from handlers.run import messages
from handlers.run.admission import reason_to_wait, wake_waiting
from handlers.run.context import Lost, RunContext
from handlers.run.outside import OnGitHub
from handlers.run.perform import perform
from handlers.run.progress import Cancelled, RunRecorder, scope
from handlers.services import Services
from ledger import journal
from ledger.base import now
from ledger.work import Run
from policies.config import Policy
from policies.runs.capacity import fitted
from policies.runs.requests import RunRequest, RunResult
from policies.runs.roles import agent_for
from sandbox.gateway.prices import pricing

# Runs that end wake those that wait. This is for midnight, and for room on another machine.
LOOK_AGAIN_SECONDS = 30


def execute(services: Services, run_id: int) -> None:
    with services.store.read() as db:
        run = db.get(Run, run_id)
    if run is None or run.state not in ("queued", "running"):
        return
    job = _Job(services, run)
    repo = Repository.open(services, run.repo)
    try:
        if run.cancel or repo is None:
            raise Cancelled
        if run.state == "running":  # A key runs serially, so whoever started this is gone.
            raise Lost(messages.INTERRUPTED)
        if result := job.carry_out(repo):
            job.end("done", result=result)
    except Cancelled:
        job.end("cancelled")
    except (Lost, RemoteError, GitTimeout) as error:
        job.end("lost", note=str(error))
    except Exception as error:
        job.end("lost", note=messages.crashed(error))
        raise


class _Job:
    def __init__(self, services: Services, run: Run) -> None:
        self._services = services
        self._run = run
        self._progress = RunRecorder(services, run)

    def carry_out(self, repo: Repository) -> RunResult | None:
        """None if it must wait."""
        services, run, operator = self._services, self._run, self._services.operator
        request = RunRequest.model_validate(run.request)
        request = request.model_copy(update={"limits": fitted(request.limits, operator)})
        repo.need(*request.commits)
        policy = repo.policy_at(request.trunk).policy
        if policy is None:
            return RunResult(outcome="unfit", reason=messages.NO_POLICY)
        if not self._start(request, policy):
            return None
        short_name = re.sub(r"[^a-z0-9]+", "-", repo.name.rpartition("/")[2].lower())[:40]
        context = RunContext(
            f"{short_name}-issue-{run.issue}-{run.role}-{run.id}",
            repo.git,
            policy,
            services.sandbox,
            services.providers,
            operator.grant(repo.name),
            self._progress,
            self._progress.pricing,
            OnGitHub(repo, self._progress.poll),
        )
        result = perform(context, request)
        if result.commit:
            repo.keep(result.commit, [request.commit])
        return result

    def end(self, state: str, *, result: RunResult | None = None, note: str = "") -> None:
        with self._services.store.write() as db:
            run = db.get_one(Run, self._run.id)
            run.state, run.note, run.ended_at = state, note, now()
            run.result = result.model_dump(mode="json") if result else {}
            run.live_output = self._progress.live_output or run.live_output
            spent = {"tokens": run.tokens, "money": run.money}
            self._tell(db, "run_ended", {"state": state, "note": note, **spent, **run.result})
            wake_waiting(db, self._services)

    def _start(self, request: RunRequest, policy: Policy) -> bool:
        services = self._services
        agent = agent_for(policy, request.role)
        model = agent.model if agent else None
        self._progress.preset = agent.agent if agent else None
        self._progress.pricing = pricing(services.operator, model) if model else None
        with services.store.write() as db:
            run = db.get_one(Run, self._run.id)
            if lack := reason_to_wait(db, services, run, metered=model is not None):
                services.jobs.wake(db, f"run:{run.id}", LOOK_AGAIN_SECONDS)
                if run.lacks != lack:
                    run.lacks, run.note = lack, messages.WAITING_FOR[lack]
                    self._tell(db, "run_waiting", {"note": run.note})
                return False
            run.state, run.lacks, run.note, run.started_at = "running", None, "", now()
            run.worker = services.jobs.worker
            asked = request.model_dump(mode="json", exclude={"files"})
            self._tell(db, "run_started", {**asked, "worker": run.worker, "model": model})
            if request.files:
                journal.record(db, "run_prompt", APP_ACTOR, scope(run), {"files": request.files})
            wake_waiting(db, services)
        return True

    def _tell(self, db: Session, kind: str, data: Mapping[str, Any]) -> None:
        run = self._run
        about = {"role": run.role, "purpose": run.purpose}
        journal.record(db, kind, APP_ACTOR, scope(run), {**about, **data})
        self._services.jobs.wake(db, f"change:{run.repo}:{run.node}")
