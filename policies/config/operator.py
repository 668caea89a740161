"""What the operator grants. A policy can narrow or name these, never widen them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from policies.config.budget import Budget


@dataclass(frozen=True)
class Price:
    """Money per million tokens."""

    input: float
    output: float
    cached_input: float | None = None
    cache_write: float | None = None


@dataclass(frozen=True)
class Grant:
    """What one repository's runners may use."""

    # The name that a policy uses, and the Docker network behind it.
    networks: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    # For planning: one of `networks`, and those of `secrets` that are read-only credentials.
    plan_network: str | None = None
    plan_secrets: tuple[str, ...] = ()
    # Those of `secrets` that the trunk's Dockerfile may mount while it is built.
    build_secrets: tuple[str, ...] = ()
    # Private repositories, as OWNER/NAME, whose files may fill this one's submodules.
    submodules: tuple[str, ...] = ()


@dataclass(frozen=True)
class Operator:
    public_url: str | None = None
    # Accounts whose installations are served, besides the App's owner.
    accounts: tuple[str, ...] = ()
    # The repository, in lower case, whose policy is the base of every other's.
    base_policy: str | None = None
    # GitHub's limit on new content. 0 where it has no limits.
    writes_per_hour: int = 500
    budget: Budget = field(default_factory=Budget)
    daily_tokens: int = 100_000_000
    # What the budgets of one worker's running containers may add up to.
    capacity_cpus: float = 8
    capacity_memory: int = 16 * 1024**3
    prices: Mapping[str, Price] = field(default_factory=dict)
    currency: str = "$"
    # By the repository's full name, in lower case.
    grants: Mapping[str, Grant] = field(default_factory=dict)
    sweep_seconds: float = 600

    def grant(self, repository: str) -> Grant:
        return self.grants.get(repository.lower(), Grant())
