"""A node's work as it would stand on a base: what is pushed, then each accepted attempt."""

from dataclasses import dataclass

from policies.landing.involvement import port_of
from policies.model.graph import Graph, Merged
from policies.model.node import Node
from policies.model.records import AttemptRecord
from policies.model.snapshot import Snapshot
from policies.stacks.authorship import is_builders_alone
from policies.stacks.stack import Stack, is_outdated


@dataclass(frozen=True, kw_only=True)
class CombinedWork:
    """Its commits are never pushed. Every worker that joins the same work gets the same ones."""

    node: Node
    stack: Stack
    onto: str
    # The pushed work on `onto`, less the paths on which the two conflict.
    ground: str
    conflicts: tuple[str, ...]
    # Each accepted attempt, with the tree after it; and the first that would not join.
    joined: tuple[tuple[AttemptRecord, str], ...]
    clash: tuple[AttemptRecord, tuple[str, ...]] | None
    tip: str

    @property
    def waits_for_parent(self) -> int | None:
        """Work that began early, on a contract, is judged only on top of the parent's."""
        parent = self.stack.open_parent
        early = (
            parent and parent.record and not (parent.record.pull and parent.record.state == "open")
        )
        return parent.number if parent and early else None


def unpublished(node: Node) -> list[AttemptRecord]:
    found = [a for a in node.attempts if a.state == "accepted" and a.published is None]
    return sorted(found, key=lambda attempt: (attempt.ended_at or attempt.created_at, attempt.id))


def combine(s: Snapshot, git: Graph, stack: Stack, node: Node) -> CombinedWork:
    base, head = s.change.base, s.change.head
    onto = _onto(s, git, stack, node)
    kept = Merged(git.tree(onto))
    if port := port_of(s):
        # Its Builder is told of the rest, and so must not be sent back for it.
        kept = Merged(git.merge_trees(port.before, port.after, onto).tree)
    if head and base:
        ours = is_builders_alone(s.heads, git, base, head)
        merged = git.restack(head, base, onto)
        if merged.conflicts and not ours:
            # No Builder may resolve away a person's work.
            onto, merged = base, git.restack(head, base, base)
        if not ours or any(attempt.published for attempt in node.attempts):
            kept = merged
    ground = tip = _on(git, onto, kept.tree)
    joined, clash = [], None
    for attempt in unpublished(node):
        merged = git.merge_trees(attempt.start, attempt.commit or attempt.start, tip)
        if merged.conflicts:
            clash = (attempt, merged.conflicts)
            break
        tip = _on(git, onto, merged.tree)
        joined.append((attempt, merged.tree))
    return CombinedWork(
        node=node,
        stack=stack,
        onto=onto,
        ground=ground,
        conflicts=kept.conflicts,
        joined=tuple(joined),
        clash=clash,
        tip=tip,
    )


def _on(git: Graph, onto: str, tree: str) -> str:
    return onto if tree == git.tree(onto) else git.scratch(tree, [onto], "Draft")


def _onto(s: Snapshot, git: Graph, stack: Stack, node: Node) -> str:
    """Work stays on the base that it began on, until its parent's content changes or lands."""
    pinned = s.change.onto if s.change.epoch == str(node.epoch) else None
    parent = stack.open_parent.record if stack.open_parent else None
    wanted = (parent.head or parent.onto if parent else None) or s.target_tip
    if pinned is None or pinned == wanted:
        return wanted
    if parent is None:
        # With a contract, work can have begun on a trunk that the parent has since landed on.
        return pinned if git.is_ancestor(pinned, wanted) and not stack.parent else wanted
    return wanted if not parent.head or is_outdated(s, git, parent, pinned) else pinned
