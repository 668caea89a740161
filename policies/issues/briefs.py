"""What a person ordered, and the brief that a node's agents work from."""

from dataclasses import dataclass, field
from datetime import datetime

from policies.config.budget import Budget

BUILD_LABEL = "foureyes:build"
PLAN_LABEL = "foureyes:plan"
NODE_BRANCH_PREFIX = "foureyes/node-"
MERGE_LABEL = "foureyes:merge"
HOLD_LABEL = "foureyes:hold"
URGENT_LABEL = "foureyes:urgent"
BLOCKED_LABEL = "foureyes:blocked"
ESCALATED_LABEL = "foureyes:escalated"
ORDER_LABELS = (BUILD_LABEL, PLAN_LABEL)
PEOPLES_LABELS = (*ORDER_LABELS, MERGE_LABEL, HOLD_LABEL, URGENT_LABEL)


@dataclass(frozen=True)
class FrozenIssue:
    """An issue's visible text, as it was when the label was set."""

    number: int
    title: str
    text: str


@dataclass(frozen=True)
class Order:
    """A label from a person who may set it, or an issue that an approved plan opened."""

    id: str
    label: str
    by: tuple[str, ...]
    at: datetime
    issue: FrozenIssue
    sub_issues: tuple[FrozenIssue, ...] = ()


@dataclass(frozen=True)
class Instruction:
    """A command, or a request for changes, from a person with write permission."""

    id: int
    # approve, modify, abort, retry, ci or status; `changes` for a review that requests them.
    name: str
    by: str
    at: datetime
    # The issue or pull request where it was given.
    where: int
    text: str = ""
    # The files that a review's line comments are on.
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    """One Builder's share."""

    issue: FrozenIssue
    # As typed: patterns and the names of components.
    radius: tuple[str, ...]
    acceptance: tuple[str, ...] = ()
    budget: Budget = field(default_factory=Budget)
    # In words. `acceptance` has the commands.
    criteria: tuple[str, ...] = ()
    # What it asks for, without its other sections.
    text: str = ""


@dataclass(frozen=True)
class Brief:
    # Changes whenever the work must begin afresh.
    id: str
    by: tuple[str, ...]
    # When it was ordered or, if it comes from a plan, approved. Earlier commands are not for it.
    at: datetime
    # The node's own share is the whole. With sub-issues it is built only to answer feedback.
    whole: Task
    sub_tasks: tuple[Task, ...] = ()
    stacked_on: int | None = None
    contract: str | None = None
    # The branch that it is to land on, if its issue names one.
    target: str | None = None
    # From a plan: its version, the text of it that agents may see, and what must land first.
    plan_version: int | None = None
    plan_text: str = ""
    abort_rules: tuple[str, ...] = ()
    prerequisites: tuple[int, ...] = ()

    @property
    def tasks(self) -> tuple[Task, ...]:
        return self.sub_tasks or (self.whole,)

    def task(self, issue: int) -> Task:
        return next((t for t in self.sub_tasks if t.issue.number == issue), self.whole)


def node_branch(number: int) -> str:
    return f"{NODE_BRANCH_PREFIX}{number}"
