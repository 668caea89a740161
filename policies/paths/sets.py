"""Sets of paths: those that a change may touch, and those that are guarded."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from policies.paths.diffs import FileChange
from policies.text.patterns import (
    Pattern,
    PatternError,
    clean_pattern,
    contains,
    narrow_pattern,
    shape,
    subject,
    wide_pattern,
)

MAX_RADIUS_PATTERNS = 500


class RadiusError(ValueError):
    """`problems` pairs each typed line with what is wrong with it."""

    def __init__(self, problems: Iterable[tuple[str, str]]) -> None:
        self.problems = tuple(problems)
        self.messages = tuple(f"`{line[:120]}` {fault}." for line, fault in self.problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(self.messages)


class PathIndex:
    """Paths made ready to be tried against many patterns."""

    def __init__(self, paths: Iterable[str], *, wide: bool) -> None:
        self._paths = list(paths)
        self._subjects = [subject(path, wide=wide) for path in self._paths]
        # One text, since a search of it is far quicker than one of each path. No path holds a NUL.
        self._text = "\0".join(self._subjects)
        self._ends = list(accumulate(len(text) + 1 for text in self._subjects))

    def matching(self, patterns: Iterable[Pattern]) -> set[str]:
        return {path for pattern in patterns for path in self._matches(pattern)}

    def holds(self, pattern: Pattern) -> bool:
        return next(self._matches(pattern), None) is not None

    def _matches(self, pattern: Pattern) -> Iterator[str]:
        at, fits = 0, pattern.regex.fullmatch
        while self._paths and (at := self._text.find(pattern.literal, at)) >= 0:
            index = bisect(self._ends, at)
            if fits(self._subjects[index]):
                yield self._paths[index]
            at = self._ends[index]


@dataclass(frozen=True)
class Radius:
    """The paths that a change may touch. Make one from typed text with `Radius.parse`."""

    patterns: tuple[str, ...]

    @classmethod
    def parse(
        cls, lines: Iterable[str], components: Mapping[str, Sequence[str]] | None = None
    ) -> "Radius":
        """A component's name stands for its paths; `name/` is the directory. Raises RadiusError."""
        patterns: dict[str, None] = {}
        problems = []
        for count, line in enumerate(dict.fromkeys(lines), 1):
            if count > MAX_RADIUS_PATTERNS:
                fault = f"is past the limit of {MAX_RADIUS_PATTERNS} paths; name directories"
                raise RadiusError([(line, fault)])
            try:
                named = (components or {}).get(line.strip())
                patterns |= dict.fromkeys(named or [clean_pattern(line)])
            except PatternError as error:
                problems.append((line, str(error)))
        if problems:
            raise RadiusError(problems)
        return cls(tuple(patterns))

    @cached_property
    def _compiled(self) -> tuple[Pattern, ...]:
        return tuple(map(narrow_pattern, self.patterns))

    def covers(self, path: str) -> bool:
        text = subject(path, wide=False)
        return any(pattern.matches(text) for pattern in self._compiled)

    def inside(self, paths: Iterable[str]) -> set[str]:
        return PathIndex(paths, wide=False).matching(self._compiled)

    def outside(self, changes: Iterable[FileChange]) -> tuple[str, ...]:
        paths = {change.path for change in changes}
        return tuple(sorted(paths - self.inside(paths)))

    def unmatched(self, paths: Iterable[str]) -> tuple[str, ...]:
        """The patterns that cover none of these paths, and so may be mistyped."""
        index = PathIndex(paths, wide=False)
        return tuple(pattern.text for pattern in self._compiled if not index.holds(pattern))

    def within(self, other: "Radius", paths: Iterable[str] | None = None) -> bool:
        return not self.beyond(other, paths)

    def beyond(self, other: "Radius", paths: Iterable[str] | None = None) -> tuple[str, ...]:
        """The patterns that may cover something that `other` does not.

        `src/a.py` could be a directory, so it is not within `src/*.py` unless `paths` is given
        and none of them lies below that name.
        """
        directories = None if paths is None else _directories(paths)
        outers = [shape(pattern) for pattern in other.patterns]

        def contained(pattern: str) -> bool:
            inner = shape(pattern)
            is_name = "*" not in pattern and not pattern.endswith("/")
            if is_name and directories is not None and inner[:-1] not in directories:
                inner = inner[:-1]
            return any(contains(outer, inner) for outer in outers)

        return tuple(p for p in self.patterns if p not in other.patterns and not contained(p))


class PathSet:
    """Clean patterns, read as under `protected` and `hidden`."""

    def __init__(self, patterns: Iterable[str], *, anchored: bool = False) -> None:
        self.compiled = tuple(wide_pattern(text, anchored=anchored) for text in patterns)

    def covers(self, path: str) -> bool:
        return self.pattern_for(path) is not None

    def pattern_for(self, path: str) -> str | None:
        text = subject(path, wide=True)
        return next((pattern.text for pattern in self.compiled if pattern.matches(text)), None)

    def inside(self, paths: Iterable[str]) -> set[str]:
        return PathIndex(paths, wide=True).matching(self.compiled)


def _directories(paths: Iterable[str]) -> set[tuple[str, ...]]:
    split = (subject(path, wide=False).split("/")[:-1] for path in paths)
    return {tuple(segments[:end]) for segments in split for end in range(1, len(segments))}
