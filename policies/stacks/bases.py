"""Where a change's diff starts: for its head now, and for a commit that someone reviewed."""

from collections.abc import Iterable, Sequence

from policies.model.acts import ReviewAct
from policies.model.graph import Commit, Graph
from policies.model.questions import ChangeFor, ForcePushesTo
from policies.model.records import HeadRecord
from policies.model.snapshot import Snapshot
from policies.stacks.long_lived import is_from_long_lived, is_long_lived, may_be_stacked
from policies.stacks.stack import Stack

RECENT_BASES = 5


def at_head(s: Snapshot, git: Graph, stack: Stack, head: str, target: str) -> tuple[Snapshot, str]:
    """The snapshot with `head` as the change's, on record if it is new, and that head's base."""
    base = find_base(s, git, stack, head, target)
    last = s.heads.on_branch[-1:]
    now = (head, base, target, s.change.lands_on)
    if [(h.commit, h.base, h.target, h.lands_on) for h in last] != [now]:
        s = s.with_head(head, base, target, "seen")
    return s.changing(head=head, base=base, target=target), base


def find_base(s: Snapshot, git: Graph, stack: Stack, head: str, target: str) -> str:
    parent = stack.parent.record if stack.parent else None
    # A person may turn a node to any branch, even one that holds its own work.
    strayed = s.change.is_node and not (stack.parent and stack.parent.branch == target)
    tips = [s.target_tip, parent.head if parent else None]
    tips += [] if strayed else [s.branches.get(target)]
    if s.pull and not s.change.is_node and not may_be_stacked(s, s.pull):
        # What it holds of the trunk is part of what it would bring to its target.
        tips = [s.branches.get(target)]
    base = _newest_taken_in(s, git, head, _still_valid(s, stack, target), filter(None, tips))
    if target == s.target and base != s.target_tip and _lacks_only_its_own_merges(s, git, head):
        return s.target_tip
    return base


def reviewed_base(s: Snapshot, git: Graph, stack: Stack, review: ReviewAct) -> str | None:
    """No older than the base on record, nor than the one that GitHub showed the reviewer."""
    if review.commit is None:
        return None
    recorded = [
        h for h in s.heads.on_branch if (h.commit, h.target) == (review.commit, review.target)
    ]
    # The target may have taken in some of its commits, and so hidden them, before the review.
    by_then = [head for head in recorded if head.at <= review.received_at]
    earlier = by_then or recorded[:1] or _still_valid(s, stack, review.target)
    if not git.has(review.commit, review.target_tip, *_recent_bases(earlier)):
        return None
    return _newest_taken_in(s, git, review.commit, earlier, [review.target_tip])


def reviewed_for(s: Snapshot, review: ReviewAct) -> str:
    """The target that the change was bound for when it was reviewed, as `lands_on` has it."""
    if s.is_target(review.target):
        return "" if review.target == s.repo.trunk else review.target
    # Such as one that was the default branch then. One that was renamed is gone.
    has_left = review.target != s.change.target and review.target in s.branches
    if has_left and is_long_lived(s, review.target):
        return review.target
    recorded = [head for head in s.heads.on_branch if head.target == review.target]
    by_then = [head for head in recorded if head.at <= review.received_at]
    return next((head.lands_on for head in by_then[-1:] or recorded), "")


def own_commits(s: Snapshot, git: Graph, stack: Stack, base: str, head: str) -> list[Commit]:
    """Newest first. Its history also holds the commits of each parent that was squashed."""
    return git.commits_beyond(head, former_bases(s, git, stack, base))


def former_bases(s: Snapshot, git: Graph, stack: Stack, base: str) -> list[str]:
    """Its present base, and each earlier one that still counts."""
    earlier = {head.base for head in _still_valid(s, stack, s.change.target or "")}
    return sorted({base, *filter(git.has, earlier)})


def purged_commits(s: Snapshot, git: Graph, head: str) -> tuple[str, ...]:
    """The newest of those that `head` holds and that a force-push took off its target."""
    heads = s.heads.on_branch
    tips = {push.before for push in s.ask(ForcePushesTo(s.target)) if push.before}
    # GitHub need not serve a commit that no branch holds, but our record may know of it.
    if tips and all(one.target == s.target for one in heads):
        tips.update(one.base for one in heads)
    shared = {base for tip in tips if git.has(tip) for base in git.merge_bases(head, tip)}
    return tuple(sorted(one for one in shared if not git.is_ancestor(one, s.target_tip)))


def _lacks_only_its_own_merges(s: Snapshot, git: Graph, head: str) -> bool:
    """A long-lived branch never holds the merge commits that landed it. They add no content."""
    if not (s.pull and s.change.merge_asked and is_from_long_lived(s, s.pull)):
        return False
    return not s.rules.up_to_date and all(
        len(commit.parents) == 2
        and commit.tree == git.tree(commit.parents[1])
        and git.is_ancestor(commit.parents[1], head)
        for commit in git.first_parents(s.target_tip, [head])
    )


def _still_valid(s: Snapshot, stack: Stack, target: str) -> list[HeadRecord]:
    """The heads whose bases still count: those on this target, or on a parent that has landed.

    What was taken in from any other target is part of the change now. The App alone chooses a
    node's target, and restacks it away from a former one.
    """
    heads = s.heads.on_branch
    if s.change.is_node:
        return heads
    landed = {stack.parent.number} if stack.parent and stack.parent.state == "landed" else set()
    for number in {head.parent for head in heads if head.parent and head.target != target} - landed:
        if (former := s.ask(ChangeFor(number))) and former.state == "landed":
            landed.add(number)
    # A former target that held the whole change was stacked on it, and was no parent.
    return [h for h in heads if h.target == target or (h.parent in landed and h.base != h.commit)]


def _recent_bases(heads: Sequence[HeadRecord]) -> list[str]:
    return list(dict.fromkeys(head.base for head in reversed(heads)))[:RECENT_BASES]


def _newest_taken_in(
    s: Snapshot, git: Graph, commit: str, earlier: Sequence[HeadRecord], tips: Iterable[str]
) -> str:
    """The newest ancestor of `commit` that is in the history of a tip or of an earlier base."""
    sources = {*_recent_bases(earlier), *tips}
    taken = {base for source in sources for base in git.merge_bases(commit, source)}
    taken = _without_replaced(git, taken, commit, earlier)
    newest = [
        base
        for base in sorted(taken)
        if not any(other != base and git.is_ancestor(base, other) for other in taken)
    ]
    if len(newest) <= 1:
        return newest[0] if newest else s.target_tip
    newest.sort(key=lambda base: not git.is_ancestor(base, s.target_tip))
    return _joined(git, newest[0], newest[1])


def _without_replaced(
    git: Graph, taken: set[str], commit: str, earlier: Sequence[HeadRecord]
) -> set[str]:
    """A restack takes a former base's content out, though its commits stay in the history."""
    at = max((at for at, head in enumerate(earlier) if head.origin != "seen"), default=0)
    ours = earlier[at] if at else None
    if not (ours and git.has(ours.commit) and git.is_ancestor(ours.commit, commit)):
        return taken
    # The parent's last head stays among the tips for good, so even the oldest base matters.
    former = sorted(filter(git.has, {head.base for head in earlier[:at] if head.base != ours.base}))
    replaced = {base for base in taken if former and base in git.merge_bases(base, *former)}
    return taken - replaced | {ours.base}


def _joined(git: Graph, trunk_side: str, other: str) -> str:
    """The base of a head that took in the trunk apart from its parent. In doubt, the trunk's."""
    common = git.merge_bases(trunk_side, other)
    merged = git.merge_trees(common[0], other, trunk_side) if common else None
    if merged is None or merged.conflicts or merged.tree == git.tree(trunk_side):
        return trunk_side
    return git.scratch(merged.tree, [other, trunk_side], "Base")
