"""Git's patch text as numbered lines."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

_FILE_START = re.compile(r"^(?=diff --git )", re.M)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class PatchLine(NamedTuple):
    kind: Literal["hunk", "added", "removed", "same", "note"]
    text: str
    old: int | None = None
    new: int | None = None


def file_patches(patch: str) -> list[list[PatchLine]]:
    """One list for each path, in git's order."""
    sections = [section.removesuffix("\n").split("\n") for section in _FILE_START.split(patch)[1:]]
    # A file that becomes a link has two sections under one heading.
    return [
        [line for section in same for line in _lines(section)]
        for _, same in groupby(sections, key=lambda section: section[0])
    ]


def _lines(section: list[str]) -> Iterator[PatchLine]:
    old = new = None
    for line in section:
        sign, text = line[:1], line[1:]
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            yield PatchLine("hunk", line)
        elif old is None or new is None:
            continue
        elif sign == "+":
            yield PatchLine("added", text, new=new)
            new += 1
        elif sign == "-":
            yield PatchLine("removed", text, old=old)
            old += 1
        elif sign == "\\":
            yield PatchLine("note", text.strip())
        else:
            yield PatchLine("same", text, old, new)
            old, new = old + 1, new + 1
