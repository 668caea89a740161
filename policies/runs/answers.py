"""A run answers one question, which its key names. Gates only look answers up."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime

from policies.runs.requests import RunRequest, RunResult


@dataclass(frozen=True)
class WantedRun:
    """A run that should be going. Any that no decision names is cancelled."""

    key: str
    epoch: str
    purpose: str
    issue: int
    attempt: int | None
    # What to start. None if it is under way already, or must wait until `not_before`.
    request: RunRequest | None = None
    not_before: datetime | None = None


@dataclass(frozen=True)
class Answer:
    """`result` is None until a run has given one, and `note` may then say what it waits for."""

    run: int | None = None
    result: RunResult | None = None
    note: str = ""
    # The node's budget is spent, or lost runs have used the tokens. Only a person can go on.
    given_up: bool = False
    wanted: tuple[WantedRun, ...] = ()


def run_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
