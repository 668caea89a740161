"""A change's place in its stack: its parent, its ancestors, and the descendants that ask for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from policies.issues.briefs import NODE_BRANCH_PREFIX
from policies.model.github import Pull
from policies.model.graph import Graph
from policies.model.outputs import Wake
from policies.model.questions import (
    ChangeFor,
    ChangesFrom,
    HeadsOf,
    LandingsOf,
    Lineage,
    PullNumbered,
    PullsFrom,
)
from policies.model.records import ENDED, ChangeRecord
from policies.model.snapshot import Snapshot
from policies.stacks.long_lived import may_be_stacked


@dataclass(frozen=True)
class Parent:
    number: int
    # None until its own job has run.
    record: ChangeRecord | None
    # `elsewhere` is merged, but not into its target.
    state: Literal["open", "closed", "landed", "elsewhere"]
    branch: str | None
    # GitHub has shown us something of it that its own job has not seen.
    has_news: bool = False

    @property
    def shown_as(self) -> int:
        return (self.record and self.record.pull) or self.number


@dataclass(frozen=True)
class Stack:
    parent: Parent | None
    # Those that have not landed, nearest first.
    ancestors: tuple[ChangeRecord, ...]

    @property
    def open_parent(self) -> Parent | None:
        return self.parent if self.parent and self.parent.state != "landed" else None

    @property
    def parent_number(self) -> int | None:
        return self.parent.number if self.parent else None

    @property
    def wakes(self) -> list[Wake]:
        return [Wake(self.parent.number)] if self.parent and self.parent.has_news else []


NO_STACK = Stack(None, ())


def stack_by_target(s: Snapshot, pull: Pull) -> Stack:
    """A person's pull request is stacked on the one whose branch it targets."""
    target, change = pull.base_ref, s.change
    if s.is_target(target):
        former = stack_on(s, change.parent)
        parent = former.parent
        landed_there = parent and parent.state == "landed" and target_of(s, former) == target
        return former if landed_there else NO_STACK
    if not may_be_stacked(s, pull):
        return NO_STACK
    owners = [other for other in s.ask(ChangesFrom(target)) if other.number != change.number]
    owner = max(owners, key=partial(_claim_to_branch, s), default=None)
    if owner is None or owner.state in ENDED:
        seen = {other.pull for other in owners if other is owner or other.state not in ENDED}
        if unseen := [p for p in s.ask(PullsFrom(target)) if p.number not in {*seen, pull.number}]:
            return _stack(s, Parent(unseen[0].number, None, "open", target, has_news=True))
    if owner is None:
        return NO_STACK
    # A branch that is pushed to or targeted after its pull request has landed is no parent.
    in_time = change.parent is not None or pull.created_at <= owner.updated_at
    unmoved = s.branches.get(target, owner.head) == owner.head
    if owner.state == "landed" and not (in_time and unmoved):
        return NO_STACK
    return stack_on(s, owner.number)


def stack_on(s: Snapshot, number: int | None) -> Stack:
    return NO_STACK if number is None else _stack(s, _parent(s, number))


def target_of(s: Snapshot, stack: Stack) -> str:
    """A stack lands where its root does."""
    record = stack.parent.record if stack.parent else None
    return (record.lands_on if record else "") or s.repo.trunk


def wanted_target(s: Snapshot, stack: Stack) -> str:
    return (stack.open_parent and stack.open_parent.branch) or s.target


def node_on_its_branch(s: Snapshot, change: ChangeRecord) -> ChangeRecord | None:
    """For a person's pull request from the branch of a node that has not ended: that node."""
    branch = change.branch or ""
    if change.is_node or not branch.startswith(NODE_BRANCH_PREFIX):
        return None
    owners = s.ask(ChangesFrom(branch))
    return next((one for one in owners if one.is_node and one.state not in ENDED), None)


def asking_descendants(
    number: int, author: str, descendants: Sequence[ChangeRecord]
) -> list[ChangeRecord]:
    """Those by the same author whose `foureyes:merge` covers it, never past one that was closed.

    A fork's covers only itself, since an author without write permission chooses its target.
    """
    reached = {number}
    for change in descendants:
        if change.parent in reached and change.state != "aborted" and change.branch is not None:
            reached.add(change.number)
    return [
        change
        for change in descendants
        if change.number in reached and change.merge_asked and change.state not in ENDED
        if not change.is_node and change.facts.get("requested_by") == [author]
    ]


def parent_landed_by_app(s: Snapshot, stack: Stack) -> bool:
    parent = stack.parent
    if not (parent and parent.record and parent.record.pull and parent.state == "landed"):
        return False
    landings = s.ask(LandingsOf(parent.record.pull))
    return any(landing.state in ("intended", "verified", "mismatch") for landing in landings)


def is_outdated(s: Snapshot, git: Graph, parent: ChangeRecord | None, taken: str) -> bool:
    """Whether the parent, or an ancestor, has other content than it had at the commit `taken`."""
    seen = set()
    while parent and parent.head and parent.base and parent.number not in seen:
        seen.add(parent.number)
        if git.is_ancestor(parent.head, taken) or git.tree(parent.head) == git.tree(taken):
            return False
        if parent.state == "landed" and git.is_ancestor(taken, s.target_tip):
            return False
        heads = s.ask(HeadsOf(parent.number)).on_branch
        then = next((head for head in heads if head.commit == taken), None)
        if then is None or not git.carries(then.base, taken, parent.base, parent.head):
            return True
        if then.parent is None or then.base == parent.base:
            return False
        parent, taken = s.ask(ChangeFor(then.parent)), then.base
    return False


def _claim_to_branch(s: Snapshot, change: ChangeRecord) -> tuple[bool, bool, bool, int]:
    """A further pull request from a branch leaves the stack on that branch as it is."""
    is_open = change.state not in ENDED
    lands = change.is_node or change.parent is not None or s.is_target(change.target or "")
    first_come = -change.number if is_open else change.number
    return lands, is_open, is_open and change.is_node, first_come


def _stack(s: Snapshot, parent: Parent) -> Stack:
    lineage = [] if parent.state == "landed" else s.ask(Lineage(parent.number))
    return Stack(parent, tuple(change for change in lineage if change.state != "landed"))


def _parent(s: Snapshot, number: int) -> Parent:
    """One that was merged into its own parent stands for that one."""
    record = s.ask(ChangeFor(number))
    if record is None:
        return Parent(number, None, "open", None)
    record = node_on_its_branch(s, record) or record
    for older in s.ask(Lineage(record.number))[1:]:
        if record.state == "landed" and not s.is_target(record.target or ""):
            record = older
    parent = Parent(record.number, record, "open", record.branch)
    meant = record.lands_on or s.repo.trunk
    if record.state == "landed":
        renamed_since = record.needs_landing and not s.is_target(record.target or "")
        return replace(
            parent, state="landed" if record.target == meant or renamed_since else "elsewhere"
        )
    # GitHub deletes the branch and retargets the child before we hear of the merge.
    disturbed = s.pull and (s.pull.base_ref != record.branch or record.branch not in s.branches)
    if disturbed and record.pull and (theirs := s.ask(PullNumbered(record.pull))).merged:
        parent = replace(parent, has_news=True)
        if theirs.base_ref == meant:
            return replace(parent, state="landed")
    return replace(parent, state="closed") if record.state == "aborted" else parent
