"""One tree, and the containers that work on it.

The first container takes the files and runs `setup`. Commands run there too, unless the tree is
read-only: then a second one takes over, so that nothing of `setup` is left but the tree itself.
The first service, if there is one, owns the loopback interface.
"""

import queue
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from importlib.resources import files as package_files

from docker.errors import APIError
from docker.types import Mount

from policies.config.budget import Limits, shared_out
from policies.paths.diffs import EXECUTABLE, FILE
from sandbox.archives import File, FileListing, pack
from sandbox.disk import DiskWatch
from sandbox.engine import Engine, engine_errors
from sandbox.errors import Broken, EngineDown, NoOverlays, OverLimit, Unfit
from sandbox.hardened import AGENT, BRIDGE_USER, NO_NETWORK, OWN_PROCESSES, Container, ContainerSpec
from sandbox.images import Image
from sandbox.output import MaskedOutput
from sandbox.services import ServiceSpec, wait_until_ready
from sandbox.tunnel import BRIDGE, GatewayAddress, Tunnel
from sandbox.volumes import Start, Volumes, remove

POLL_SECONDS = 0.25
START_SECONDS = 60
LAST_WORD_SECONDS = 10
MAX_RESULT_BYTES = 256 * 1024
OUT_BYTES = 16 * 2**20
TASK_BYTES = 256 * 2**20
BYTES_PER_FILE = 8192
SPARE_FILES = 10_000
HEADER_BYTES = 4096  # in an archive, for each file

KEEPER = package_files("sandbox").joinpath("keeper.sh").read_text()
_NO_SERVICES = (
    "Under gVisor two containers share no loopback interface, so `services` cannot run. Start the"
    " service from the test command, or ask the operator for another runtime."
)
_NO_SERVICES_WITH_NETWORK = (
    "Podman cannot give a network to a container that has started, so tests that have a `network`"
    " cannot have both `setup` and `services`. Move `setup` into their command, or use Docker."
)


@dataclass(frozen=True)
class Spec:
    name: str
    image: Image
    limits: Limits
    task: Mapping[str, str] = field(default_factory=dict)  # files under /task
    read_only: bool = False
    gateway: GatewayAddress | None = None
    network: str | None = None  # joined after `setup`
    programs: Mapping[str, str] = field(default_factory=dict)  # executable files under /task
    out: bool = True  # whether a task comes with /out
    services: Sequence[ServiceSpec] = ()
    start: Start = field(default_factory=Start)
    has_setup: bool = True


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
        self._volumes = Volumes(engine, spec.name, labels, spec.start)
        self._room = spec.limits.disk - spec.start.size
        self._disk = DiskWatch(self._room, self._most_files, self._start_meter)
        self._network = NO_NETWORK if spec.has_setup else spec.network or NO_NETWORK
        # These engines give a container its network only as it starts.
        joins_late = spec.network and spec.has_setup and (engine.is_gvisor or engine.is_podman)
        self._hands_over = spec.read_only or bool(joins_late)
        if spec.services and (engine.is_gvisor or joins_late):
            raise Unfit(_NO_SERVICES if engine.is_gvisor else _NO_SERVICES_WITH_NETWORK)
        # Podman lists no network for having none.
        if spec.network and spec.network != NO_NETWORK and not engine.has_network(spec.network):
            raise Unfit(f"Docker has no network named {spec.network}. The operator must create it.")

    def fill(self, files: Iterable[File]) -> None:
        spec, volumes = self._spec, self._volumes
        self._cleanup.callback(volumes.remove_all)
        volumes.make_tree(self._limits.disk, self._most_files)
        services = [self._start_service(*one) for one in enumerate(spec.services)]
        try:
            if self._hands_over:
                self._main = self._start_keeper("setup", volumes.tree())
            else:
                self._main = self._start_worker(volumes.tree())
        except APIError as error:
            if volumes.on_disk and f"{spec.name}-tree" in str(error.explanation):
                raise NoOverlays(str(error.explanation)) from error
            raise
        volumes.prepare(self._main)
        self._main.put("/repo", pack(files, AGENT))
        for service, container in zip(spec.services, services, strict=True):
            wait_until_ready(service, container, self._poll)

    def setup(self, command: str, output: MaskedOutput) -> int:
        assert not self._set_up
        return self._execute(command, {}, output)

    def restore(self, files: Callable[[FileListing], Iterable[File]]) -> None:
        """Ends what `setup` left running, and puts back .git and the files that are named."""
        assert not self._set_up
        self._execute("kill -9 -1", {}, MaskedOutput())
        wanted = files(self.snapshot())
        remove(self._main, [".git"])
        self._main.put("/repo", pack(wanted, AGENT))

    def run(self, command: str, env: Mapping[str, str], output: MaskedOutput) -> int:
        """Returns the exit code. Raises OverLimit, whatever the code, if a limit was reached."""
        if not self._set_up:
            self._end_setup()
        return self._execute(command, env, output)

    def snapshot(self) -> FileListing:
        """The tree as it is now. It can be read until the workspace is closed."""
        return self._volumes.listing(self._main, self._listing)

    def _listing(self, folder: str) -> FileListing:
        archive = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        room = self._limits.disk if folder == "/repo" else self._room
        with self._main.paused():
            if not self._main.get(folder, archive, room + self._most_files * HEADER_BYTES):
                raise OverLimit("disk")
        return FileListing(archive, room)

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
        spec = self._spec
        if self._hands_over:
            if not spec.services:
                self._network = spec.network or NO_NETWORK
            # A volume in memory keeps its content only while some container has it mounted.
            first, self._questions = self._main, 0
            self._main = self._start_worker(self._volumes.tree(read_only=spec.read_only))
            first.remove()
        if spec.network and spec.has_setup and self._network != spec.network:
            (self._loopbacks_owner or self._main).connect(spec.network)

    def _start_worker(self, mounts: list[Mount]) -> Container:
        spec = self._spec
        if spec.task:
            mounts.append(self._volumes.own("task", TASK_BYTES, SPARE_FILES, "0755"))
        if spec.task and spec.out:
            mounts.append(self._volumes.own("out", OUT_BYTES, SPARE_FILES, "1777"))
        worker = self._start_keeper("work", mounts)
        tunnel = None
        if spec.gateway:
            line = worker.open_line(BRIDGE, str(spec.gateway.port), BRIDGE_USER)
            tunnel = Tunnel(line, spec.gateway.socket)
            self._cleanup.callback(tunnel.close)
        if spec.task:
            _give(worker, spec.task, spec.programs)
        if tunnel and not (is_ready := tunnel.is_ready(START_SECONDS)):
            if is_ready is None or not worker.state()["Running"]:
                raise EngineDown("A container did not start its way to the gateway.")
            raise Unfit(
                f"The image {spec.image.name} needs one of perl, python3 or node, with which an"
                " agent reaches its model. Install one in the image."
            )
        return worker

    def _start_keeper(self, part: str, mounts: list[Mount]) -> Container:
        limits = self._limits
        sizes = (limits.cpus, limits.memory, limits.processes, limits.disk)
        name, image = f"{self._spec.name}-{part}", self._spec.image
        most = [str(limits.processes + OWN_PROCESSES)] * self._engine.is_gvisor
        container = self._start(
            ContainerSpec(name, image, self._labels, KEEPER, *sizes, mounts, self._network, most)
        )
        container.ask()
        self._take_answer(self._first_word(container))
        return container

    def _start_meter(self) -> Container:
        name, mounts = f"{self._spec.name}-meter", [self._volumes.changes()]
        shape = ContainerSpec(name, self._spec.image, self._labels, "read -r _", mounts=mounts)
        return self._start(replace(shape, reads_all=True))

    def _start_service(self, number: int, service: ServiceSpec) -> Container:
        name = f"{self._spec.name}-service-{number}"
        container = self._start(
            service.container(name, self._labels, self._for_a_service, self._network)
        )
        self._first_word(container, service.image)
        self._loopbacks_owner = self._loopbacks_owner or container
        self._network = f"container:{self._loopbacks_owner.id}"
        return container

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

    def _execute(self, command: str, env: Mapping[str, str], output: MaskedOutput) -> int:
        self._poll()
        execution, frames = self._main.execute(command, env, AGENT)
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
            self._take_answer(word)

    def _take_answer(self, line: str) -> None:
        word, *room = line.split()
        if word != "ok":
            raise OverLimit(word)
        self._disk.note(list(map(int, room)), on_disk=self._volumes.on_disk)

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
    container.put("/task", pack(files, 0))


def _read(frames: Iterator[bytes], chunks: "queue.SimpleQueue[bytes | None]", room: int) -> None:
    # If Docker has failed, the next question to it says so.
    with suppress(EngineDown), engine_errors():
        for frame in frames:
            if room >= 0:  # the rest is drained, or Docker could not end the container
                chunks.put(frame)
            room -= len(frame)
    chunks.put(None)
