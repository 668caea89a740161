"""A real bare repository. Whatever is keyed by SHA is cached, to keep subprocesses few."""

import hashlib
import os
import re
import subprocess
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

ZERO = "0" * 40
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
SHA = re.compile(r"[0-9a-f]{40}")
TREE_MODE = "040000"
SUBMODULE_MODE = "160000"
CACHED_ANSWERS = 4096
# A person who sends this as a commit's `signature` is taken to have signed it with their key.
OWN_KEY = "signed with my own key"
CONFIG = """\
[core]
bare = true
fsync = none
[gc]
auto = 0
[uploadpack]
allowAnySHA1InWant = true
allowFilter = true
"""
# The machine's own git configuration must not change what the simulator does.
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "LC_ALL": "C",
}


class GitError(Exception):
    pass


@dataclass(frozen=True)
class Identity:
    name: str
    email: str
    time: int

    @classmethod
    def parse(cls, line: str) -> "Identity":
        name, _, rest = line.partition("<")
        email, _, stamp = rest.partition(">")
        return cls(name.strip(), email, int(stamp.split()[0]))

    def __str__(self) -> str:
        return f"{self.name} <{self.email}> {self.time} +0000"

    @property
    def date(self) -> str:
        return datetime.fromtimestamp(self.time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: Identity
    committer: Identity
    message: str
    signature: str | None
    # The commit without its signature, which is what was signed.
    payload: str


@dataclass(frozen=True)
class Entry:
    mode: str
    sha: str

    @property
    def type(self) -> str:
        return {TREE_MODE: "tree", SUBMODULE_MODE: "commit"}.get(self.mode, "blob")


@dataclass(frozen=True)
class FileChange:
    status: str
    path: str
    previous_path: str | None
    sha: str
    additions: int
    deletions: int


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def signature_of(payload: str) -> str:
    """Stands in for a PGP signature: it covers the commit, so any change to that voids it."""
    digest = hashlib.sha256(b"simulated GitHub key\n" + encode(payload)).hexdigest()
    return f"-----BEGIN PGP SIGNATURE-----\n\n{digest}\n-----END PGP SIGNATURE-----"


def is_verified(commit: Commit) -> bool:
    return commit.signature == signature_of(commit.payload)


class Git:
    def __init__(self, path: Path, forked_from: "Git | None" = None) -> None:
        self.path = path
        self.moves = 0  # of refs, so that a listing of them can be kept until the next
        (path / "refs").mkdir(parents=True)
        (path / "config").write_text(CONFIG)
        self.point_head_at("main")
        if forked_from:
            # On GitHub too, a repository and its forks share one store of objects.
            (path / "objects").symlink_to((forked_from.path / "objects").resolve())
        else:
            (path / "objects").mkdir()

    def run(
        self, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None, ok: int = 0
    ) -> bytes:
        """Runs git, and accepts exit codes up to `ok`."""
        done = subprocess.run(
            ["git", f"--git-dir={self.path}", *args],
            input=stdin,
            capture_output=True,
            env=ENVIRONMENT | (env or {}),
        )
        if not 0 <= done.returncode <= ok:
            raise GitError(decode(done.stderr).strip())
        return done.stdout

    def point_head_at(self, branch: str) -> None:
        (self.path / "HEAD").write_text(f"ref: refs/heads/{branch}\n")
        self.moves += 1

    def write_ref(self, ref: str, sha: str) -> None:
        file = self.path / ref
        if sha == ZERO:
            file.unlink()
            # An empty directory would stand in the way of a branch with its name.
            while (file := file.parent).name != "refs" and not any(file.iterdir()):
                file.rmdir()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            (self.path / "next-ref").write_text(f"{sha}\n")
            (self.path / "next-ref").replace(file)
        self.moves += 1

    def write(self, kind: str, content: bytes) -> str:
        data = f"{kind} {len(content)}\0".encode() + content
        sha = hashlib.sha1(data).hexdigest()
        file = self.path / "objects" / sha[:2] / sha[2:]
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            (self.path / "next-object").write_bytes(zlib.compress(data, 1))
            (self.path / "next-object").replace(file)
        return sha

    def read(self, sha: str, kind: str) -> bytes:
        if not SHA.fullmatch(sha):
            raise GitError(f"{sha} is not a SHA")
        file = self.path / "objects" / sha[:2] / sha[2:]
        if not file.exists():
            return self.run("cat-file", kind, sha)
        header, _, content = zlib.decompress(file.read_bytes()).partition(b"\0")
        if not header.startswith(kind.encode()):
            raise GitError(f"{sha} is not a {kind}")
        return content

    def commit(self, sha: str) -> Commit:
        return _commit(self, sha)

    def write_commit(
        self,
        tree: str,
        parents: list[str],
        message: str,
        author: Identity,
        committer: Identity,
        signed: bool,
    ) -> str:
        headers = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        headers += [f"author {author}", f"committer {committer}"]
        if signed:
            signature = signature_of("\n".join([*headers, "", message]))
            headers.append("gpgsig " + signature.replace("\n", "\n "))
        return self.write("commit", encode("\n".join([*headers, "", message])))

    def ask(self, *args: str, ok: int = 0) -> str:
        """Runs a command whose answer never changes, because it names only SHAs."""
        return _ask(self, args, ok)

    def merge_base(self, one: str, other: str) -> str | None:
        if one == other or self.commit(other).parents[:1] == (one,):
            return one
        return self.ask("merge-base", one, other, ok=1).strip() or None

    def contains(self, tip: str, ancestor: str) -> bool:
        return self.merge_base(ancestor, tip) == ancestor

    def commits(self, tip: str, *without: str, limit: int = -1) -> list[Commit]:
        """Those that `tip` has and the others lack, oldest first."""
        if tip in without:
            return []
        if len(without) == 1 and self.commit(tip).parents == without:
            return [self.commit(tip)]
        excluded = (f"^{sha}" for sha in without)
        shas = self.ask("rev-list", "--topo-order", "--reverse", f"-n{limit}", tip, *excluded)
        return [self.commit(sha) for sha in shas.split()]

    def merge(self, ours: str, theirs: str) -> str | None:
        """The merged tree, or None on a conflict."""
        base = self.merge_base(ours, theirs)
        if base is None:
            return None
        if base in (ours, theirs):
            return self.commit(theirs if base == ours else ours).tree
        answer = self.ask("merge-tree", "--write-tree", ours, theirs, ok=1)
        tree, *conflicts = answer.splitlines()
        return None if conflicts else tree

    def changes(self, old: str, new: str) -> list[FileChange]:
        fields = iter(
            self.ask("diff-tree", "-r", "-z", "-M", "--raw", "--numstat", old, new).split("\0")
        )
        listed: list[tuple[str, str, str | None, str]] = []
        counts: list[tuple[int, int]] = []
        for item in fields:
            if item.startswith(":"):
                _, _, before, after, status = item.split()
                previous = next(fields) if status[0] == "R" else None
                listed.append(
                    (status[0], next(fields), previous, before if after == ZERO else after)
                )
            elif item:
                added, deleted, path = item.split("\t", 2)
                if not path:
                    next(fields), next(fields)  # a rename's two names follow its counts
                counts.append((int(added), int(deleted)) if added != "-" else (0, 0))
        return [FileChange(*what, *size) for what, size in zip(listed, counts, strict=True)]


@lru_cache(CACHED_ANSWERS)
def _ask(git: Git, args: tuple[str, ...], ok: int) -> str:
    return decode(git.run(*args, ok=ok))


@lru_cache(CACHED_ANSWERS)
def _commit(git: Git, sha: str) -> Commit:
    head, _, message = decode(git.read(sha, "commit")).partition("\n\n")
    lines = re.split(r"\n(?! )", head)
    headers = {name: value for name, _, value in (line.partition(" ") for line in lines)}
    unsigned = [line for line in lines if not line.startswith("gpgsig ")]
    return Commit(
        sha=sha,
        tree=headers["tree"],
        parents=tuple(line[7:] for line in lines if line.startswith("parent ")),
        author=Identity.parse(headers["author"]),
        committer=Identity.parse(headers["committer"]),
        message=message,
        signature=headers.get("gpgsig", "").replace("\n ", "\n") or None,
        payload="\n".join([*unsigned, "", message]),
    )
