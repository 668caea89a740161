"""A tree with its submodules and the content of its files under Git LFS."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from forge.objects import Objects
from handlers.run.attributes import attributes_of
from handlers.run.outside import Outside
from handlers.run.scratch_repository import contents, rule_files
from policies.paths.attributes import FILTER
from policies.paths.diffs import EXECUTABLE, FILE, SUBMODULE, Entry
from policies.paths.sets import PathSet
from policies.runs.outside import MAX_POINTER_BYTES, Pointer, read_pointer
from policies.runs.role_trees import role_tree
from sandbox.archives import COPY_BYTES, File, blob_name


class Filled:
    """`entries` name what is in the container, and so a large file by its content.

    Nothing is filled that would take the tree past `room`.
    """

    def __init__(
        self,
        git: Objects,
        outside: Outside,
        tracked: Sequence[Entry],
        trunk: str,
        hidden: Sequence[str],
        room: int,
    ) -> None:
        self._git, self._outside, self._room = git, outside, room
        self._sources: dict[str, Objects | Path] = {}  # by blob, for those that are not git's
        self.entries = tracked
        self.empty_submodules: list[str] = []
        self.bare_pointers: list[str] = []
        self.large_paths: list[str] = []
        self.pointer_blobs: dict[str, str] = {}  # by the blob of their content
        submodules = [entry for entry in tracked if entry.mode == SUBMODULE]
        pointers = _pointers(git, tracked)
        if submodules or pointers:
            self._room -= self.size(tracked)
            self._fill_large_files(pointers)
            self._fill_submodules(submodules, git.submodule_addresses(trunk), hidden)

    @property
    def lent_by_others(self) -> set[str]:
        return set(self._sources)

    def files(self, entries: Sequence[Entry]) -> Iterator[File]:
        for source, group in self._by_source(entries):
            if isinstance(source, Path):
                yield from (File(entry.path, source, entry.mode) for entry in group)
            else:
                yield from contents(source, group)

    def size(self, entries: Sequence[Entry]) -> int:
        return sum(
            source.stat().st_size * len(group) if isinstance(source, Path) else _size(source, group)
            for source, group in self._by_source(entries)
        )

    def _by_source(self, entries: Sequence[Entry]) -> Iterator[tuple[Objects | Path, list[Entry]]]:
        def source(entry: Entry) -> Objects | Path:
            return self._sources.get(entry.blob, self._git)

        ordered = sorted(entries, key=lambda one: id(source(one))) if self._sources else entries
        return ((found, list(group)) for found, group in groupby(ordered, source))

    def _fill_large_files(self, pointers: dict[Entry, Pointer]) -> None:
        wanted = {}
        for entry, pointer in sorted(pointers.items(), key=lambda pair: pair[1].size):
            if pointer.size <= self._room:
                self._room -= pointer.size
                wanted[entry] = pointer
        found = self._outside.large_files(set(wanted.values())) if wanted else {}
        filled = {}
        for entry, pointer in pointers.items():
            if entry in wanted and (place := found.get(pointer)):
                filled[entry.path] = replace(entry, blob=(blob := _blob_of(place)))
                self._sources[blob], self.pointer_blobs[blob] = place, entry.blob
            else:
                self.bare_pointers.append(entry.path)
        self.large_paths = list(filled)
        self.entries = [filled.get(entry.path, entry) for entry in self.entries]

    def _fill_submodules(
        self, submodules: Sequence[Entry], addresses: dict[str, str], hidden: Sequence[str]
    ) -> None:
        for link in submodules:
            # What guards hidden files knows only this repository's.
            url = None if PathSet(hidden).covers(link.path) else addresses.get(link.path)
            other = self._outside.submodule(url, link.blob) if url else None
            listed = other.entries(link.blob) if other else []
            inside = [replace(entry, path=f"{link.path}/{entry.path}") for entry in listed]
            inside = role_tree("builder", inside, [], hidden)
            if other is None or (size := _size(other, inside)) > self._room:
                self.empty_submodules.append(link.path)
                continue
            self._room -= size
            self.entries = [*self.entries, *inside]
            self._sources |= dict.fromkeys((entry.blob for entry in inside), other)
            self.empty_submodules += (entry.path for entry in inside if entry.mode == SUBMODULE)
            self.bare_pointers += (entry.path for entry in _pointers(other, inside))


def _size(git: Objects, entries: Sequence[Entry]) -> int:
    sizes = git.sizes(entry.blob for entry in entries if entry.mode != SUBMODULE)
    return sum(sizes.get(entry.blob, 0) for entry in entries)


def _pointers(git: Objects, entries: Sequence[Entry]) -> dict[Entry, Pointer]:
    rules = rule_files(entries, ".gitattributes")
    if not any(b"lfs" in git.blob(entry.blob) for entry in rules):
        return {}
    files = [entry for entry in entries if entry.mode in (FILE, EXECUTABLE)]
    found = attributes_of(git, rules, {entry.path for entry in files})
    files = [entry for entry in files if found[entry.path].get(FILTER) == "lfs"]
    sizes = git.sizes(entry.blob for entry in files)
    small = (blob for blob, size in sizes.items() if size <= MAX_POINTER_BYTES)
    read = {blob: read_pointer(content) for blob, content in git.blobs(small)}
    return {entry: pointer for entry in files if (pointer := read.get(entry.blob))}


@lru_cache(20_000)
def _blob_of(place: Path) -> str:
    with place.open("rb") as file:
        return blob_name(place.stat().st_size, iter(lambda: file.read(COPY_BYTES), b""))
