"""Reads the lines of a blast radius. A sentence never widens it."""

import re
from collections.abc import Sequence

from policies.issues.sections import TextLine
from policies.paths.sets import Radius, RadiusError
from policies.text.markdown_blocks import CODE_SPAN

_EXCLUSION = re.compile(r"\b(?:except|excluding|exclude|not|never|without|don.t)\b", re.I)
_REMARK = re.compile(r"\s(?:#\s|[-\u2013\u2014]+\s|\([^()]*\)$)")
_SEPARATOR = re.compile(r"[,;](?![^{}]*\})|\sand\s")
_BETWEEN_SPANS = re.compile(r"(?:[\s,;.]|\band\b)*")
_LINK = re.compile(r"(?<![^\s,])\[([^\[\]]+)\]\(\S+\)")
_ESCAPE = re.compile(r"\\([_\[\]()#])|(?<![A-Za-z0-9])\\(\*)")
_WHOLE = re.compile(r".*(?:/|\*|\.[A-Za-z]\w{0,9})")  # how a path ends, as opposed to a word
_QUOTES = "\"'\u201c\u201d\u2018\u2019"
_LIKE_A_PATH = re.compile(r"\w/|/\w|[`\\]|\*[./]|\w\.[A-Za-z]{2}|(?<!\S)\.\w")
_MAX_LINE = 8000


def read_radius(lines: Sequence[TextLine]) -> tuple[tuple[str, ...], list[TextLine], list[str]]:
    """The patterns as typed, the lines after them that are ordinary text, and any mistakes."""
    patterns: list[str] = []
    mistakes: list[str] = []
    rest: list[TextLine] = []
    for at, line in enumerate(lines):
        item = line.item
        if not item or (line.code is not None and item.startswith("# ")):
            continue
        found, remark = _paths(item, typed_as_code=line.code is not None)
        new_paragraph = bool(patterns) and not lines[at - 1].source.strip()
        apart = line.code is None and not line.listed
        if patterns and apart and (remark or not found) and (new_paragraph or "/" not in item):
            rest += lines[at:]
            break
        if _EXCLUSION.search(remark if found else item):
            mistakes.append(f"`{item[:120]}` makes an exception; list only what may change.")
        elif found:
            patterns += found
        elif not patterns and item.endswith(":"):
            rest.append(line)
        else:
            mistakes.append(
                f"`{item[:120]}` is not a path. Write one path to a line,"
                " in backticks if it holds a space."
            )
    try:
        Radius.parse(patterns)
    except RadiusError as error:
        mistakes += error.messages
    return tuple(dict.fromkeys(patterns)), rest, mistakes


def is_a_remark(lines: Sequence[TextLine], patterns: Sequence[str]) -> bool:
    """People also use the heading for a word on risk, which names no path."""
    has_a_path = any(line.code is not None or _LIKE_A_PATH.search(line.item) for line in lines)
    return not has_a_path and not any(re.search(r"[\w*]", pattern) for pattern in patterns)


def are_bare_words(patterns: Sequence[str]) -> bool:
    """Such as `low`, or `docs`. Only the repository can tell which of the two it is."""
    return all(re.fullmatch(r"[^\W\d]+(?:-[^\W\d]+)*", pattern) for pattern in patterns)


def _paths(item: str, *, typed_as_code: bool) -> tuple[list[str], str]:
    """The paths that a line starts with, and the remark after them."""
    if len(item) > _MAX_LINE:
        return [], ""
    item = _LINK.sub(r"\1", item).replace("<br>", ", ")
    found, at = [], 0
    while span := CODE_SPAN.match(item, at):
        found += [part.strip() for part in re.split(r",\s", span[2])]
        between = _BETWEEN_SPANS.match(item, span.end())
        at = between.end() if between else span.end()
    if found:
        more = _plain(item[at:]) if "," in item[:at].rpartition("`")[2] else []
        return (found + more, "") if more else (found, item[at:])
    item = re.sub(r"\s", " ", item)
    if not typed_as_code:
        item = _ESCAPE.sub(lambda escape: escape[1] or escape[2], item)
    remark = _REMARK.search(item)
    cut = remark.start() if remark else len(item)
    return _plain(item[:cut]), item[cut:]


def _plain(text: str) -> list[str]:
    """Empty unless all of the text is paths."""
    found = []
    for part in filter(None, map(str.strip, _SEPARATOR.split(text))):
        words = part.split()
        if len(part) > 2 and part[0] in _QUOTES + "`" and part[-1] in _QUOTES + "`":
            found.append(part[1:-1])
        elif len(words) == 1:
            if re.fullmatch(r"[^/]*\w[.!?:]", part) and not _WHOLE.fullmatch(part[:-1]):
                return []
            found.append(re.sub(r"(?<=\w)\.$", "", part))
        elif all(_WHOLE.fullmatch(word) for word in words):
            found += words
        elif "/" in words[0] and _WHOLE.fullmatch(part) and not _EXCLUSION.search(part):
            found.append(part)  # docs/user guide/intro.md
        else:
            return []
    return found
