"""What a run is carried out with. The job, the drill and a replay each make one."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from forge.git import Git
from handlers.run import messages
from handlers.run.checkout import Checkout
from handlers.run.image import resolve_image
from handlers.run.outside import Outside
from policies.config import Policy
from policies.config.budget import Limits
from policies.config.operator import Grant
from policies.paths.diffs import SUBMODULE, Entry
from policies.runs.requests import RunRequest, Screenshot
from policies.runs.role_trees import role_tree
from policies.runs.roles import ROLES
from sandbox.containers import Sandbox
from sandbox.gateway import Providers
from sandbox.gateway.prices import Pricing
from sandbox.gateway.wire.transcript import Exchange
from sandbox.images import Image
from sandbox.output import MaskedOutput, Secrets
from sandbox.presets import Launch
from sandbox.services import ServiceSpec
from sandbox.tunnel import GatewayAddress
from sandbox.workspace import Spec, Workspace

KEPT_CHARACTERS = 20_000


class Lost(Exception):
    """The run ended for a reason that is not the agent's, so it costs no attempt."""


class SetupFailed(Exception):
    """Before an agent could start. The message says what to mend."""


class Watcher:
    """Is told what happens in a run. This one keeps none of it."""

    def poll(self) -> None:
        """Called several times a second. To stop the run, raise."""

    def check_node_budget(self, limits: Limits) -> None:
        """Called as often, for an agent. Raises OverLimit."""

    def printed(self, text: str) -> None:
        """Output as it comes, with secrets masked."""

    def exchanged(self, exchange: Exchange) -> None:
        """A call to the model, from the gateway's thread."""

    def record(self, kind: str, data: Mapping[str, Any]) -> None:
        """Something for the journal."""


@dataclass(frozen=True)
class RunContext:
    name: str
    git: Git
    policy: Policy
    sandbox: Sandbox
    providers: Providers = field(default_factory=Providers)
    grant: Grant = field(default_factory=Grant)
    watcher: Watcher = field(default_factory=Watcher)
    # For the agent's model, if it has a price.
    pricing: Pricing | None = None
    outside: Outside = field(default_factory=Outside)

    def image(self, trunk: str, dependencies: str | None) -> Image:
        source = (self.git, trunk, self.policy)
        return resolve_image(self.sandbox, *source, self.watcher.poll, self.grant, dependencies)


class RunSession:
    """One request being carried out: the steps that agents and runners share."""

    def __init__(self, context: RunContext, request: RunRequest, image: Image) -> None:
        self.context, self.request, self.image = context, request, image
        self.granted = {name: context.grant.secrets[name] for name in request.secrets}
        self.secrets = Secrets(self.granted.values())
        self.candidate = context.git.entries(request.commit)
        trunk = (
            context.git.entries(request.target or request.trunk) if context.policy.hidden else []
        )
        role = "builder" if request.in_the_open else request.role
        self.entries = role_tree(role, self.candidate, trunk, context.policy.hidden)
        self.in_the_open, self.sees_hidden = self.entries, False
        if context.policy.hidden:
            self.in_the_open = role_tree("builder", self.candidate, trunk, context.policy.hidden)
            self.sees_hidden = not set(self.in_the_open).issuperset(self.entries)
        self.last_output = ""
        self.actions = 0
        self.screenshots: list[Screenshot] = []
        # A Builder's files as they were when a limit stopped it.
        self.unfinished: str | None = None

    def hidden_texts(self) -> list[str]:
        hidden = set(self.entries) - set(self.in_the_open)
        blobs = self.context.git.blobs(entry.blob for entry in hidden if entry.mode != SUBMODULE)
        return [content.decode(errors="replace") for _, content in blobs]

    def checkout(self, entries: Sequence[Entry], resent: Collection[str] = ()) -> Checkout:
        context = self.context
        return Checkout(context.git, context.policy, self.request, context.outside, entries, resent)

    @contextmanager
    def workspace(
        self,
        checkout: Checkout,
        gateway: GatewayAddress | None = None,
        poll: Callable[[], None] | None = None,
        *,
        is_candidates: bool = False,
        **unlike: Any,
    ) -> Iterator[Workspace]:
        """`unlike` holds the fields of the Spec that are not as the request has them."""
        context, request = self.context, self.request
        spec = Spec(
            context.name,
            self.image,
            request.limits,
            request.files,
            read_only=ROLES[request.role].place == "reads",
            gateway=gateway,
            has_setup=bool(context.policy.setup),
            network=context.grant.networks[request.network] if request.network else None,
        )
        # A judge's own container runs no code of the project's.
        if ROLES[request.role].place in ("writes", "tests") or is_candidates:
            spec = replace(spec, services=self._services())
        spec, poll = replace(spec, **unlike), poll or context.watcher.poll
        with (
            checkout.started(context.sandbox, self.image, context.watcher.poll) as (start, files),
            context.sandbox.workspace(replace(spec, start=start), files, poll) as opened,
        ):
            yield opened

    def _services(self) -> list[ServiceSpec]:
        context = self.context
        return [
            ServiceSpec(name, context.sandbox.images.pull(one.image, context.watcher.poll), one)
            for name, one in context.policy.services.items()
        ]

    def step(self, stage: str, command: str, start: Callable[[MaskedOutput], int]) -> int:
        """Runs one command and journals all of its output, however it ends."""
        output = MaskedOutput(self.secrets, self.context.watcher.printed)
        code = None
        try:
            code = start(output)
            return code
        finally:
            text = output.text
            self.last_output = shortened(text)
            data = {"stage": stage, "command": command, "exit_code": code, "output": text}
            self.context.watcher.record("run_output", data | {"sees_hidden": self.sees_hidden})

    def set_up(self, workspace: Workspace) -> int:
        command = self.context.policy.setup
        if not command:
            return 0
        return self.step("setup", command, lambda output: workspace.setup(command, output))

    def set_up_for_agent(self, workspace: Workspace) -> None:
        if code := self.set_up(workspace):
            raise SetupFailed(messages.setup_failed(code))

    def start(self, workspace: Workspace, agent: Launch, *, with_secrets: bool = True) -> int:
        """Runs the agent to its end."""
        role, secrets = self.request.role, self.granted if with_secrets else {}
        env = {"FOUREYES_AGENT_ROLE": role, **self.request.environment, **secrets, **agent.env}
        return self.step(role, agent.command, lambda out: workspace.run(agent.command, env, out))


def shortened(text: str) -> str:
    """Mostly the end, where test runners sum up; compilers put the first error at the start."""
    if len(text) <= KEPT_CHARACTERS:
        return text
    start, gone = KEPT_CHARACTERS // 5, len(text) - KEPT_CHARACTERS
    return f"{text[:start]}\n[{gone:,} characters left out]\n{text[start + gone :]}"
