"""Carries an agent's connections to the gateway over the engine's own stream.

So the engine need share neither files nor a network with the App. `bridge.sh` is the other end.
"""

import selectors
import socket
import ssl
import struct
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

BRIDGE = files("sandbox").joinpath("bridge.sh").read_text()
READ_BYTES = 65_536
# Past this, the side that sends is made to wait.
BACKLOG_BYTES = 2**20
MAX_CONNECTIONS = 256

_HEAD = struct.Struct(">II")
_NOT_NOW = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


@dataclass(frozen=True)
class GatewayAddress:
    """Where the gateway listens here, and where a container finds it."""

    socket: Path
    port: int


@dataclass
class _End:
    socket: socket.socket
    unsent: bytearray = field(default_factory=bytearray)

    def exchange(self, events: int) -> bytes | None:
        """Sends what it can. Returns what came, or None once it has ended."""
        try:
            if events & selectors.EVENT_WRITE:
                with suppress(*_NOT_NOW):
                    del self.unsent[: self.socket.send(self.unsent[:READ_BYTES])]
            return self.socket.recv(READ_BYTES) or None if events & selectors.EVENT_READ else b""
        except _NOT_NOW:
            return b""
        except OSError:
            return None


class Tunnel:
    """One thread does all, since a TLS socket cannot be read and written by two."""

    def __init__(self, line: socket.socket, gateway: Path) -> None:
        line.setblocking(False)
        self._line, self._gateway = _End(line, bytearray(_HEAD.pack(0, 0))), gateway
        # None for a connection that has ended here, until the bridge says that it has there too.
        self._ends: dict[int, _End | None] = {}
        self._settled, self._is_ready = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="tunnel", daemon=True)
        self._thread.start()

    def is_ready(self, seconds: float) -> bool | None:
        """False if the bridge ended instead, and None if it is silent."""
        return self._is_ready if self._settled.wait(seconds) else None

    def close(self) -> None:
        with suppress(OSError):
            socket.socket.shutdown(self._line.socket, socket.SHUT_RDWR)
        self._thread.join()

    def _run(self) -> None:
        from_engine, from_bridge = bytearray(), bytearray()
        try:
            while True:
                for number, end, events in self._wait():
                    data = end.exchange(events)
                    if number:
                        self._from_gateway(number, data)
                        continue
                    if data is None or len(from_bridge) > BACKLOG_BYTES:
                        return
                    from_engine += data
                    for _, output in _frames(from_engine):
                        from_bridge += output
                    for frame in _frames(from_bridge):
                        self._from_agent(*frame)
        except OSError:
            return  # the gateway has closed, or the agent holds too many connections
        finally:
            self._settled.set()
            for open_end in filter(None, self._ends.values()):
                open_end.socket.close()

    def _wait(self) -> list[tuple[int, _End, int]]:
        ends = {number: end for number, end in self._ends.items() if end}
        line_has_room = len(self._line.unsent) < BACKLOG_BYTES
        others_have_room = sum(len(end.unsent) for end in ends.values()) < BACKLOG_BYTES
        # The line goes last, since its frames may close the others.
        ends[0] = self._line
        with selectors.PollSelector() as selector:
            for number, end in ends.items():
                events = selectors.EVENT_READ * (line_has_room if number else others_have_room)
                if events := events | selectors.EVENT_WRITE * bool(end.unsent):
                    selector.register(end.socket, events, number)
            ready = {key.data: events for key, events in selector.select()}
        return [(number, end, ready[number]) for number, end in ends.items() if number in ready]

    def _from_gateway(self, number: int, data: bytes | None) -> None:
        if data is None and (end := self._ends[number]):
            end.socket.close()
            self._ends[number] = None
        if data != b"":
            self._line.unsent += _HEAD.pack(number, len(data or b"")) + (data or b"")

    def _from_agent(self, number: int, data: bytes) -> None:
        if number == 0:
            self._is_ready = True
            self._settled.set()
        elif not data:
            if end := self._ends.pop(number, None):
                end.socket.close()
        elif end := self._ends[number] if number in self._ends else self._connect(number):
            end.unsent += data

    def _connect(self, number: int) -> _End:
        if len(self._ends) >= MAX_CONNECTIONS:
            raise ConnectionError("too many connections")
        end = self._ends[number] = _End(socket.socket(socket.AF_UNIX))
        end.socket.connect(str(self._gateway))
        end.socket.setblocking(False)
        return end


def _frames(heard: bytearray) -> Iterator[tuple[int, bytes]]:
    """Takes the whole ones off its start. The engine's frames are laid out as the bridge's are."""
    while len(heard) >= _HEAD.size:
        number, size = _HEAD.unpack_from(heard)
        if len(heard) < (end := _HEAD.size + size):
            return
        data = bytes(heard[_HEAD.size : end])
        del heard[:end]
        yield number, data


@contextmanager
def gateway_address(port: int) -> Iterator[GatewayAddress]:
    # Not in TMPDIR, since a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="foureyes-", dir="/tmp") as folder:
        yield GatewayAddress(Path(folder, "gateway.sock"), port)
