"""Whether a run may start now, and with what."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from policies.config.budget import Limits
from policies.config.operator import Grant, Operator
from policies.runs.requests import RunRequest
from policies.runs.roles import ROLES

NODE_LIMITS = ("node.money", "node.minutes")
Lack = Literal["capacity", "tokens"]


@dataclass(frozen=True)
class Tokens:
    spent_today: int
    # What running agents may still spend.
    promised: int


def fitted(limits: Limits, operator: Operator) -> Limits:
    """A budget above all that the operator has would wait for ever, so it is cut to that."""
    return replace(
        limits,
        cpus=min(limits.cpus, operator.capacity_cpus),
        memory=min(limits.memory, operator.capacity_memory),
        tokens=min(limits.tokens, operator.daily_tokens),
    )


def must_wait(
    operator: Operator, wanted: Limits, ahead: Iterable[Limits], tokens: Tokens | None
) -> Lack | None:
    """`ahead` run on this machine or have first claim on it. `tokens` is None without a model."""
    if tokens and (
        tokens.spent_today + tokens.promised + max(wanted.tokens, 1) > operator.daily_tokens
    ):
        return "tokens"
    together = [wanted, *ahead]
    cpus = round(sum(limits.cpus for limits in together), 6)
    memory = sum(limits.memory for limits in together)
    fits = cpus <= operator.capacity_cpus and memory <= operator.capacity_memory
    return None if fits else "capacity"


def node_limit_reached(limits: Limits, money: float, minutes: float) -> str | None:
    if limits.node_money and money >= limits.node_money:
        return "node.money"
    return "node.minutes" if limits.node_minutes and minutes >= limits.node_minutes else None


def not_granted(request: RunRequest, grant: Grant) -> str | None:
    """Why the request may not have the network and secrets that it names, if so."""
    if not ROLES[request.role].may_have_network and (request.network or request.secrets):
        return f"A {request.role.title()} is never given a network or a secret."
    networks: Sequence[str] = list(grant.networks)
    secrets: Sequence[str] = list(grant.secrets)
    if request.role == "planner":
        networks = [name for name in networks if name == grant.plan_network]
        secrets = [name for name in secrets if name in grant.plan_secrets]
    lacking = [f"the secret {name}" for name in request.secrets if name not in secrets]
    if request.network and request.network not in networks:
        lacking.insert(0, f"the network {request.network}")
    if not lacking:
        return None
    return (
        f"The operator has not granted this repository {' or '.join(lacking)}."
        " Ask the operator for it, or take it out of the policy."
    )
