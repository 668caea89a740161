"""Opening the issues that an approved plan names, each exactly once."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select

from forge.types import Issue
from handlers.messages.markdown import plain
from handlers.repository import Repository
from ledger.plans import PlanApproval, PlannedIssue
from policies.briefs import BUILD_LABEL, FrozenIssue, Order
from policies.issue_text import render_issue, visible_text
from policies.plan import Child, Piece, Plan

CLOCK_SLACK = timedelta(minutes=5)


def planned_order(repo: Repository, number: int) -> Order | None:
    """The order of a child or prerequisite that an approved plan opened."""
    with repo.store.read() as db:
        row = db.scalar(select(PlannedIssue).filter_by(repo=repo.id, number=number))
        if row is None or row.kind == "sub_issue":
            return None
        approval = db.get_one(PlanApproval, (repo.id, row.node, row.version))
    order_id = f"plan-{row.node}-{row.version}-{row.position}"
    return Order(order_id, BUILD_LABEL, tuple(approval.requesters), approval.at, frozen(row))


def frozen(row: PlannedIssue) -> FrozenIssue:
    """The text that was approved, whatever has been edited on GitHub since."""
    assert row.number is not None
    return FrozenIssue(row.number, row.title, visible_text(row.body))


def planned_issues(repo: Repository, approval: PlanApproval) -> list[PlannedIssue]:
    query = select(PlannedIssue).filter_by(
        repo=repo.id, node=approval.node, version=approval.version
    )
    with repo.store.read() as db:
        return list(db.scalars(query.order_by(PlannedIssue.position)))


def open_split(repo: Repository, approval: PlanApproval, plan: Plan) -> None:
    rows = planned_issues(repo, approval)
    for position, (kind, piece) in enumerate(plan.pieces):
        was_intended = position < len(rows)
        if not was_intended:
            row = PlannedIssue(
                repo=repo.id,
                node=approval.node,
                version=approval.version,
                position=position,
                kind=kind,
                title=plain(piece.title) or "Planned work",
                body=_body(approval, piece, _parent(approval.node, plan, piece, rows)),
            )
            with repo.store.write() as db:
                db.add(row)
            rows.append(row)
        if rows[position].number is None:
            _open(repo, approval, rows[position], may_exist=was_intended)


def _parent(node: int, plan: Plan, piece: Piece, rows: Sequence[PlannedIssue]) -> int | None:
    if not isinstance(piece, Child):
        return None
    earlier = zip(plan.pieces, rows, strict=False)
    return next(
        (row.number for (_, other), row in earlier if other.title == piece.stacked_on), node
    )


def _body(approval: PlanApproval, piece: Piece, parent: int | None) -> str:
    contract = piece.contract if isinstance(piece, Child) else None
    sections = render_issue(piece.task, piece.write_targets, parent, piece.acceptance, contract)
    return f"From version {approval.version} of the plan for #{approval.node}.\n\n{sections}"


def _open(repo: Repository, approval: PlanApproval, row: PlannedIssue, *, may_exist: bool) -> None:
    # First in the body, where no text of the planner's can stand.
    marker = f"<!-- foureyes planned {row.node} {row.version} {row.position} -->"
    is_node = row.kind != "sub_issue"
    found = _find(repo, approval, marker) if may_exist else None
    issue = found or repo.github.create_issue(
        row.title, f"{marker}\n\n{row.body}", [BUILD_LABEL] if is_node else []
    )
    if not is_node and not (found and found.id in {s.id for s in repo.github.sub_issues(row.node)}):
        repo.github.add_sub_issue(row.node, issue.id)
    row.number = issue.number
    data = {"version": row.version, "kind": row.kind, "title": row.title, "body": row.body}
    with repo.store.write() as db:
        db.merge(row)
        repo.record(db, "plan_issue_opened", data, node=row.node, issue=issue.number)
        if is_node:
            repo.wake_change(db, issue.number)


def _find(repo: Repository, approval: PlanApproval, marker: str) -> Issue | None:
    recent = repo.github.issues(state="all", since=approval.at - CLOCK_SLACK)
    ours = (issue for issue in recent if issue.author.lower() == repo.bot)
    return next((issue for issue in ours if issue.body.startswith(marker)), None)
