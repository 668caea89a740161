"""Keeping lines of hidden files and output out of what a Verifier says.

This stops quotation, not paraphrase, which only the Verifier's prompt forbids.
"""

import json
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

WITHHELD = "[withheld: hidden test]"
# Shorter lines, such as `return` and `}`, are in every program.
MIN_LINE_CHARACTERS = 12
# No more of a report's text is ever shown.
SEARCHED_CHARACTERS = 8_000
# What GitHub Actions and pytest put before a line, and a quotation leaves out.
_MARGIN = re.compile(r"^(?:\d{4}-[\d:.T-]+Z)?\s*(?:[E>]\s+)?")
# Each part is searched for every hidden line, so their number is bounded.
MAX_PARTS = 100


def without_quotations(text: str, sources: Iterable[str]) -> str:
    """`text`, less every whole line of `sources` that it holds."""
    return _without(text, _lines(sources))


def discreet_report(report: Mapping[str, Any], sources: Iterable[str]) -> dict[str, Any]:
    """The report, with no quotation in any of its words."""
    hidden = _lines(sources)

    def discreet(key: str, value: object) -> object:
        if key == "criteria" and isinstance(value, list):
            found = [one for one in value if isinstance(one, dict)][:MAX_PARTS]
            return [
                {name: discreet("", one.get(name)) for name in ("number", "met", "evidence")}
                for one in found
            ]
        if key == "paths" or not value or isinstance(value, int):
            return value
        return _without(_text(value), hidden)

    return {key: discreet(key, value) for key, value in islice(report.items(), MAX_PARTS)}


def _lines(sources: Iterable[str]) -> set[str]:
    lines = (_MARGIN.sub("", line).rstrip() for source in sources for line in source.splitlines())
    return {line for line in lines if len(line) >= MIN_LINE_CHARACTERS}


def _without(text: str, lines: Iterable[str]) -> str:
    searched = text[:SEARCHED_CHARACTERS]
    quoted = [line for line in lines if line in searched]
    for line in sorted(quoted, key=lambda line: (-len(line), line)):
        searched = searched.replace(line, WITHHELD)
    return searched


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_text(inner)}" for key, inner in value.items())
    return value.strip() if isinstance(value, str) else json.dumps(value)
