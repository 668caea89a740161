"""Runs an agent: a Builder on a tree that it may write, and the others on one that they may not."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from handlers.run import messages
from handlers.run.bench import Lost, Session
from handlers.run.harvest import harvest
from policies.config import Agent, Policy
from policies.quotations import discreet_report
from policies.runs import Role, RunResult
from policies.transcript import Exchange
from sandbox.errors import OverLimit, Unfit
from sandbox.gateway import Gateway, Providers
from sandbox.gateway.providers import not_set_up
from sandbox.presets import GATEWAY_PORT, PRESETS, Launch, gateway_env, launch, missing_provider
from sandbox.workspace import Door

NOT_FOUND = 127
MAX_REPORT_DEPTH = 20


class _Halted(Exception):
    """The gateway has a reason to stop the run."""


def agent_for(policy: Policy, role: Role) -> Agent | None:
    if role in ("planner", "tracer"):
        return policy.verifier or policy.builder
    return {"builder": policy.builder, "verifier": policy.verifier}.get(role)


def lacks_provider(agent: Agent, providers: Providers) -> str | None:
    if not agent.model:
        return None
    if agent.agent:
        return missing_provider(agent.agent, agent.model, providers)
    return None if providers.anthropic or providers.openai else not_set_up("chat")


def run_agent(session: Session, agent: Agent) -> RunResult:
    if not agent.model:
        return _work(session, agent, None, None)
    if why := lacks_provider(agent, session.bench.providers):
        raise Unfit(why)
    result = None
    with _gateway(session, agent.model) as (gateway, door), suppress(_Halted):
        result = _work(session, agent, gateway, door)
    # Whatever the agent made of a refusal, the gateway knows why it was refused.
    if stop := gateway.stop:
        if stop.kind in ("provider", "record"):
            raise Lost(stop.detail)
        output = _shown(session)
        return RunResult(outcome="limit", limit=stop.kind, reason=stop.detail, output=output)
    assert result
    return result


@contextmanager
def _gateway(session: Session, model: str) -> Iterator[tuple[Gateway, Door]]:
    bench = session.bench

    def exchanged(exchange: Exchange) -> None:
        if session.granted:
            exchange = Exchange(**session.secrets.mask_all(exchange.model_dump(mode="json")))
        bench.watcher.exchanged(exchange)

    with (
        bench.sandbox.door(GATEWAY_PORT) as (path, door),
        Gateway(path, bench.providers, model, session.request.limits.tokens, exchanged) as gateway,
    ):
        yield gateway, door


def _work(session: Session, agent: Agent, gateway: Gateway | None, door: Door | None) -> RunResult:
    def poll() -> None:
        session.bench.watcher.poll()
        if gateway and gateway.stop:
            raise _Halted

    request, start = session.request, _launch(session, agent)
    env = {"FOUREYES_AGENT_ROLE": request.role, **request.environment, **session.granted}
    env |= start.env
    builds = request.role == "builder"
    try:
        with session.workspace(session.entries, door, poll) as workspace:
            if code := session.set_up(workspace):
                reason = messages.setup_failed(code)
                return RunResult(outcome="unfit", reason=reason, output=_shown(session))
            before = {entry.path: entry for entry in session.entries}
            if builds and session.bench.policy.setup:
                before = workspace.snapshot().entries
            code = session.step(
                request.role, start.command, lambda out: workspace.run(start.command, env, out)
            )
            if agent.agent and code == NOT_FOUND:
                program = PRESETS[agent.agent].program
                raise Unfit(messages.program_missing(program, session.image.name))
            report = session.secrets.mask_all(_report(workspace.result()))
            if report and session.sees_hidden:
                report = discreet_report(report, session.hidden_texts())
            result = RunResult(outcome="finished")
            if builds:
                result = harvest(session, before, workspace.snapshot())
    except OverLimit as over:
        reason = messages.over_limit(over.limit, request.limits)
        return RunResult(outcome="limit", limit=over.limit, reason=reason, output=_shown(session))
    return result.model_copy(
        update={"report": report, "exit_code": code, "output": _shown(session)}
    )


def _launch(session: Session, agent: Agent) -> Launch:
    if agent.command:
        return Launch(agent.command, gateway_env(agent.model) if agent.model else {})
    assert agent.agent and agent.model
    builds = session.request.role == "builder"
    return launch(agent.agent, "builder" if builds else "verifier", agent.model, agent.tools)


def _shown(session: Session) -> str:
    return messages.WITHHELD if session.sees_hidden else session.last_output


def _report(content: bytes | None) -> dict[str, Any] | None:
    def one_meaning(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("a key is given twice")
        return found

    try:
        report = json.loads(content or b"", object_pairs_hook=one_meaning)
        json.dumps(report, allow_nan=False)  # PostgreSQL stores no NaN
        return report if isinstance(report, dict) and _depth(report) <= MAX_REPORT_DEPTH else None
    except (ValueError, RecursionError):
        return None


def _depth(data: object) -> int:
    if isinstance(data, dict):
        data = list(data.values())
    return 1 + max(map(_depth, data), default=0) if isinstance(data, list) else 0
