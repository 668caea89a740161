"""A repository's history: ancestry, restacking, and whether an approval carries over."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import PurePosixPath

from forge.git_process import GitError, decode
from forge.objects import SCRATCH_DATE, MissingObject, Objects, checked
from policies.model.graph import Commit, Merged, Person
from policies.paths.diffs import Entry, FileChange

__all__ = ["SCRATCH_DATE", "Commit", "Git", "GitError", "Merged", "MissingObject", "Person"]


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

    def commits_beyond(self, head: str, exclude: Collection[str]) -> list[Commit]:
        """All that only `head` holds, newest first; more, where commits are backdated."""
        limits = sorted(f"^{checked(sha)}" for sha in exclude)
        shas = self._ask("rev-list", "--topo-order", checked(head), *limits, "--")
        return self.commits(decode(shas).split())

    def touching(self, head: str, *paths: str, since: str | None = None) -> list[str]:
        """Those of `head`'s first parents that changed one of these paths, newest first.

        With no path, all of them. With `since`, only those after it.
        """
        tips = [checked(head), *([f"^{checked(since)}"] if since else [])]
        return decode(self._ask("rev-list", "--first-parent", *tips, "--", *paths)).split()

    def since(self, old: str, head: str) -> list[str] | None:
        """`head`'s first parents after `old`, oldest first. None if `old` is not one of them."""
        new = self.first_parents(head, [old])[::-1] if old != head else []
        follows = new[0].parents[:1] == (old,) if new else old == head
        return [commit.sha for commit in new] if follows else None

    def fork_point(self, head: str, trunk: str) -> str:
        """The newest first parent that both have, or else `head`'s oldest."""
        shared, own = set(self.touching(trunk)), self.touching(head)
        return next((sha for sha in own if sha in shared), own[-1])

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
        """Git's three-way merge from exactly `base`. Takes commits or trees.

        Git follows renames, so the result can differ from `onto` in paths that the change never
        touched. Whoever uses it must judge those.
        """
        base, head, onto = map(self._tree_of, (base, head, onto))
        if base in (onto, head):
            return Merged(head if base == onto else onto)
        tree, *report = self._merge_tree(base, head, onto)
        if not report:
            return Merged(tree)
        return self._without(set(_conflicted(report)), tree, base, head, onto)

    def _merge_tree(self, base: str, head: str, onto: str) -> list[str]:
        # Git 2.39 has no --merge-base, so the two sides get a history in which it is `base`.
        root = self._scratch(base)
        sides = self._scratch(onto, root), self._scratch(head, root)
        command = ("merge-tree", "--write-tree", "--name-only", "-z", *sides)
        return decode(self._ask(*command, ok=(0, 1), objects_only=True)).split("\0")[:-1]

    def _without(self, named: set[str], tree: str, base: str, head: str, onto: str) -> Merged:
        """Puts each conflicted file back as `onto` has it, under its old name and its new one."""
        for rename in (*self._renames(base, head), *self._renames(base, onto)):
            if not named.isdisjoint(rename):
                named.update(rename)
        changed = {change.path for side in (head, onto) for change in self.changes(base, side)}
        kept = []
        for change in self.changes(onto, tree):
            if change.path in named or _is_below(change.path, named & changed):
                named.add(change.path)
            else:
                kept.append(change)
        # Git also names paths that it makes up, such as `file~SHA` beside a directory `file`.
        return Merged(self._apply(onto, kept), tuple(sorted(named & changed or named)))

    def _renames(self, old: str, new: str) -> list[tuple[str, str]]:
        flags = ("-r", "-M", "--diff-filter=R", "--name-status", "-z")
        fields = decode(self._ask("diff-tree", *flags, old, new)).split("\0")
        return list(zip(fields[1::3], fields[2::3], strict=True))

    def _scratch(self, tree: str, *parents: str) -> str:
        return self.make_commit(tree, parents, "Merge", at=SCRATCH_DATE)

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

    def _apply(self, onto: str, changes: Sequence[FileChange]) -> str:
        if not changes:
            return self._tree_of(onto)
        put = [Entry(c.path, c.new_mode, c.new_blob) for c in changes if not c.deleted]
        return self.edit_tree(onto, put, [c.path for c in changes if c.deleted])

    def _tree_of(self, commit_or_tree: str) -> str:
        name = f"{checked(commit_or_tree)}^{{tree}}"
        return decode(self._ask("rev-parse", "--verify", name)).strip()


def _conflicted(report: Sequence[str]) -> Iterator[str]:
    """The unmerged paths, and those in git's messages: a conflict can leave no path unmerged."""
    fields = iter(report)
    yield from iter(fields.__next__, "")
    for count in fields:
        *paths, kind, _message = islice(fields, int(count) + 2)
        if kind.startswith("CONFLICT"):
            yield from paths


def _is_below(path: str, directories: Collection[str]) -> bool:
    return any(str(parent) in directories for parent in PurePosixPath(path).parents)
