"""One tree in a capped volume, and the containers that work on it.

The first container fills the volume and runs `setup`. Commands run there too, unless the tree is
read-only: then a second one takes over, so that nothing of `setup` is left but the tree itself.
With a gateway, a side container owns the loopback interface, and it alone sees the socket.
Otherwise the first service does, if there is one.
"""

import queue
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from importlib.resources import files as package_files

from docker.errors import NotFound
from docker.types import DriverConfig, Mount

from policies.config.budget import Limits, shared_out
from policies.paths.diffs import EXECUTABLE, FILE
from sandbox.archives import File, FileListing, packing
from sandbox.engine import Engine, engine_errors
from sandbox.errors import Broken, EngineDown, OverLimit, Unfit
from sandbox.hardened import AGENT, NO_NETWORK, Container, ContainerSpec
from sandbox.images import Image
from sandbox.output import MaskedOutput
from sandbox.services import ServiceSpec, wait_until_ready

POLL_SECONDS = 0.25
START_SECONDS = 60
LAST_WORD_SECONDS = 10
MAX_RESULT_BYTES = 256 * 1024
OUT_BYTES = 16 * 2**20
TASK_BYTES = 256 * 2**20
BYTES_PER_FILE = 8192
SPARE_FILES = 10_000
HEADER_BYTES = 4096  # in an archive, for each file
BRIDGE_MEMORY = 256 * 2**20
BRIDGE_PROCESSES = 128

KEEPER = package_files("sandbox").joinpath("keeper.sh").read_text()
BRIDGE = package_files("sandbox").joinpath("bridge.sh").read_text()


@dataclass(frozen=True)
class GatewayMount:
    """How a side container finds the gateway, and where it offers it."""

    mount: Mount
    socket: str
    port: int


@dataclass(frozen=True)
class Spec:
    name: str
    image: Image
    limits: Limits
    task: Mapping[str, str] = field(default_factory=dict)  # files under /task
    read_only: bool = False
    gateway_mount: GatewayMount | None = None
    network: str | None = None  # joined after `setup`
    programs: Mapping[str, str] = field(default_factory=dict)  # executable files under /task
    out: bool = True  # whether a task comes with /out
    services: Sequence[ServiceSpec] = ()


class Workspace:
    """`poll` is called several times a second while a command runs; to stop it, raise."""

    def __init__(
        self,
        engine: Engine,
        spec: Spec,
        labels: Mapping[str, str],
        cleanup: ExitStack,
        poll: Callable[[], None],
    ) -> None:
        self._engine, self._spec, self._labels = engine, spec, dict(labels)
        self._cleanup, self._poll = cleanup, poll
        self._limits, self._for_a_service = shared_out(spec.limits, len(spec.services))
        self._seconds_left = spec.limits.minutes * 60
        self._output_left = spec.limits.output
        self._most_files = spec.limits.disk // BYTES_PER_FILE + SPARE_FILES
        self._loopbacks_owner: Container | None = None
        self._questions = 0
        self._set_up = False

    def fill(self, files: Iterable[File]) -> None:
        api, spec = self._engine.api, self._spec
        with packing(files, AGENT, self._limits.disk) as archive:
            options = _capped(self._limits.disk, self._most_files, AGENT)
            api.create_volume(spec.name, "local", options, self._labels)
            self._cleanup.callback(self._remove_volume)
            tree = Mount("/repo", spec.name, no_copy=True)
            if spec.gateway_mount and not spec.read_only:
                self._loopbacks_owner = self._start_side(spec.gateway_mount)
            services = [self._start_service(*one) for one in enumerate(spec.services)]
            if spec.read_only:
                self._main = self._start_keeper("setup", [tree])
            else:
                self._main = self._start_worker(tree)
            self._main.put("/repo", archive)
        for service, container in zip(spec.services, services, strict=True):
            wait_until_ready(service, container, self._poll)

    def setup(self, command: str, output: MaskedOutput) -> int:
        assert not self._set_up
        return self._execute(command, {}, output)

    def restore(self, files: Iterable[File]) -> None:
        """Ends what `setup` left running, and puts these files back over what it made of them."""
        assert not self._set_up
        self._execute("kill -9 -1", {}, MaskedOutput())
        with packing(files, AGENT, self._limits.disk) as archive:
            self._main.put("/repo", archive)

    def run(self, command: str, env: Mapping[str, str], output: MaskedOutput) -> int:
        """Returns the exit code. Raises OverLimit, whatever the code, if a limit was reached."""
        if not self._set_up:
            self._end_setup()
        return self._execute(command, env, output)

    def snapshot(self) -> FileListing:
        """The tree as it is now. It can be read until the workspace is closed."""
        archive = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        most_bytes = self._limits.disk + self._most_files * HEADER_BYTES
        with self._main.paused():
            if not self._main.get("/repo", archive, most_bytes):
                raise OverLimit("disk")
        return FileListing(archive, self._limits.disk)

    def result(self) -> bytes | None:
        """/out/result.json, if it is a plain file of a fit size."""
        with self._main.paused():
            return self.read("/out/result.json")

    def read(self, path: str) -> bytes | None:
        """A small plain file, while commands run on."""
        with tempfile.TemporaryFile() as archive:
            if not self._main.get(path, archive, 2 * MAX_RESULT_BYTES):
                return None
            with tarfile.open(fileobj=archive, mode="r:") as tar:
                member = tar.next()
                fit = member and member.isfile() and member.size <= MAX_RESULT_BYTES
                content = tar.extractfile(member) if member and fit else None
                return content.read() if content else None

    def give(self, texts: Mapping[str, str]) -> None:
        """Adds files to /task, in this order."""
        _give(self._main, texts, {})

    def _end_setup(self) -> None:
        self._set_up = True
        if self._spec.read_only:
            # A volume in memory keeps its content only while some container has it mounted.
            first = self._main
            tree = Mount("/repo", self._spec.name, no_copy=True, read_only=True)
            if self._spec.gateway_mount:
                assert not self._spec.services, "they would be on another loopback interface"
                self._loopbacks_owner = self._start_side(self._spec.gateway_mount)
            self._main = self._start_worker(tree)
            first.remove()
        if network := self._spec.network:
            if not self._engine.has_network(network):
                raise Unfit(f"Docker has no network named {network}. The operator must create it.")
            (self._loopbacks_owner or self._main).connect(network)

    def _start_worker(self, tree: Mount) -> Container:
        spec, mounts = self._spec, [tree]
        if spec.task:
            mounts.append(self._own("/task", TASK_BYTES, 0))
        if spec.task and spec.out:
            mounts.append(self._own("/out", OUT_BYTES, AGENT))
        worker = self._start_keeper("work", mounts)
        if spec.task:
            _give(worker, spec.task, spec.programs)
        return worker

    def _start_keeper(self, part: str, mounts: list[Mount]) -> Container:
        limits = self._limits
        sizes = (limits.cpus, limits.memory, limits.processes, limits.disk)
        name, image = f"{self._spec.name}-{part}", self._spec.image
        container = self._start(
            ContainerSpec(name, image, self._labels, KEEPER, *sizes, mounts, self._network)
        )
        container.ask()
        self._first_word(container)
        return container

    @property
    def _network(self) -> str:
        return f"container:{self._loopbacks_owner.id}" if self._loopbacks_owner else NO_NETWORK

    def _start_service(self, number: int, service: ServiceSpec) -> Container:
        name = f"{self._spec.name}-service-{number}"
        container = self._start(
            service.container(name, self._labels, self._for_a_service, self._network)
        )
        self._first_word(container, service.image)
        self._loopbacks_owner = self._loopbacks_owner or container
        return container

    def _start_side(self, gateway_mount: GatewayMount) -> Container:
        name, image = f"{self._spec.name}-gateway", self._spec.image
        sizes = (1, BRIDGE_MEMORY, BRIDGE_PROCESSES, OUT_BYTES)
        where = (str(gateway_mount.port), gateway_mount.socket)
        side = self._start(
            ContainerSpec(
                name, image, self._labels, BRIDGE, *sizes, [gateway_mount.mount], arguments=where
            )
        )
        if self._first_word(side) != "ready":
            raise Unfit(
                f"The image {image.name} needs one of socat, perl, python3 or node, with which an"
                " agent reaches its model. Install one in the image."
            )
        return side

    def _start(self, shape: ContainerSpec) -> Container:
        container = Container(self._engine, shape)
        self._cleanup.callback(container.remove)
        container.start()
        return container

    def _first_word(self, container: Container, image: Image | None = None) -> str:
        word = container.hear(START_SECONDS)
        if word:
            return word
        if word is None:
            raise EngineDown(f"A container did not start in {START_SECONDS} seconds.")
        container.state()  # raises if it is Docker that ended
        raise Unfit(
            f"The image {(image or self._spec.image).name} cannot run /bin/sh. It needs a shell"
            " that any user may run, built for this machine's processor."
        )

    def _own(self, path: str, size: int, owner: int) -> Mount:
        """A volume that goes with its container. Docker cannot copy to or from a plain tmpfs."""
        driver = DriverConfig("local", _capped(size, SPARE_FILES, owner))
        return Mount(path, None, no_copy=True, labels=self._labels, driver_config=driver)

    def _remove_volume(self) -> None:
        with suppress(NotFound):
            self._engine.api.remove_volume(self._spec.name)

    def _execute(self, command: str, env: Mapping[str, str], output: MaskedOutput) -> int:
        self._poll()
        execution, frames = self._main.execute(command, env)
        chunks: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        reading = (frames, chunks, self._output_left)
        threading.Thread(target=_read, args=reading, name="output", daemon=True).start()
        checked, ended = time.monotonic(), False
        try:
            while not ended or (code := self._main.exit_code(execution)) is None:
                with suppress(queue.Empty):
                    chunk = chunks.get(timeout=0.02 if ended else POLL_SECONDS)
                    ended = ended or chunk is None
                    self._take(chunk or b"", output)
                if (passed := time.monotonic() - checked) >= POLL_SECONDS:
                    checked += passed
                    self._seconds_left -= passed
                    if self._seconds_left < 0:
                        raise OverLimit("minutes")
                    self._poll()
                    self._check_limits()
        finally:
            output.write(b"", last=True)
        self._check_limits(last=True)
        return code

    def _take(self, chunk: bytes, output: MaskedOutput) -> None:
        output.write(chunk[: self._output_left])
        self._output_left -= len(chunk)
        if self._output_left < 0:
            raise OverLimit("output")

    def _check_limits(self, *, last: bool = False) -> None:
        """A busy keeper may answer late, so only the last check waits for it."""
        if last or not self._questions:
            self._main.ask()
            self._questions += 1
        while self._questions:
            word = self._main.hear(LAST_WORD_SECONDS if last else 0.001)
            if word is None:
                return
            self._questions -= 1
            if not word:
                self._explain_end()
            if word != "ok":
                raise OverLimit(word)

    def _explain_end(self) -> None:
        self._engine.api.wait(self._main.id, timeout=LAST_WORD_SECONDS)
        state = self._main.state()
        if state["OOMKilled"]:
            raise OverLimit("memory")
        # Nothing inside can signal the keeper, or close its input.
        if state["ExitCode"] == 0 or state["ExitCode"] > 128:
            raise EngineDown("The container was stopped from outside.")
        raise Broken(f"The container ended by itself, with exit code {state['ExitCode']}.")


def _give(container: Container, texts: Mapping[str, str], programs: Mapping[str, str]) -> None:
    files = (
        File(name, text.encode(errors="replace"), EXECUTABLE if name in programs else FILE)
        for name, text in {**texts, **programs}.items()
    )
    with packing(files, 0, TASK_BYTES) as archive:
        container.put("/task", archive)


def _capped(size: int, files: int, owner: int) -> dict[str, str]:
    options = f"size={size},nr_inodes={files},uid={owner},gid={owner},mode=0755,nosuid,nodev"
    return {"type": "tmpfs", "device": "tmpfs", "o": f"{options},strictatime"}


def _read(frames: Iterator[bytes], chunks: "queue.SimpleQueue[bytes | None]", room: int) -> None:
    # If Docker has failed, the next question to it says so.
    with suppress(EngineDown), engine_errors():
        for frame in frames:
            if room >= 0:  # the rest is drained, or Docker could not end the container
                chunks.put(frame)
            room -= len(frame)
    chunks.put(None)
