"""Turning a person's order into the brief that a node's agents work from."""

from collections.abc import Sequence

from handlers.change.planning.reconcile import plan_briefing
from handlers.change.planning.split import planned_order
from handlers.change.planning.subject import Briefing, Notice, Subject, tree_paths
from handlers.change.runs import Runs
from handlers.messages import briefing as messages
from handlers.messages.policy import bad_issue, no_builder
from handlers.repository import Repository
from policies.briefs import PLAN_LABEL, Instruction, Order
from policies.budget import Budget, narrow
from policies.config import Policy
from policies.issue_text import IssueError
from policies.paths import leaves_nothing_to_build
from policies.plan_approval import fingerprint
from policies.scopes import direct_brief, read_order

__all__ = ["Briefing", "Notice", "brief_for", "planned_order"]


def brief_for(
    repo: Repository,
    runs: Runs,
    policy: Policy,
    trunk: str,
    order: Order,
    instructions: Sequence[Instruction],
    inherited: Budget,
    *,
    act: bool = True,
) -> Briefing:
    """Safe on every pass. With `act` off it writes nothing, here or on GitHub."""
    if policy.builder is None:
        return _not_started(order, "builder", no_builder())
    if not (policy.image or policy.dockerfile):
        return _not_started(order, "image", messages.no_image())
    try:
        reading = read_order(order, repo.name, policy.components)
    except IssueError as error:
        return _not_started(order, "issue", bad_issue(error.messages))
    radius = reading.node.radius
    if radius is None or _wants_plan(repo, policy, order):
        operator = repo.services.operator.budget
        limits = narrow(operator, policy.budget, inherited, reading.node.said.budget)
        return plan_briefing(
            Subject(repo, runs, policy, trunk, order, reading, instructions, limits, act)
        )
    paths = tree_paths(repo, trunk)
    if mistakes := reading.beyond(radius, paths):
        return _not_started(order, "issue", bad_issue(mistakes))
    if leaves_nothing_to_build(policy, radius):
        return _not_started(order, "issue", bad_issue([messages.ALL_OFF_LIMITS]))
    remarks = (
        messages.unmatched(reading.unmatched(paths)),
        messages.missing_rules([path for path in policy.rules if path not in paths]),
    )
    return Briefing(direct_brief(order, reading), None, "\n\n".join(filter(None, remarks)))


def _wants_plan(repo: Repository, policy: Policy, order: Order) -> bool:
    if order.label == PLAN_LABEL:
        return True
    if policy.plan != "required":
        return False
    # An issue that a plan opened is covered by that plan's approval, until someone changes it.
    planned = planned_order(repo, order.issue.number)
    is_covered = planned is not None and fingerprint(planned.issue) == fingerprint(order.issue)
    return not is_covered or bool(order.sub_issues)


def _not_started(order: Order, cause: str, body: str) -> Briefing:
    notice = Notice(f"brief:{order.id}:{cause}", body)
    return Briefing(None, "blocked", "", (notice,))
