"""The trunk and the audit branch, as a clone has them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from securesystemslib.signer import Key

from forge.git import Git
from policies.evidence.facts import LandingFacts
from policies.evidence.records import Raised
from policies.evidence.signing import BadEvidence, read_keys
from policies.evidence.statement import AUDIT_BRANCH, PULLS_FOLDER, STATEMENT_FILE
from policies.paths.diffs import SUBMODULE

FETCH_EVIDENCE = f"git fetch origin {AUDIT_BRANCH}:refs/remotes/origin/{AUDIT_BRANCH}"
_STATEMENT = re.compile(rf"{PULLS_FOLDER}/\d+/{re.escape(STATEMENT_FILE)}")


class BadInput(Exception):
    """Says what is wrong with the clone or an argument, and what to do."""


@dataclass(frozen=True)
class Tip:
    name: str
    sha: str


@dataclass(frozen=True)
class AuditFinding:
    """`commit` is None for a fault that belongs to no commit of the branch."""

    commit: str | None
    pull: int | None
    title: str
    faults: tuple[str, ...]


class Trail:
    def __init__(
        self,
        path: Path,
        trunk: str | None = None,
        evidence: str | None = None,
        branch: str | None = None,
    ) -> None:
        self.git = Git(path)
        if self.git.is_shallow():
            raise BadInput("This clone is shallow. Run `git fetch --unshallow` first.")
        self.trunk = self.named(trunk, "--trunk") if trunk else self._default_trunk()
        # The name of another target to follow, and the tip of whichever is followed.
        self.branch = branch and re.sub(r"^(refs/heads|origin)/", "", branch)
        self.target = self._branch(self.branch) if self.branch else self.trunk
        self.is_named = bool(branch)
        if self.target.name == self.trunk.name:
            self.branch = None
        self.evidence = (
            self.named(evidence, "--evidence") if evidence else self._newer(AUDIT_BRANCH)
        )
        entries = self.git.entries(self.evidence.sha) if self.evidence else []
        self.files = {entry.path: entry.blob for entry in entries if entry.mode != SUBMODULE}

    @cached_property
    def folders(self) -> dict[str, set[str]]:
        """The names of the audit branch's files, by folder."""
        found: dict[str, set[str]] = {}
        for folder, _, name in (path.rpartition("/") for path in self.files):
            found.setdefault(folder, set()).add(name)
        return found

    @property
    def branch_name(self) -> str:
        """The target's, as GitHub has it."""
        return re.sub(r"^(refs/heads|(refs/remotes/)?origin)/", "", self.target.name)

    def named(self, ref: str, option: str) -> Tip:
        sha = self.git.resolve(ref)
        if sha is None:
            raise BadInput(f"{option}: this clone has no commit {ref}. Fetch it, or name another.")
        return Tip(ref, sha)

    def statements(self) -> Iterator[tuple[str, bytes]]:
        """Each one's path and content. Nothing is checked yet."""
        paths = [path for path in self.files if _STATEMENT.fullmatch(path)]
        contents = self.git.blobs(self.files[path] for path in paths)
        for path, (_, content) in zip(paths, contents, strict=True):
            yield path, content

    def is_for_target(self, change: LandingFacts | Raised) -> bool:
        return change.branch == self.branch if self.branch else change.on_trunk

    def _branch(self, name: str) -> Tip:
        if tip := self._newer(name):
            return tip
        raise BadInput(f"--branch: this clone has no branch {name}. Fetch it, or name another.")

    def _default_trunk(self) -> Tip:
        remote = self.git.branch_of("refs/remotes/origin/HEAD")
        names = [remote.removeprefix("refs/remotes/origin/")] if remote else ["main", "master"]
        for name in names:
            if tip := self._newer(name):
                return tip
        raise BadInput("Cannot tell which is the default branch. Name it with --trunk.")

    def _newer(self, branch: str) -> Tip | None:
        """Origin's branch, unless the local one is ahead of it. Never a tag of that name."""
        local = self.git.resolve(f"refs/heads/{branch}")
        remote = self.git.resolve(f"refs/remotes/origin/{branch}")
        if remote and not (local and local != remote and self.git.is_ancestor(remote, local)):
            return Tip(f"origin/{branch}", remote)
        return Tip(branch, local) if local else None


def load_keys(files: list[Path]) -> list[Key]:
    keys = []
    for file in files:
        try:
            keys += read_keys(file.read_text("utf-8", "replace"))
        except OSError as error:
            raise BadInput(f"--key: cannot read {file} ({error.strerror}).") from None
        except BadEvidence as error:
            remedy = "Ask the operator for the output of `foureyes audit key`."
            raise BadInput(f"--key: {file} {error}. {remedy}") from None
    return keys
