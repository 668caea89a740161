"""The branch that a node is to land on."""

from functools import lru_cache

from policies.issues.briefs import BUILD_LABEL, FrozenIssue, Order
from policies.issues.text import IssueError, IssueText, parse_issue, visible_text
from policies.messages import node as words
from policies.model.questions import PortAt
from policies.model.snapshot import Snapshot
from policies.stacks.stack import stack_on, target_of
from policies.text.spelling import nearest


def with_target(s: Snapshot, order: Order) -> Snapshot:
    """The one that its issue names, or else its parent's. A fault leaves it as it was."""
    said = _said(order.issue.text, s.repo.name)
    if said is None or target_fault(s, order):
        return s
    return s.landing_on(said.target or target_of(s, stack_on(s, said.stacked_on)))


def target_fault(s: Snapshot, order: Order) -> str | None:
    said = _said(order.issue.text, s.repo.name)
    if said is None:
        return None
    stack = stack_on(s, said.stacked_on)
    inherited = target_of(s, stack)
    target = said.target or inherited
    if not (target in s.branches and s.is_target(target)):
        exists, targets = target in s.branches, filter(s.is_target, s.branches)
        return words.not_a_target(target, exists, None if exists else nearest(target, targets))
    if stack.parent and stack.parent.record and target != inherited:
        return words.target_differs(target, stack.parent.shown_as, inherited)
    return None


def ported_order(s: Snapshot, number: int) -> Order | None:
    """The order of an issue that the App opened, for a Builder to resolve a backport or revert."""
    port = s.ask(PortAt(number))
    if port is None:
        return None
    issue = FrozenIssue(number, port.title, visible_text(port.body))
    return Order(f"port-{port.act}", BUILD_LABEL, (port.by,), port.at, issue)


@lru_cache(maxsize=64)
def _said(text: str, repository: str) -> IssueText | None:
    """None if it has mistakes, which its briefing reports."""
    try:
        return parse_issue(text, repository)
    except IssueError:
        return None
