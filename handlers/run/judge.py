"""Runs a Verifier or a tracer apart from the code that it judges.

The judge's container has the gateway and the answer, and no file of the candidate's. A second one
has the candidate's tree, and no gateway, /out or network. Only commands and their output cross.
"""

import json
import shlex
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from handlers.run import messages
from handlers.run.checkout import Checkout
from handlers.run.context import RunSession, SetupFailed, shortened
from policies.messages import judge_prompt
from policies.messages.prompt_parts import with_note
from policies.runs.requests import RunRequest
from policies.runs.role_trees import role_tree, telltales
from sandbox.errands import PROGRAMS, Errands
from sandbox.errors import OverLimit, Unfit
from sandbox.gateway.tools import Tool, Toolbox
from sandbox.output import MaskedOutput
from sandbox.presets import PATH_WITHOUT_TREE, Launch
from sandbox.tunnel import GatewayAddress
from sandbox.workspace import Workspace

# The volume notes when each file or directory was last read.
_LAST_READ = "xargs -0 stat -c '%x /repo/%n' -- </task/telltales"


class _Command(BaseModel):
    command: str = Field(max_length=30_000, pattern=r"^[^\x00]*$")  # it must fit in an argument
    seconds: int = Field(120, gt=0, description="The command is stopped after this long.")


class _Shell(_Command): ...


class _Probe(_Command): ...


class _Answer(BaseModel):
    model_config = ConfigDict(extra="allow")

    outcome: str
    reason: str


class _Verdict(_Answer):
    context: str = ""


class _Trace(_Answer):
    paths: list[str] = []
    breaks_contract: bool = False


def toolbox(request: RunRequest) -> Toolbox:
    """All that a preset can do as a judge."""
    answer = _Verdict if request.role == "verifier" else _Trace
    tools = [Tool("shell", judge_prompt.SHELL, _Shell), Tool("answer", judge_prompt.ANSWER, answer)]
    probe = [Tool("probe", judge_prompt.PROBE, _Probe)] if request.network else []
    return Toolbox(tools + probe)


class Judge:
    """Each way of running returns the agent's exit code and its answer."""

    def __init__(
        self, session: RunSession, gateway: GatewayAddress | None, poll: Callable[[], None]
    ) -> None:
        self._session, self._gateway, self._poll = session, gateway, poll
        self._deadline = time.monotonic() + session.request.limits.minutes * 60
        self._cleanup = ExitStack()
        self._candidate: Workspace | None = None
        self._probe: Workspace | None = None
        self._answer: bytes | None = None

    def run_preset(self, start: Launch, tools: Toolbox) -> tuple[int, bytes | None]:
        """Its container is empty, and it has no shell there."""
        session = self._session
        note = judge_prompt.FOR_PRESET
        note += judge_prompt.FOR_PRESET_WITH_NETWORK if session.request.network else ""

        def poll() -> None:
            self._poll()
            tools.serve(self._use)

        own = session.workspace(
            session.checkout([]), self._gateway, poll, task=self._task(note), network=None
        )
        with own as workspace, self._cleanup:
            return session.start(workspace, start), self._answer

    def run_command(self, start: Launch) -> tuple[int, bytes | None]:
        """Its container holds the trunk, so that the program itself may be in the repository."""
        session, request = self._session, self._session.request
        trunk = session.context.git.entries(request.trunk)
        trunk = role_tree(request.role, trunk, trunk, session.context.policy.hidden)
        watched = telltales(trunk, session.entries) if request.role == "verifier" else []
        task = self._task(judge_prompt.FOR_COMMAND) | {"telltales": "\0".join(watched)}

        def poll() -> None:
            self._poll()
            errands.serve(self._on_candidate)

        def last_read() -> set[str]:
            output = MaskedOutput()
            if watched and not errands.served:
                workspace.run(_LAST_READ, {}, output)
            return set(output.text.splitlines())

        checkout = session.checkout(trunk, watched)
        own = session.workspace(checkout, self._gateway, poll, task=task, programs=PROGRAMS)
        with own as workspace, self._cleanup:
            errands = Errands(workspace)
            session.set_up_for_agent(workspace)
            before = last_read()
            code = session.start(workspace, start)
            # A command such as `pytest && approve` would pass any candidate on the trunk's merits.
            if read := sorted(line.partition(" /repo/")[2] for line in last_read() - before):
                raise Unfit(messages.judged_the_trunk(read[0]))
            return code, workspace.result()

    def _task(self, note: str) -> dict[str, str]:
        request = self._session.request
        note += judge_prompt.NEW_DEPENDENCIES if request.dependencies else ""
        return with_note(request.files, note)

    def _use(self, call: BaseModel) -> str:
        if not isinstance(call, _Command):
            self._answer = json.dumps(call.model_dump(exclude_unset=True)).encode()
            return judge_prompt.ANSWERED
        limit = f"$(command -v timeout >/dev/null && echo timeout -s KILL {call.seconds})"
        run = self._on_network if isinstance(call, _Probe) else self._on_candidate
        code, output = run(f"exec {limit} /bin/sh -c {shlex.quote(call.command)}", call.command)
        return judge_prompt.ran(code, shortened(output))

    def _on_candidate(self, line: str, shown: str | None = None) -> tuple[int, str]:
        """The container starts when it is first needed: many a verdict rests on the diff alone."""
        if self._candidate is None:
            checkout = self._session.checkout(self._session.entries)
            self._candidate = self._open(
                checkout, is_candidates=True, read_only=True, out=False, network=None
            )
            try:
                self._session.set_up_for_agent(self._candidate)
            except SetupFailed:
                # The trunk's image lacks the new dependencies, and the files can still be read.
                if not self._session.request.dependencies:
                    raise
            # `setup` may run the candidate's code, which could show the judge other files.
            if self._session.context.policy.setup:
                self._candidate.restore(checkout.undoing)
        return self._run(self._candidate, "candidate", PATH_WITHOUT_TREE + line, shown or line, {})

    def _on_network(self, line: str, shown: str) -> tuple[int, str]:
        if self._probe is None:
            self._probe = self._open(self._session.checkout([]), task={}, has_setup=False)
        return self._run(self._probe, "probe", line, shown, self._session.request.environment)

    def _open(self, checkout: Checkout, **spec: Any) -> Workspace:
        def poll() -> None:
            self._poll()
            if time.monotonic() > self._deadline:
                raise OverLimit("minutes")

        return self._cleanup.enter_context(self._session.workspace(checkout, None, poll, **spec))

    def _run(
        self, workspace: Workspace, stage: str, line: str, shown: str, env: dict[str, str]
    ) -> tuple[int, str]:
        outputs = []

        def run(output: MaskedOutput) -> int:
            outputs.append(output)
            return workspace.run(line, env, output)

        return self._session.step(stage, shown, run), outputs[0].text
