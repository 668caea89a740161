"""The issues that an approved plan opens."""

from collections.abc import Sequence

from policies.issues.briefs import BUILD_LABEL, FrozenIssue, Order
from policies.issues.plan import Child, Piece, Plan
from policies.issues.text import render_issue, visible_text
from policies.messages.markdown import plain
from policies.model.questions import PlannedAs
from policies.model.records import PlanApprovalRecord, PlannedIssueRecord
from policies.model.snapshot import Snapshot
from policies.model.steps import OpenPlannedIssue


def planned_order(s: Snapshot, number: int) -> Order | None:
    """The order of a child or prerequisite that an approved plan opened."""
    found = s.ask(PlannedAs(number))
    if found is None or found[0].kind == "sub_issue":
        return None
    issue, approval = found
    order_id = f"plan-{issue.node}-{issue.version}-{issue.position}"
    return Order(order_id, BUILD_LABEL, tuple(approval.requesters), approval.at, as_approved(issue))


def as_approved(issue: PlannedIssueRecord) -> FrozenIssue:
    """The text that was approved, whatever has been edited on GitHub since."""
    assert issue.number is not None
    return FrozenIssue(issue.number, issue.title, visible_text(issue.body))


def next_to_open(
    approval: PlanApprovalRecord, plan: Plan, issues: Sequence[PlannedIssueRecord], target: str
) -> OpenPlannedIssue | None:
    """They are opened in order, since one may be stacked on an earlier one."""
    if unopened := next((issue for issue in issues if issue.number is None), None):
        return OpenPlannedIssue(approval, unopened, was_intended=True)
    if len(issues) >= len(plan.pieces):
        return None
    kind, piece = plan.pieces[len(issues)]
    contract = piece.contract if isinstance(piece, Child) else None
    parent = _parent(approval.node, plan, piece, issues)
    sections = render_issue(
        piece.task,
        piece.write_targets,
        parent,
        piece.acceptance,
        contract,
        target=None if parent else target,
    )
    issue = PlannedIssueRecord(
        node=approval.node,
        version=approval.version,
        position=len(issues),
        kind=kind,
        title=plain(piece.title) or "Planned work",
        body=f"From version {approval.version} of the plan for #{approval.node}.\n\n{sections}",
        number=None,
    )
    return OpenPlannedIssue(approval, issue, was_intended=False)


def _parent(
    node: int, plan: Plan, piece: Piece, issues: Sequence[PlannedIssueRecord]
) -> int | None:
    if not isinstance(piece, Child):
        return None
    earlier = zip(plan.pieces, issues, strict=False)
    return next(
        (one.number for (_, other), one in earlier if other.title == piece.stacked_on), node
    )
