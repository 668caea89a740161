"""What the App publishes as a check run."""

from dataclasses import dataclass
from typing import Literal

BLAST_RADIUS = "foureyes/blast-radius"
PROTECTED_PATHS = "foureyes/protected-paths"
STACK = "foureyes/stack"
READY = "foureyes/ready"
POLICY = "foureyes/policy"
UNIT_TESTS = "foureyes/unit-tests"
VERIFIER = "foureyes/verifier"
INTEGRATION = "foureyes/integration"
GATE_CHECKS = {"unit": UNIT_TESTS, "verifier": VERIFIER, "integration": INTEGRATION}
NODE_CHECKS = tuple(GATE_CHECKS.values())
OWN_CHECKS = (BLAST_RADIUS, PROTECTED_PATHS, STACK, READY, POLICY, *NODE_CHECKS)


def gate_check(gate: str) -> str:
    """Gate 3 has no check run, since it judges the tree that lands and no one commit."""
    return GATE_CHECKS.get(gate, "tests.e2e")


MAX_SUMMARY_BYTES = 65_535

# There is no "neutral" or "skipped": GitHub counts both as a pass.
Conclusion = Literal["success", "failure", "action_required"]


@dataclass(frozen=True)
class Annotation:
    path: str
    title: str
    message: str
    line: int = 1
    level: Literal["failure", "warning", "notice"] = "failure"


@dataclass(frozen=True)
class Button:
    """`identifier` is the name of the command that the button gives."""

    identifier: str
    label: str
    description: str


@dataclass(frozen=True)
class CheckReport:
    """With no conclusion, the check is in progress."""

    name: str
    conclusion: Conclusion | None
    title: str
    summary: str
    annotations: tuple[Annotation, ...] = ()
    buttons: tuple[Button, ...] = ()
