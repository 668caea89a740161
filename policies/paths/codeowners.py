"""A CODEOWNERS file, read as GitHub reads it."""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache, reduce
from itertools import count
from typing import NamedTuple

from policies.paths.rules import Protection, TouchedRule

# GitHub reads the first of these that exists.
PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
# GitHub ignores a larger file altogether.
MAX_BYTES = 3 * 1024 * 1024

_LINE = re.compile(r"\s*((?:[^\s\\]+|\\.?)++)([^#]*)")
_OWNER = re.compile(r"@[a-z0-9][a-z0-9_-]*(?:/[a-z0-9_][a-z0-9._-]*)?|[^@\s]+@[a-z0-9.-]+\.[a-z]+")
_SPECIAL = re.compile(r"[*?\\]")
_PIECE = re.compile(r"\\(.)|([*?])|(.)", re.S)
_ROOT = 0


class Rule(NamedTuple):
    line: int
    pattern: str
    # In lower case: logins and ORG/SLUG without their @, and addresses. With none, nobody owns it.
    owners: tuple[str, ...]


class Skipped(NamedTuple):
    line: int
    text: str
    why: str


class _Patterns:
    """A tree of patterns, by segment, so that a path is never tried against each of them.

    Its nodes are numbers. As objects, a large file's would keep the garbage collector busy.
    """

    def __init__(self) -> None:
        self._new = count(_ROOT + 1).__next__
        self._names: dict[tuple[int, str], int] = {}
        # By the longest text that a match must hold, and then by glob.
        self._globs: dict[tuple[int, str], dict[str, int]] = {}
        self._lengths: dict[int, tuple[int, ...]] = {}
        # Where `**` leads. Such a node leads to itself.
        self._any_depth: dict[int, int] = {}

    def child(self, node: int, segment: str) -> int:
        if segment == "**":
            child = self._any_depth.setdefault(node, self._new())
            return self._any_depth.setdefault(child, child)
        if not _SPECIAL.search(segment):
            return self._names.setdefault((node, segment), self._new())
        glob, literal = _glob(segment)
        if len(literal) not in (lengths := self._lengths.get(node, ())):
            self._lengths[node] = (*lengths, len(literal))
        return self._globs.setdefault((node, literal), {}).setdefault(glob, self._new())

    def with_depth(self, nodes: Iterable[int]) -> set[int]:
        """`**` may stand for no segment at all."""
        return {one for node in nodes for one in (node, self._any_depth.get(node, node))}

    def after(self, node: int, name: str) -> Iterator[int]:
        if self._any_depth.get(node) == node:
            yield node
        if found := self._names.get((node, name)):
            yield found
        lengths = self._lengths.get(node, ())
        for part in {name[at : at + n] for n in lengths for at in range(len(name) - n + 1)}:
            if globs := self._globs.get((node, part)):
                yield from (child for glob, child in globs.items() if fnmatchcase(name, glob))


class CodeOwners:
    def __init__(self, content: bytes) -> None:
        self.skipped: list[Skipped] = []
        self._patterns = _Patterns()
        self._lines: dict[int, tuple[str, tuple[str, ...]]] = {}
        # By node: the last line that matches a path which ends there, and one that goes on below.
        self._here: dict[int, int] = {}
        self._below: dict[int, int] = {}
        if len(content) > MAX_BYTES:
            self.skipped.append(Skipped(1, "", "is over 3 MB, so GitHub reads none of the file"))
            return
        for number, line in enumerate(content.removeprefix(BOM_UTF8).splitlines(), 1):
            found = _LINE.match(line.decode(errors="replace"))
            if found and not found[1].startswith("#"):
                self._add(number, found[1], found[2].lower().split())

    @property
    def rules(self) -> list[Rule]:
        return [Rule(line, *rest) for line, rest in self._lines.items()]

    def rules_for(self, paths: Iterable[str]) -> dict[str, Rule]:
        """The last rule that matches each path, where one does."""
        tree, found = self._patterns, {}
        # By prefix: its nodes, and the last line that covers it from above.
        reached = {"": (tuple(tree.with_depth([_ROOT])), 0)}
        for path in paths:
            prefix = ""
            for name in path.split("/"):
                nodes, above = reached[prefix]
                prefix += f"/{name}"
                if prefix not in reached:
                    further = tree.with_depth(one for at in nodes for one in tree.after(at, name))
                    covering = max([above, *(self._below.get(at, 0) for at in nodes)])
                    reached[prefix] = tuple(further), covering
            nodes, above = reached[prefix]
            if line := max([above, *(self._here.get(at, 0) for at in nodes)]):
                found[path] = Rule(line, *self._lines[line])
        return found

    def _add(self, line: int, pattern: str, owners: list[str]) -> None:
        if why := _fault(pattern, owners):
            self.skipped.append(Skipped(line, pattern, why))
            return
        self._lines[line] = pattern, tuple(dict.fromkeys(one.removeprefix("@") for one in owners))
        segments = [segment for segment in pattern.split("/") if segment]
        if "/" not in pattern.rstrip("/"):
            segments.insert(0, "**")
        only_below = pattern.endswith("/") or segments[-1] == "**"
        while segments[-1:] == ["**"]:
            segments.pop()
        node = reduce(self._patterns.child, segments, _ROOT)
        if not only_below:
            self._here[node] = line
        # Unlike in .gitignore, `docs/*` reaches no deeper.
        if only_below or segments[-1] != "*":
            self._below[node] = line


def find_codeowners(read: Callable[[str], bytes | None]) -> CodeOwners:
    """`read` gives a file of the branch."""
    return parse_codeowners(next((f for f in map(read, PLACES) if f is not None), b""))


@lru_cache(maxsize=8)
def parse_codeowners(content: bytes) -> CodeOwners:
    return CodeOwners(content)


def owned_paths(file: CodeOwners, paths: Iterable[str]) -> tuple[TouchedRule, ...]:
    """One for each set of owners, of whom any one may approve."""
    groups: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for path, rule in file.rules_for(sorted(paths)).items():
        if rule.owners:
            groups[tuple(sorted(rule.owners))][path] = rule.pattern
    return tuple(
        TouchedRule(
            Protection(tuple(dict.fromkeys(owned.values())), owners, of_owners=True), tuple(owned)
        )
        for owners, owned in groups.items()
    )


def matching(patterns: Iterable[str], paths: Iterable[str]) -> tuple[str, ...]:
    """For a ruleset's required reviewers, whose patterns are these, with `!` to take paths out."""
    lines = (
        re.sub(r"\s", r"\\\g<0>", one.strip().removeprefix("!")) + " @anyone" * (one[:1] != "!")
        for one in patterns
    )
    found = parse_codeowners("\n".join(lines).encode(errors="replace")).rules_for(sorted(paths))
    return tuple(path for path, rule in found.items() if rule.owners)


def _glob(segment: str) -> tuple[str, str]:
    """As fnmatch spells it, and its longest plain text."""
    if "\\" not in segment:
        return segment.replace("[", "[[]"), max(_SPECIAL.split(segment), key=len)
    pieces = [(escaped or plain, wild) for escaped, wild, plain in _PIECE.findall(segment)]
    glob = "".join(wild or (f"[{c}]" if c in "*?[" else c) for c, wild in pieces)
    return glob, max("".join(c or "/" for c, _ in pieces).split("/"), key=len)


def _fault(pattern: str, owners: list[str]) -> str | None:
    if pattern.startswith(("!", "\\#")):
        return "starts with ! or \\#, which GitHub does not support"
    if "***" in pattern or not pattern.strip("/"):
        return "is no pattern; write * for every file"
    if not all(map(_OWNER.fullmatch, owners)):
        return "has an owner that is not written as @LOGIN, @ORG/TEAM or an address"
    return None
