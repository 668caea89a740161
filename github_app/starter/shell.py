"""The simple commands in a script, as words. Nothing is run, and nothing is expanded."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence

Words = tuple[str, ...]

# Stands for what only a run could fill in.
UNKNOWN = "$UNKNOWN"
_FILLED_IN = re.compile(r"\$\{\{.*?\}\}|\{\{.*?\}\}|\$\([^()]*\)|`[^`]*`")
_REDIRECTION = re.compile(r"(?<!\S)[\d&]?>>?\s*&?[^\s;&|]+")
_KEYWORDS = {"if", "then", "else", "do", "time", "exec", "env", "sudo", "cross-env"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.S)


def commands_in(script: str) -> Iterator[Words]:
    """Up to the first `cd`, after which they are about another folder."""
    text = _REDIRECTION.sub("", _FILLED_IN.sub(UNKNOWN, re.sub(r"\\\r?\n", " ", script)))
    for line in text.splitlines():
        reader = shlex.shlex(line, posix=True, punctuation_chars=";&|()")
        reader.whitespace_split = True
        try:
            tokens = list(reader)
        except ValueError:
            continue
        words: list[str] = []
        for token in (*tokens, ";"):
            if not token or token.strip(";&|()"):
                words += [token] if words or token not in _KEYWORDS else []
            elif words[:1] in (["cd"], ["pushd"]):
                return
            elif words:
                yield tuple(words)
                words = []


def is_literal(word: str) -> bool:
    return "$" not in word and word.isprintable()


def without_variables(words: Words) -> tuple[list[str], Words]:
    """The assignments that can be repeated, as a shell reads them, and the command after them."""
    count = next((n for n, word in enumerate(words) if not _ASSIGNMENT.fullmatch(word)), len(words))
    pairs = (word.partition("=") for word in words[:count] if is_literal(word))
    return [f"{name}={shlex.quote(value)}" for name, _, value in pairs], words[count:]


def options(words: Sequence[str], flags: Collection[str], valued: Collection[str]) -> list[str]:
    """Only these, and only where their values are known."""
    kept = []
    for word, following in zip(words, [*words[1:], UNKNOWN], strict=False):
        name, equals, _ = word.partition("=")
        if word in flags or (equals and name in valued and is_literal(word)):
            kept.append(word)
        elif word in valued and is_literal(following):
            kept += [word, following]
    return kept


def values(words: Sequence[str], *names: str) -> list[str]:
    """Those given to an option, each time and with commas."""
    given = (word.partition("=")[2] or word for word in options(words, (), names))
    return [one for word in given if word not in names for one in word.split(",")]
