"""Runs an agent apart from the code that it judges.

The judge's container has the gateway and the answer, and no file of the candidate's. A second one
has the candidate's tree, and no gateway, /out or network. Only commands and their output cross.
"""

import json
import shlex
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from pydantic import BaseModel, ValidationError

from handlers.run import messages
from handlers.run.checkout import Checkout
from handlers.run.context import RunSession, SetupFailed, shortened
from handlers.run.judge_tools import Browse, Command, Probe
from handlers.run.product import Product
from policies.messages import judge_prompt
from policies.messages.prompt_parts import with_note
from policies.runs.role_trees import role_tree, telltales
from sandbox.errands import BROWSER, PROGRAMS, WITH_BROWSER, Errands
from sandbox.errors import OverLimit, Unfit
from sandbox.gateway.tools import Toolbox
from sandbox.output import MaskedOutput
from sandbox.presets import PATH_WITHOUT_TREE, Launch
from sandbox.tunnel import GatewayAddress
from sandbox.workspace import Workspace

# The volume notes when each file or directory was last read.
_LAST_READ = "xargs -0 stat -c '%x /repo/%n' -- </task/telltales"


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
        self._product: Product | None = None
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
            return session.start(workspace, start, with_secrets=False), self._answer

    def run_command(self, start: Launch) -> tuple[int, bytes | None]:
        """Its container holds the trunk, so that the program itself may be in the repository."""
        session, request = self._session, self._session.request
        trunk = session.context.git.entries(request.trunk)
        trunk = role_tree(request.role, trunk, trunk, session.context.policy.hidden)
        watched = telltales(trunk, session.entries) if request.role == "verifier" else []
        is_tester = request.role == "tester"
        programs = WITH_BROWSER if is_tester else PROGRAMS
        note = judge_prompt.FOR_COMMAND + judge_prompt.BROWSER_FOR_COMMAND * is_tester
        task = self._task(note) | {"telltales": "\0".join(watched)}

        def poll() -> None:
            self._poll()
            errands.serve(self._errand)

        def last_read() -> set[str]:
            output = MaskedOutput()
            if watched and not errands.served:
                workspace.run(_LAST_READ, {}, output)
            return set(output.text.splitlines())

        checkout = session.checkout(trunk, watched)
        own = session.workspace(checkout, self._gateway, poll, task=task, programs=programs)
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
        note += (
            judge_prompt.NEW_DEPENDENCIES
            if request.dependencies and request.role != "tester"
            else ""
        )
        return with_note(request.files, note)

    def _use(self, call: BaseModel) -> str:
        if isinstance(call, Browse):
            return self._browse(call)[1]
        if not isinstance(call, Command):
            self._answer = json.dumps(call.model_dump(exclude_unset=True)).encode()
            return judge_prompt.ANSWERED
        limit = f"$(command -v timeout >/dev/null && echo timeout -s KILL {call.seconds})"
        run = self._on_network if isinstance(call, Probe) else self._on_candidate
        code, output = run(f"exec {limit} /bin/sh -c {shlex.quote(call.command)}", call.command)
        return judge_prompt.ran(code, shortened(output))

    def _errand(self, words: list[str]) -> tuple[int, str]:
        if words[:1] != [BROWSER] or self._session.request.role != "tester":
            return self._on_candidate(shlex.join(words), shlex.join(words))
        try:
            call = Browse.model_validate(dict(zip(Browse.model_fields, words[1:], strict=False)))
        except ValidationError:
            return 2, judge_prompt.BROWSER_FOR_COMMAND
        return self._browse(call)

    def _browse(self, call: Browse) -> tuple[int, str]:
        self._candidates_container()
        assert self._product
        return self._product.browse(call)

    def _on_candidate(self, line: str, shown: str) -> tuple[int, str]:
        container = self._candidates_container()
        return self._run(container, "candidate", PATH_WITHOUT_TREE + line, shown, {})

    def _candidates_container(self) -> Workspace:
        """It starts when it is first needed: many a verdict rests on the diff alone."""
        session, request = self._session, self._session.request
        session.actions += 1
        if self._candidate:
            return self._candidate
        checkout, is_tester = session.checkout(session.entries), request.role == "tester"
        # The product cannot run without its new dependencies.
        allowed = request.dependencies if is_tester else None
        image = session.context.image(request.trunk, allowed) if allowed else session.image
        self._candidate = self._open(
            checkout, is_candidates=True, read_only=True, out=False, network=None, image=image
        )
        try:
            session.set_up_for_agent(self._candidate)
        except SetupFailed:
            # The trunk's image lacks the new dependencies, and the files can still be read.
            if is_tester or not (request.dependencies or request.role in ("reviewer", "answerer")):
                raise
        # `setup` may run the candidate's code, which could show the judge other files.
        if session.context.policy.setup:
            self._candidate.restore(checkout.undoing)
        self._product = Product(session, self._candidate) if is_tester else None
        return self._candidate

    def _on_network(self, line: str, shown: str) -> tuple[int, str]:
        if self._probe is None:
            self._probe = self._open(self._session.checkout([]), task={}, has_setup=False)
        env = self._session.request.environment | self._session.granted
        return self._run(self._probe, "probe", line, shown, env)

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
