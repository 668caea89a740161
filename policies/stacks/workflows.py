"""A commit's workflows. What a commit holds never changes, so it is kept."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Protocol

from policies.config.values import WORKFLOWS
from policies.model.graph import Graph, changed_paths
from policies.paths.diffs import SUBMODULE, Entry
from policies.workflows.checkouts import exposing_workflows
from policies.workflows.files import Workflows, read_workflows


class Files(Protocol):
    def __hash__(self) -> int: ...
    def entries(self, commit: str, under: str | None = None, /) -> Sequence[Entry]: ...
    def blob(self, sha: str, /) -> bytes: ...


@lru_cache(maxsize=64)
def workflows_at(git: Files, commit: str) -> Workflows:
    blobs = {
        entry.path: entry.blob
        for entry in git.entries(commit, WORKFLOWS)
        if entry.mode != SUBMODULE
    }
    return read_workflows(blobs, lambda path: decoded(git.blob(blobs[path])))


def workflows_of(git: Graph, tip: str, tree: str) -> Workflows:
    """Of a tree that is to go onto the commit `tip`."""
    is_changed = any(path.startswith(WORKFLOWS) for path in changed_paths(git, tip, tree))
    return workflows_at(git, git.scratch(tree, [tip], "Candidate") if is_changed else tip)


@lru_cache(maxsize=64)
def exposing_at(git: Graph, commit: str, trunk: str, stacked: bool, wary: bool) -> list[str]:
    read = partial(_read, git, commit)
    return exposing_workflows(workflows_at(git, commit), read, trunk, stacked=stacked, wary=wary)


def _read(git: Graph, commit: str, path: str) -> str | None:
    content = git.read(commit, path)
    return None if content is None else decoded(content)


def decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")
