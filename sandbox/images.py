"""Finding, pulling and building images. A container is always started from an image's id."""

import hashlib
import json
import posixpath
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from docker.errors import APIError, InvalidRepository, NotFound

from sandbox.archives import File, pack
from sandbox.buildkit import BuildKit
from sandbox.engine import Engine, engine_errors
from sandbox.errors import DoesNotBuild, EngineDown, Unfit

MAKE_MINUTES = 60
MAX_CONTEXT_BYTES = 4 * 2**30
SHOWN_CHARACTERS = 1500
POLL_SECONDS = 0.25
# Docker tells a registry that is down from one that refuses only in words.
_PASSING = ("timeout", "connection re", "temporar", "toomanyrequests", "unexpected eof", ": 50")


@dataclass(frozen=True)
class Image:
    name: str
    id: str  # sha256:..., which differs between storage drivers
    content: str = ""  # a digest of its layers and variables, which does not
    volumes: tuple[str, ...] = ()
    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    has_locale: bool = False


class Images:
    """`poll` is called while an image is being made; to stop waiting, raise."""

    def __init__(self, engine: Engine, network: str | None = None) -> None:
        self._engine, self._network = engine, network
        self._locks: dict[str, threading.Lock] = {}

    def find(self, name: str) -> Image | None:
        with engine_errors():
            try:
                found = self._engine.api.inspect_image(name)  # type: ignore[no-untyped-call]
            except NotFound:
                return None
            except APIError as error:
                if "reference" not in str(error.explanation):
                    raise
                raise Unfit(f"{name} is not a valid name for an image.") from error
        config = found.get("Config") or {}
        content = [found["RootFS"].get("Layers"), config.get("Env") or []]
        return Image(
            name,
            found["Id"],
            hashlib.sha256(json.dumps(content).encode()).hexdigest(),
            tuple(posixpath.join("/", path).rstrip("/") for path in config.get("Volumes") or ()),
            tuple(config.get("Entrypoint") or ()),
            tuple(config.get("Cmd") or ()),
            any(one.startswith(("LANG=", "LC_ALL=")) for one in config.get("Env") or ()),
        )

    def recorded(self, id: str, content: str) -> Image | None:
        """The image that a run had, under whichever id this engine gives it."""
        if (image := self.find(id)) or not content:
            return image
        with engine_errors():
            every = map(self.find, self._engine.api.images(quiet=True))
        return next((one for one in every if one and one.content == content), None)

    def pull(self, name: str, poll: Callable[[], None] = lambda: None) -> Image:
        """Only if it is not here: a tag that moves in its registry is not followed."""

        def pull() -> None:
            error = _follow(lambda: self._engine.api.pull(name, stream=True, decode=True), poll)
            if error and any(sign in error.lower() for sign in _PASSING):
                raise EngineDown(f"The registry of the image {name} does not answer: {error}")
            if error:
                raise Unfit(
                    f"The image {name} could not be pulled. Check its name; for a private one, the"
                    f" operator must run `docker login`. Docker said: {error}"
                )

        return self._have(name, pull, poll)

    def build(
        self,
        name: str,
        dockerfile: str,
        context: Iterable[File],
        labels: Mapping[str, str],
        poll: Callable[[], None] = lambda: None,
        buildkit: BuildKit | None = None,
    ) -> Image:
        """Only if it is not here, so `name` must change whenever the context does."""

        def build() -> None:
            with tempfile.TemporaryFile() as archive:
                for chunk in pack(context, 0):
                    archive.write(chunk)
                    if archive.tell() > MAX_CONTEXT_BYTES:
                        most = MAX_CONTEXT_BYTES // 2**30
                        raise Unfit(f"{dockerfile} copies more than {most} GB. Copy less.")
                archive.seek(0)
                start: Callable[[], Iterator[Any]] = partial(
                    self._engine.api.build,
                    fileobj=archive,
                    custom_context=True,
                    dockerfile=dockerfile,
                    tag=name,
                    labels=dict(labels),
                    network_mode=self._network,
                    forcerm=True,
                    rm=True,
                    decode=True,
                    timeout=MAKE_MINUTES * 60,
                )
                if buildkit:
                    start = partial(
                        buildkit.build, archive, dockerfile, name, labels, self._network
                    )
                error = _follow(start, poll)
            if error:
                raise DoesNotBuild(dockerfile, error)

        return self._have(name, build, poll)

    def _have(self, name: str, make: Callable[[], None], poll: Callable[[], None]) -> Image:
        if image := self.find(name):
            return image
        lock = self._locks.setdefault(name, threading.Lock())
        while not lock.acquire(timeout=POLL_SECONDS):
            poll()
        try:
            if not self.find(name):
                make()
        finally:
            lock.release()
        if image := self.find(name):
            return image
        raise EngineDown(f"Docker stopped before the image {name} was ready.")


def _follow(start: Callable[[], Iterator[Any]], poll: Callable[[], None]) -> str | None:
    """Reads Docker's progress to its end. Returns the error, if any, after the last of the log."""
    ending: queue.SimpleQueue[str | Exception | None] = queue.SimpleQueue()
    abandoned = threading.Event()

    def read() -> str | None:
        log = ""
        try:
            for event in start():
                log = (log + str(event.get("stream", "")))[-SHOWN_CHARACTERS:]
                if "error" in event or abandoned.is_set():
                    return log + str(event.get("error"))
        except APIError as error:
            return str(error.explanation)
        except InvalidRepository as error:
            return str(error)
        return None

    def work() -> None:
        try:
            with engine_errors():
                ending.put(read())
        except Exception as error:
            ending.put(error)

    threading.Thread(target=work, name="image", daemon=True).start()
    deadline = time.monotonic() + MAKE_MINUTES * 60
    try:
        while time.monotonic() < deadline:
            with suppress(queue.Empty):
                end = ending.get(timeout=POLL_SECONDS)
                if isinstance(end, Exception):
                    raise end
                return end
            poll()
    finally:
        abandoned.set()
    return f"It was not ready in {MAKE_MINUTES} minutes."
