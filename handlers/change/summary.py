"""What a node has done and cost, gathered for its status comments and its pull request."""

from handlers.change.case import Case, Node
from handlers.messages import summary as words
from handlers.messages.summary import IssueSummary, Spend
from ledger.work import Run
from policies.briefs import Task
from policies.runs import RunResult
from policies.verdicts import edited_tests, read_verdict


def issue_summaries(case: Case, node: Node) -> list[IssueSummary]:
    brief = node.brief
    has_own = brief.sub_tasks and node.current(case.row.number)
    return [_issue(node, task) for task in (*brief.tasks, *([brief.whole] if has_own else []))]


def description(case: Case, node: Node) -> str:
    row = case.row
    built = case.history.latest("built")
    changes = []
    if built:
        case.repo.need(built.base, built.commit)
        changes = case.repo.git.changes(built.base, built.commit)
    return words.description(
        node=row.number,
        issues=issue_summaries(case, node),
        radius=node.radius(node.brief.whole).patterns,
        edited_tests=edited_tests(changes),
        stacked_on=case.parent.shown_as if case.parent else None,
        by_role=spend_by_role(node.runs.rows),
        currency=case.repo.services.operator.currency,
        ci=node.policy.ci,
        has_verifier=node.policy.verifier is not None,
        link=case.repo.link(row.number),
    )


def spend_by_role(runs: list[Run]) -> dict[str, Spend]:
    """Of agents alone, so that testing a restack does not rewrite the description."""
    roles = sorted({run.role for run in runs} - {"runner"})
    return {role: _spend([run for run in runs if run.role == role]) for role in roles}


def _issue(node: Node, task: Task) -> IssueSummary:
    number = task.issue.number
    # All that it has ever had, so that their costs add up to the issue's.
    attempts = [attempt for attempt in node.attempts if attempt.issue == number]
    runs = [run for run in node.runs.rows if run.issue == number]
    results = {run.id: RunResult.model_validate(run.result) for run in runs if run.state == "done"}
    accepted = [attempt for attempt in node.current(number) if attempt.state == "accepted"][-1:]
    tested = next((results.get(attempt.test_run or 0) for attempt in accepted), None)
    judged = next((results.get(attempt.verifier_run or 0) for attempt in accepted), None)
    built = [
        results[run.id]
        for run in runs
        if run.id in results
        and run.role == "builder"
        and any(run.attempt == a.number for a in accepted)
    ]
    return IssueSummary(
        number=number,
        title=task.issue.title,
        radius=node.radius(task).patterns,
        attempts=tuple(
            words.AttemptSummary(
                a.number,
                a.state,
                a.why,
                a.feedback.partition("\n")[0].rstrip(":"),
                _spend([run for run in runs if run.attempt == a.number]),
            )
            for a in attempts
        ),
        tests=tuple(ran.command for ran in tested.commands) if tested else (),
        verdict=read_verdict(judged).reason if judged else "",
        dropped=built[-1].dropped if built else (),
        spend=_spend(runs),
    )


def _spend(runs: list[Run]) -> Spend:
    ended = [run for run in runs if run.role != "runner" and run.ended_at and run.started_at]
    priced = [run.money for run in ended if run.money is not None]
    seconds = sum(
        (r.ended_at - r.started_at).total_seconds() for r in ended if r.ended_at and r.started_at
    )
    return Spend(sum(run.tokens for run in ended), sum(priced) if priced else None, round(seconds))
