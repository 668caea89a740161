"""What a run may use. The operator sets a ceiling, the policy the allowance, issues only less."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from policies.text.quantities import read_bytes, read_cores, read_count, read_minutes, read_money

MIN_SPACE = 2**20


def _roomy(size: int) -> int:
    if size < MIN_SPACE:
        raise ValueError("must be at least 1MB; give a unit, as in 512MB or 4GB")
    return size


Count = Annotated[int, BeforeValidator(read_count, json_schema_input_type=int | str)]
Cores = Annotated[float, BeforeValidator(read_cores, json_schema_input_type=float | str)]
Minutes = Annotated[float, BeforeValidator(read_minutes, json_schema_input_type=float | str)]
Money = Annotated[float, BeforeValidator(read_money, json_schema_input_type=float | str)]
Size = Annotated[int, BeforeValidator(read_bytes, json_schema_input_type=int | str)]
Space = Annotated[Size, AfterValidator(_roomy)]


class Budget(BaseModel):
    """Limits on an issue's work. One that is left out is inherited."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    attempts: Count | None = Field(None, description="Tries before the node escalates.")
    minutes: Minutes | None = Field(None, description="Time allowed.")
    tokens: Count | None = Field(None, description="Model tokens, input and output together.")
    money: Money | None = Field(None, description="What one run may spend on its model.")
    cpus: Cores | None = Field(None, description="CPUs for each container.")
    memory: Space | None = Field(None, description="Memory for each container, such as 4GB.")
    disk: Space | None = Field(None, description="Size of the work tree, such as 2GB.")
    processes: Count | None = Field(None, description="Processes and threads in each container.")
    output: Size | None = Field(None, description="What a container may print, such as 16MB.")


class NodeBudget(BaseModel):
    """Limits on all of a node's agents together, until a person asks for more work."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    money: Money | None = Field(None, description="What they may spend on models.")
    minutes: Minutes | None = Field(None, description="Their times, added up.")


class WholeBudget(Budget):
    """The policy's or the operator's."""

    node: NodeBudget = NodeBudget()


@dataclass(frozen=True)
class Limits:
    """A budget with its defaults filled in. Sizes are in bytes, and None is no limit."""

    attempts: int
    minutes: float
    tokens: int
    cpus: float
    memory: int
    disk: int
    processes: int
    output: int
    money: float | None = None
    node_money: float | None = None
    node_minutes: float | None = None


UNSAID = Budget()
DEFAULT_BUDGET = Budget(
    attempts=3,
    minutes=30,
    tokens=5_000_000,
    cpus=2,
    memory=4 * 2**30,
    disk=2 * 2**30,
    processes=1024,
    output=16 * 2**20,
)


def shared_out(limits: Limits, services: int) -> tuple[Limits, Limits]:
    """What is left for the work, and what each service gets. Together they get a quarter."""

    def part(share: float) -> Limits:
        memory, processes = int(limits.memory * share), int(limits.processes * share)
        return replace(limits, cpus=limits.cpus * share, memory=memory, processes=processes)

    return (part(3 / 4), part(1 / 4 / services)) if services else (limits, limits)


def narrow(operator: Budget = UNSAID, policy: Budget = UNSAID, *issues: Budget) -> Limits:
    """The policy's budget, or the default where it is silent, cut down by all the others.

    Only the policy can go above a default: whoever writes an issue must not widen anything.
    """
    limits = _said(DEFAULT_BUDGET) | _said(policy)
    for budget in (operator, *issues):
        for name, value in _said(budget).items():
            limits[name] = min(limits.get(name, value), value)
    return Limits(**limits)


def _said(budget: Budget) -> dict[str, Any]:
    said = budget.model_dump(exclude_none=True)
    node = said.pop("node", {})
    return said | {f"node_{name}": value for name, value in node.items()}
