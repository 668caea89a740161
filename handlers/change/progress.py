"""Where a node's work stands, while it is not simply done."""

from collections.abc import Sequence
from dataclasses import dataclass

from handlers.change.case import Case
from handlers.messages import node as words

_GRAVITY = ("building", "blocked", "escalated")


@dataclass(frozen=True)
class Notice:
    """A new comment, once for each key, for when a person must act."""

    where: int
    key: str
    body: str


@dataclass(frozen=True)
class Progress:
    state: str
    # One or two sentences of Markdown.
    reason: str
    notices: tuple[Notice, ...] = ()
    # A notice says it all, so no status comment is begun.
    quiet: bool = False

    @property
    def work(self) -> tuple[str, str]:
        return self.state, self.reason


def trouble(case: Case, state: str, issue: int, key: str, why: str, evidence: str = "") -> Progress:
    """`why` and `evidence` are plain text. An escalation also goes to the nodes above."""
    parent = case.open_parent
    above = [case.row.number, parent.number] if parent and parent.row else [case.row.number]
    places = dict.fromkeys([issue, *above] if state == "escalated" else [issue])
    notices = tuple(
        Notice(where, f"{state}:{key}", words.trouble(state, issue, where, why, evidence))
        for where in places
    )
    return Progress(state, words.trouble_line(issue, why), notices)


def gravest(found: Sequence[Progress]) -> Progress:
    worst = max(found, key=lambda progress: _GRAVITY.index(progress.state))
    return Progress(worst.state, worst.reason, tuple(n for p in found for n in p.notices))
