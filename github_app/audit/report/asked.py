"""What an auditor asks for."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from github_app.audit.trail import BadInput
from policies.config.file import BasePolicy

_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")


@dataclass(frozen=True)
class Asked:
    # Whole days in UTC, both included.
    first: date
    last: date
    format: Literal["html", "csv", "json"] = "html"
    trunk: str | None = None
    evidence: str | None = None
    branch: str | None = None
    since: str | None = None
    bases: Sequence[BasePolicy] = ()
    sample: int | None = None
    seed: str | None = None

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise BadInput(
                f"The period ends on {self.last}, before it starts on {self.first}."
                " Give the earlier day first."
            )
        if (self.sample is None) != (not self.seed):
            raise BadInput("Give --sample and --seed together, such as --sample 25 --seed 4711.")

    def place(self, moment: datetime) -> Literal["before", "within", "after"]:
        day = moment.date()
        return "before" if day < self.first else "after" if day > self.last else "within"


def read_date(text: str, option: str) -> date:
    """The year comes first, since 01/02/2026 is another day in each country."""
    with suppress(ValueError):
        if found := _DATE.fullmatch(text.strip()):
            return date(*map(int, found.groups()))
    raise BadInput(f"{option}: {text!r} is not a day. Write it year first, as in 2026-03-31.")
