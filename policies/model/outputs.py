"""Outputs: what GitHub should show, and who else should look. Only differences are written."""

import hashlib
from dataclasses import dataclass
from typing import Literal

from policies.reports import CheckReport
from policies.runs.verdicts import LineComment

ONCE = "done"
DESCRIPTION = "description"
Missed = Literal["labels", "commands", "reviews"]


@dataclass(frozen=True)
class Post:
    """One comment for each key, edited when its `version`, by default its text, changes."""

    where: int
    key: str
    body: str
    version: str | None = None


def notice(where: int, key: str, body: str) -> Post:
    """A comment that is never edited."""
    return Post(where, key, body, ONCE)


@dataclass(frozen=True)
class Respond:
    """The answer to a command, or else a reaction to its comment. None is considered twice."""

    where: int
    act: str
    body: str | None
    comment: int | None = None


@dataclass(frozen=True)
class ReplyInThread:
    pull: int
    thread: int  # its first comment
    key: str
    body: str


@dataclass(frozen=True)
class PostReview:
    """One that only comments. `in_one` is posted instead if GitHub cannot place its comments."""

    pull: int
    key: str
    commit: str
    body: str
    comments: tuple[LineComment, ...]
    in_one: str


@dataclass(frozen=True)
class PublishCheck:
    head: str
    report: CheckReport
    # How often someone has pressed "Re-run". GitHub then wants the check written again.
    reruns: int


@dataclass(frozen=True)
class Describe:
    pull: int
    body: str


@dataclass(frozen=True)
class RequestReviews:
    """Each of `names`, logins and teams as ORG/SLUG, is asked once for each occasion."""

    pull: int
    occasion: str
    names: frozenset[str]


@dataclass(frozen=True)
class SetLabel:
    issue: int
    label: str
    present: bool


@dataclass(frozen=True)
class CloseIssue:
    issue: int


@dataclass(frozen=True)
class Recover:
    """Has intake look for acts whose webhook never came, once for each occasion."""

    number: int
    what: Missed
    occasion: str


@dataclass(frozen=True)
class Wake:
    """Has another change's job run."""

    number: int


AnyOutput = (
    Post
    | Respond
    | ReplyInThread
    | PostReview
    | PublishCheck
    | Describe
    | RequestReviews
    | SetLabel
    | CloseIssue
    | Recover
    | Wake
)


def comment_key(where: int, key: str) -> str:
    return f"comment:{where}:{key}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
