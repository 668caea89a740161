"""One container with no privileges, and the few things that the host does to it."""

import re
import socket
import struct
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from docker.errors import APIError, NotFound
from docker.types import LogConfig, Mount, Ulimit

from sandbox.engine import Engine, engine_errors
from sandbox.errors import OverLimit, Unfit
from sandbox.images import Image

AGENT = 1000
KEEPER = 1001
BRIDGE_USER = 1002
HOME = "/home/agent"
# What a run has written to /repo, where only root can look.
CHANGES = "/.foureyes/own/changes"
NO_NETWORK = "none"
# Docker cannot start a process in less.
LEAST_MEMORY = 32 * 2**20
LEAST_CPUS = 0.01
# The container's init, keeper and bridge, and the threads with which Docker starts a command.
OWN_PROCESSES = 20
GVISOR_THREADS = 512
CHUNK_BYTES = 1024 * 1024
KEPT_BYTES = 3000
# For our own commands. An image may put a folder of the tree on its PATH.
OWN_PATH = "PATH=/usr/bin:/bin; "
# Official images start as root, make their folders, and become their own user.
FOR_A_SERVICE = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID"]

_FRAME_HEAD = struct.Struct(">4xI")
_LINE = re.compile(rb"([a-z][a-z0-9 ]*)\n")


@dataclass(frozen=True)
class ContainerSpec:
    """`script` is the main process. It talks to the host in short lines."""

    name: str
    image: Image
    labels: Mapping[str, str]
    script: str
    cpus: float = 1
    memory: int = 256 * 2**20
    processes: int = 128
    scratch: int = 2**20  # the size of each of /tmp, /var/tmp, /run, /dev/shm and HOME
    mounts: Sequence[Mount] = ()
    network: str = NO_NETWORK
    arguments: Sequence[str] = ()
    # A service's. It then runs as its image's own user, which no command of a workspace does.
    service_env: Mapping[str, str] | None = None
    # Root, able to read every file. Nothing of an agent's runs in such a container.
    reads_all: bool = False


def restrictions(shape: ContainerSpec, engine: Engine) -> dict[str, Any]:
    """Docker's host configuration: all that stands between a container and the host."""
    scratch = f"size={shape.scratch},exec,nosuid,nodev"
    # An image's own VOLUME would be a place on the host's disk with no limit.
    declared = dict.fromkeys(shape.image.volumes, f"{scratch},mode=1777")
    # Podman takes no owner. Other engines keep the mode that the image has for such a folder.
    owner = "mode=1777" if engine.is_podman else f"uid={AGENT},gid={AGENT},mode=0755"
    tmpfs = declared | {
        **dict.fromkeys(("/tmp", "/var/tmp"), f"{scratch},mode=1777"),
        "/run": f"{scratch},{owner}",
        HOME: f"{scratch},{owner}",
    }
    mounted = {mount["Target"] for mount in shape.mounts}
    memory = max(shape.memory, LEAST_MEMORY)
    processes, ulimits = shape.processes + OWN_PROCESSES, [Ulimit(name="core", soft=0, hard=0)]
    if engine.is_gvisor:
        # Its own kernel holds them to the limit. The host's sees only the threads that run them.
        ulimits.append(Ulimit(name="nproc", soft=processes, hard=processes))
        processes = 4 * processes + GVISOR_THREADS
    capabilities = ["DAC_READ_SEARCH"] if shape.reads_all else None
    return {
        "runtime": engine.runtime,
        "network_mode": shape.network,
        "read_only": True,
        "cap_drop": ["ALL"],
        "cap_add": capabilities if shape.service_env is None else FOR_A_SERVICE,
        "shm_size": shape.scratch,
        "security_opt": ["no-new-privileges"],
        "ipc_mode": "private",
        "init": True,
        "mounts": list(shape.mounts),
        "tmpfs": {path: options for path, options in tmpfs.items() if path not in mounted},
        "nano_cpus": round(max(LEAST_CPUS, min(shape.cpus, engine.cpus)) * 1e9),
        "mem_limit": memory,
        "memswap_limit": memory,
        "pids_limit": processes,
        "ulimits": ulimits,
        "log_config": LogConfig(type="none"),
    }


class Container:
    """Its methods raise the Docker client's errors: call them inside `engine_errors`."""

    def __init__(self, engine: Engine, shape: ContainerSpec) -> None:
        self._api = engine.api
        self._heard = b""
        self._line: socket.socket | None = None
        self._lines = ExitStack()
        own: dict[str, Any] = {"environment": dict(shape.service_env or {})}
        if shape.service_env is None:
            locale = {} if shape.image.has_locale else {"LANG": "C.UTF-8"}
            names = {"HOME": HOME, "USER": "agent", "LOGNAME": "agent"}
            user = "0:0" if shape.reads_all else f"{KEEPER}:{KEEPER}"
            own = {"user": user, "working_dir": "/", "environment": names | locale}
        self.id: str = self._api.create_container(
            shape.image.id,
            name=shape.name,
            labels=dict(shape.labels),
            entrypoint=["/bin/sh", "-c", shape.script, "foureyes", *shape.arguments],
            # With no network, /etc/hosts has no other name. One that shares a network shares this.
            hostname="localhost" if shape.network == NO_NETWORK else None,
            stdin_open=True,
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,  # the client's proxy settings may hold a password
            host_config=self._api.create_host_config(**restrictions(shape, engine)),
            **own,
        )["Id"]

    def start(self) -> None:
        wanted = {"stdin": 1, "stdout": 1, "stream": 1}
        self._line = self._kept(self._api.attach_socket(self.id, wanted))
        self._api.start(self.id)

    def open_line(self, script: str, argument: str, user: int) -> socket.socket:
        """Starts a script, and returns its input and output. It must not be the first to speak."""
        command = ["/bin/sh", "-c", script, "foureyes", argument]
        created = self._api.exec_create(
            self.id, command, stdin=True, stderr=False, user=f"{user}:{user}", workdir="/"
        )
        return self._kept(self._api.exec_start(created["Id"], socket=True))

    def _kept(self, attached: Any) -> socket.socket:
        # For a unix socket the client returns a file that can only be read.
        line: socket.socket = getattr(attached, "_sock", attached)
        self._lines.callback(line.close)
        # Through its response, which would otherwise flush a closed file when collected.
        self._lines.callback(getattr(attached, "_response", attached).close)
        return line

    def ask(self) -> None:
        assert self._line
        with suppress(OSError):  # `hear` then finds the line closed
            self._line.sendall(b"\n")

    def hear(self, seconds: float) -> str | None:
        """The main process's next line; None if it is silent, and empty if it has ended."""
        assert self._line
        self._line.settimeout(seconds)
        while not (found := _LINE.search(self._heard)):
            try:
                data = self._line.recv(4096)
            except TimeoutError:
                return None
            if not data:
                return ""
            self._heard += data
        self._heard = self._heard[found.end() :]
        return found[1].decode()

    def state(self) -> dict[str, Any]:
        return dict(self._api.inspect_container(self.id)["State"])

    def execute(
        self, command: str, env: Mapping[str, str], user: int | None = None
    ) -> tuple[str, Iterator[bytes]]:
        """Starts a command with no input. Returns its id and its output, both streams as one.

        With a `user` it runs in /repo, and otherwise as the main process does.
        """
        created = self._api.exec_create(
            self.id,
            ["/bin/sh", "-c", 'exec /bin/sh -c "$0" 2>&1', command],
            environment=dict(env),
            user="" if user is None else f"{user}:{user}",
            workdir=None if user is None else "/repo",
        )["Id"]
        # The client's own exec_start loses output that arrives together with the headers.
        url = f"{self._api.base_url}/v{self._api.api_version}/exec/{created}/start"
        response = self._api.post(url, json={}, stream=True)
        response.raise_for_status()

        def frames() -> Iterator[bytes]:
            with response, engine_errors():
                while len(head := response.raw.read(_FRAME_HEAD.size)) == _FRAME_HEAD.size:
                    yield response.raw.read(*_FRAME_HEAD.unpack(head))

        return created, frames()

    def run(self, command: str, user: int | None = None) -> tuple[int, str]:
        """A command that ends by itself: its exit code, and the end of its output."""
        execution, frames = self.execute(command, {}, user)
        said = b""
        for frame in frames:
            said = (said + frame)[-KEPT_BYTES:]
        while (code := self.exit_code(execution)) is None:
            time.sleep(0.01)
        return code, said.decode(errors="replace").strip()

    def exit_code(self, execution: str) -> int | None:
        found = self._api.exec_inspect(execution)
        return None if found["Running"] else found["ExitCode"]

    def put(self, directory: str, archive: Iterator[bytes]) -> None:
        try:
            self._api.put_archive(self.id, directory, archive)
        except APIError as error:
            if "no space left" in str(error.explanation):
                raise OverLimit("disk") from error
            if "processing tar file" in str(error.explanation):
                raise Unfit(f"The tree cannot be checked out: {error.explanation}") from error
            raise

    def get(self, path: str, into: IO[bytes], most_bytes: int) -> bool:
        """False if it is missing, or larger than that: a sparse file comes out at full size."""
        url = f"{self._api.base_url}/v{self._api.api_version}/containers/{self.id}/archive"
        with self._api.get(
            url,
            params={"path": path},
            headers={"Accept-Encoding": "identity"},
            stream=True,
            timeout=self._api.timeout,
        ) as response:
            if response.status_code == 404:
                self.state()  # raises if it is the container that is missing
                return False
            response.raise_for_status()
            for chunk in response.iter_content(CHUNK_BYTES):
                if into.tell() + len(chunk) > most_bytes:
                    return False
                into.write(chunk)
        into.flush()
        into.seek(0)
        return True

    @contextmanager
    def paused(self) -> Iterator[None]:
        """So that nothing left running can change the files while they are read."""
        self._api.pause(self.id)
        try:
            yield
        finally:
            self._api.unpause(self.id)

    def connect(self, network: str) -> None:
        self._api.disconnect_container_from_network(self.id, NO_NETWORK)
        self._api.connect_container_to_network(self.id, network)

    def remove(self) -> None:
        with self._lines, suppress(NotFound):
            self._api.remove_container(self.id, force=True, v=True)
