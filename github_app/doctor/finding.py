"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    # A fault stops work or lets something through. A warning weakens a safeguard.
    level: Literal["ok", "warn", "FAIL"]
    text: str
    remedy: str = ""


def good(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, remedy: str) -> Finding:
    return Finding("warn", text, remedy)


def fault(text: str, remedy: str = "") -> Finding:
    return Finding("FAIL", text, remedy)
