"""Long stretches of history, read with few git processes."""

from collections.abc import Sequence

from forge.git import Commit, Git
from policies.paths.diffs import FileChange


class History:
    """Gives the same answers whether or not it has read ahead."""

    def __init__(self, git: Git, trunk: str) -> None:
        self.git, self._trunk = git, trunk
        self._commits: dict[str, Commit] = {}
        self._on_trunk: set[str] = set()
        self._settled: dict[str, str] = {}
        self._changes: dict[tuple[str, str], list[FileChange]] = {}

    def read_branch(self, tip: str, paths: Sequence[str]) -> list[Commit]:
        """Its first parents, oldest first. `settled` then speaks of these paths."""
        commits = self.git.first_parents(tip)[::-1]
        touching, last = set(self.git.touching(tip, *paths)), commits[0].sha
        for commit in commits:
            last = commit.sha if commit.sha in touching else last
            self._commits[commit.sha], self._settled[commit.sha] = commit, last
        if tip == self._trunk:
            self._on_trunk = {commit.sha for commit in commits}
        return commits

    def read_changes(self, pairs: Sequence[tuple[str, str]]) -> None:
        """In place of those that were read before."""
        self._changes = dict(zip(pairs, self.git.changes_of_each(pairs), strict=True))

    def commit(self, sha: str) -> Commit:
        return self._commits.get(sha) or self.git.commit(sha)

    def changes(self, base: str, head: str) -> list[FileChange]:
        known = self._changes.get((base, head))
        return self.git.changes(base, head) if known is None else known

    def settled(self, sha: str) -> str:
        """A commit with the same files at those paths, of which git's answers are remembered."""
        return self._settled.get(sha, sha)

    def is_on_trunk(self, sha: str) -> bool:
        git = self.git
        return sha in self._on_trunk or (git.has(sha) and git.is_ancestor(sha, self._trunk))
