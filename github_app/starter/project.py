"""What `foureyes init` has learned of a repository."""

import json
import posixpath
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

# For `lock`, where the manifest is all that there is to change.
NO_LOCK_FILE = "true"
# Their files are there to be read or shown, and are neither the project's parts nor its tests.
_ASIDE = {"node_modules", "vendor", "testdata", "fixtures", "__fixtures__", "examples", "example"}
_ASIDE |= {"docs", "playground", "templates", "third_party", "benchmarks", "fuzz"}


class UnreadableProject(ValueError):
    def __init__(self, path: str, error: Exception | str) -> None:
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

    def toml(self, path: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(path))
        except tomllib.TOMLDecodeError as error:
            raise UnreadableProject(path, error) from None

    def json(self, path: str) -> dict[str, Any]:
        try:
            found = json.loads(self.text(path))
        except ValueError as error:
            raise UnreadableProject(path, error) from None
        if not isinstance(found, dict):
            raise UnreadableProject(path, "it holds no object")
        return found

    def having(self, *paths: str) -> list[str]:
        return [path for path in dict.fromkeys(paths) if path in self.paths]

    def under(self, *folders: str) -> list[str]:
        starts = tuple(f"{folder}/" for folder in folders)
        return sorted(path for path in self.paths if path.startswith(starts))

    def own(self) -> list[str]:
        return sorted(path for path in self.paths if _ASIDE.isdisjoint(path.split("/")[:-1]))


def table(data: Any, *keys: str) -> dict[str, Any]:
    """Empty where a manifest has nothing there, or something else."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def beside(path: str, *relative: str) -> str:
    """What a manifest means by a path."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), *relative))


@dataclass(frozen=True)
class Project:
    language: str | None
    base: str  # the image to start from
    template: str
    unit: str | None = None
    unit_from: str | None = None  # the file that gave the command
    setup: str | None = None
    lock: str | None = None
    budget: Mapping[str, str] = field(default_factory=dict)
    canary_path: str | None = None
    canary: str = ""
    manifests: tuple[str, ...] = ()  # the only files that the image is built from
    details: Mapping[str, Any] = field(default_factory=dict)  # for its own template
    remarks: tuple[Remark, ...] = ()


def typical_test(paths: Iterable[str]) -> PurePosixPath | None:
    """The test beside which a new one is most surely run."""
    tests = list(map(PurePosixPath, paths))
    neighbours = Counter(path.parent for path in tests)

    def rank(path: PurePosixPath) -> tuple[bool, bool, int, int, str]:
        parts = set(path.parts)
        # Those are the folders that get hidden, or left out of the unit tests.
        apart = bool({"acceptance", "integration", "e2e", "functional"} & parts)
        is_astray = not {"test", "tests", "__tests__"} & parts
        return is_astray, apart, len(path.parts), -neighbours[path.parent], str(path)

    return min(tests, key=rank, default=None)
