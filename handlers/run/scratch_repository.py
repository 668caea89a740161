"""Questions that git answers only in a repository with an index or a work tree."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from forge.git_process import GitProcess, decode, encode
from forge.objects import Objects
from policies.paths.diffs import LINK, SUBMODULE, Entry
from sandbox.archives import File

HEAD = b"ref: refs/heads/main\n"


def contents(git: Objects, entries: Sequence[Entry]) -> Iterator[File]:
    """Exactly as git stores them: no attribute leaves a file out or converts it."""
    blobs = git.blobs(entry.blob for entry in entries if entry.mode != SUBMODULE)
    for entry in entries:
        yield File(entry.path, b"" if entry.mode == SUBMODULE else next(blobs)[1], entry.mode)


def ignored(git: Objects, entries: Iterable[Entry], paths: Sequence[str]) -> set[str]:
    """Those of `paths` that the .gitignore files among `entries` ignore."""
    rules = rule_files(entries, ".gitignore")
    if not rules or not paths:
        return set()
    with (
        scratch_repository(git) as scratch,
        tempfile.TemporaryDirectory(prefix="foureyes-") as tree,
    ):
        for rule, (_, content) in zip(rules, git.blobs(e.blob for e in rules), strict=True):
            Path(tree, rule.path).parent.mkdir(parents=True, exist_ok=True)
            Path(tree, rule.path).write_bytes(content)
        found = scratch.run(
            *("-C", tree, "check-ignore", "--no-index", "--stdin", "-z"),
            stdin=encode("".join(f"./{path}\0" for path in paths)),  # or a colon would be magic
            env={"GIT_WORK_TREE": tree, "GIT_LITERAL_PATHSPECS": "0"},
            ok=(0, 1),
        )
    return {path.removeprefix("./") for path in decode(found.stdout).split("\0")[:-1]}


def rule_files(entries: Iterable[Entry], name: str) -> list[Entry]:
    """Those of this name that git would heed."""
    ending = f"/{name}"
    return [
        entry
        for entry in entries
        if (entry.path == name or entry.path.endswith(ending))
        and entry.mode not in (LINK, SUBMODULE)
    ]


def objects_of(git: Objects) -> Path:
    return git.git_dir / "objects"


@contextmanager
def scratch_repository(git: Objects, entries: Sequence[Entry] = ()) -> Iterator[GitProcess]:
    """It has no settings, reads the objects of `git`, and has these entries in its index."""
    with tempfile.TemporaryDirectory(prefix="foureyes-") as name:
        directory = Path(name)
        for part in ("objects/info", "objects/pack", "refs"):
            (directory / part).mkdir(parents=True)
        (directory / "HEAD").write_bytes(HEAD)
        (directory / "objects/info/alternates").write_bytes(bytes(objects_of(git)) + b"\n")
        scratch = GitProcess(directory)
        listing = encode("".join(f"{e.mode} {e.blob}\t{e.path}\0" for e in entries))
        scratch.run("update-index", "-z", "--force-write-index", "--index-info", stdin=listing)
        yield scratch
