"""`/foureyes ...` in a comment. Quotations, code and hidden text are never commands."""

import re
from dataclasses import dataclass
from itertools import islice

from policies.text.markdown_blocks import CODE_SPAN, blocks
from policies.text.spelling import nearest
from policies.text.visible import visible_text

FOR_NODES = ("approve", "modify", "abort", "retry", "ci", "status")
FREEZES = ("freeze", "unfreeze")
FOR_WHAT_LANDED = ("backport", "revert")
FOR_EXCEPTIONS = ("explain", "accept")
COMMANDS = (
    *(*FOR_NODES, "allow", "ask", "review", "help", "resume"),
    *(*FREEZES, *FOR_WHAT_LANDED, *FOR_EXCEPTIONS),
)
# Whoever takes a wrong guess at one of these loses nothing.
_HARMLESS = ("status", "ask", "review", "help", "modify", "retry")

_CHANGING_NOTHING = ("status", "ask", "review", "help")
# The name of any other in a review. Nobody can type it.
MISPLACED = "in a review"

_COMMAND = re.compile(r"\s*/foureyes(?::?\s+(\S+)(.*))?\s*", re.I)
_EXPLAIN = re.compile(r"^[ \t]*/foureyes:?[ \t]+explain\b[.,:!]*", re.I | re.M)
MAX_TRIES = 5
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|pre|code)>")


@dataclass(frozen=True)
class Command:
    name: str  # in lower case; as typed, so perhaps not one of COMMANDS
    argument: str = ""  # the rest of the line; for some, the rest of the comment
    nearest: str | None = None  # for an unknown name, the command that was probably meant

    @property
    def known(self) -> bool:
        return self.name in COMMANDS


def parse_command(comment_body: str | None) -> Command | None:
    """The first command that starts a line of its own."""
    command = _first_command(comment_body)
    if command and command.name == "explain":
        # A reason is signed as typed, and the App's quotation shows whatever GitHub would hide.
        typed = re.sub(r"\r\n?", "\n", comment_body or "")
        ends = (found.end() for found in islice(_EXPLAIN.finditer(typed), MAX_TRIES))
        end = next((end for end in ends if _first_command(typed[:end])), None)
        return Command("explain", typed[end:].strip()) if end else command
    return command


def _first_command(comment_body: str | None) -> Command | None:
    if "/" not in (comment_body or ""):
        return None
    text = visible_text(comment_body)
    lines = text.split("\n")
    quoting = 0
    for block in blocks(text):
        if block.kind not in ("paragraph", "heading", "html_block") or block.quoted:
            continue
        typed = "\n".join(lines[block.start : block.end])
        masked = CODE_SPAN.sub(lambda span: re.sub(r".", "`", span[0]), typed)
        for at, line in enumerate(masked.split("\n"), block.start):
            if not quoting and _COMMAND.fullmatch(line):
                return _command(lines[:at], lines[at], lines[at + 1 :])
            for closing in _QUOTING_TAG.findall(line):
                quoting = max(0, quoting + (-1 if closing else 1))
    return None


def in_a_review(text: str, path: str = "", line: int | None = None) -> Command | None:
    """A question on a line says which."""
    command = parse_command(text)
    if command is None or command.name not in _CHANGING_NOTHING:
        return command and Command(MISPLACED)
    if command.name == "ask" and command.argument and path:
        return Command("ask", f"On {path}{f':{line}' if line else ''}: {command.argument}")
    return command


def _command(above: list[str], line: str, below: list[str]) -> Command:
    _, word, rest = [*line.split(maxsplit=2), "", ""][:3]
    name = word.lower().strip("`").rstrip(".,:!")
    if name in ("modify", "ask", *FOR_EXCEPTIONS):
        rest = "\n".join([rest, *below])
    if name == "accept":
        # A condition may stand before it too. GitHub's "Quote reply" puts a quotation there.
        rest = "\n".join([*(one for one in above if not one.lstrip().startswith(">")), rest])
    return Command(name, rest.strip(), None if name in COMMANDS else _meant(name))


def _meant(name: str) -> str | None:
    """Any other is offered only for a slip of the finger."""
    close = nearest(name, COMMANDS)
    return close if close in _HARMLESS else nearest(name, COMMANDS, cutoff=0.8)
