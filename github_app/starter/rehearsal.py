"""Builds the policy's image and runs the unit tests on a clone, as Gate 1 would."""

import secrets
import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forge.git import Git, GitError
from github_app.clone import Clone
from github_app.starter.advice import advice
from github_app.starter.project import Project
from github_app.trial.try_inputs import CannotTry, given_settings, make_copy, read_policy
from handlers.run.context import Lost, RunContext, Watcher
from handlers.run.perform import perform
from policies.config import Policy
from policies.config.budget import narrow
from policies.runs.requests import RunRequest, RunResult
from policies.text.excerpts import end_of
from sandbox.containers import Sandbox
from sandbox.engine import Engine
from sandbox.errors import EngineDown

SHOWN_BYTES = 3000
AGAIN = "Then run `foureyes init` again: it keeps the files, and tries them."


@dataclass(frozen=True)
class Outcome:
    text: str
    failed: bool = False


class _Progress(Watcher):
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell

    def record(self, kind: str, data: Mapping[str, Any]) -> None:
        if kind == "run_output" and data["stage"] == "test" and data["exit_code"] == 0:
            self._tell(f"passed {data['command']}")


def rehearse(clone: Clone, project: Project, tell: Callable[[str], None]) -> Outcome:
    """With the files as they are now, which a person may have mended."""
    try:
        policy = read_policy(clone)
        if not policy.tests.unit:
            raise CannotTry("The policy has no `tests.unit`. Add it.")
        Engine().version()
        with tempfile.TemporaryDirectory(prefix="foureyes-init-") as folder:
            copy = make_copy(clone, policy, Path(folder, "copy.git"))
            git = Git(copy.path)
            tell("\nBuilding the image and running the tests. --no-build skips this.")
            result = _run(git, copy.commit, policy, _Progress(tell))
            committed = {entry.path for entry in git.entries(copy.commit)}
    except (CannotTry, EngineDown, GitError, Lost) as error:
        return Outcome(f"\nThe files are written, but the tests were not run. {error}\n{AGAIN}")
    if result.outcome == "passed":
        with_canary = ", and fail with the canary" if policy.tests.canary else ""
        return Outcome(f"The tests pass in the sandbox{with_canary}.")
    outputs = {c.command: c.hidden_output or c.output for c in result.commands if c.exit_code}
    shown = [f"$ {one}\n{end_of(text, SHOWN_BYTES).rstrip()}" for one, text in outputs.items()]
    missing = [path for path in project.manifests if path not in committed]
    remedy = advice(result, "\n".join([result.reason, *outputs.values()]), policy, missing)
    verdict = "Every attempt would fail in the same way."
    return Outcome(
        "\n".join([result.reason, *shown, "", f"{verdict} {remedy}", AGAIN]).strip(), True
    )


def _run(git: Git, commit: str, policy: Policy, watcher: Watcher) -> RunResult:
    given = given_settings()
    sandbox = Sandbox(
        f"init-{secrets.token_hex(4)}",
        given.get("FOUREYES_RUNTIME"),
        given.get("FOUREYES_REGISTRY_NETWORK"),
    )
    commands = tuple(test.command for test in policy.tests.unit)
    request = RunRequest(
        role="runner",
        commit=commit,
        trunk=commit,
        limits=narrow(policy=policy.budget),
        commands=commands,
        canary_commands=commands,
    )
    with closing(sandbox):
        return perform(RunContext("init", git, policy, sandbox, watcher=watcher), request)
