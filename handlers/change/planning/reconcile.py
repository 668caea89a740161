"""From an order that needs a plan to the brief of the version that a person approved."""

from dataclasses import replace

from sqlalchemy import select

from forge.errors import Forbidden, NotFound, Unprocessable
from handlers.change.planning import split, versions
from handlers.change.planning.probe import NoPlan, Probe, Waiting
from handlers.change.planning.subject import Briefing, Notice, Subject
from handlers.messages import briefing as messages
from ledger.plans import PlanApproval, PlanVersion
from policies.briefs import BUILD_LABEL
from policies.paths import Radius
from policies.plan import Plan
from policies.plan_approval import Decision, decide, fingerprint
from policies.plan_oracle import policy_commands
from policies.plan_text import text_for_agents
from policies.scopes import direct_brief, read_order, with_radius


def plan_briefing(subject: Subject) -> Briefing:
    repo = subject.repo
    with repo.store.read() as db:
        query = select(PlanVersion).filter_by(repo=repo.id, node=subject.node)
        latest = db.scalar(query.order_by(PlanVersion.version.desc()).limit(1))
        approval = latest and db.get(PlanApproval, (repo.id, subject.node, latest.version))
    if latest and approval and _still_holds(subject, latest, approval):
        return _approved(subject, latest, approval)
    own = latest if latest and latest.order_id == subject.order.id else None
    if own and own.shown_at is None and subject.act:
        versions.show(subject, own, may_exist=True)
    decision = decide(subject.node, versions.as_shown(subject, own), subject.instructions)
    if own and decision.approval and subject.act:
        briefing = _approved(subject, own, versions.approve(subject, own, decision.approval))
    elif own and all(request.id in own.answers for request in decision.requests):
        briefing = _awaiting(own)
    else:
        briefing = _next_version(subject, decision, latest)
    version = own.version if own else None
    refusals = [
        Notice(f"approve:{r.instruction.id}", messages.refused_approval(r, version))
        for r in decision.refusals
    ]
    return replace(briefing, notices=(*refusals, *briefing.notices))


def _still_holds(subject: Subject, row: PlanVersion, approval: PlanApproval) -> bool:
    """`foureyes:build`, set again on issues that nobody has edited, keeps their plan."""
    order = subject.order
    if row.order_id == order.id:
        return True
    opened = split.planned_issues(subject.repo, approval)
    sub_issues = [split.frozen(r) for r in opened if r.kind == "sub_issue" and r.number]
    planned = {*approval.issues, *map(fingerprint, sub_issues)}
    ordered = {fingerprint(issue) for issue in (order.issue, *order.sub_issues)}
    return order.label == BUILD_LABEL and ordered == planned


def _awaiting(row: PlanVersion) -> Briefing:
    if row.faults:
        return Briefing(None, "blocked", messages.faulty(row.version))
    return Briefing(None, "planning", messages.awaiting_approval(row.version))


def _next_version(subject: Subject, decision: Decision, latest: PlanVersion | None) -> Briefing:
    if not policy_commands(subject.policy):
        body = messages.no_test_runner(can_skip=subject.can_skip)
        return Briefing(None, "blocked", "", (Notice(f"plan:{subject.order.id}:tests", body),))
    found = Probe(subject, decision.requests, latest).advance()
    if isinstance(found, NoPlan):
        body = messages.no_plan(found.reasons, can_skip=subject.can_skip)
        notices = (Notice(f"plan:run:{found.run}", body),)
        return Briefing(None, "escalated" if found.spent_budget else "blocked", "", notices)
    if isinstance(found, Waiting) or not subject.act:
        note = found.note if isinstance(found, Waiting) else ""
        version = latest.version + 1 if latest else 1
        return Briefing(None, "planning", messages.planning(version, note))
    row = versions.add_version(subject, found, [r.id for r in decision.requests], latest)
    versions.show(subject, row, may_exist=False)
    return _awaiting(row)


def _approved(subject: Subject, row: PlanVersion, approval: PlanApproval) -> Briefing:
    plan = Plan.model_validate(row.record)
    if subject.act and plan.pieces:
        try:
            split.open_split(subject.repo, approval, plan)
        except (Forbidden, NotFound, Unprocessable) as error:
            body = messages.cannot_open(row.version, str(error))
            notice = Notice(f"plan:{row.version}:refused:{error.status}", body)
            return Briefing(None, "blocked", "", (notice,))
    rows = [r for r in split.planned_issues(subject.repo, approval) if r.number]
    opened = [(r.kind, split.frozen(r)) for r in rows]
    numbers = [(kind, issue.number) for kind, issue in opened]
    status = messages.approved(row.version, approval.by, numbers)
    if len(opened) < len(plan.pieces):
        return Briefing(None, "planning", status)
    sub_issues = (*subject.order.sub_issues, *(i for kind, i in opened if kind == "sub_issue"))
    order = replace(subject.order, sub_issues=tuple({i.number: i for i in sub_issues}.values()))
    reading = read_order(order, subject.repo.name, subject.policy.components)
    brief = direct_brief(order, with_radius(reading, Radius(plan.write_targets)))
    acceptance = tuple(dict.fromkeys([*brief.whole.acceptance, plan.oracle.command]))
    planned = replace(
        brief,
        id=f"{order.id}-v{row.version}",
        by=tuple(dict.fromkeys([*order.by, *approval.requesters])),
        at=max(order.at, approval.at),
        whole=replace(brief.whole, acceptance=acceptance),
        contract=brief.contract or plan.contract or None,
        plan_version=row.version,
        plan_text=text_for_agents(plan),
        abort_rules=plan.abort_rules,
        prerequisites=tuple(number for kind, number in numbers if kind == "prerequisite"),
    )
    return Briefing(planned, None, status)
