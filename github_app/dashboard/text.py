"""Makes the text of users and agents inert in a page, and leaves none of it unseen."""

import re
from functools import lru_cache

from markdown_it import MarkdownIt
from markupsafe import Markup

from policies.messages.markdown import JOINER
from policies.text.visible import is_invisible

MAX_SHOWN_CHARACTERS = 60_000

_UNUSUAL = re.compile(r"[^\t\n -~]+")
# Emoji and some scripts are spelled with these. After ASCII, they can only hide something.
_JOINING = "\u200c\u200d\ufe0f"
_SEPARATORS = "\u2028\u2029"
# Colours and cursor moves. Sequences that carry text, such as titles and links, are spelled out.
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)")
_WEB_ADDRESS = re.compile(r"https?://[!-~]{1,2000}")
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True}).disable(
    ["link", "image", "autolink", "reference", "heading", "lheading"]
)


def visible(text: str) -> str:
    """Spells out each character that draws nothing or reorders its neighbours."""
    if text.isascii() and text.isprintable():
        return text
    text = text.replace("\r\n", "\n")
    unusual = set("".join(_UNUSUAL.findall(text)))
    return _UNUSUAL.sub(_spelled_out, text) if any(map(_is_unseen, unusual)) else text


def terminal(text: str) -> str:
    """A program's output. What it overwrote is kept, on a line of its own."""
    return re.sub(r"\r+\n?", "\n", _ESCAPE_SEQUENCE.sub("", text)).strip("\n")


def clipped(text: str, limit: int = MAX_SHOWN_CHARACTERS) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n… {len(text) - 2 * half:,} characters left out …\n{text[-half:]}"


@lru_cache(maxsize=1024)
def markdown(text: str) -> Markup:
    """The App's own Markdown, with HTML, links and images off."""
    # The joiner guards against GitHub's mentions, and would spoil a command copied from here.
    return Markup(visible(_MARKDOWN.render(text.replace(JOINER, ""))))


def inert(value: object) -> object:
    """Every value that a template prints passes through here, and is then escaped."""
    if isinstance(value, Markup | int):
        return value
    return "" if value is None else visible(str(value))


def _is_unseen(character: str) -> bool:
    return is_invisible(character) or character in _SEPARATORS


def _spelled_out(run: re.Match[str]) -> str:
    shown, may_join = [], 0
    for character in run[0]:
        if character in _JOINING and may_join:
            may_join -= 1
        elif _is_unseen(character):
            character, may_join = f"⟨U+{ord(character):04X}⟩", 0
        else:
            may_join = 2
        shown.append(character)
    return "".join(shown)


def outside(url: str | None) -> str | None:
    """An address that a check gave, if it is one that a link may have."""
    return url if url and _WEB_ADDRESS.fullmatch(url) else None
