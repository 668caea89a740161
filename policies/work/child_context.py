"""What a node is handed by its parent, and what it hands to its children."""

from policies.model.node import Node
from policies.model.records import ContextRecord
from policies.model.snapshot import Snapshot
from policies.model.steps import RecordContext
from policies.runs.context import ChildContext, child_context
from policies.runs.verdicts import read_verdict
from policies.stacks.stack import Stack
from policies.work.orders import context_from_parent


def new_context(s: Snapshot, stack: Stack, node: Node) -> RecordContext | None:
    """A new version is kept beside the old whenever the text changes."""
    if stack.parent is None:
        return None
    whole, for_children, parent = node.brief.whole, context_from_parent(stack), stack.parent.number
    text = child_context(parent, for_children, node.own_radius(whole).patterns, node.limits(whole))
    if s.contexts and s.contexts[-1].text == text:
        return None
    version = s.contexts[-1].version + 1 if s.contexts else 1
    return RecordContext(
        ContextRecord(version=version, parent=parent, contract=for_children.contract, text=text)
    )


def with_context_for_children(s: Snapshot, node: Node) -> Snapshot:
    """The change with what its children are told, and the budget that they inherit."""
    results = {run.id: run.result for run in s.runs}
    decisions: dict[int, str] = {}
    tests: dict[str, str] = {}
    for attempt in (attempt for attempt in node.attempts if attempt.published):
        verdict, tested = results.get(attempt.verifier_run or 0), results.get(attempt.test_run or 0)
        if verdict and (said := read_verdict(verdict).context):
            decisions[attempt.issue] = said
        tests |= {
            ran.command: f"{ran.command}: passed" for ran in (tested.commands if tested else ())
        }
    for_children = ChildContext(
        contract=node.brief.contract or "",
        decisions="\n\n".join(dict.fromkeys(decisions.values())),
        tests="\n".join(tests.values()),
    )
    budgets = [
        b.model_dump(exclude_none=True) for b in (node.inherited_budget, node.brief.whole.budget)
    ]
    names = sorted({name for budget in budgets for name in budget})
    budget = {name: min(b[name] for b in budgets if name in b) for name in names}
    return s.changing(for_children=for_children.model_dump(), budget=budget)
