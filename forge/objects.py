"""Reading and writing a repository's objects."""

import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

from forge.cache import SizedCache
from forge.git_process import GitError, GitProcess, decode, encode, find_git_dir
from policies.model.graph import Commit, Person
from policies.paths.diffs import SUBMODULE, Entry, FileChange

CACHE_BYTES = 24 * 1024 * 1024
PATHS_PER_COMMAND = 200
LAST_TIMESTAMP = 253402300799  # A commit may claim any date; datetime ends with the year 9999.

_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_IDENTITY = re.compile(r"(.*?) ?<(.*?)>(?: (\d{1,20}))?")
_DIFF = ("diff-tree", "-r", "--no-renames", "--ignore-submodules=none")
_BARE_CONFIG = "[core]\nrepositoryFormatVersion = 1\nbare = true\n[extensions]\nobjectFormat = {}\n"
_answers: SizedCache[bytes] = SizedCache(CACHE_BYTES)


class MissingObject(GitError):
    """The repository does not hold this object."""


# Commits that are never pushed get a fixed date and maker, so that every worker makes the same.
SCRATCH_DATE = datetime(2000, 1, 1, tzinfo=UTC)
NOBODY = Person("Foureyes", "foureyes@foureyes.invalid")


def checked(sha: str) -> str:
    """Names can move, and can pass for options, so only `resolve` takes them."""
    if not _SHA.fullmatch(sha):
        raise GitError(f"{sha!r} is not a full SHA")
    return sha


class Objects:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.git_dir = find_git_dir(self.path)
        self._git = GitProcess(self.git_dir)
        self._cache_key = object()

    def resolve(self, ref: str) -> str | None:
        """The commit that a branch, tag or other revision names."""
        found = self._git.run(
            "rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}", ok=None
        )
        sha = decode(found.stdout).strip()
        return sha if found.code == 0 and _SHA.fullmatch(sha) else None

    def branch_of(self, symbolic_ref: str) -> str | None:
        """The full name that a ref such as HEAD points to."""
        found = self._git.run("symbolic-ref", "-q", "--", symbolic_ref, ok=None)
        return decode(found.stdout).removesuffix("\n") or None

    def is_shallow(self) -> bool:
        return self._git.run("rev-parse", "--is-shallow-repository").stdout == b"true\n"

    def is_single_branch(self) -> bool:
        fetched = self._git.run("config", "--get-all", "remote.origin.fetch", ok=None).stdout
        return bool(fetched) and b"*" not in fetched

    def has(self, sha: str) -> bool:
        try:
            self.size(sha)
        except GitError:
            return False
        return True

    def size(self, sha: str) -> int:
        return int(self._ask("cat-file", "-s", checked(sha)))

    def sizes(self, shas: Iterable[str]) -> dict[str, int]:
        """In one process. Objects that are missing are left out."""
        names = encode("".join(f"{checked(sha)}\n" for sha in shas))
        if not names:
            return {}
        listed = decode(self._git.run("cat-file", "--batch-check", "--buffer", stdin=names).stdout)
        rows = (line.split() for line in listed.splitlines())
        return {row[0]: int(row[2]) for row in rows if row[1] != "missing"}

    def commit(self, sha: str) -> Commit:
        return _parse_commit(sha, self._ask("cat-file", "commit", checked(sha)))

    def commits(self, shas: Sequence[str]) -> list[Commit]:
        keys = {sha: (self._cache_key, "cat-file", "commit", sha) for sha in shas}
        raw = {sha: data for sha, key in keys.items() if (data := _answers.get(key))}
        for sha, data in self._contents([sha for sha in keys if sha not in raw], "commit"):
            raw[sha] = data
            _answers.put(keys[sha], data, len(data))
        return [_parse_commit(sha, raw[sha]) for sha in shas]

    def tree(self, sha: str) -> str:
        return self.commit(sha).tree

    def entries(self, commit: str, under: str | None = None) -> list[Entry]:
        """Every file, link and submodule of a commit or tree, or those in one directory."""
        paths = [under.rstrip("/") + "/"] if under else []
        return self._list("-r", checked(commit), "--", *paths)

    def entry(self, commit: str, path: str) -> Entry | None:
        found = self._list(checked(commit), "--", path)
        return next((entry for entry in found if entry.path == path), None)

    def read(self, commit: str, path: str) -> bytes | None:
        """A file's content, or a link's own text. None for anything else."""
        entry = self.entry(commit, path)
        return None if entry is None or entry.mode == SUBMODULE else self.blob(entry.blob)

    def submodule_addresses(self, commit: str) -> dict[str, str]:
        """By path, as its .gitmodules gives them."""
        source = ("--no-includes", f"--blob={checked(commit)}:.gitmodules")
        listed = decode(self._git.run("config", *source, "--list", "-z", ok=None).stdout)
        said = dict(line.partition("\n")[::2] for line in listed.split("\0"))
        return {
            path.strip("/"): said.get(f"{key.removesuffix('.path')}.url", "")
            for key, path in said.items()
            if key.startswith("submodule.") and key.endswith(".path")
        }

    def blob(self, sha: str) -> bytes:
        return self._ask("cat-file", "blob", checked(sha))

    def blobs(self, shas: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Each SHA with its content, in the order given, one in memory at a time."""
        return self._contents(list(shas), "blob")

    def changes(self, base: str, head: str) -> list[FileChange]:
        """What differs between two commits or trees. An absent side has an empty blob name."""
        fields = decode(self._ask(*_DIFF, "--raw", "-z", checked(base), checked(head))).split("\0")
        return list(map(_parse_change, fields[0:-1:2], fields[1::2]))

    def changes_of_each(self, pairs: Sequence[tuple[str, str]]) -> list[list[FileChange]]:
        """`changes` for many pairs of commits, in one process."""
        asked = encode("".join(f"{checked(head)} {checked(base)}\n" for base, head in pairs))
        listed = self._git.run(*_DIFF, "--raw", "-z", "--stdin", "--always", stdin=asked).stdout
        found: list[list[FileChange]] = []
        fields = iter(decode(listed).split("\0")[:-1])
        for field in fields:
            if field.startswith(":"):
                found[-1].append(_parse_change(field, next(fields)))
            else:
                found.append([])
        if len(found) != len(pairs):
            raise GitError("git diff-tree left out a commit")
        return found

    def replaced_blobs(self, head: str, folders: Sequence[str]) -> dict[str, str]:
        """All that was edited or deleted in these folders up to `head`, with the path it had."""
        flags = ("--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=a")
        walk = ("--full-history", "--diff-merges=separate", "--no-show-signature")
        listed = self._git.run("log", *flags, *walk, checked(head), "--", *folders).stdout
        fields = decode(listed).split("\0")
        changes = map(_parse_change, fields[0:-1:2], fields[1::2])
        return {one.old_blob: one.path for one in changes if one.old_mode != SUBMODULE}

    def patch(self, base: str, head: str, paths: Sequence[str] | None = None) -> str:
        """A diff for reading. No attribute or NUL byte can hide a file's content from it."""
        command = (*_DIFF, "-p", "--text", "--no-ext-diff", "--no-textconv")
        groups = [paths or []]
        if paths is not None:
            starts = range(0, len(paths), PATHS_PER_COMMAND)
            groups = [paths[start : start + PATHS_PER_COMMAND] for start in starts]
        parts = (self._ask(*command, checked(base), checked(head), "--", *g) for g in groups)
        return b"".join(parts).decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")

    def write_blobs(self, contents: Iterable[bytes]) -> list[str]:
        with tempfile.TemporaryFile() as script:
            for mark, data in enumerate(contents, start=1):
                script.write(b"blob\nmark :%d\ndata %d\n" % (mark, len(data)))
                script.write(data)
                script.write(b"\nget-mark :%d\n" % mark)
            if not script.tell():
                return []
            script.seek(0)
            return decode(self._git.run("fast-import", "--quiet", stdin=script).stdout).split()

    def edit_tree(
        self, start: str | None, put: Iterable[Entry] = (), remove: Iterable[str] = ()
    ) -> str:
        """The tree of a commit or tree (None: the empty one) with these paths changed."""
        lines = [f"0 {'0' * len(start)}\t{path}\0" for path in remove] if start else []
        lines += [f"{entry.mode} {checked(entry.blob)}\t{entry.path}\0" for entry in put]
        with tempfile.TemporaryDirectory(prefix="foureyes-index-") as directory:
            env = {"GIT_INDEX_FILE": f"{directory}/index"}
            if start:
                self._git.run("read-tree", checked(start), env=env)
            script = encode("".join(lines))
            updated = self._git.run("update-index", "-z", "--index-info", stdin=script, env=env)
            # Git drops a path such as `.git/config` with a remark, and exits 0.
            if "Ignoring path" in updated.stderr:
                raise GitError(f"git cannot store a path: {updated.stderr}")
            return decode(self._git.run("write-tree", env=env).stdout).strip()

    def make_commit(
        self,
        tree: str,
        parents: Sequence[str],
        message: str,
        author: Person | None = None,
        *,
        at: datetime,
        committer: Person = NOBODY,
    ) -> str:
        """Equal arguments give the same SHA, so a step repeated after a crash makes no twin."""
        key = (self._cache_key, tree, *parents, message, author, at, committer)
        if known := _answers.get(key):
            return decode(known)
        env = {}
        for role, person in (("AUTHOR", author or committer), ("COMMITTER", committer)):
            env[f"GIT_{role}_NAME"], env[f"GIT_{role}_EMAIL"] = person.name, person.email
            env[f"GIT_{role}_DATE"] = f"@{int(at.timestamp())} +0000"
        flags = [flag for parent in parents for flag in ("-p", checked(parent))]
        text = (message.rstrip("\n") + "\n").encode(errors="replace")
        made = self._git.run("commit-tree", checked(tree), *flags, stdin=text, env=env)
        _answers.put(key, made.stdout.strip(), len(text))
        return decode(made.stdout).strip()

    def pack(self, commit: str, exclude: Iterable[str] = ()) -> bytes:
        """All that `commit` needs beyond what the excluded commits hold."""
        revisions = "".join([f"{checked(commit)}\n", *(f"^{checked(sha)}\n" for sha in exclude)])
        return self._git.run("pack-objects", "--revs", "--stdout", stdin=encode(revisions)).stdout

    def unpack(self, pack: bytes) -> None:
        """Adds all of a pack or none of it. The commits that it excluded must be here."""
        self._git.run("index-pack", "--stdin", "--strict", stdin=pack)

    def _ask(self, *args: str, ok: Sequence[int] = (0,), objects_only: bool = False) -> bytes:
        """For questions about SHAs, whose answers never change. Failures are not remembered."""
        key = (self._cache_key, *args)
        answer = _answers.get(key)
        if answer is None:
            with self._empty_repository() if objects_only else nullcontext() as env:
                answer = self._git.run(*args, ok=ok, env=env).stdout
            _answers.put(key, answer, len(answer) + sum(map(len, args)))
        return answer

    @contextmanager
    def _empty_repository(self) -> Iterator[dict[str, str]]:
        """Lends git our objects and nothing else: no setting, and no attribute of any tree."""
        flags = ("--show-object-format", "--path-format=absolute", "--git-path", "objects")
        algorithm, objects = decode(self._ask("rev-parse", *flags))[:-1].split("\n", 1)
        with tempfile.TemporaryDirectory(prefix="foureyes-git-") as directory:
            Path(directory, "refs").mkdir()
            Path(directory, "HEAD").write_text("ref: refs/heads/none\n")
            Path(directory, "config").write_text(_BARE_CONFIG.format(algorithm))
            yield {"GIT_DIR": directory, "GIT_OBJECT_DIRECTORY": objects}

    def _list(self, *args: str) -> list[Entry]:
        entries = []
        for line in decode(self._ask("ls-tree", "-z", "--full-tree", *args)).split("\0")[:-1]:
            details, path = line.split("\t", 1)
            mode, kind, sha = details.split()
            if kind != "tree":
                entries.append(Entry(path, sys.intern(mode), sha))
        return entries

    def _contents(self, shas: Sequence[str], kind: str) -> Iterator[tuple[str, bytes]]:
        if not shas:
            return
        names = encode("".join(f"{checked(sha)}\n" for sha in shas))
        with self._git.stream("cat-file", "--batch", "--buffer", stdin=names) as output:
            for sha in shas:
                header = decode(output.readline()).split()
                if header and header[1] != kind:
                    raise MissingObject(f"the repository has no {kind} {sha}")
                data = output.read(int(header[2])) if header else b""
                if output.read(1) != b"\n":
                    raise GitError(f"git cat-file ended before {sha} was read")
                yield sha, data


def _parse_change(line: str, path: str) -> FileChange:
    old_mode, new_mode, *blobs, _ = line[1:].split()
    old_blob, new_blob = (blob if blob.strip("0") else "" for blob in blobs)
    return FileChange(path, old_mode, new_mode, old_blob, new_blob)


def _parse_commit(sha: str, raw: bytes) -> Commit:
    head, _, message = raw.decode(errors="replace").partition("\n\n")
    first, *lines = head.split("\n")
    # Like git, heed only the parent lines that directly follow the tree.
    parents = []
    while lines and lines[0].startswith("parent "):
        parents.append(lines.pop(0).removeprefix("parent "))
    headers = {name: value for name, _, value in (line.partition(" ") for line in lines)}
    author = _IDENTITY.match(headers.get("author", ""))
    committer = _IDENTITY.match(headers.get("committer", ""))
    timestamp = int(committer[3] or 0) if committer else 0
    return Commit(
        sha=sha,
        tree=first.removeprefix("tree "),
        parents=tuple(parents),
        message=message,
        author=Person(author[1], author[2]) if author else Person("", ""),
        committed_at=datetime.fromtimestamp(min(timestamp, LAST_TIMESTAMP), UTC),
        committer=Person(committer[1], committer[2]) if committer else None,
    )
