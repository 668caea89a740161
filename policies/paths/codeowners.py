"""A CODEOWNERS file, read as GitHub reads it."""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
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


class Rule(NamedTuple):
    line: int
    pattern: str
    # In lower case: logins and ORG/SLUG without their @, and addresses. With none, nobody owns it.
    owners: tuple[str, ...]


class Skipped(NamedTuple):
    line: int
    text: str
    why: str


@dataclass(eq=False, slots=True)
class _Node:
    """A step of the patterns, by segment, so that a path is never tried against each of them."""

    names: dict[str, "_Node"] | None = None
    # By the longest text that a match must hold, and then by glob.
    globs: dict[str, dict[str, "_Node"]] | None = None
    lengths: tuple[int, ...] = ()
    any_depth: "_Node | None" = None
    repeats: bool = False
    # The last rules that match a path which ends here, and one that goes on below.
    here: Rule | None = None
    below: Rule | None = None

    def child(self, segment: str) -> "_Node":
        if segment == "**":
            self.any_depth = self.any_depth or _Node(repeats=True)
            return self.any_depth
        if _SPECIAL.search(segment):
            key, literal = _glob(segment)
            self.globs = self.globs or {}
            table = self.globs.setdefault(literal, {})
            if len(literal) not in self.lengths:
                self.lengths += (len(literal),)
        else:
            table = self.names = self.names or {}
            key = segment
        return table.get(key) or table.setdefault(key, _Node())

    def after(self, name: str) -> Iterator["_Node"]:
        if self.repeats:
            yield self
        if self.names and (found := self.names.get(name)):
            yield found
        if not self.globs:
            return
        parts = {name[at : at + n] for n in self.lengths for at in range(len(name) - n + 1)}
        for part in self.globs.keys() & parts:
            yield from (node for glob, node in self.globs[part].items() if fnmatchcase(name, glob))


class CodeOwners:
    def __init__(self, content: bytes) -> None:
        self.rules: list[Rule] = []
        self.skipped: list[Skipped] = []
        self._root = _Node()
        if len(content) > MAX_BYTES:
            self.skipped.append(Skipped(1, "", "is over 3 MB, so GitHub reads none of the file"))
            return
        for number, line in enumerate(content.removeprefix(BOM_UTF8).splitlines(), 1):
            found = _LINE.match(line.decode(errors="replace"))
            if found and not found[1].startswith("#"):
                self._add(number, found[1], found[2].lower().split())

    def rules_for(self, paths: Iterable[str]) -> dict[str, Rule]:
        """The last rule that matches each path, where one does."""
        reached: dict[str, tuple[set[_Node], list[Rule]]] = {"": (_with_depth([self._root]), [])}
        found = {}
        for path in paths:
            prefix = ""
            for name in path.split("/"):
                nodes, above = reached[prefix]
                prefix += f"/{name}"
                if prefix not in reached:
                    covering = [*above, *(node.below for node in nodes if node.below)]
                    further = _with_depth(one for node in nodes for one in node.after(name))
                    reached[prefix] = further, sorted(covering)[-1:]
            nodes, above = reached[prefix]
            if matching := [*above, *(node.here for node in nodes if node.here)]:
                found[path] = max(matching)
        return found

    def _add(self, line: int, pattern: str, owners: list[str]) -> None:
        if why := _fault(pattern, owners):
            self.skipped.append(Skipped(line, pattern, why))
            return
        rule = Rule(line, pattern, tuple(dict.fromkeys(one.removeprefix("@") for one in owners)))
        self.rules.append(rule)
        segments = [segment for segment in pattern.split("/") if segment]
        if "/" not in pattern.rstrip("/"):
            segments.insert(0, "**")
        only_below = pattern.endswith("/") or segments[-1] == "**"
        while segments[-1:] == ["**"]:
            segments.pop()
        node = self._root
        for segment in segments:
            node = node if node.repeats and segment == "**" else node.child(segment)
        if not only_below:
            node.here = rule
        # Unlike in .gitignore, `docs/*` reaches no deeper.
        if only_below or segments[-1] != "*":
            node.below = rule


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


def _with_depth(nodes: Iterable[_Node]) -> set[_Node]:
    """`**` may stand for no segment at all."""
    found = set(nodes)
    return found | {node.any_depth for node in found if node.any_depth}
