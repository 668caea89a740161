"""A workspace's volumes, and how its tree is read back out of them.

/repo is an overlay. Below it lies a shared tree or nothing, and above it a volume on disk that
takes every write, so that only what a run has touched need be read.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from docker.errors import NotFound
from docker.types import Mount

from policies.paths.diffs import Entry
from policies.paths.ignored import folders_of, lineage
from sandbox.archives import FileListing
from sandbox.engine import Engine
from sandbox.errors import EngineDown, Unfit
from sandbox.hardened import AGENT, CHANGES, KEEPER, OWN_PATH, Container
from sandbox.shared_trees import FILES, SHARED, SharedTree, is_whole

COMMAND_BYTES = 50_000
# Directories can be renamed, every file above is whole, and each read of one is noted.
_OVERLAY = "redirect_dir=on,metacopy=off,index=off,nosuid,nodev,strictatime"

_T = TypeVar("_T")


@dataclass(frozen=True)
class Start:
    """What a tree takes from a shared one. Its other files are sent."""

    shared: SharedTree | None = None
    kept: Sequence[Entry] = field(default=(), repr=False)
    removed: Sequence[str] = field(default=(), repr=False)
    size: int = 0  # of `kept`


class Volumes:
    def __init__(self, engine: Engine, name: str, labels: Mapping[str, str], start: Start) -> None:
        self._engine, self._name, self._labels, self._start = engine, name, dict(labels), start
        self._made: list[str] = []
        self.on_disk = engine.has_overlays

    def make_tree(self, most_bytes: int, most_files: int) -> None:
        """Without overlays it is in memory, where the kernel holds it to these."""
        if not self.on_disk:
            self._make("tree", _in_memory(most_bytes, most_files, f"uid={AGENT},gid={AGENT}"))
            return
        shared = self._start.shared
        parts = ("changes", "work") if shared else ("changes", "work", "empty")
        upper, work, *empty = _each(self._make, parts)
        lower = f"{shared.place}/{FILES}" if shared else empty[0]
        self._layers = f"{upper}:{lower}"
        self._make("tree", _overlay(f"lowerdir={lower},upperdir={upper},workdir={work}"))

    def tree(self, *, read_only: bool = False) -> list[Mount]:
        part = "fixed" if read_only and self.on_disk else "tree"
        if part == "fixed":
            # With nothing to write to. Under gVisor, a file of a read-only mount can be emptied.
            self._make(part, _overlay(f"lowerdir={self._layers}"))
        mounts = [Mount("/repo", f"{self._name}-{part}", no_copy=True, read_only=read_only)]
        if shared := self._start.shared:
            mounts.append(Mount(SHARED, shared.volume, no_copy=True, read_only=True))
        return [self.changes(), *mounts] if self.on_disk else mounts

    def changes(self) -> Mount:
        return Mount(CHANGES, f"{self._name}-changes", read_only=True)

    def own(self, folder: str, size: int, files: int, mode: str) -> Mount:
        """Docker cannot copy to or from a plain tmpfs, and Podman limits only named volumes."""
        self._make(folder, _in_memory(size, files, f"mode={mode}"))
        return Mount(f"/{folder}", f"{self._name}-{folder}", no_copy=True)

    def prepare(self, container: Container) -> None:
        """Takes out what the shared tree has and this one has not."""
        shared = self._start.shared
        if shared and not is_whole(self._engine, shared):
            raise EngineDown("A volume was removed from outside.")
        remove(container, self._start.removed)

    def listing(self, container: Container, read: Callable[[str], FileListing]) -> FileListing:
        """Every file of the tree. Only those that a run has touched can be read from it."""
        if not self.on_disk:
            return read("/repo")
        above, kept = read(CHANGES), self._start.kept
        folders = folders_of(entry.path for entry in kept)
        covered = {*above.whiteouts, *above.entries, *above.special}
        gone = covered & folders
        # An overlay notes a directory that was moved or made anew where no archive shows it.
        if (gone and above.folders - folders) or not _in_place(container, above.folders & folders):
            return read("/repo")
        for entry in kept:
            is_covered = entry.path in covered or entry.path in above.folders
            if not is_covered and (not gone or gone.isdisjoint(lineage(entry.path))):
                above.entries[entry.path] = entry
        return above

    def remove_all(self) -> None:
        def remove_one(name: str) -> None:
            with suppress(NotFound):
                self._engine.api.remove_volume(name)

        _each(remove_one, self._made)

    def _make(self, part: str, options: dict[str, str] | None = None) -> str:
        """Returns where it is on the engine's host."""
        self._made.append(name := f"{self._name}-{part}")
        return str(
            self._engine.api.create_volume(name, "local", options, self._labels)["Mountpoint"]
        )


def remove(container: Container, paths: Iterable[str]) -> None:
    for words in _batches(paths):
        code, said = container.run(f"{OWN_PATH}rm -rf -- {words}", AGENT)
        if code:
            raise Unfit(f"The tree cannot be checked out, for which the image needs `rm`: {said}")


def _in_place(container: Container, folders: Iterable[str]) -> bool:
    """A directory of an overlay has the inode number of the one that lies below it."""
    for words in _batches(folders):
        numbers = 'stat -c %i -- "$@"'
        script = f'here=$({numbers}) && cd {SHARED}/{FILES} && [ "$here" = "$({numbers})" ]'
        if container.run(f"{OWN_PATH}set -- {words}; {script}", KEEPER)[0]:
            return False
    return True


def _batches(paths: Iterable[str]) -> Iterator[str]:
    words = ""
    for path in paths:
        # The engine takes a command only as UTF-8.
        words += " " + "".join(map(_word, re.split("([\udc80-\udcff])", path)))
        if len(words) * 4 > COMMAND_BYTES:
            yield words
            words = ""
    if words:
        yield words


def _word(text: str) -> str:
    is_byte = "\udc80" <= text[:1] <= "\udcff"
    return f"\"$(printf '\\{ord(text) - 0xDC00:o}')\"" if is_byte else shlex.quote(text)


def _each(work: Callable[[str], _T], items: Iterable[str]) -> list[_T]:
    with ThreadPoolExecutor(thread_name_prefix="volume") as pool:
        return list(pool.map(work, items))


def _overlay(layers: str) -> dict[str, str]:
    return {"type": "overlay", "device": "overlay", "o": f"{layers},{_OVERLAY}"}


def _in_memory(size: int, files: int, more: str) -> dict[str, str]:
    options = f"size={size},nr_inodes={files},mode=0755,{more},nosuid,nodev,strictatime"
    return {"type": "tmpfs", "device": "tmpfs", "o": options}
