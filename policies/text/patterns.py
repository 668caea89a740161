"""Path patterns. Only stars are special, and matching never backtracks over an earlier star."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

MAX_PATTERN_CHARACTERS = 1024
MAX_STARS = 32
ANY_DEPTH = "**"
BELOW = ("*", ANY_DEPTH)  # one segment or more

_ELSEWHERE = re.compile(r"~[/\\]|[A-Za-z]:[/\\]|[A-Za-z]+://")
_ALTERNATIVES = re.compile(r"\{[^{}]*,[^{}]*\}")


class PatternError(ValueError):
    """Says what is wrong, as the rest of a sentence that starts with the pattern."""


@lru_cache(maxsize=4096)
def clean_pattern(typed: str) -> str:
    """The one spelling of a pattern: no leading `/` or `./`, and no empty segment."""
    text = typed.strip()
    segments = [segment for segment in text.split("/") if segment not in ("", ".")]
    if not text:
        raise PatternError("is empty; write a path such as src/")
    if len(text) > MAX_PATTERN_CHARACTERS:
        raise PatternError(f"is longer than {MAX_PATTERN_CHARACTERS} characters")
    if text.count("*") > MAX_STARS:
        raise PatternError(f"has more than {MAX_STARS} stars")
    if ".." in segments or _ELSEWHERE.match(text):
        raise PatternError("leaves the repository; write the path from the repository's root")
    if text.startswith("!"):
        raise PatternError("is a negation, which is not supported; list only what is included")
    if "\\" in text:
        raise PatternError("has a backslash; separate directories with /")
    if any(unicodedata.category(character) in ("Cc", "Cf") for character in text):
        raise PatternError("has a line break or an invisible character; write one plain path")
    if _ALTERNATIVES.search(text):
        raise PatternError("has {a,b} alternatives, which are not supported; list each path")
    if any(ANY_DEPTH in segment and segment != ANY_DEPTH for segment in segments):
        raise PatternError("has ** inside a name; it must stand alone, as in src/**/*.py")
    if all(segment == ANY_DEPTH for segment in segments):
        return ANY_DEPTH
    return "/".join(segments) + ("/" if text.endswith(("/", "/.")) else "")


@dataclass(frozen=True)
class Pattern:
    """A compiled pattern. It is tried on a `subject`, never on a bare path."""

    text: str
    literal: str  # in every match, so a substring test rules most paths out cheaply
    regex: re.Pattern[str]

    def matches(self, subject: str) -> bool:
        return self.literal in subject and self.regex.fullmatch(subject) is not None


def subject(path: str, *, wide: bool) -> str:
    """A path with each segment ended by a slash, in one Unicode form and, if wide, one case."""
    return _comparable(path, wide) + "/"


def shape(text: str) -> tuple[str, ...]:
    """What a clean pattern covers when read narrowly. Here `**` is any number of segments."""
    name = _comparable(text, wide=False).removesuffix("/").removesuffix("/**")
    segments = tuple(name.split("/"))
    if "*" not in name:
        return (*segments, ANY_DEPTH)
    # With stars, only a closing slash or ** says that directories are meant.
    return segments + BELOW if text.endswith(("/", ANY_DEPTH)) and name != ANY_DEPTH else segments


@lru_cache(maxsize=4096)
def narrow_pattern(text: str) -> Pattern:
    """As in a blast radius: from the root, case-sensitive, and `docs/*` is one level."""
    return _compile(text, shape(text))


@lru_cache(maxsize=4096)
def wide_pattern(text: str, *, anchored: bool = False) -> Pattern:
    """As under `protected` and `hidden`: any case, a bare name at any depth, and all below."""
    segments = _comparable(text, wide=True).rstrip("/").split("/")
    above = [ANY_DEPTH] if len(segments) == 1 and not anchored else []
    return _compile(text, [*above, *segments, ANY_DEPTH])


def contains(outer: Sequence[str], inner: Sequence[str]) -> bool:
    """Whether one shape covers all that another does. It may miss a case, but never errs."""
    reached = {0}  # how many of the inner segments the outer ones so far can account for
    for index, segment in enumerate(outer):
        if tuple(outer[index:]) == BELOW:
            return any(rest != ANY_DEPTH for rest in inner[min(reached) :])
        if segment == ANY_DEPTH:
            reached = set(range(min(reached), len(inner) + 1))
        else:
            # An inner star is read as a letter, which only an outer star can match.
            fits = re.compile(_name_regex(segment)).fullmatch
            reached = {
                at + 1
                for at in reached
                if at < len(inner) and inner[at] != ANY_DEPTH and fits(inner[at])
            }
        if not reached:
            return False
    return len(inner) in reached


def _name_regex(segment: str) -> str:
    first, *rest = (re.escape(part) for part in segment.split("*"))
    # The earliest place for a middle part is always as good as a later one, so it is final.
    middle = "".join(f"(?>[^/]*?{part})" for part in rest[:-1])
    return f"{first}{middle}[^/]*{rest[-1]}" if rest else first


def _compile(text: str, segments: Sequence[str]) -> Pattern:
    runs = [""]
    for segment in segments:
        if segment == ANY_DEPTH:
            runs.append("")
        else:
            runs[-1] += f"(?>{_name_regex(segment)}/)"
    first, *rest = runs
    middle = "".join(f"(?>(?:[^/]*+/)*?{run})" for run in rest[:-1])
    regex = f"{first}{middle}(?:[^/]*+/)*{rest[-1]}" if rest else first
    parts = re.split(r"\*\*/|\*", "/".join(segments) + "/")
    return Pattern(text, max(parts, key=len), re.compile(regex))


def _comparable(text: str, wide: bool) -> str:
    composed = unicodedata.normalize("NFC", text)
    return composed.casefold() if wide else composed
