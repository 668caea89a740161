"""From an order that needs a plan to the brief of the version that a person approved."""

from collections.abc import Sequence
from dataclasses import replace

from policies.issues.briefs import BUILD_LABEL, Instruction
from policies.issues.plan import Plan
from policies.issues.plan_approval import fingerprint, read_answers
from policies.issues.plan_oracle import policy_commands
from policies.issues.plan_text import text_for_agents
from policies.issues.scopes import direct_brief, read_order, with_radius
from policies.landing.paths import tree_paths
from policies.messages import briefing as words
from policies.model.graph import Graph
from policies.model.outputs import notice
from policies.model.questions import Plans, PlansOf
from policies.model.records import PlanApprovalRecord, VersionRecord
from policies.model.snapshot import Snapshot
from policies.model.steps import OpenPlannedIssue, RecordPlan, ShowPlan
from policies.paths.rules import Radius
from policies.planning import split, versions
from policies.planning.probe import NoPlan, probe
from policies.planning.task import Briefing, PlanningTask
from policies.runs.answers import Answer


def plan_briefing(s: Snapshot, git: Graph, task: PlanningTask) -> Briefing:
    plans = s.ask(PlansOf(task.node))
    latest = plans.latest
    own = latest if latest and latest.order_id == task.order.id else None
    answers = read_answers(task.node, versions.as_shown(s.acts, task.node, own), task.instructions)
    if latest and plans.approval and not own and _still_holds(task, plans, plans.approval):
        return _approved(s, task, plans, latest, plans.approval)
    if own and plans.approval:
        briefing = _approved(s, task, plans, own, plans.approval)
    elif own and own.shown_at is None:
        briefing = replace(_awaiting(own), step=ShowPlan(own.version, own.comment))
    elif own and answers.approval:
        briefing = replace(_awaiting(own), step=versions.approve(task, own, answers.approval))
    elif own and all(request.id in own.answers for request in answers.requests):
        briefing = _awaiting(own)
    else:
        briefing = _next_version(s, git, task, answers.requests, latest)
    version = own.version if own else None
    refusals = (
        notice(task.node, f"approve:{one.instruction.id}", words.refused_approval(one, version))
        for one in answers.refusals
    )
    return replace(briefing, effects=(*refusals, *briefing.effects))


def _still_holds(task: PlanningTask, plans: Plans, approval: PlanApprovalRecord) -> bool:
    """`foureyes:build`, set again on issues that nobody has edited, keeps their plan."""
    order = task.order
    opened = [split.as_approved(i) for i in plans.issues if i.kind == "sub_issue" and i.number]
    planned = {*approval.issues, *map(fingerprint, opened)}
    ordered = {fingerprint(issue) for issue in (order.issue, *order.sub_issues)}
    return order.label == BUILD_LABEL and ordered == planned


def _awaiting(version: VersionRecord) -> Briefing:
    if version.faults:
        return Briefing(None, "blocked", words.faulty(version.version))
    return Briefing(None, "planning", words.awaiting_approval(version.version))


def _next_version(
    s: Snapshot,
    git: Graph,
    task: PlanningTask,
    requests: Sequence[Instruction],
    latest: VersionRecord | None,
) -> Briefing:
    if not policy_commands(task.policy):
        body = words.no_test_runner(can_skip=task.can_skip)
        return Briefing(
            None, "blocked", "", (notice(task.node, f"plan:{task.order.id}:tests", body),)
        )
    found, number = probe(s, git, task, requests), latest.version + 1 if latest else 1
    if isinstance(found, NoPlan):
        body = words.no_plan(found.reasons, can_skip=task.can_skip)
        told = (notice(task.node, f"plan:run:{found.run}", body),)
        return Briefing(None, "escalated" if found.spent_budget else "blocked", "", told)
    if isinstance(found, Answer):
        return Briefing(None, "planning", words.planning(number, found.note), found.wanted)
    version = versions.new_version(task, found, requests, latest, tree_paths(git, s.target_tip))
    return Briefing(None, "planning", words.planning(number, ""), step=RecordPlan(version))


def _approved(
    s: Snapshot,
    task: PlanningTask,
    plans: Plans,
    version: VersionRecord,
    approval: PlanApprovalRecord,
) -> Briefing:
    plan = Plan.model_validate(version.record)
    for step, refusal in s.taken:
        if refusal and isinstance(step, OpenPlannedIssue):
            key = f"plan:{version.version}:refused:{refusal.status}"
            body = words.cannot_open(version.version, refusal.reason)
            return Briefing(None, "blocked", "", (notice(task.node, key, body),))
    opened = [(issue.kind, split.as_approved(issue)) for issue in plans.issues if issue.number]
    numbers = [(kind, issue.number) for kind, issue in opened]
    status = words.approved(version.version, approval.by, numbers)
    if opening := split.next_to_open(approval, plan, plans.issues, s.change.lands_on):
        return Briefing(None, "planning", status, step=opening)
    sub_issues = (*task.order.sub_issues, *(i for kind, i in opened if kind == "sub_issue"))
    order = replace(task.order, sub_issues=tuple({i.number: i for i in sub_issues}.values()))
    reading = read_order(order, s.repo.name, task.policy.components)
    brief = direct_brief(order, with_radius(reading, Radius(plan.write_targets)))
    acceptance = tuple(dict.fromkeys([*brief.whole.acceptance, plan.oracle.command]))
    planned = replace(
        brief,
        id=f"{order.id}-v{version.version}",
        by=tuple(dict.fromkeys([*order.by, *approval.requesters])),
        at=max(order.at, approval.at),
        whole=replace(
            brief.whole, acceptance=acceptance, criteria=brief.whole.criteria or plan.criteria
        ),
        contract=brief.contract or plan.contract or None,
        plan_version=version.version,
        plan_text=text_for_agents(plan),
        abort_rules=plan.abort_rules,
        prerequisites=tuple(number for kind, number in numbers if kind == "prerequisite"),
    )
    return Briefing(planned, None, status)
