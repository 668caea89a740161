"""When a push to a change's branch may go ahead, and what follows one that did not."""

from dataclasses import dataclass, replace
from datetime import timedelta

from policies.messages import commits, stuck
from policies.model.decision import Effect
from policies.model.github import Pull
from policies.model.graph import Graph
from policies.model.outputs import Wake
from policies.model.questions import ChildHeads, PullHead
from policies.model.snapshot import Snapshot
from policies.model.steps import NewCommit, PushCommits, Refusal, SettlePush, WithdrawRelease
from policies.rules.marker import says_skip_ci
from policies.stacks.long_lived import is_from_long_lived
from policies.stacks.release import stands_on_agents
from policies.stacks.stack import Stack

RETRY_AFTER = {
    "rule": timedelta(minutes=10),
    "incident": timedelta(seconds=30),
    "child": timedelta(seconds=30),
}
CHILDREN_WAIT = timedelta(seconds=30)
CHILDS_PUSH_WAIT = timedelta(seconds=1)


@dataclass(frozen=True)
class Delay:
    """The time is not right. A later pass will try again."""

    effects: tuple[Effect, ...] = ()
    # Unreleased work is waiting for the children to get a head with the marker.
    incoming: bool = False


def push_when_safe(
    s: Snapshot, git: Graph, stack: Stack, push: PushCommits
) -> PushCommits | WithdrawRelease | Delay | Refusal:
    """The push, if it is safe now. Otherwise what must come first, or GitHub's refusal."""
    if push.released and stack.open_parent and stands_on_agents(s, stack):
        push = replace(push, needs_released=stack.open_parent.number)
    if refusal := s.refusal_of(push):
        if refusal.kind in RETRY_AFTER:
            return refusal
        return Delay((s.now,) if refusal.kind == "moved" else ())
    if push.released or push.why == "mark" or s.change.pull is None:
        return push
    return WithdrawRelease() if s.change.released else _wait_for_children(s, git) or push


def unsettled_push(s: Snapshot, git: Graph) -> SettlePush | None:
    """After a crash or a lost answer, the branch says whether the recorded push happened."""
    pushing = s.change.pushing
    if pushing is None:
        return None
    tip = s.branches.get(s.change.branch or "") or (s.pull and s.ask(PullHead(s.pull.number)))
    return SettlePush(bool(tip and git.has(tip, pushing) and git.is_ancestor(pushing, tip)))


def empty_push(git: Graph, pull: Pull, base: str, head: str, *, released: bool) -> PushCommits:
    """A commit that only takes the marker off the head, or puts it on."""
    message = commits.release(pull.number) if released else commits.mark(pull.number)
    return PushCommits(
        why="release" if released else "mark",
        commits=(NewCommit(git.tree(head), message),),
        start=head,
        base=base,
        target=pull.base_ref,
        expected=head,
        released=released,
    )


def _wait_for_children(s: Snapshot, git: Graph) -> Delay | Refusal | None:
    """CI tests a child merged with this branch, so one without the marker would run our push."""
    in_flight, children = s.ask(ChildHeads(s.change.number, s.change.branch or ""))
    unmarked = [pull for pull, tip in children if not says_skip_ci(git.commit(tip).message)]
    for pull in unmarked:
        if is_from_long_lived(s, pull):
            return Refusal("child", stuck.long_lived_child(pull.number, pull.head_ref))
    if not (unmarked or in_flight):
        return None
    again = s.now + (CHILDS_PUSH_WAIT if in_flight else CHILDREN_WAIT)
    return Delay((*(Wake(pull.number) for pull in unmarked), again), incoming=True)
