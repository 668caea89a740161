"""Trees as plain git lists them: each path with its mode and blob."""

import subprocess


class Git:
    def __init__(self, path):
        self._path = path
        self._answers = {}

    def files(self, sha):
        rows = (row.split("\t") for row in self._ask("ls-tree", "-r", sha).splitlines())
        return {path: entry for entry, path in rows}

    def message(self, commit):
        return self._ask("log", "-1", "--format=%B", commit)

    def merge_base(self, one, other):
        return self._ask("merge-base", one, other).strip()

    def last_taken_in(self, commit, tips):
        """The latest of `tips` that `commit` was made on, or merged."""
        lines = self._ask("rev-list", "--first-parent", "--parents", commit).splitlines()
        return next(sha for line in lines for sha in reversed(line.split()[1:]) if sha in tips)

    def _ask(self, *args):
        if args not in self._answers:
            command = ["git", f"--git-dir={self._path}", *args]
            self._answers[args] = subprocess.check_output(command, text=True)
        return self._answers[args]


def changed(before, after):
    return {path for path in before | after if before.get(path) != after.get(path)}


def carried(before, after, onto):
    """A three-way merge, or None on a conflict. Whole files will do, as each has one line."""
    paths = changed(before, after)
    if any(onto.get(path) not in (before.get(path), after.get(path)) for path in paths):
        return None
    kept = {path: entry for path, entry in onto.items() if path not in paths}
    return kept | {path: after[path] for path in paths if path in after}
