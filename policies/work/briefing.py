"""Turning a person's order into the brief that a node's agents work from."""

from functools import lru_cache

from policies.config import Policy
from policies.config.budget import Budget, narrow
from policies.config.file import PolicyFile
from policies.issues.briefs import PLAN_LABEL, Instruction, Order
from policies.issues.plan_approval import fingerprint
from policies.issues.scopes import ParsedOrder, direct_brief, read_order
from policies.issues.text import IssueError
from policies.landing.paths import tree_paths
from policies.messages import briefing as words
from policies.messages.policy import bad_issue, no_builder
from policies.model.graph import Graph
from policies.model.outputs import notice
from policies.model.snapshot import Snapshot
from policies.paths.rules import leaves_nothing_to_build
from policies.planning.briefing import plan_briefing
from policies.planning.split import planned_order
from policies.planning.task import Briefing, PlanningTask
from policies.work.targets import ported_order


def brief_for(
    s: Snapshot,
    git: Graph,
    policy: Policy,
    order: Order,
    instructions: tuple[Instruction, ...],
    inherited: Budget,
) -> Briefing:
    if policy.builder is None:
        return _not_started(order, "builder", no_builder())
    if not (policy.image or policy.dockerfile):
        return _not_started(order, "image", words.no_image())
    reading, direct = _without_a_plan(
        git, s.trunk_tip, s.target_tip, s.policy_file, s.repo.name, order
    )
    if reading is None or (direct and not _wants_plan(s, policy, order)):
        return direct or Briefing(None, "blocked")
    limits = narrow(s.repo.operator.budget, policy.budget, inherited, reading.node.said.budget)
    task = PlanningTask(
        policy=policy, order=order, reading=reading, instructions=instructions, limits=limits
    )
    return plan_briefing(s, git, task)


@lru_cache(maxsize=64)
def _without_a_plan(
    git: Graph, trunk: str, tip: str, file: PolicyFile, repository: str, order: Order
) -> tuple[ParsedOrder | None, Briefing | None]:
    """What the order says, if it can be read, and its briefing, if it names a blast radius."""
    policy = file.policy or Policy()
    try:
        reading = read_order(order, repository, policy.components)
    except IssueError as error:
        return None, _not_started(order, "issue", bad_issue(error.messages))
    radius = reading.node.radius
    if radius is None:
        return reading, None
    paths = tree_paths(git, tip)
    if mistakes := reading.beyond(radius, paths):
        return reading, _not_started(order, "issue", bad_issue(mistakes))
    if leaves_nothing_to_build(policy, radius):
        return reading, _not_started(order, "issue", bad_issue([words.ALL_OFF_LIMITS]))
    remarks = (
        words.unmatched(reading.unmatched(paths)),
        words.missing_rules([path for path in policy.rules if git.read(trunk, path) is None]),
    )
    return reading, Briefing(direct_brief(order, reading), None, "\n\n".join(filter(None, remarks)))


def _wants_plan(s: Snapshot, policy: Policy, order: Order) -> bool:
    if order.label == PLAN_LABEL:
        return True
    if policy.plan != "required":
        return False
    # An issue that a plan opened is covered by that plan's approval, until someone changes it.
    planned = planned_order(s, order.issue.number) or ported_order(s, order.issue.number)
    is_covered = planned is not None and fingerprint(planned.issue) == fingerprint(order.issue)
    return not is_covered or bool(order.sub_issues)


def _not_started(order: Order, cause: str, body: str) -> Briefing:
    told = notice(order.issue.number, f"brief:{order.id}:{cause}", body)
    return Briefing(None, "blocked", "", (told,))
