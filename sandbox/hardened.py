"""One container with no privileges, and the few things that the host does to it."""

import re
import socket
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from docker.errors import APIError, NotFound
from docker.types import LogConfig, Mount, Ulimit

from sandbox.engine import Engine, engine_errors
from sandbox.errors import OverLimit, Unfit
from sandbox.images import Image

AGENT = 1000
KEEPER = 1001
HOME = "/home/agent"
NO_NETWORK = "none"
# Docker cannot start a process in less.
LEAST_MEMORY = 32 * 2**20
LEAST_CPUS = 0.01
# The container's init and keeper, and the threads with which Docker starts a command.
OWN_PROCESSES = 12
CHUNK_BYTES = 1024 * 1024
# Official images start as root, make their folders, and become their own user.
FOR_A_SERVICE = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID"]

_FRAME_HEAD = struct.Struct(">4xI")
_LINE = re.compile(rb"([a-z]+)\n")


@dataclass(frozen=True)
class ContainerSpec:
    """`script` is the main process. It talks to the host in lines of one word."""

    name: str
    image: Image
    labels: Mapping[str, str]
    script: str
    cpus: float
    memory: int
    processes: int
    scratch: int  # the size of each of /tmp, /var/tmp, /run, /dev/shm and HOME
    mounts: Sequence[Mount] = ()
    network: str = NO_NETWORK
    arguments: Sequence[str] = ()
    # A service's. It then runs as its image's own user, which no command of a workspace does.
    service_env: Mapping[str, str] | None = None


def restrictions(shape: ContainerSpec, engine_cpus: int) -> dict[str, Any]:
    """Docker's host configuration: all that stands between a container and the host."""
    scratch = f"size={shape.scratch},exec,nosuid,nodev"
    # An image's own VOLUME would be a place on the host's disk with no limit.
    declared = dict.fromkeys(shape.image.volumes, f"{scratch},mode=1777")
    tmpfs = declared | {
        **dict.fromkeys(("/tmp", "/var/tmp"), f"{scratch},mode=1777"),
        # The runtime keeps the mode that the image has for this one.
        "/run": f"{scratch},uid={AGENT},gid={AGENT},mode=1777",
        HOME: f"{scratch},uid={AGENT},gid={AGENT},mode=0755",
    }
    mounted = {mount["Target"] for mount in shape.mounts}
    memory = max(shape.memory, LEAST_MEMORY)
    return {
        "network_mode": shape.network,
        "read_only": True,
        "cap_drop": ["ALL"],
        "cap_add": None if shape.service_env is None else FOR_A_SERVICE,
        "shm_size": shape.scratch,
        "security_opt": ["no-new-privileges"],
        "ipc_mode": "private",
        "init": True,
        "mounts": list(shape.mounts),
        "tmpfs": {path: options for path, options in tmpfs.items() if path not in mounted},
        "nano_cpus": round(max(LEAST_CPUS, min(shape.cpus, engine_cpus)) * 1e9),
        "mem_limit": memory,
        "memswap_limit": memory,
        "pids_limit": shape.processes + OWN_PROCESSES,
        "ulimits": [Ulimit(name="core", soft=0, hard=0)],
        "log_config": LogConfig(type="none"),
    }


class Container:
    """Its methods raise the Docker client's errors: call them inside `engine_errors`."""

    def __init__(self, engine: Engine, shape: ContainerSpec) -> None:
        self._api = engine.api
        self._heard = b""
        self._line: socket.socket | None = None
        own: dict[str, Any] = {"environment": dict(shape.service_env or {})}
        if shape.service_env is None:
            locale = {} if shape.image.has_locale else {"LANG": "C.UTF-8"}
            names = {"HOME": HOME, "USER": "agent", "LOGNAME": "agent"}
            own = {"user": f"{KEEPER}:{KEEPER}", "working_dir": "/", "environment": names | locale}
        self._as: dict[str, Any] = (
            {"user": f"{AGENT}:{AGENT}", "workdir": "/repo"} if "user" in own else {}
        )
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
            host_config=self._api.create_host_config(**restrictions(shape, engine.cpus)),
            **own,
        )["Id"]

    def start(self) -> None:
        self._attached = self._api.attach_socket(self.id, {"stdin": 1, "stdout": 1, "stream": 1})
        # For a unix socket the client returns a file that can only be read.
        self._line = getattr(self._attached, "_sock", self._attached)
        self._api.start(self.id)

    def ask(self) -> None:
        assert self._line
        with suppress(OSError):  # `hear` then finds the line closed
            self._line.sendall(b"\n")

    def hear(self, seconds: float) -> str | None:
        """The main process's next word; None if it is silent, and empty if it has ended."""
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

    def execute(self, command: str, env: Mapping[str, str]) -> tuple[str, Iterator[bytes]]:
        """Starts a command with no input. Returns its id and its output, both streams as one."""
        created = self._api.exec_create(
            self.id,
            ["/bin/sh", "-c", 'exec /bin/sh -c "$0" 2>&1', command],
            environment=dict(env),
            **self._as,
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
        try:
            with suppress(NotFound):
                self._api.remove_container(self.id, force=True, v=True)
        finally:
            if self._line:
                # Through its response, which would otherwise flush a closed file when collected.
                getattr(self._attached, "_response", self._attached).close()
                self._line.close()
