"""What is wrong with a policy, and where."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Mistake:
    line: int
    key: str  # such as protected[0].count; empty if the mistake is the whole file's
    value: str | None  # as typed, cut short
    message: str  # our own words, which follow the key; it never holds the file's text
    nearest: str | None = None  # the right key or value that was probably meant

    def __str__(self) -> str:
        value = "" if self.value is None else f" ({self.value!r})"
        hint = f" Did you mean `{self.nearest}`?" if self.nearest else ""
        return f"line {self.line}: {self.key or 'the file'}{value} {self.message}.{hint}"


class PolicyError(ValueError):
    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = tuple(sorted(mistakes, key=lambda mistake: mistake.line))
        super().__init__(self.mistakes)

    def __str__(self) -> str:
        return "\n".join(map(str, self.mistakes))
