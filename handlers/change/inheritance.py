"""What a node is handed by its parent, and what it hands down."""

from sqlalchemy import select

from handlers.change.case import Case, Node
from handlers.change.orders import bequest_of
from ledger.work import Context
from policies.context import Bequest, child_context
from policies.runs import RunResult
from policies.verdicts import read_verdict


def receive_context(case: Case, node: Node) -> int | None:
    """The version in force. A new one is kept beside the old whenever the text changes."""
    if case.parent is None:
        return None
    whole, bequest, repo = node.brief.whole, bequest_of(case), case.repo
    text = child_context(
        case.parent.number, bequest, node.radius(whole).patterns, node.limits(whole)
    )
    query = select(Context).filter_by(repo=repo.id, node=case.row.number)
    with repo.store.read() as db:
        last = db.scalar(query.order_by(Context.version.desc()).limit(1))
    if last and last.text == text:
        return last.version
    context = Context(
        repo=repo.id,
        node=case.row.number,
        version=last.version + 1 if last else 1,
        parent=case.parent.number,
        contract=bequest.contract,
        text=text,
    )
    with repo.store.write() as db:
        db.add(context)
        case.journal(db, "context_recorded", {"version": context.version, "text": text})
    return context.version


def hand_down(case: Case, node: Node) -> None:
    published = [attempt for attempt in node.current() if attempt.published]
    results = {run.id: run.result for run in node.runs.rows if run.state == "done"}
    decisions, tests = {}, {}
    for attempt in published:
        verdict = results.get(attempt.verifier_run or 0)
        if verdict and (said := read_verdict(RunResult.model_validate(verdict)).context):
            decisions[attempt.issue] = said
        for ran in results.get(attempt.test_run or 0, {}).get("commands", ()):
            tests[ran["command"]] = f"{ran['command']}: passed"
    bequest = Bequest(
        contract=node.brief.contract or "",
        decisions="\n\n".join(dict.fromkeys(decisions.values())),
        tests="\n".join(tests.values()),
    )
    case.row.bequest = bequest.model_dump()
    budgets = [
        b.model_dump(exclude_none=True) for b in (node.inherited_budget, node.brief.whole.budget)
    ]
    names = sorted({name for budget in budgets for name in budget})
    case.row.budget = {name: min(b[name] for b in budgets if name in b) for name in names}
