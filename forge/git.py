"""A repository's history: ancestry, restacking, and whether an approval carries over."""

import tempfile
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from forge.git_process import GitError, decode
from forge.objects import Commit, MissingObject, Objects, Person, checked
from policies.diffs import EXECUTABLE, FILE, Entry, FileChange

__all__ = ["Commit", "Git", "GitError", "Merged", "MissingObject", "Person"]

MAX_MERGED_FILE_BYTES = 64 * 1024 * 1024


@dataclass(frozen=True)
class Merged:
    """A conflicted path is in `tree` as the side merged onto has it."""

    tree: str
    conflicts: tuple[str, ...] = ()


class Git(Objects):
    """Any repository, bare or not. All arguments but `resolve`'s are full SHAs."""

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        """A commit counts as its own ancestor."""
        return ancestor in self.merge_bases(ancestor, descendant)

    def merge_bases(self, commit: str, *others: str) -> list[str]:
        """The best common ancestors of `commit` and an imagined merge of the others."""
        shas = [checked(sha) for sha in (commit, *others)]
        return decode(self._ask("merge-base", "--all", *shas, ok=(0, 1))).split()

    def first_parents(self, head: str, exclude: Sequence[str] = ()) -> list[Commit]:
        """Newest first, down to the first commit that an excluded one holds."""
        limits = [f"^{checked(sha)}" for sha in exclude]
        shas = decode(self._ask("rev-list", "--first-parent", checked(head), *limits, "--")).split()

        def excluded(sha: str) -> bool:
            return sha in self.merge_bases(sha, *exclude)

        # rev-list walks by date, and so lists too much where commits are backdated.
        if shas and exclude and excluded(shas[-1]):
            shas = shas[: bisect_left(shas, True, key=excluded)]
        return self.commits(shas)

    def commits_between(self, base: str, head: str) -> list[Commit]:
        """All that `head` holds and `base` does not; more, where commits are backdated."""
        shas = self._ask("rev-list", checked(head), f"^{checked(base)}", "--")
        return self.commits(decode(shas).split())

    def first_touched(self, head: str, path: str) -> str | None:
        """The oldest of `head`'s first parents that changed this path."""
        shas = self._ask("rev-list", "--first-parent", checked(head), "--", path).split()
        return decode(shas[-1]) if shas else None

    def restack(self, head: str, base: str, onto: str) -> Merged:
        """The change from `base` to `head`, merged onto the commit `onto`.

        What `head` has taken in of `onto` since `base` was recorded is no part of the change.
        Otherwise a stale record would bring back what the trunk has reverted.
        """
        start = self._common_tree(head, base, onto)
        merged = self.merge_trees(start.tree, head, onto)
        if not start.conflicts:
            return merged
        doubtful = {change.path for change in self.changes(onto, head)} & set(start.conflicts)
        kept = [c for c in self.changes(onto, merged.tree) if c.path not in doubtful]
        return Merged(self._apply(onto, kept), tuple(sorted(doubtful.union(merged.conflicts))))

    def carries(self, old_base: str, old_head: str, new_base: str, new_head: str) -> bool:
        """Whether `new_head` is exactly the old change, merged without conflict on `new_base`."""
        merged = self.merge_trees(old_base, old_head, new_base)
        return not merged.conflicts and merged.tree == self.tree(new_head)

    def merge_trees(self, base: str, head: str, onto: str) -> Merged:
        """A three-way merge from exactly `base`, path by path. Takes commits or trees.

        `git merge-tree` will not do: before 2.49 it always follows renames, which moves an edit
        to a path that nobody approved. Here only paths of the change itself can differ from `onto`.
        """
        theirs = {change.path: change for change in self.changes(base, onto)}
        standing = {path for path, change in theirs.items() if not change.deleted}
        directories = {parent for path in standing for parent in _parents(path)}
        edits, conflicts = [], []
        for ours in self.changes(base, head):
            other = theirs.get(ours.path)
            if other == ours:
                continue
            collides = not ours.deleted and (
                ours.path in directories or not standing.isdisjoint(_parents(ours.path))
            )
            edit = None if collides else self._merge_file(ours, other) if other else ours
            if edit:
                edits.append(edit)
            else:
                conflicts.append(ours.path)
        if not theirs:
            return Merged(self._tree_of(head))
        return Merged(self._apply(onto, edits), tuple(conflicts))

    def _common_tree(self, commit: str, *others: str) -> Merged:
        """Several merge bases are merged into one, as git does."""
        bases = self.merge_bases(commit, *others)
        if not bases:
            raise GitError(f"{commit} shares no history with {' or '.join(others)}")
        common = Merged(bases[0])
        for index, base in enumerate(bases[1:], start=1):
            start = self._common_tree(base, *bases[:index])
            step = self.merge_trees(start.tree, base, common.tree)
            common = Merged(step.tree, common.conflicts + start.conflicts + step.conflicts)
        return common

    def _merge_file(self, ours: FileChange, theirs: FileChange) -> FileChange | None:
        if not {ours.old_mode, ours.new_mode, theirs.new_mode} <= {FILE, EXECUTABLE}:
            return None
        mode = theirs.new_mode if ours.new_mode == ours.old_mode else ours.new_mode
        blob = self._merge_blobs(ours.old_blob, ours.new_blob, theirs.new_blob)
        return FileChange(ours.path, theirs.new_mode, mode, theirs.new_blob, blob) if blob else None

    def _merge_blobs(self, base: str, ours: str, theirs: str) -> str | None:
        if ours in (base, theirs):
            return theirs
        if theirs == base:
            return ours
        if max(map(self.size, (base, ours, theirs))) > MAX_MERGED_FILE_BYTES:
            return None
        with tempfile.TemporaryDirectory(prefix="foureyes-merge-") as directory:
            for sha, content in self.blobs([base, ours, theirs]):
                Path(directory, sha).write_bytes(content)
            files = [f"{directory}/{sha}" for sha in (theirs, base, ours)]
            merged = self._git.run("merge-file", "-p", *files, ok=None)
        # The exit code counts conflicts, and is 255 for binary files.
        return None if merged.code else self.write_blobs([merged.stdout])[0]

    def _apply(self, onto: str, changes: Sequence[FileChange]) -> str:
        if not changes:
            return self._tree_of(onto)
        put = [Entry(c.path, c.new_mode, c.new_blob) for c in changes if not c.deleted]
        return self.edit_tree(onto, put, [c.path for c in changes if c.deleted])

    def _tree_of(self, commit_or_tree: str) -> str:
        name = f"{checked(commit_or_tree)}^{{tree}}"
        return decode(self._ask("rev-parse", "--verify", name)).strip()


def _parents(path: str) -> list[str]:
    return [str(parent) for parent in PurePosixPath(path).parents[:-1]]
