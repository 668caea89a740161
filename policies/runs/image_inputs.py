"""Which files a Dockerfile copies. Only those are sent to its build, so only they can change it."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from policies.paths.diffs import LINK, Entry
from policies.paths.ignored import lineage

_COPY = re.compile(r"\s*(?:COPY|ADD)\s+((?:--\S+\s+)*)(.*)", re.IGNORECASE)
_COMMENT = re.compile(r"^[ \t]*(#.*)?\n", re.MULTILINE)
_CONTINUATION = re.compile(r"\\[ \t]*\n")
_MOUNT = re.compile(r"(?<=\s)--mount=(\S+)")
_BUILDKIT = re.compile(
    r"^\s*(?:RUN\s+(?:--|<<)|(?:COPY|ADD)\s+(?:--(?:from|chown)=\S+\s+)*(?:<<|--(?!from=|chown=)))"
    r"|^\s*RUN\s.*(?<!<)<<-?[\"']?[A-Z]+[\"']?(?:\s|$)",
    re.IGNORECASE | re.MULTILINE,
)
EVERYTHING = "*"


def copied(dockerfile: str, entries: Sequence[Entry]) -> list[Entry]:
    """Where that cannot be told, as with a variable in a source, it is the whole tree."""
    sources = set(_sources(dockerfile))

    def named(path: str) -> bool:
        return any(path == source or fnmatchcase(path, source) for source in sources)

    found = [entry for entry in entries if any(map(named, lineage(entry.path)))]
    # Docker follows a link that a source names or passes through, to anywhere in the tree.
    ways = {part for source in sources for part in lineage(source)}
    if any(e.mode == LINK and (e.path in ways or named(e.path)) for e in entries):
        return list(entries)
    return found


def needs_buildkit(dockerfile: str) -> bool:
    return bool(_BUILDKIT.search(_joined(dockerfile)))


def _joined(dockerfile: str) -> str:
    return _CONTINUATION.sub("", _COMMENT.sub("", dockerfile.replace("\r\n", "\n")))


def _sources(dockerfile: str) -> Iterator[str]:
    for line in _joined(dockerfile).split("\n"):
        named = []
        if (found := _COPY.match(line)) and "--from=" not in found[1]:
            named = _arguments(found[2])[:-1]
        for mount in _MOUNT.findall(line):
            said = dict(option.partition("=")[::2] for option in mount.split(","))
            if said.get("type", "bind") == "bind" and "from" not in said:
                named.append(said.get("source") or said.get("src") or ".")
        for source in named:
            path = posixpath.normpath("/" + source.lstrip("/")).lstrip("/")
            yield path if path and "$" not in path else EVERYTHING


def _arguments(text: str) -> list[str]:
    try:
        return [str(word) for word in (json.loads if text.startswith("[") else shlex.split)(text)]
    except ValueError:
        return [EVERYTHING, "/"]
