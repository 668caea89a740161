"""A request, carried out. It touches no table: all that is kept goes through the watcher."""

import structlog

from handlers.run import messages
from handlers.run.agent import run_agent
from handlers.run.context import Lost, RunContext, RunSession
from handlers.run.lock import run_lock
from handlers.run.runner import run_tests
from policies.config import Agent
from policies.runs.capacity import not_granted
from policies.runs.requests import RunRequest, RunResult
from policies.runs.roles import agent_for, is_a_judge
from policies.text.excerpts import storable
from sandbox.errors import Broken, EngineDown, NoOverlays, OverLimit, Unfit
from sandbox.images import Image

log = structlog.get_logger()


def perform(context: RunContext, request: RunRequest, image: Image | None = None) -> RunResult:
    """Raises Lost where there is no result. `image` stands in for the one that the policy gives."""
    policy = context.policy
    agent = agent_for(policy, request.role)
    try:
        if why := not_granted(request, context.grant):
            raise Unfit(why)
        if request.role != "runner" and agent is None:
            raise Unfit(messages.no_agent(request.role))
        if image is None:
            # What a new dependency installs could mislead a judge.
            allowed = None if is_a_judge(request.role) else request.dependencies
            image = context.image(request.trunk, allowed)
        session = RunSession(context, request, image)
        try:
            result = _run(session, agent)
        except NoOverlays as error:
            # Nothing has run yet. From now on, trees are held in memory.
            log.warning("no_overlays", cause=str(error))
            context.sandbox.engine.has_overlays = False
            result = _run(session, agent)
    except Unfit as error:
        result = RunResult(outcome="unfit", reason=storable(str(error)))
    except Broken as error:
        result = RunResult(outcome="failed", reason=str(error))
    except OverLimit as over:
        reason = messages.over_limit(over.limit, request.limits)
        result = RunResult(outcome="limit", limit=over.limit, reason=reason)
    except EngineDown as error:
        raise Lost(str(error)) from error
    return result.model_copy(
        update={
            "tree": context.git.tree(request.commit),
            "image": image.id if image else "",
            "image_content": image.content if image else "",
            "policy": policy.digest,
            "agent": (agent.agent or "command") if agent else None,
            "model": agent.model if agent else None,
        }
    )


def _run(session: RunSession, agent: Agent | None) -> RunResult:
    if session.request.locks:
        return run_lock(session)
    return run_agent(session, agent) if agent else run_tests(session)
