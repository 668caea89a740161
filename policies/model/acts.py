"""What people have done to one change, each act as it was at the time."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, TypeVar

from policies.issues.briefs import (
    HOLD_LABEL,
    ORDER_LABELS,
    PEOPLES_LABELS,
    URGENT_LABEL,
    Instruction,
    Order,
)
from policies.model.github import IssueEvent
from policies.model.line import Urgency
from policies.text.commands import FOR_NODES

PROMPT_DELIVERY = timedelta(seconds=2)


@dataclass(frozen=True, kw_only=True)
class BaseAct:
    id: int
    key: str
    actor: str
    # When it was done, by GitHub's clock, and when it reached us, by ours.
    at: datetime
    received_at: datetime
    # The issue or pull request. None for a push to a branch of this repository.
    number: int | None


@dataclass(frozen=True, kw_only=True)
class LabelAct(BaseAct):
    label: str
    added: bool
    # Whether its actor had write permission.
    counts: bool
    by_maintainer: bool
    by_bot: bool
    # For a label that ordered work: the issues as they were, those that were edited at that very
    # moment, and sub-issues in other repositories.
    order: Order | None
    doubtful: tuple[int, ...]
    foreign: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class CommandAct(BaseAct):
    name: str
    argument: str
    nearest: str | None
    counts: bool
    by_maintainer: bool
    # An `unfreeze` that names a branch, and so lifts nothing.
    for_one_branch: bool = False
    # None for a button.
    comment: int | None
    # The blast radius in the pull request's description, if we know what that said at the time.
    knows_radius: bool
    radius: tuple[str, ...] | None

    @property
    def written_by(self) -> datetime:
        """Its author could see what was there before this. GitHub's times are cut to seconds."""
        prompt = self.received_at - self.at <= PROMPT_DELIVERY
        return min(self.received_at, self.at + timedelta(seconds=1)) if prompt else self.at


@dataclass(frozen=True, kw_only=True)
class ReviewAct(BaseAct):
    review: int
    state: Literal["approved", "changes_requested"]
    commit: str | None
    target: str
    target_tip: str
    radius: tuple[str, ...] | None
    # Whether it sends a node's Builder back to work, with this text on these files.
    counts: bool
    text: str
    paths: tuple[str, ...]
    # The first comment and the path of each thread that the text holds.
    threads: tuple[tuple[int, str], ...] = ()


@dataclass(frozen=True, kw_only=True)
class PushAct(BaseAct):
    before: str | None
    after: str
    by_bot: bool


@dataclass(frozen=True, kw_only=True)
class RerunAct(BaseAct):
    """Someone pressed "Re-run" on one of the App's checks."""


@dataclass(frozen=True, kw_only=True)
class QueueAct(BaseAct):
    """GitHub's merge queue made a commit of the pull request, and wants its checks."""

    head: str
    base: str
    branch: str


AnyAct = LabelAct | CommandAct | ReviewAct | PushAct | RerunAct | QueueAct
Kind = TypeVar("Kind", bound=BaseAct)


@dataclass(frozen=True)
class Acts:
    """In the order in which they were done."""

    all: tuple[AnyAct, ...]

    def of(self, kind: type[Kind]) -> list[Kind]:
        return [act for act in self.all if isinstance(act, kind)]

    @cached_property
    def reviews(self) -> dict[int, ReviewAct]:
        return {act.review: act for act in self.of(ReviewAct)}

    def commands(self, *names: str) -> list[CommandAct]:
        """Only those from people with write permission."""
        found = [act for act in self.of(CommandAct) if act.counts]
        return [act for act in found if not names or act.name in names]

    def labellings(self, number: int | None, labels: Collection[str]) -> list[LabelAct]:
        return [act for act in self.of(LabelAct) if act.number == number and act.label in labels]

    def was_added(self, number: int, label: str) -> bool:
        """Whether the last that we heard of this label is that it was set."""
        return any(act.added for act in self.labellings(number, [label])[-1:])

    def label_counts(self, number: int, label: str, present: Collection[str]) -> bool:
        """Whether it is there, and whoever set it last was allowed to."""
        last = self.labellings(number, [label])[-1:]
        return label in present and any(act.added and act.counts for act in last)

    def account_for(self, number: int, events: Iterable[IssueEvent]) -> bool:
        """Whether we have heard of each of these that set or removed one of the App's labels."""
        listed = Counter(
            (e.lower_label, e.event == "labeled", e.actor.lower(), e.created_at)
            for e in events
            if e.event.endswith("labeled") and e.lower_label in PEOPLES_LABELS
        )
        acts = self.labellings(number, PEOPLES_LABELS)
        return listed <= Counter((act.label, act.added, act.actor, act.at) for act in acts)

    def urgency(self, number: int, present: Collection[str]) -> Urgency | None:
        if not self.label_counts(number, URGENT_LABEL, present):
            return None
        return (
            "maintainer" if self.labellings(number, [URGENT_LABEL])[-1].by_maintainer else "writer"
        )

    def is_held(self, number: int, present: Collection[str]) -> bool:
        """Only a writer sets or lifts a hold, so a label that is merely gone lifts none."""
        counted = [act for act in self.labellings(number, [HOLD_LABEL]) if act.counts]
        set_unheard = HOLD_LABEL in present and not self.was_added(number, HOLD_LABEL)
        return set_unheard or any(act.added for act in counted[-1:])

    def orderings(self, number: int) -> list[LabelAct]:
        """Each label that ordered work, whether or not it is still there."""
        return [act for act in self.labellings(number, ORDER_LABELS) if act.order]

    def instructions(self, pull: int | None) -> list[Instruction]:
        """The commands and reviews that are for a node's agents."""
        found = []
        for act in self.all:
            given = (act.actor, act.at, act.number or 0)
            if isinstance(act, ReviewAct) and act.counts:
                found.append(Instruction(act.id, "changes", *given, act.text, act.paths))
            elif isinstance(act, CommandAct) and act.counts and _instructs(act, pull):
                found.append(Instruction(act.id, act.name, *given, act.argument))
        return found


def _instructs(command: CommandAct, pull: int | None) -> bool:
    """On a pull request, `approve` is for a commit and never for a plan."""
    if command.name == "approve":
        return command.number != pull
    return bool(command.argument) if command.name == "modify" else command.name in FOR_NODES
