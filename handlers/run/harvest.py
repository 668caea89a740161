"""A Builder's files as one commit. Only contents and modes are taken."""

from collections.abc import Mapping
from dataclasses import replace
from posixpath import basename

from forge.git_process import GitError, GitTimeout
from handlers.run.attributes import CannotStore, as_added, attributes_of
from handlers.run.context import RunSession
from handlers.run.filled import Filled
from handlers.run.scratch_repository import ignored
from ledger.base import now
from policies.paths.attributes import FILTER
from policies.paths.diffs import Entry
from policies.paths.ignored import listing, sort_work, too_large
from policies.runs.requests import RunResult
from policies.text.excerpts import storable
from sandbox.archives import FileListing


def harvest(
    session: RunSession, filled: Filled, before: Mapping[str, Entry], after: FileListing
) -> RunResult:
    git, start = session.context.git, session.request.commit
    base = {entry.path: entry for entry in session.candidate}
    work = sort_work(base, before, after.entries)
    # By the base's rules, or a Builder could choose what is left out of its own commit.
    gone = {(basename(path), base[path].blob) for path in work.removed if path in base}
    # A tracked file that has only moved stays tracked, as with `git mv`.
    new = [e for e in work.put if e.path not in base and (basename(e.path), e.blob) not in gone]
    unwanted = ignored(git, session.entries, [entry.path for entry in new])
    put = [entry for entry in work.put if entry.path not in unwanted]
    dropped = tuple(map(storable, listing({*work.dropped, *unwanted, *after.special})))
    # A large file that was moved or copied goes back to being its pointer.
    pointers = {e.path: blob for e in put if (blob := filled.pointer_blobs.get(e.blob))}
    rules = attributes_of(git, session.entries, set(pointers)) if pointers else {}
    pointers = {path: blob for path, blob in pointers.items() if rules[path].get(FILTER) == "lfs"}
    put = [replace(entry, blob=pointers.get(entry.path, entry.blob)) for entry in put]

    def read(path: str) -> bytes:
        return git.blob(pointers[path]) if path in pointers else after.read(path)

    if why := too_large({e.path: 0 if e.path in pointers else after.size(e.path) for e in put}):
        return RunResult(outcome="failed", reason=storable(why), dropped=dropped)
    if not put and not work.removed:
        return RunResult(outcome="finished", dropped=dropped)
    try:
        tree = git.edit_tree(start, as_added(git, base, put, read), work.removed)
    except CannotStore as error:
        return RunResult(outcome="failed", reason=storable(str(error)), dropped=dropped)
    except GitError as error:
        if isinstance(error, GitTimeout) or "cannot store" not in str(error):
            raise
        return RunResult(outcome="failed", reason=storable(str(error)), dropped=dropped)
    if tree == git.tree(start):
        return RunResult(outcome="finished", dropped=dropped)
    commit = git.make_commit(tree, [start], "A Builder's files [skip ci]", at=now())
    return RunResult(outcome="finished", commit=commit, dropped=dropped)
