"""Signed records other than landings: versions of the controls, and exceptions with their course.

Each names the one before it on its subject, and is stored under a name that holds its digest.
"""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from policies.evidence.controls import Control
from policies.evidence.facts import PersonFact
from policies.runs.requests import Record

CONTROLS_FOLDER = "controls"
EXCEPTIONS_FOLDER = "exceptions"
FOLDERS = (CONTROLS_FOLDER, EXCEPTIONS_FOLDER)
_WHEN = "%Y%m%dT%H%M%S"

# merge: around the gates. push: with no pull request. mismatch: another tree than the tested one.
Cause = Literal["merge", "push", "mismatch"]


class Raised(Record):
    kind: Literal["exception"] = "exception"
    cause: Cause
    branch: str
    on_trunk: bool
    # The branch's tip after it; what it added to the first parents, newest first; and what it
    # took off them.
    commit: str
    commits: tuple[str, ...]
    removed: tuple[str, ...] = ()
    # The pull requests whose landings are among those.
    unlanded: tuple[int, ...] = ()
    pull: int | None = None
    # The digest of the landing's statement. A push has none.
    statement: str | None = None
    # Who merged or pushed, if GitHub says.
    by: str | None
    happened_at: datetime
    faults: tuple[str, ...]
    # Those who wrote, pushed or merged it.
    involved: tuple[str, ...]

    @property
    def lands_on(self) -> str:
        """As the store names its target: the trunk has no name there."""
        return "" if self.on_trunk else self.branch


class Explanation(Record):
    kind: Literal["explanation"] = "explanation"
    commit: str
    by: PersonFact
    at: datetime
    thread: int
    comment: int
    reason: str


class Acceptance(Record):
    """Of the explanation that is the record before it."""

    kind: Literal["acceptance"] = "acceptance"
    commit: str
    by: PersonFact
    at: datetime
    thread: int
    comment: int


Body = Control | Raised | Explanation | Acceptance


class SignedRecord(Record):
    repository: str
    repository_id: int
    signed_at: datetime
    app_version: str
    # The digest of the record before it on the same subject.
    previous: str | None
    body: Annotated[Body, Field(discriminator="kind")]


def record_path(record: SignedRecord, digest: str) -> str:
    body, when = record.body, record.signed_at.strftime(_WHEN)
    if isinstance(body, Control):
        return f"{CONTROLS_FOLDER}/{when}-{body.control}-{digest[:16]}.json"
    return f"{EXCEPTIONS_FOLDER}/{body.commit}/{when}-{body.kind}-{digest[:16]}.json"


def is_signed_by(path: str, time: datetime) -> bool:
    """By its name alone."""
    return path.rpartition("/")[2].partition("-")[0] <= time.strftime(_WHEN)
