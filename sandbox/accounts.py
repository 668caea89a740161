"""Gives the sandbox's user an entry in /etc/passwd, which many programs look for."""

import io
import tarfile
import threading
from collections.abc import Mapping
from dataclasses import replace

from docker.errors import NotFound

from sandbox.archives import File, pack
from sandbox.engine import Engine, engine_errors
from sandbox.hardened import AGENT, HOME, NO_NETWORK
from sandbox.images import Image, Images

REPOSITORY = "foureyes-account"
MAX_FILE_BYTES = 2**20
_ENTRIES = {"passwd": f"agent:x:{AGENT}:{AGENT}::{HOME}:/bin/sh", "group": f"agent:x:{AGENT}:"}


class Accounts:
    """A container's root is read-only, so the entry goes into a layer on top of the image."""

    def __init__(self, engine: Engine, images: Images, labels: Mapping[str, str]) -> None:
        self._engine, self._images, self._labels = engine, images, dict(labels)
        self._needing_none: set[str] = set()
        self._lock = threading.Lock()

    def with_account(self, image: Image) -> Image:
        tag = image.id.removeprefix("sha256:")
        with self._lock, engine_errors():
            found = None if image.id in self._needing_none else self._find_or_make(image, tag)
        return replace(image, id=found.id) if found else image

    def _find_or_make(self, image: Image, tag: str) -> Image | None:
        if found := self._images.find(f"{REPOSITORY}:{tag}"):
            return found
        api = self._engine.api
        config = api.create_host_config(network_mode=NO_NETWORK)
        # It is never started.
        container = api.create_container(
            image.id, "/bin/sh", labels=self._labels, host_config=config
        )["Id"]
        try:
            texts = {name: self._read(container, f"/etc/{name}") for name in _ENTRIES}
            lacking = [
                File(name, text.rstrip(b"\n") + f"\n{_ENTRIES[name]}\n".encode())
                for name, text in texts.items()
                if text and not any(_is_the_agents(line) for line in text.splitlines())
            ]
            if not lacking:
                self._needing_none.add(image.id)
                return None
            pack(lacking, archive := io.BytesIO(), 0, 4 * MAX_FILE_BYTES)
            api.put_archive(container, "/etc", archive.getvalue())
            api.commit(container, REPOSITORY, tag)
        finally:
            api.remove_container(container, force=True, v=True)
        return self._images.find(f"{REPOSITORY}:{tag}")

    def _read(self, container: str, path: str) -> bytes:
        """Empty unless it is a small plain file."""
        try:
            chunks, found = self._engine.api.get_archive(container, path)
        except NotFound:
            return b""
        if found is None or found["size"] > MAX_FILE_BYTES:
            return b""
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as tar:
            member = tar.next()
            content = tar.extractfile(member) if member and member.isfile() else None
            return content.read() if content else b""


def _is_the_agents(line: bytes) -> bool:
    return line.split(b":")[2:3] == [str(AGENT).encode()]
