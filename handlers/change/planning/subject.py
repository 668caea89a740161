"""What is being planned, and what the node's job is told of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from forge.git import Git
from handlers.change.runs import Runs
from handlers.repository import Repository
from policies.briefs import BUILD_LABEL, Brief, Instruction, Order
from policies.budget import Limits
from policies.config import Policy
from policies.scopes import Reading

CACHED_TREES = 16


@dataclass(frozen=True)
class Notice:
    """A new comment, posted once for each key."""

    key: str
    body: str


@dataclass(frozen=True)
class Briefing:
    """It has a brief or a state, never both."""

    brief: Brief | None = None
    state: Literal["planning", "blocked", "escalated"] | None = None
    status: str = ""
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Subject:
    repo: Repository
    runs: Runs
    policy: Policy
    trunk: str
    order: Order
    reading: Reading
    instructions: Sequence[Instruction]
    limits: Limits
    act: bool

    @property
    def node(self) -> int:
        return self.order.issue.number

    @property
    def can_skip(self) -> bool:
        """Whether it is planned only for want of a blast radius."""
        return self.order.label == BUILD_LABEL and self.policy.plan != "required"


def tree_paths(repo: Repository, commit: str) -> tuple[str, ...]:
    return _tree_paths(repo.git.path, commit)


@lru_cache(maxsize=CACHED_TREES)
def _tree_paths(mirror: Path, commit: str) -> tuple[str, ...]:
    return tuple(entry.path for entry in Git(mirror).entries(commit))
