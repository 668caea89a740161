"""Large trees that the engine keeps, so that a container is sent only what differs from one.

No run can write to one. Only this process knows of them, so none that a crash cut short is used.
"""

import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from docker.errors import NotFound
from docker.types import Mount

from policies.paths.diffs import Entry
from sandbox.archives import FOLDER, PRIVATE_FOLDER, File, pack
from sandbox.engine import Engine, engine_errors
from sandbox.errors import EngineDown
from sandbox.hardened import AGENT, KEEPER, Container, ContainerSpec
from sandbox.images import Image

SHARED = "/.foureyes/shared"
# Only the keeper can look at these where they lie, since a run may not be meant to see them all.
FILES = "files"
# Git's objects, which the repository in /repo borrows.
OBJECTS = "objects"
MAX_TREES = 20
MAX_BYTES = 10 * 2**30
MAX_IN_A_FAMILY = 2
WAIT_SECONDS = 0.25


@dataclass(eq=False)
class SharedTree:
    volume: str
    place: str  # on the engine's host
    family: str
    commit: str
    size: int
    _listing: str = field(repr=False)  # a fifth of the memory that its entries would take
    users: int = 0

    def entries(self) -> Iterator[Entry]:
        for line in self._listing.split("\0"):
            mode, blob, path = line.split(" ", 2)
            yield Entry(path, mode, blob)


class SharedTrees:
    """`labels` gives those of a volume or a container by its name."""

    def __init__(self, engine: Engine, labels: Callable[[str], Mapping[str, str]]) -> None:
        self._engine, self._labels = engine, labels
        self._trees: list[SharedTree] = []  # the one used last is last
        self._filling: set[str] = set()
        self._unwanted: set[str] = set()
        self._lock = threading.Lock()
        self._turns: dict[str, threading.Lock] = {}

    def __contains__(self, volume: str) -> bool:
        return volume in self._filling or any(tree.volume == volume for tree in self._trees)

    @contextmanager
    def held(
        self,
        family: str,
        fits: Callable[[SharedTree], bool],
        make: Callable[[], SharedTree],
        poll: Callable[[], None],
    ) -> Iterator[SharedTree]:
        """The latest that fits, or a new one. Runs that start together wait for the same."""
        turn = self._turns.setdefault(family, threading.Lock())
        while not turn.acquire(timeout=WAIT_SECONDS):
            poll()
        try:
            known = (tree for tree in self._trees[::-1] if tree.family == family)
            tree = next((one for one in known if fits(one) and self._take(one)), None) or make()
        finally:
            turn.release()
        try:
            yield tree
        finally:
            with self._lock:
                tree.users -= 1
            self._evict()

    def make(
        self,
        image: Image,
        family: str,
        commit: str,
        entries: Sequence[Entry],
        size: int,
        files: Iterable[File],
        objects: Iterable[File],
    ) -> SharedTree:
        """For `held`, which lets go of it."""

        def all_files() -> Iterator[File]:
            yield File(FILES, mode=PRIVATE_FOLDER, owner=KEEPER)
            yield from (replace(file, path=f"{FILES}/{file.path}") for file in files)
            yield from (File(path, mode=FOLDER, owner=0) for path in (OBJECTS, f"{OBJECTS}/pack"))
            yield from (replace(file, path=f"{OBJECTS}/{file.path}", owner=0) for file in objects)

        name = f"foureyes-tree-{secrets.token_hex(8)}"
        labels, mounts = self._labels(name), [Mount(SHARED, name, no_copy=True)]
        listing = "\0".join(f"{entry.mode} {entry.blob} {entry.path}" for entry in entries)
        self._filling.add(name)
        try:
            with engine_errors():
                place = self._engine.api.create_volume(name, labels=dict(labels))["Mountpoint"]
                # It is never started.
                filler = Container(
                    self._engine, ContainerSpec(name, image, labels, "", mounts=mounts)
                )
                try:
                    filler.put(SHARED, pack(all_files(), AGENT))
                finally:
                    filler.remove()
            tree = SharedTree(name, place, family, commit, size, listing, users=1)
            with self._lock:
                self._trees.append(tree)
            return tree
        except BaseException:
            self._remove(name)
            raise
        finally:
            self._filling.discard(name)

    def close(self) -> None:
        with self._lock:
            trees, self._trees = self._trees, []
        for tree in trees:
            self._remove(tree.volume)

    def _take(self, tree: SharedTree) -> bool:
        is_there = is_whole(self._engine, tree)
        with self._lock:
            if tree not in self._trees:
                return False
            self._trees.remove(tree)
            if is_there:
                self._trees.append(tree)
                tree.users += 1
        return is_there

    def _evict(self) -> None:
        with self._lock:
            kept: list[SharedTree] = []
            for tree in reversed(self._trees):
                is_crowded = (
                    len(kept) >= MAX_TREES
                    or sum(one.size for one in kept) >= MAX_BYTES
                    or sum(one.family == tree.family for one in kept) >= MAX_IN_A_FAMILY
                )
                if tree.users or not is_crowded:
                    kept.append(tree)
            unwanted, self._trees = set(self._trees) - set(kept), kept[::-1]
        for tree in unwanted:
            self._remove(tree.volume)

    def _remove(self, volume: str) -> None:
        """One that a container still has is tried again with the next."""
        self._unwanted.add(volume)
        for name in self._unwanted.copy():
            with suppress(EngineDown), engine_errors():
                with suppress(NotFound):
                    self._engine.api.remove_volume(name)
                self._unwanted.discard(name)


def is_whole(engine: Engine, tree: SharedTree) -> bool:
    """If it was pruned, Docker makes an empty one of that name, with no labels, when asked."""
    with engine_errors():
        try:
            return bool(engine.api.inspect_volume(tree.volume)["Labels"])
        except NotFound:
            return False
