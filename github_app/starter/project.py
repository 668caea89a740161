"""What `foureyes init` has learned of a repository."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any


class UnreadableProject(ValueError):
    def __init__(self, path: str, error: Exception) -> None:
        super().__init__(f"{path} cannot be read: {error}. Mend it and run this again.")


@dataclass(frozen=True)
class Remark:
    """On a file, or on one part of it. The text follows its name in a sentence."""

    about: str
    text: str


@dataclass(frozen=True)
class Tree:
    root: Path
    paths: frozenset[str]
    trunk: str = "main"

    def text(self, path: str) -> str:
        """Empty if there is no such file."""
        return (self.root / path).read_text("utf-8-sig", "replace") if path in self.paths else ""


@dataclass(frozen=True)
class Project:
    language: str | None
    base: str  # the image to start from
    template: str
    unit: str | None = None
    setup: str | None = None
    canary_path: str | None = None
    canary: str = ""
    manifests: tuple[str, ...] = ()  # the only files that the image is built from
    details: Mapping[str, Any] = field(default_factory=dict)  # for its own template


def typical_test(paths: Iterable[str]) -> PurePosixPath | None:
    """The test beside which a new one is most surely run."""

    def rank(path: PurePosixPath) -> tuple[bool, bool, int, str]:
        parts = set(path.parts)
        # Those are the folders that get hidden, or left out of the unit tests.
        apart = bool({"acceptance", "integration", "e2e", "functional"} & parts)
        return not {"test", "tests", "__tests__"} & parts, apart, len(path.parts), str(path)

    return min(map(PurePosixPath, paths), key=rank, default=None)
