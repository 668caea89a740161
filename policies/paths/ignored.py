"""Which of a Builder's files become its commit."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import translate

from policies.paths.diffs import SUBMODULE, Entry

MAX_LISTED = 100
MAX_PATH_BYTES = 1024
MAX_FILE_BYTES = 100 * 2**20  # GitHub refuses more
MAX_CHANGE_BYTES = 256 * 2**20

# Names that tools leave behind, and that nobody means to commit.
ALWAYS_IGNORED = (
    *("__pycache__", "*.pyc", "*.pyo", "*.egg-info", ".venv", ".tox", ".nox", ".hypothesis"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".coverage", "node_modules", ".eslintcache"),
    *(".aider.chat.history.md", ".aider.input.history", ".aider.tags.cache*"),
    *(".DS_Store", ".*.swp", "nohup.out"),
)

_ALWAYS_IGNORED = re.compile("|".join(map(translate, ALWAYS_IGNORED)))
# Every spelling that some file system takes for `.git`, as git itself refuses them.
_GIT = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE | re.DOTALL)
_UNSEEN_ON_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


@dataclass(frozen=True)
class SortedFiles:
    put: tuple[Entry, ...]
    removed: tuple[str, ...]
    dropped: tuple[str, ...]


def is_git(name: str) -> bool:
    return any(map(_GIT.fullmatch, _UNSEEN_ON_MACOS.sub("", name).split("\\")))


def sort_work(
    base: Mapping[str, Entry], before: Mapping[str, Entry], after: Mapping[str, Entry]
) -> SortedFiles:
    """`before` is the tree after `setup`, so what setup made is not the Builder's work.

    A file that `base` tracks is never ignored, and nor is a directory that holds one.
    """
    submodules = {path for path, entry in base.items() if entry.mode == SUBMODULE}
    tracked = base.keys() | folders_of(base)

    def rubbish(path: str) -> str | None:
        for part in lineage(path):
            name = part.rpartition("/")[2]
            if (
                is_git(name)
                or part in submodules
                or (part not in tracked and _ALWAYS_IGNORED.match(name))
            ):
                return part if part == path else f"{part}/"
        return None

    put, dropped = [], set()
    for path, entry in after.items():
        if entry is (earlier := before.get(path)) or entry == earlier:
            continue
        if found := rubbish(path):
            dropped.add(found)
        else:
            put.append(entry)
    removed = (p for p in before if p not in after and p in base and p not in submodules)
    return SortedFiles(tuple(put), tuple(removed), tuple(sorted(dropped)))


def too_large(sizes: Mapping[str, int]) -> str | None:
    """Why these files cannot be a commit, if so."""
    for path, size in sizes.items():
        if len(path.encode(errors="surrogateescape")) > MAX_PATH_BYTES:
            return f"A path is longer than {MAX_PATH_BYTES} bytes: {path[:80]}…"
        if size > MAX_FILE_BYTES:
            return f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB, which GitHub refuses."
    if sum(sizes.values()) > MAX_CHANGE_BYTES:
        return f"The changed files come to more than {MAX_CHANGE_BYTES // 2**20} MB."
    return None


def listing(dropped: Collection[str]) -> tuple[str, ...]:
    more = [f"and {len(dropped) - MAX_LISTED} more"] if len(dropped) > MAX_LISTED else []
    return (*sorted(dropped)[:MAX_LISTED], *more)


def lineage(path: str) -> Iterable[str]:
    """Each directory above a path, outermost first, and then the path."""
    end = -1
    while (end := path.find("/", end + 1)) != -1:
        yield path[:end]
    yield path


def folders_of(paths: Iterable[str]) -> set[str]:
    """Every directory that holds one of these, at any depth."""
    parents = {path.rpartition("/")[0] for path in paths} - {""}
    return {part for parent in parents for part in lineage(parent)}
