"""The mirror as a decision's graph. It fetches a commit when it is first asked about."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

from forge.git import SCRATCH_DATE, GitError, MissingObject
from forge.mirror import Mirror
from handlers.repository import Repository
from policies.model.graph import Commit, Merged
from policies.paths.diffs import Entry, FileChange

T = TypeVar("T")


@dataclass(frozen=True)
class MirrorGraph:
    """Equal for equal mirrors, so that what decisions cache outlives a pass."""

    mirror: Mirror
    repo: Repository = field(compare=False)
    missing: set[str] = field(default_factory=set, compare=False)

    def has(self, *shas: str) -> bool:
        for sha in set(shas) - self.missing:
            try:
                self.repo.need(sha)
            except MissingObject:
                self.missing.add(sha)
        return self.missing.isdisjoint(shas)

    def scratch(self, tree: str, parents: Sequence[str], message: str) -> str:
        return self._with(*parents).make_commit(tree, parents, message, at=SCRATCH_DATE)

    def edit_tree(self, start: str, put: Sequence[Entry]) -> str:
        return self._with(start).edit_tree(start, put)

    def commit(self, sha: str) -> Commit:
        return self._with(sha).commit(sha)

    def tree(self, sha: str) -> str:
        return self.commit(sha).tree

    def entries(self, commit: str, under: str | None = None) -> Sequence[Entry]:
        return self._with(commit).entries(commit, under)

    def read(self, commit: str, path: str) -> bytes | None:
        return self._with(commit).read(commit, path)

    def blob(self, sha: str) -> bytes:
        return self.mirror.blob(sha)

    def changes(self, base: str, head: str) -> Sequence[FileChange]:
        return self._of_trees(lambda: _changes(self.mirror, base, head), base, head)

    def patch(self, base: str, head: str, paths: Sequence[str] | None = None) -> str:
        return self._with(base, head).patch(base, head, paths)

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return self._with(ancestor, descendant).is_ancestor(ancestor, descendant)

    def merge_bases(self, commit: str, *others: str) -> list[str]:
        return self._with(commit, *others).merge_bases(commit, *others)

    def first_parents(self, head: str, exclude: Sequence[str]) -> list[Commit]:
        return self._with(head, *exclude).first_parents(head, exclude)

    def commits_beyond(self, head: str, exclude: Collection[str]) -> list[Commit]:
        return self._with(head, *exclude).commits_beyond(head, exclude)

    def merge_trees(self, base: str, head: str, onto: str) -> Merged:
        return self._of_trees(lambda: self.mirror.merge_trees(base, head, onto), base, head, onto)

    def restack(self, head: str, base: str, onto: str) -> Merged:
        return self._with(head, base, onto).restack(head, base, onto)

    def carries(self, old_base: str, old_head: str, base: str, head: str) -> bool:
        shas = (old_base, old_head, base, head)
        return (old_base, old_head) == (base, head) or self._with(*shas).carries(*shas)

    def _with(self, *commits: str) -> Mirror:
        self.repo.need(*commits)
        return self.mirror

    def _of_trees(self, ask: Callable[[], T], *shas: str) -> T:
        """These may be trees, which are never fetched and are always here."""
        try:
            return ask()
        except GitError:
            self.repo.need(*(sha for sha in shas if not self.mirror.has(sha)))
            return ask()


@lru_cache(maxsize=32)
def _changes(mirror: Mirror, base: str, head: str) -> tuple[FileChange, ...]:
    return tuple(mirror.changes(base, head))
