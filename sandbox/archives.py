"""Files on their way into a container and out of it. Nothing is unpacked on the host."""

import hashlib
import os
import tarfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from policies.paths.diffs import EXECUTABLE, FILE, LINK, SUBMODULE, Entry
from sandbox.errors import OverLimit

COPY_BYTES = 1024 * 1024
# Tools take a file from the future, or from the second in which they start, for a changed one.
AGE_SECONDS = 60
FOLDER = SUBMODULE  # which is an empty directory in a container
PRIVATE_FOLDER = "private"


@dataclass(frozen=True)
class File:
    """A link's content is its target. What is too large for memory comes from a path."""

    path: str
    content: bytes | Path = b""
    mode: str = FILE
    owner: int | None = None  # if not that of the whole archive


_KINDS = {
    FILE: (tarfile.REGTYPE, 0o644),
    EXECUTABLE: (tarfile.REGTYPE, 0o755),
    LINK: (tarfile.SYMTYPE, 0o777),
    FOLDER: (tarfile.DIRTYPE, 0o755),
    PRIVATE_FOLDER: (tarfile.DIRTYPE, 0o700),
}


def pack(files: Iterable[File], owner: int) -> Iterator[bytes]:
    """A tar archive, made as it is read."""
    held = bytearray()
    for part in _parts(files, owner):
        if len(part) >= COPY_BYTES or len(held) >= COPY_BYTES:
            yield from filter(None, (bytes(held), part))
            held.clear()
        else:
            held += part
    yield bytes(held) + bytes(2 * tarfile.BLOCKSIZE)


def _parts(files: Iterable[File], owner: int) -> Iterator[bytes]:
    listed = {""}
    made_at = int(time.time()) - AGE_SECONDS

    def add(file: File) -> Iterator[bytes]:
        # A directory that is only implied would become root's.
        if (parent := file.path.rpartition("/")[0]) not in listed:
            yield from add(File(parent, mode=FOLDER))
        info, content = tarfile.TarInfo(file.path), file.content
        info.type, info.mode = _KINDS.get(file.mode, _KINDS[FILE])
        info.uid = info.gid = owner if file.owner is None else file.owner
        info.mtime = made_at
        if info.isdir():
            listed.add(file.path)
        if isinstance(content, Path):
            info.size = content.stat().st_size
        elif info.issym():
            info.linkname, content = content.decode(errors="surrogateescape"), b""
        else:
            info.size = len(content)
        yield info.tobuf(tarfile.GNU_FORMAT)
        if isinstance(content, Path):
            with content.open("rb") as source:
                yield from iter(lambda: source.read(COPY_BYTES), b"")
        else:
            yield content
        yield bytes(-info.size % tarfile.BLOCKSIZE)

    for file in files:
        yield from add(file)


class FileListing:
    """A directory as Docker sent it, less its own `.git`. Blobs are named as git names them."""

    def __init__(self, archive: IO[bytes], most_bytes: int) -> None:
        self._archive = archive
        self._places: dict[str, tuple[int, int] | bytes] = {}  # a start and a size, or a target
        self.entries: dict[str, Entry] = {}
        self.special: list[str] = []  # pipes and devices, which git cannot hold
        self.folders: set[str] = set()
        self.whiteouts: set[str] = set()  # how an overlay notes what was deleted
        for member in _members(archive):
            path = member.name.partition("/")[2]
            if member.isdir():
                self.folders.add(path)
                continue
            if member.islnk():
                original = member.linkname.partition("/")[2]
                place, is_whiteout = self._places.get(original), original in self.whiteouts
            else:
                place, is_whiteout = _place(member), member.ischr()
            if is_whiteout:
                self.whiteouts.add(path)
            elif place is not None:
                self._places[path] = place
            if is_whiteout or in_git(path):
                continue
            if place is None:
                self.special.append(path)
                continue
            # Hard links take no room in the container, and each comes out at full size.
            most_bytes -= self.size(path)
            if most_bytes < 0:
                raise OverLimit("disk")
            mode = LINK if isinstance(place, bytes) else EXECUTABLE if member.mode & 0o100 else FILE
            self.entries[path] = Entry(path, mode, blob_name(self.size(path), self._chunks(path)))
        self.folders = {path for path in self.folders if path and not in_git(path)}

    def size(self, path: str) -> int:
        place = self._places[path]
        return len(place) if isinstance(place, bytes) else place[1]

    def read(self, path: str) -> bytes:
        return b"".join(self._chunks(path))

    def _chunks(self, path: str) -> Iterator[bytes]:
        if isinstance(place := self._places[path], bytes):
            yield place
            return
        start, size = place
        for done in range(0, size, COPY_BYTES):
            yield os.pread(self._archive.fileno(), min(COPY_BYTES, size - done), start + done)


def blob_name(size: int, chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def in_git(path: str) -> bool:
    return path.partition("/")[0] == ".git"


def _members(archive: IO[bytes]) -> Iterator[tarfile.TarInfo]:
    with tarfile.open(fileobj=archive, mode="r:") as tar:
        while member := tar.next():
            yield member
            tar.members.clear()  # type: ignore[attr-defined]


def _place(member: tarfile.TarInfo) -> tuple[int, int] | bytes | None:
    if member.issym():
        return member.linkname.encode(errors="surrogateescape")
    return (member.offset_data, member.size) if member.isfile() else None
