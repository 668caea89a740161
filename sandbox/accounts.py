"""A layer on top of each image: the sandbox's user in /etc/passwd, and where volumes go."""

import io
import posixpath
import tarfile
import threading
from collections.abc import Mapping
from dataclasses import replace

from docker.errors import NotFound

from sandbox.archives import FOLDER, PRIVATE_FOLDER, File, pack
from sandbox.engine import Engine, engine_errors
from sandbox.errors import EngineDown
from sandbox.hardened import AGENT, CHANGES, HOME, NO_NETWORK
from sandbox.images import Image, Images

REPOSITORY = "foureyes-layer"
MAX_FILE_BYTES = 2**20
_ENTRIES = {"passwd": f"agent:x:{AGENT}:{AGENT}::{HOME}:/bin/sh", "group": f"agent:x:{AGENT}:"}


class Accounts:
    """A container's root is read-only, so the entry goes into a layer on top of the image."""

    def __init__(self, engine: Engine, images: Images, labels: Mapping[str, str]) -> None:
        self._engine, self._images, self._labels = engine, images, dict(labels)
        self._lock = threading.Lock()

    def with_account(self, image: Image) -> Image:
        tag = image.id.removeprefix("sha256:")
        with self._lock, engine_errors():
            found = self._find_or_make(image, tag)
        if found is None:
            raise EngineDown(f"Docker lost a layer that it had added to the image {image.name}.")
        return replace(image, id=found.id)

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
                File(f"etc/{name}", text.rstrip(b"\n") + f"\n{_ENTRIES[name]}\n".encode())
                for name, text in texts.items()
                if text and not any(_is_the_agents(line) for line in text.splitlines())
            ]
            # An empty volume takes the owner of the folder that it is first mounted on.
            folders = [
                File(posixpath.dirname(CHANGES)[1:], mode=PRIVATE_FOLDER),
                *(File(path, mode=FOLDER, owner=AGENT) for path in (CHANGES[1:], "repo")),
            ]
            api.put_archive(container, "/", b"".join(pack([*lacking, *folders], 0)))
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
