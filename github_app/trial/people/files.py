"""The kinds of file that a commit can hold."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Executable:
    content: str | bytes


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Submodule:
    sha: str


# By path. None deletes.
Files = Mapping[str, str | bytes | Executable | Link | Submodule | None]
