"""What the App's own runs say of a node's head. A result that is not there is never a pass."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from policies.config import Policy
from policies.paths.diffs import FileChange
from policies.paths.rules import applies
from policies.runs.answers import Answer, WantedRun
from policies.runs.requests import RunResult

Name = Literal["unit", "verifier", "integration", "e2e"]
# `waiting` is for something other than its run: release, a deployment, or the front of the line.
# `unfit` is a fault of the set-up, which no Builder can mend.
State = Literal["passed", "failed", "unfit", "running", "waiting", "absent"]


@dataclass(frozen=True)
class Gate:
    name: Name
    state: State
    # Plain text: what it waits for, or why it failed.
    note: str = ""
    runs: tuple[int, ...] = ()
    result: RunResult | None = None
    wanted: tuple[WantedRun, ...] = ()
    needs_release: bool = False

    @property
    def holds(self) -> bool:
        return self.state in ("passed", "absent")


def unit_commands(policy: Policy, changes: Iterable[FileChange]) -> tuple[str, ...]:
    changes = tuple(changes)
    return tuple(test.command for test in policy.tests.unit if applies(test.paths, changes))


def gate_from(name: Name, answer: Answer) -> Gate:
    runs, result = () if answer.run is None else (answer.run,), answer.result
    if result is None:
        return Gate(name, "running", answer.note, runs, wanted=answer.wanted)
    if result.outcome == "passed":
        return Gate(name, "passed", "", runs, result)
    state: State = "unfit" if result.outcome == "unfit" else "failed"
    return Gate(name, state, result.reason or "The tests failed.", runs, result)


def failure_output(result: RunResult | None, *, for_verifier: bool = False) -> str:
    """The commands that failed, with as much of their output as the reader may see."""
    return "\n\n".join(
        f"$ {ran.command}\n{(for_verifier and ran.hidden_output) or ran.output}".rstrip()
        + f"\n[exit code {ran.exit_code}]"
        for ran in (result.commands if result else ())
        if ran.exit_code
    )
