"""Recording a version of a plan, showing it, and recording its approval."""

from dataclasses import replace

from sqlalchemy import select, update

from handlers.change.planning.probe import Draft
from handlers.change.planning.subject import Subject, tree_paths
from handlers.messages.markdown import fit
from handlers.messages.plans import (
    MAX_COMMENT_BYTES,
    MAX_OUTPUT_BYTES,
    TOO_LONG,
    Presented,
    plan_comment,
)
from ledger.plans import PlanApproval, PlanVersion
from ledger.work import Act
from policies.briefs import Instruction
from policies.excerpts import byte_size, end_of
from policies.paths import Radius
from policies.plan import Plan
from policies.plan_approval import Shown, fingerprint
from policies.plan_faults import oracle_exit


def add_version(
    subject: Subject, draft: Draft, answers: list[int], previous: PlanVersion | None
) -> PlanVersion:
    shown = _presented(subject, draft, previous)
    if byte_size(plan_comment(shown)) > MAX_COMMENT_BYTES:
        shown = replace(shown, faults=(TOO_LONG, *shown.faults))
    row = PlanVersion(
        repo=subject.repo.id,
        node=subject.node,
        version=shown.version,
        order_id=subject.order.id,
        answers=answers,
        trunk=draft.trunk,
        run=draft.run,
        record=shown.plan.model_dump(mode="json"),
        private_evidence=[e.model_dump() for e in draft.plan.evidence] if draft.private else [],
        evidence_hash=draft.plan.evidence_hash,
        faults=list(shown.faults),
        oracle_run=draft.oracle.run if draft.oracle else None,
        oracle_exit=shown.oracle_exit,
        comment=fit(plan_comment(shown), MAX_COMMENT_BYTES),
    )
    kept = ("version", "trunk", "record", "evidence_hash", "faults", "oracle_run", "oracle_exit")
    with subject.repo.store.write() as db:
        db.add(row)
        data = {name: getattr(row, name) for name in kept}
        subject.repo.record(db, "plan_recorded", data, node=subject.node, run=draft.run)
    return row


def show(subject: Subject, row: PlanVersion, *, may_exist: bool) -> None:
    """It is no notice, because an approval is judged by when GitHub says that it appeared."""
    repo = subject.repo
    marker = f"<!-- foureyes plan {row.version} -->"
    comments = repo.github.comments(subject.node) if may_exist else []
    found = [
        c for c in comments if c.author.lower() == repo.bot and c.body.rstrip().endswith(marker)
    ]
    comment = (
        found[0]
        if found
        else repo.github.create_comment(subject.node, f"{row.comment}\n\n{marker}")
    )
    row.shown_at, row.shown_in = comment.created_at, comment.id
    with repo.store.write() as db:
        db.execute(
            update(PlanVersion)
            .filter_by(repo=row.repo, node=row.node, version=row.version)
            .values(shown_at=row.shown_at, shown_in=row.shown_in)
        )
        repo.record(
            db, "plan_shown", {"version": row.version, "comment": comment.id}, node=row.node
        )


def as_shown(subject: Subject, row: PlanVersion | None) -> Shown | None:
    if row is None or row.shown_at is None or row.shown_in is None:
        return None
    query = select(Act).filter_by(repo=row.repo, number=row.node, kind="command")
    with subject.repo.store.read() as db:
        commands = list(db.scalars(query.where(Act.at >= row.shown_at)))
    # GitHub's times are whole seconds, and webhooks come in any order. Comment ids only grow.
    readers = {
        act.id
        for act in commands
        if act.key.startswith("comment:") and int(act.key.partition(":")[2]) > row.shown_in
    }
    return Shown(row.version, readers, row.answers, bool(row.faults))


def approve(subject: Subject, row: PlanVersion, command: Instruction) -> PlanApproval:
    order = subject.order
    approval = PlanApproval(
        repo=row.repo,
        node=row.node,
        version=row.version,
        by=command.by,
        at=command.at,
        requesters=list(dict.fromkeys([*order.by, command.by])),
        issues=[fingerprint(issue) for issue in (order.issue, *order.sub_issues)],
    )
    data = {"version": row.version, "command": command.id, "evidence_hash": row.evidence_hash}
    with subject.repo.store.write() as db:
        db.add(approval)
        subject.repo.record(db, "plan_approved", data, actor=command.by, node=row.node)
    return approval


def _presented(subject: Subject, draft: Draft, previous: PlanVersion | None) -> Presented:
    result = draft.oracle.result if draft.oracle else None
    output = result.commands[-1].output if result and result.commands else ""
    typed = subject.reading.node.radius
    paths = tree_paths(subject.repo, subject.trunk)
    return Presented(
        version=previous.version + 1 if previous else 1,
        plan=draft.plan.model_copy(update={"evidence": ()}) if draft.private else draft.plan,
        trunk=draft.trunk,
        faults=draft.faults,
        previous=Plan.model_validate(previous.record) if previous else None,
        evidence_hash=draft.plan.evidence_hash if draft.private else None,
        oracle_exit=oracle_exit(draft.plan, result) if result else None,
        oracle_output=end_of(output, MAX_OUTPUT_BYTES),
        widens=Radius(draft.plan.write_targets).beyond(typed, paths) if typed and result else (),
    )
