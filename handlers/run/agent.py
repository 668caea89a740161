"""Runs an agent: a Builder or a planner in its tree, and a judge apart from it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from handlers.run import messages
from handlers.run.context import Lost, RunSession, SetupFailed
from handlers.run.filled import Filled
from handlers.run.harvest import harvest
from handlers.run.judge import Judge
from handlers.run.judge_tools import toolbox
from policies.config import Agent
from policies.config.budget import Limits
from policies.messages.prompt_parts import absent_note, with_note
from policies.runs.capacity import NODE_LIMITS
from policies.runs.requests import RunResult
from policies.runs.roles import ROLES, is_a_judge
from policies.text.quotations import discreet_report
from sandbox.errors import OverLimit, Unfit
from sandbox.gateway import Gateway, Providers
from sandbox.gateway.meter import MoneyBudget
from sandbox.gateway.prices import Pricing
from sandbox.gateway.providers import not_set_up
from sandbox.gateway.tools import Toolbox
from sandbox.gateway.wire.transcript import Exchange
from sandbox.presets import (
    GATEWAY_PORT,
    PRESETS,
    Launch,
    Model,
    gateway_env,
    launch,
    missing_provider,
)
from sandbox.tunnel import GatewayAddress, gateway_address
from sandbox.workspace import Workspace

NOT_FOUND = 127
MAX_REPORT_DEPTH = 20


class _Halted(Exception):
    """The gateway has a reason to stop the run."""


def lacks_provider(agent: Agent, providers: Providers) -> str | None:
    if not agent.model:
        return None
    if agent.agent:
        return missing_provider(agent.agent, agent.model, providers)
    return None if providers.anthropic or providers.openai else not_set_up("chat")


def lacks_price(model: str, pricing: Pricing | None, limits: Limits) -> str | None:
    return messages.no_price(model) if (limits.money or limits.node_money) and not pricing else None


def run_agent(session: RunSession, agent: Agent) -> RunResult:
    context, limits = session.context, session.request.limits
    context.watcher.check_node_budget(limits)
    if not agent.model:
        return _work(session, agent, None, None, None)
    if why := lacks_provider(agent, context.providers):
        raise Unfit(why)
    if why := lacks_price(agent.model, context.pricing, limits):
        raise Unfit(why)
    result = None
    tools = toolbox(session.request) if agent.agent and is_a_judge(session.request.role) else None
    with _gateway(session, agent.model, tools) as (gateway, address), suppress(_Halted):
        result = _work(session, agent, gateway, address, tools)
    # Whatever the agent made of a refusal, the gateway knows why it was refused.
    if stop := gateway.stop:
        if stop.kind in ("provider", "record"):
            raise Lost(stop.detail)
        return _stopped(session, stop.kind, stop.detail, result.commit if result else None)
    assert result
    return result


@contextmanager
def _gateway(
    session: RunSession, model: str, tools: Toolbox | None
) -> Iterator[tuple[Gateway, GatewayAddress]]:
    context, limits = session.context, session.request.limits
    money = MoneyBudget(limits.money, context.pricing) if limits.money and context.pricing else None

    def exchanged(exchange: Exchange) -> None:
        if session.granted:
            exchange = Exchange(**session.secrets.mask_all(exchange.model_dump(mode="json")))
        context.watcher.exchanged(exchange)

    with (
        gateway_address(GATEWAY_PORT) as address,
        Gateway(
            address.socket,
            context.providers,
            model,
            limits.tokens,
            exchanged,
            toolbox=tools,
            money=money,
        ) as gateway,
    ):
        yield gateway, address


def _work(
    session: RunSession,
    agent: Agent,
    gateway: Gateway | None,
    address: GatewayAddress | None,
    tools: Toolbox | None,
) -> RunResult:
    def poll() -> None:
        session.context.watcher.poll()
        session.context.watcher.check_node_budget(session.request.limits)
        if gateway and gateway.stop:
            raise _Halted

    request, start = session.request, _launch(session, agent)
    # The policy cannot point a program away from the gateway.
    start = Launch(start.command, agent.env | dict(start.env))
    result = RunResult(outcome="finished")
    try:
        if tools:
            code, answer = Judge(session, address, poll).run_preset(start, tools)
        elif is_a_judge(request.role):
            code, answer = Judge(session, address, poll).run_command(start)
        else:
            checkout = session.checkout(session.entries)
            task = with_note(
                request.files,
                absent_note(checkout.filled.empty_submodules, checkout.filled.bare_pointers),
            )
            with session.workspace(checkout, address, poll, task=task) as workspace:
                code, answer, result = _in_tree(session, checkout.filled, workspace, start)
    except SetupFailed as failure:
        return RunResult(outcome="unfit", reason=str(failure), output=_shown(session))
    except OverLimit as over:
        return _stopped(session, over.limit, messages.over_limit(over.limit, request.limits))
    if agent.agent and code == NOT_FOUND:
        raise Unfit(messages.program_missing(PRESETS[agent.agent].program, session.image.name))
    report = session.secrets.mask_all(_report(answer))
    if report and session.sees_hidden:
        report = discreet_report(report, session.hidden_texts())
    seen = {"actions": session.actions, "screenshots": tuple(session.screenshots)}
    return result.model_copy(
        update={"report": report, "exit_code": code, "output": _shown(session), **seen}
    )


def _in_tree(
    session: RunSession, filled: Filled, workspace: Workspace, start: Launch
) -> tuple[int, bytes | None, RunResult]:
    session.set_up_for_agent(workspace)
    if ROLES[session.request.role].place != "writes":
        return session.start(workspace, start), workspace.result(), RunResult(outcome="finished")
    before = {entry.path: entry for entry in filled.entries}
    if session.context.policy.setup:
        before = workspace.snapshot().entries
    try:
        code = session.start(workspace, start)
    except (_Halted, OverLimit) as stop:
        # After any other limit the container is in no state to be read.
        if isinstance(stop, _Halted) or stop.limit in ("minutes", "output", *NODE_LIMITS):
            with suppress(OverLimit):
                session.unfinished = harvest(session, filled, before, workspace.snapshot()).commit
        raise
    return code, workspace.result(), harvest(session, filled, before, workspace.snapshot())


def _stopped(session: RunSession, limit: str, reason: str, commit: str | None = None) -> RunResult:
    commit = commit or session.unfinished
    return RunResult(
        outcome="limit", limit=limit, reason=reason, output=_shown(session), commit=commit
    )


def _launch(session: RunSession, agent: Agent) -> Launch:
    if agent.command:
        return Launch(agent.command, gateway_env(agent.model) if agent.model else {})
    assert agent.agent and agent.model
    role, model = session.request.role, Model(agent.model, agent.effort, agent.context)
    match ROLES[role].place:
        case "writes":
            return launch(agent.agent, "builder", model, agent.tools)
        case "reads":
            return launch(agent.agent, "planner", model, agent.tools)
    return launch(agent.agent, "judge", model)


def _shown(session: RunSession) -> str:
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
