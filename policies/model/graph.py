"""Git's history, as decisions see it. What it says of a SHA never changes, so it may be lazy."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from policies.paths.diffs import Entry, FileChange

_CO_AUTHOR = re.compile(r"^co-authored-by:([^<\n]*)<([^>\n]+)>", re.I | re.M)


@dataclass(frozen=True)
class Person:
    name: str
    email: str


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    message: str
    author: Person
    committed_at: datetime
    committer: Person | None = None

    @property
    def co_authors(self) -> list[Person]:
        return [Person(name.strip(), email) for name, email in _CO_AUTHOR.findall(self.message)]


@dataclass(frozen=True)
class Merged:
    """A conflicted path is in `tree` as the side merged onto has it."""

    tree: str
    conflicts: tuple[str, ...] = ()


class Graph(Protocol):
    """forge/git.py says what each means. Decisions cache by it, so it must be hashable."""

    def __hash__(self) -> int: ...

    def has(self, *shas: str) -> bool:
        """False if any can be had neither from GitHub nor from the store."""

    def scratch(self, tree: str, parents: Sequence[str], message: str) -> str:
        """A commit that is not for pushing. Equal arguments give the same SHA on every worker."""

    def edit_tree(self, start: str, put: Sequence[Entry], /) -> str: ...
    def commit(self, sha: str, /) -> Commit: ...
    def tree(self, sha: str, /) -> str: ...
    def entries(self, commit: str, under: str | None = None, /) -> Sequence[Entry]: ...
    def read(self, commit: str, path: str, /) -> bytes | None: ...
    def blob(self, sha: str, /) -> bytes: ...
    def changes(self, base: str, head: str, /) -> Sequence[FileChange]: ...
    def patch(self, base: str, head: str, paths: Sequence[str] | None = None, /) -> str: ...
    def is_ancestor(self, ancestor: str, descendant: str, /) -> bool: ...
    def merge_bases(self, commit: str, /, *others: str) -> list[str]: ...
    def first_parents(self, head: str, exclude: Sequence[str], /) -> list[Commit]: ...
    def commits_beyond(self, head: str, exclude: Collection[str], /) -> list[Commit]: ...
    def merge_trees(self, base: str, head: str, onto: str, /) -> Merged: ...
    def restack(self, head: str, base: str, onto: str, /) -> Merged: ...
    def carries(self, old_base: str, old_head: str, base: str, head: str, /) -> bool: ...


def changed_paths(git: Graph, base: str, head: str) -> list[str]:
    return [change.path for change in git.changes(base, head)]
