"""The other tools' regular expressions as our patterns. A bare dot is taken to be meant as one."""

import re

from github_app.starter.elsewhere.carried import EVERYTHING

_LITERAL = r"(?:\\[^\w\s]|\.(?![*+?{])|[^.\\^$*+?()\[\]{}|](?![*+?{]))*"
_SIMPLE = re.compile(rf"(\^?)({_LITERAL})(\.[*+])?({_LITERAL})(\$?)")
_PREFIX = re.compile(rf"\^({_LITERAL})")
_CHOICE = re.compile(r"(?<!\\)(?:\((?:\?:)?([\w|/-]+)\)(?![*+?{])|(\w)\?(?![*+?]))")
MAX_ALTERNATIVES = 32


def alternatives(regex: str) -> list[str]:
    """Expressions that together find the same, with plain choices spelled out."""
    done: list[str] = []
    waiting = [regex]
    while waiting and len(done) + len(waiting) <= MAX_ALTERNATIVES:
        one = waiting.pop(0)
        if found := _CHOICE.search(one):
            choices = found[1].split("|") if found[1] else [found[2], ""]
            waiting += [one[: found.start()] + choice + one[found.end() :] for choice in choices]
        else:
            done.append(one)
    return [regex] if waiting else done


def as_paths(regex: str) -> tuple[str, bool]:
    """A pattern that matches at least the paths in which `regex` is found; and if no others."""
    name = as_name(regex)
    before, star, after = (name or "").partition("*")
    if name and not star:
        return name, True
    if name and before[-1:] in ("", "/") and not {"*", "/"} & set(after):
        return f"{before}**/*{after}" if after else before or EVERYTHING, True
    prefix = _PREFIX.match(regex) if "|" not in re.sub(r"\([^()]*\)", "", regex) else None
    folder = _unescaped(prefix[1]).rpartition("/")[0] if prefix else ""
    return f"{folder}/" if folder and "*" not in folder else EVERYTHING, False


def as_name(regex: str) -> str | None:
    """With wildcards, for just the names in which `regex` is found."""
    found = _SIMPLE.fullmatch(regex)
    if found is None:
        return None
    start, before, anything, after, end = found.groups()
    pieces = ("*" * (not start), before, "*" * bool(anything), after, "*" * (not end))
    return re.sub(r"\*+", "*", _unescaped("".join(pieces)))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)
