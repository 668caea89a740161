"""Where a node's work stands, while it is not simply done."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from policies.messages import node as words
from policies.model.acts import ReviewAct
from policies.model.decision import Effect
from policies.model.outputs import notice
from policies.model.snapshot import Snapshot
from policies.rules.blockers import Work, WorkState
from policies.stacks.stack import Stack

_GRAVITY = ("building", "blocked", "escalated")


@dataclass(frozen=True)
class Progress:
    state: WorkState
    # One or two sentences of Markdown.
    reason: str
    effects: tuple[Effect, ...] = ()
    waits_for: int | Literal["release"] | None = None
    # A notice says it all, so no status comment is begun.
    quiet: bool = False
    # False where an order was turned down, so that no command can start the work.
    started: bool = True

    @property
    def work(self) -> Work:
        return Work(self.state, self.reason, self.waits_for)


def trouble(
    s: Snapshot,
    stack: Stack,
    state: Literal["blocked", "escalated"],
    issue: int,
    key: str,
    why: str,
    evidence: str = "",
) -> Progress:
    """`why` and `evidence` are plain text. An escalation also goes to the node and its parent."""
    parent = stack.open_parent
    further = [s.change.number, *([parent.number] if parent and parent.record else [])]
    places = [issue, *further] if state == "escalated" else [issue]
    # Whoever requested changes waits there.
    if s.change.pull and any(review.counts for review in s.acts.of(ReviewAct)):
        places.append(s.change.pull)
    notices = tuple(
        notice(where, f"{state}:{key}", words.trouble(state, issue, where, why, evidence))
        for where in dict.fromkeys(places)
    )
    return Progress(state, words.trouble_line(issue, why), notices)


def gravest(found: Sequence[Progress]) -> Progress:
    worst = max(found, key=lambda progress: _GRAVITY.index(progress.state))
    effects = tuple(effect for progress in found for effect in progress.effects)
    return Progress(worst.state, worst.reason, effects, worst.waits_for)
