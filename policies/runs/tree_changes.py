"""How one tree is made from another that the engine already has."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from policies.paths.diffs import SUBMODULE, Entry
from policies.paths.ignored import folders_of, lineage

# A smaller tree is sent sooner than a shared one is made.
SHARED_FROM_FILES = 500
SHARED_FROM_BYTES = 16 * 2**20


@dataclass(frozen=True)
class TreeChanges:
    kept: Sequence[Entry]
    put: Sequence[Entry]
    # Deleted before anything is put: files, and directories of which nothing is kept.
    removed: Sequence[str]
    # Those of the old tree that are not kept.
    dropped: Sequence[Entry]


def tree_changes(
    old: Iterable[Entry], new: Sequence[Entry], resent: Collection[str] = ()
) -> TreeChanges:
    """`resent` are put even if they are the same."""
    put, kept, dropped = {entry.path: entry for entry in new}, [], []
    for entry in old:
        if put.get(entry.path) == entry and entry.path not in resent:
            kept.append(put.pop(entry.path))
        else:
            dropped.append(entry)
    staying = folders_of(entry.path for entry in kept) if dropped else set()
    removed = {
        next(part for part in lineage(entry.path) if part not in staying or part == entry.path)
        for entry in dropped
        # A file is simply written over.
        if entry.path not in put or SUBMODULE in (entry.mode, put[entry.path].mode)
    }
    return TreeChanges(kept, list(put.values()), sorted(removed - staying), dropped)


def is_near(size: int, files: int, sent_size: int, sent_files: int) -> bool:
    """Whether a shared tree still spares enough to be used in place of a newer one."""
    return sent_files <= max(100, files // 10) and sent_size <= max(2**22, size // 10)
