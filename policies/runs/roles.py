"""The table of roles: what each kind of run is given."""

from dataclasses import dataclass
from typing import Literal

from policies.config import Agent, Policy

Role = Literal[
    "builder",
    "documenter",
    "planner",
    "verifier",
    "inspector",
    "tracer",
    "tester",
    "reviewer",
    "answerer",
    "runner",
]


@dataclass(frozen=True)
class Traits:
    title: str
    # It writes in the tree; it reads the tree in which it runs; the code runs apart from it; or it
    # is no agent, and runs the tests.
    place: Literal["writes", "reads", "apart", "tests"]
    # The policy's keys that may name its agent. The first that does counts.
    agents: tuple[str, ...]
    sees_hidden: bool = False
    may_have_network: bool = False


_JUDGE = ("verifier", "builder")
ROLES: dict[Role, Traits] = {
    "builder": Traits("Builder", "writes", ("builder",)),
    "documenter": Traits("Documentation", "writes", ("builder",)),
    "planner": Traits("Planner", "reads", _JUDGE, may_have_network=True),
    "verifier": Traits("Verifier", "apart", ("verifier",), sees_hidden=True),
    # The Verifier again, on `verifier.network`. Only its outcome leaves the store.
    "inspector": Traits("Verifier on its network", "apart", ("verifier",), may_have_network=True),
    # It finds whose code a failure is in.
    "tracer": Traits("Failure trace", "apart", _JUDGE, sees_hidden=True, may_have_network=True),
    "tester": Traits("Tester", "apart", ("tester",)),
    "reviewer": Traits("Review", "apart", _JUDGE),
    "answerer": Traits("Answers", "apart", _JUDGE),
    "runner": Traits("Tests", "tests", (), sees_hidden=True, may_have_network=True),
}


def agent_for(policy: Policy, role: Role) -> Agent | None:
    named = (getattr(policy, key) for key in ROLES[role].agents)
    return next(filter(None, named), None)


def is_a_judge(role: Role) -> bool:
    return ROLES[role].place == "apart"
