"""The containers of one installation on one Docker engine."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import structlog
from docker.errors import NotFound

from sandbox.accounts import Accounts
from sandbox.archives import File
from sandbox.engine import Engine, engine_errors
from sandbox.errors import EngineDown
from sandbox.images import Images
from sandbox.shared_trees import SharedTrees
from sandbox.workspace import Spec, Workspace

INSTANCE_LABEL = "foureyes.instance"
WORKSPACE_LABEL = "foureyes.workspace"

log = structlog.get_logger()


class Sandbox:
    """It connects to Docker only when it is first asked for something.

    `registry_network` is where images are built, and where a lock file is brought up to date.
    """

    def __init__(
        self, instance: str, runtime: str | None = None, registry_network: str | None = None
    ) -> None:
        self.engine = Engine(runtime)
        self.images = Images(self.engine, registry_network)
        self.registry_network = registry_network
        self.labels = {INSTANCE_LABEL: instance}
        self.trees = SharedTrees(self.engine, self._labels_of)
        self._accounts = Accounts(self.engine, self.images, self.labels)
        self._open: set[str] = set()
        self._untidy = False
        self._remover = ThreadPoolExecutor(thread_name_prefix="remove")
        self._removals: set[Future[None]] = set()

    @contextmanager
    def workspace(
        self, spec: Spec, files: Iterable[File], poll: Callable[[], None] = lambda: None
    ) -> Iterator[Workspace]:
        """All of it goes afterwards. Docker's failures in the block become EngineDown."""
        name = f"foureyes-{spec.name}-{secrets.token_hex(4)}"
        try:
            if self._untidy:
                self._remove_containers()
            with engine_errors(), ExitStack() as cleanup:
                self._open.add(name)
                cleanup.callback(self._open.discard, name)
                spec = replace(spec, name=name, image=self._accounts.with_account(spec.image))
                workspace = Workspace(self.engine, spec, self._labels_of(name), cleanup, poll)
                workspace.fill(files)
                yield workspace
                # Nobody need wait for it to go, unless what it left running could reach something.
                if not spec.network:
                    removal = self._remover.submit(self._remove, cleanup.pop_all())
                    self._removals.add(removal)
                    removal.add_done_callback(self._removals.discard)
        except EngineDown:
            self._untidy = True
            raise

    def wait_until_tidy(self) -> None:
        wait(self._removals.copy())

    def close(self) -> None:
        self.wait_until_tidy()
        self.trees.close()

    def _remove(self, cleanup: ExitStack) -> None:
        try:
            with engine_errors():
                cleanup.close()
        except EngineDown:
            self._untidy = True

    def remove_leftovers(self) -> None:
        """What a crash of this instance left. Call it before any work starts."""
        try:
            self._remove_containers()
        except EngineDown:
            self._untidy = True
            log.info("docker_absent")

    def _labels_of(self, name: str) -> dict[str, str]:
        return self.labels | {WORKSPACE_LABEL: name}

    def _remove_containers(self) -> None:
        self._untidy = False
        api = self.engine.api
        ours = {"label": f"{INSTANCE_LABEL}={self.labels[INSTANCE_LABEL]}"}

        def left(labels: dict[str, str]) -> bool:
            name = labels.get(WORKSPACE_LABEL)
            return name is not None and name not in self._open and name not in self.trees

        with engine_errors():
            for container in api.containers(all=True, filters=ours):
                if left(container["Labels"]):
                    with suppress(NotFound):
                        api.remove_container(container["Id"], force=True, v=True)
            for volume in api.volumes(filters=ours)["Volumes"] or ():
                if left(volume["Labels"]):
                    with suppress(NotFound):
                        api.remove_volume(volume["Name"])
