"""Makes the text of users and agents inert on GitHub.

Nothing that passes through here can mention, link, close an issue, give a command, skip CI,
or break out of the place where it was put.
"""

import html
import re
from collections.abc import Iterable, Sequence
from itertools import islice

from policies.text.markdown_blocks import blocks, fenced, longest_backticks
from policies.text.visible import COLOUR, is_invisible

JOINER = "\u2060"  # draws nothing, and splits a word for GitHub's scanners
CUT_NOTE = "\n\n*Cut short to fit.*"

_REFERENCE = r"[^\s#]{0,150}+#\d|gh-\d|https?://"
# A description can become a commit message, where a code fence protects nothing.
_CLOSING = re.compile(rf"(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?=[\s:]++(?:{_REFERENCE}))", re.I)
_SKIP_CI = re.compile(r"\[(\s*(?:(?:skip|no)[ _-]\w+|\w+[ _-]skip)\s*)\]", re.I)
_SKIP_OTHERWISE = re.compile(r"(skip)-(checks\s*:)|(\*\*\*NO)_(CI\*\*\*)", re.I)
_LINKING = re.compile(r"@(?=\w)|#(?=\d)|gh(?=-\d)|:(?=//)|www(?=\.)", re.I)
_UNUSUAL = re.compile(r"[^\t\n -~]")
_MARKUP = re.compile(r"[\\`*\[\]~|$]|(?<![^\W_])_|_(?![^\W_])")
_LINE_START = re.compile(r"^(\d*)([#+=/:-]|(?<=\d)[.)](?!\S))")
_FENCED = re.compile(r"^```[\w+-]*\n((?:(?!```).*\n)*+)```$", re.M)
_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")


def code(text: str) -> str:
    """Inline code, on one line. What would be invisible is spelled out."""
    shown = _defused(_spelled_out(text).replace("\n", "\\n").replace("\t", "\\t")) or " "
    ticks = "`" * (longest_backticks(shown) + 1)
    pad = " " if "`" in shown or (shown.strip() and shown[0] == shown[-1] == " ") else ""
    return f"{ticks}{pad}{shown}{pad}{ticks}"


def block(text: str, language: str = "") -> str:
    """A code block. It must start a line."""
    lines = _spelled_out(COLOUR.sub("", re.sub(r"\r\n?", "\n", text))).rstrip("\n")
    return fenced(_defused(lines), re.sub(r"[^\w+-]", "", language))


def prose(text: str) -> str:
    """Running text. Line breaks and `code` are kept, and all other markup shows as typed."""
    lines = _defused(_readable(text)).strip().split("\n")
    return "\n".join(_LINE_START.sub(r"\1\\\2", _inline(line.strip())) for line in lines)


def quoted(text: str) -> str:
    """Someone else's words, set apart. Their code blocks stay code."""
    parts = _FENCED.split(text)
    shown = [block(part) if at % 2 else prose(part) for at, part in enumerate(parts)]
    lines = "\n\n".join(filter(None, shown)).split("\n")
    return "\n".join(f"> {line}".rstrip() for line in lines)


def cell(text: str) -> str:
    """Like `prose`, on one line, for a table or a heading."""
    line = _line(text)
    # A bar ends the cell even inside code, so with one in it nothing is set as code.
    return _LINE_START.sub(r"\1\\\2", _escaped(line) if "|" in line else _inline(line))


def plain(text: str) -> str:
    """One line for a commit message or a title, where there is no markup to hide behind."""
    line = " ".join("".join(c for c in text if c.isspace() or not is_invisible(c)).split())
    line = re.sub(r"(?<![\w@])@+(?=\w)", "", line)
    line = _SKIP_OTHERWISE.sub(lambda found: " ".join(filter(None, found.groups())), line)
    return _CLOSING.sub(r"\1 issue", _SKIP_CI.sub(r"(\1)", line))


def details(summary: str, body: str) -> str:
    """Folds `body`, which is finished Markdown, under `summary`, which is any text."""
    title = html.escape(_unlinked(_line(summary)), quote=False)
    return f"<details><summary>{title}</summary>\n\n{body.strip()}\n\n</details>"


def fit(text: str, max_bytes: int) -> str:
    """At most `max_bytes` of UTF-8, with whatever was open at the cut closed again."""
    data = text.encode()
    if len(data) <= max_bytes:
        return text
    room = max_bytes - len(CUT_NOTE)
    while room > 0:
        fitted = _closed(data[:room].decode(errors="ignore")) + CUT_NOTE
        excess = len(fitted.encode()) - max_bytes
        if excess <= 0:
            return fitted
        room -= excess
    return ""


def listing(items: Iterable[str], limit: int = 20, total: int | None = None) -> str:
    """Bullets for the first items, which are finished Markdown, and a count of the rest.

    With their `total`, the rest are never made.
    """
    every = list(islice(items, limit if total else None))
    rest = (total or len(every)) - limit
    more = [f"and {rest:,} more"] if rest > 0 else []
    return "\n".join("- " + item.replace("\n", "\n  ") for item in every[:limit] + more)


def some_of(items: Sequence[str], word: str = "and", limit: int = 10) -> str:
    """`a, b and 3 more`. The items are finished Markdown."""
    shown = [*items[:limit], *[f"{len(items) - limit:,} more"] * (len(items) > limit)]
    return f"{', '.join(shown[:-1])} {word} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def plural(count: int, word: str) -> str:
    """`1 path`, `2 paths`."""
    if count != 1:
        word = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|x|ch|sh)$", r"\1e", word)) + "s"
    return f"{count:,} {word}"


def _closed(text: str) -> str:
    found = blocks(text + "\n\nend")
    last = found[-1]
    if last.kind == "fence":
        text += "\n" + last.token.markup
    else:
        # Half a code span would let its content out, so the broken line ends before any.
        whole, newline, broken = text.rpartition("\n")
        text = (whole + newline + re.split(r"[`<]", broken)[0]).rstrip("\\\n ")
        found = blocks(text)
    folds = "".join(part.token.content for part in found if part.kind == "html_block")
    return text + "\n\n</details>" * (folds.count("<details") - folds.count("</details>"))


def _inline(line: str) -> str:
    parts = _SPAN.split(line)
    return "".join(f"`{part}`" if at % 2 else _escaped(part) for at, part in enumerate(parts))


def _escaped(text: str) -> str:
    return html.escape(_MARKUP.sub(r"\\\g<0>", _unlinked(text)), quote=False)


def _unlinked(text: str) -> str:
    return _LINKING.sub(rf"\g<0>{JOINER}", text)


def _defused(text: str) -> str:
    for phrase in (_CLOSING, _SKIP_CI, _SKIP_OTHERWISE):
        text = phrase.sub(lambda found: found[0][:-2] + JOINER + found[0][-2:], text)
    return text


def _line(text: str) -> str:
    return _defused(" ".join(_readable(text).split()))


def _readable(text: str) -> str:
    lines = "\n".join(COLOUR.sub("", text).splitlines())
    return _UNUSUAL.sub(lambda found: "" if is_invisible(found[0]) else found[0], lines)


def _spelled_out(text: str) -> str:
    def spell(found: re.Match[str]) -> str:
        character = found[0]
        if "\udc80" <= character <= "\udcff":  # a byte of a path that is not UTF-8
            return f"\\x{ord(character) - 0xDC00:02x}"
        return ascii(character)[1:-1] if is_invisible(character) else character

    return _UNUSUAL.sub(spell, text)
