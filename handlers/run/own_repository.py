"""The repository in /repo. It is made here, so an image needs no git, and has no real history."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from forge.git_process import GitProcess, decode, encode
from forge.objects import Objects
from handlers.run.scratch_repository import HEAD, scratch_repository
from policies.paths.diffs import SUBMODULE, Entry
from sandbox.archives import File

_CONFIG = b"""\
[core]
\trepositoryformatversion = 0
\tfilemode = true
[user]
\tname = Agent
\temail = agent@foureyes.invalid
[gc]
\tauto = 0
"""
# The files are as git stores them. Converting them again would make some look changed.
_AS_STORED = b"* -text -ident !filter !working-tree-encoding\n"
_NAME, _EMAIL = "Foureyes", "start@foureyes.invalid"
_COMMIT = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", _NAME), ("EMAIL", _EMAIL))
}


@contextmanager
def own_repository(
    git: Objects,
    entries: Sequence[Entry],
    pointers: Collection[str],
    tag: str | None,
    lender: str | None,
    lent: Collection[str],
) -> Iterator[list[File]]:
    """The files of .git. It borrows the blobs `lent` from the folder `lender` in the container.

    `pointers` are the paths that hold their content from Git LFS. With a `tag`, the commit has a
    parent that bears it, so that `git describe` answers.
    """
    with scratch_repository(git, entries) as scratch:

        def made(*command: str, stdin: str = "") -> str:
            env = _COMMIT | {"GIT_WORK_TREE": str(scratch.git_dir)}
            return decode(scratch.run(*command, stdin=encode(stdin), env=env).stdout).strip()

        if pointers:
            listed = "".join(f"{path}\0" for path in pointers)
            made("update-index", "--skip-worktree", "-z", "--stdin", stdin=listed)
        tree = made("write-tree", "--missing-ok")
        refs, parents, objects = {}, [], [tree]
        if tag:
            tagged = made("commit-tree", tree, "-m", tag)
            text = f"object {tagged}\ntype commit\ntag {tag}\ntagger {_NAME} <{_EMAIL}> 0 +0000\n\n"
            refs[f"tags/{tag}"] = made("hash-object", "-wt", "tag", "--stdin", stdin=text)
            parents, objects = ["-p", tagged], [tree, tagged]
        refs["heads/main"] = made("commit-tree", tree, *parents, "-m", "Start")
        folders = (line.split(" ", 2) for line in made("ls-tree", "-rd", tree).split("\n") if line)
        objects += (rest.partition("\t")[0] for _, kind, rest in folders if kind == "tree")
        objects += (e.blob for e in entries if e.mode != SUBMODULE and e.blob not in lent)
        files: dict[str, bytes | Path] = {
            "HEAD": HEAD,
            "config": _CONFIG,
            "index": scratch.index,
            "info/attributes": _AS_STORED,
            **{f"refs/{name}": encode(f"{sha}\n") for name, sha in refs.items()},
            **{f"objects/pack/{p.name}": p for p in _pack(scratch, [*objects, *refs.values()])},
            **({"objects/info/alternates": encode(f"{lender}\n")} if lender else {}),
        }
        yield [File(f".git/{path}", content) for path, content in files.items()]


@contextmanager
def blob_pack(git: Objects, entries: Sequence[Entry]) -> Iterator[Iterator[File]]:
    """A folder of objects with these entries' blobs. It is packed while other files are sent."""
    blobs = (entry.blob for entry in entries if entry.mode != SUBMODULE)
    with scratch_repository(git) as scratch, ThreadPoolExecutor(1, "pack") as packer:
        packed = packer.submit(_pack, scratch, blobs)

        def files() -> Iterator[File]:
            yield from (File(f"pack/{path.name}", path) for path in packed.result())

        yield files()


def _pack(scratch: GitProcess, objects: Iterable[str]) -> list[Path]:
    packs = scratch.git_dir / "objects/pack"
    quickly = ("--quiet", "--window=0", "--compression=1")
    names = "".join(f"{name}\n" for name in objects).encode()
    scratch.run("pack-objects", *quickly, str(packs / "pack"), stdin=names)
    return list(packs.iterdir())
