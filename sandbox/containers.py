"""The containers of one installation on one Docker engine."""

import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import structlog
from docker.errors import NotFound
from docker.types import Mount

from sandbox.accounts import Accounts
from sandbox.archives import File
from sandbox.engine import Engine, engine_errors
from sandbox.errors import EngineDown
from sandbox.images import Images
from sandbox.workspace import GatewayMount, Spec, Workspace

INSTANCE_LABEL = "foureyes.instance"
WORKSPACE_LABEL = "foureyes.workspace"
MAX_SOCKET_PATH = 100
SOCKET = "gateway.sock"

log = structlog.get_logger()


class Sandbox:
    """It connects to Docker only when it is first asked for something.

    `sockets` is a directory of its own. If the App runs in a container, `volume` names the Docker
    volume that is mounted there, since the engine cannot see the App's files.
    """

    def __init__(
        self,
        instance: str,
        sockets: Path,
        volume: str | None = None,
        registry_network: str | None = None,
    ) -> None:
        self.engine = Engine()
        self.images = Images(self.engine, registry_network)
        self.labels = {INSTANCE_LABEL: instance}
        self._accounts = Accounts(self.engine, self.images, self.labels)
        self._sockets = sockets.absolute()
        self._volume = volume
        self._open: set[str] = set()
        self._untidy = False

    @contextmanager
    def workspace(
        self, spec: Spec, files: Iterable[File], poll: Callable[[], None] = lambda: None
    ) -> Iterator[Workspace]:
        """All of it is gone afterwards. Docker's failures in the block become EngineDown."""
        name = f"foureyes-{spec.name}-{secrets.token_hex(4)}"
        labels = self.labels | {WORKSPACE_LABEL: name}
        self._open.add(name)
        try:
            if self._untidy:
                self._remove_containers()
            with engine_errors(), ExitStack() as cleanup:
                spec = replace(spec, name=name, image=self._accounts.with_account(spec.image))
                workspace = Workspace(self.engine, spec, labels, cleanup, poll)
                workspace.fill(files)
                yield workspace
        except EngineDown:
            self._untidy = True
            raise
        finally:
            self._open.discard(name)

    @contextmanager
    def gateway_mount(self, port: int) -> Iterator[tuple[Path, GatewayMount]]:
        """Where a gateway is to listen, and the way there for one workspace."""
        self._sockets.mkdir(parents=True, exist_ok=True)
        # A volume is mounted whole. It cannot be listed, so a side finds only its own socket.
        self._sockets.chmod(0o711 if self._volume else 0o700)
        directory = self._sockets / secrets.token_hex(12)
        with ExitStack() as cleanup:
            directory.mkdir()
            cleanup.callback(shutil.rmtree, directory, ignore_errors=True)
            directory.chmod(0o711)
            if self._volume:
                mount = Mount("/gateway", self._volume, read_only=True, no_copy=True)
                gateway_mount = GatewayMount(mount, f"/gateway/{directory.name}/{SOCKET}", port)
            else:
                mount = Mount("/gateway", str(directory), type="bind", read_only=True)
                gateway_mount = GatewayMount(mount, f"/gateway/{SOCKET}", port)
            if len(bytes(directory / SOCKET)) > MAX_SOCKET_PATH:
                short = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp")), "s")
                short.symlink_to(directory)
                directory = short
            yield directory / SOCKET, gateway_mount

    def remove_leftovers(self) -> None:
        """What a crash of this instance left. Call it before any work starts."""
        for directory in self._sockets.glob("*/"):
            shutil.rmtree(directory, ignore_errors=True)
        try:
            self._remove_containers()
        except EngineDown:
            self._untidy = True
            log.info("docker_absent")

    def _remove_containers(self) -> None:
        self._untidy = False
        api = self.engine.api
        ours = {"label": f"{INSTANCE_LABEL}={self.labels[INSTANCE_LABEL]}"}

        def left(labels: dict[str, str]) -> bool:
            return WORKSPACE_LABEL in labels and labels[WORKSPACE_LABEL] not in self._open

        with engine_errors():
            for container in api.containers(all=True, filters=ours):
                if left(container["Labels"]):
                    with suppress(NotFound):
                        api.remove_container(container["Id"], force=True, v=True)
            for volume in api.volumes(filters=ours)["Volumes"] or ():
                if left(volume["Labels"]):
                    with suppress(NotFound):
                        api.remove_volume(volume["Name"])
