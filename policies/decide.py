"""The one decision: from a snapshot of a change and git's graph, what should happen next."""

from policies.issues.briefs import MERGE_LABEL
from policies.landing import endings
from policies.landing.advice import advice
from policies.landing.open_pull import move_pull, publish, with_labels
from policies.landing.replies import replies, without_policy
from policies.landing.waits import noting
from policies.messages import node as words
from policies.messages.policy import no_policy
from policies.model.decision import Decision, conclude, take
from policies.model.github import Pull
from policies.model.graph import Graph
from policies.model.outputs import notice
from policies.model.snapshot import Snapshot, lower
from policies.stacks.pushes import unsettled_push
from policies.stacks.stack import stack_by_target, stack_on, target_of
from policies.work.node import decide_node


def decide(s: Snapshot, git: Graph) -> Decision:
    """Raises `Unread` where it needs a fact that the snapshot lacks."""
    if step := unsettled_push(s, git):
        return take(s, step)
    if s.change.is_node:
        return decide_node(s, git)
    return _decide_pull(s, git, s.pull) if s.pull else conclude(s, store=False)


def _decide_pull(s: Snapshot, git: Graph, pull: Pull) -> Decision:
    """A person's pull request."""
    s = s.changing(
        pull=pull.number, title=pull.title, branch=None if pull.is_fork else pull.head_ref
    )
    s = noting(s, asked_by=[pull.author])
    s = s.changing(began_at=pull.created_at, merged_at=pull.merged_at)
    if pull.merged:
        stack = stack_on(s, s.change.parent)
        return conclude(endings.landed(s, git, pull, lambda _: (stack, None, None)))
    if not s.policy_file.exists:
        asked = s.acts.label_counts(pull.number, MERGE_LABEL, lower(pull.labels))
        told = [notice(pull.number, "no-policy", no_policy())] if asked else []
        s = s.changing(eligible_at=None, blockers=[], waits=[])
        return conclude(s, [*told, *without_policy(s)], store=not s.is_new)
    if pull.state == "closed":
        if step := endings.rescue(s, pull):
            return take(s, step)
        s = endings.aborted(s, words.pull_closed(pull.number))
        return conclude(s, [*advice(s, git), *replies(s)])

    stack = stack_by_target(s, pull)
    s = with_labels(s, pull).changing(state="open", parent=stack.parent_number)
    s = s.landing_on(pull.base_ref if s.is_target(pull.base_ref) else target_of(s, stack))
    moved = move_pull(s, git, pull, stack, None, None)
    if isinstance(moved, Decision):
        return moved
    return publish(moved.s, git, moved.judgement, moved.effects)
