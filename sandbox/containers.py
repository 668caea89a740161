"""The containers of one installation on one Docker engine."""

import secrets
from collections.abc import Callable, Iterable, Iterator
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

    @contextmanager
    def workspace(
        self, spec: Spec, files: Iterable[File], poll: Callable[[], None] = lambda: None
    ) -> Iterator[Workspace]:
        """All of it is gone afterwards. Docker's failures in the block become EngineDown."""
        name = f"foureyes-{spec.name}-{secrets.token_hex(4)}"
        self._open.add(name)
        try:
            if self._untidy:
                self._remove_containers()
            with engine_errors(), ExitStack() as cleanup:
                spec = replace(spec, name=name, image=self._accounts.with_account(spec.image))
                workspace = Workspace(self.engine, spec, self._labels_of(name), cleanup, poll)
                workspace.fill(files)
                yield workspace
        except EngineDown:
            self._untidy = True
            raise
        finally:
            self._open.discard(name)

    def close(self) -> None:
        self.trees.close()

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
