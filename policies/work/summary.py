"""What a node has done and cost, gathered for its status comments."""

from collections.abc import Sequence

from policies.issues.briefs import Task
from policies.messages import summary as words
from policies.messages.summary import IssueSummary, RoleSpend
from policies.model.node import Node
from policies.model.records import RunRecord
from policies.model.snapshot import Snapshot
from policies.runs.roles import ROLES


def issue_summaries(s: Snapshot, node: Node) -> list[IssueSummary]:
    brief = node.brief
    has_own = brief.sub_tasks and node.attempts_of(s.change.number)
    return [_issue(s, task) for task in (*brief.tasks, *([brief.whole] if has_own else []))]


def cost_and_history(s: Snapshot, node: Node) -> str:
    # Agents alone, so that testing a restack does not rewrite the description.
    roles = [role for role in ROLES if role != "runner" and any(r.role == role for r in s.runs)]
    by_role = {ROLES[role].title: _spend([r for r in s.runs if r.role == role]) for role in roles}
    return words.cost_and_history(issue_summaries(s, node), by_role, s.repo.operator.currency)


def _issue(s: Snapshot, task: Task) -> IssueSummary:
    number = task.issue.number
    runs = [run for run in s.runs if run.issue == number]
    # All that it has ever had, so that their costs add up to the issue's.
    attempts = (
        words.AttemptSummary(
            a.number,
            a.state,
            a.why,
            a.feedback.partition("\n")[0].rstrip(":"),
            _spend([run for run in runs if run.attempt == a.number]),
        )
        for a in s.attempts
        if a.issue == number
    )
    return IssueSummary(number, tuple(attempts))


def _spend(runs: Sequence[RunRecord]) -> RoleSpend:
    ended = [run for run in runs if run.role != "runner" and run.ended_at and run.started_at]
    priced = [run.money for run in ended if run.money is not None]
    seconds = sum(
        (r.ended_at - r.started_at).total_seconds() for r in ended if r.ended_at and r.started_at
    )
    return RoleSpend(
        sum(run.tokens for run in ended), sum(priced) if priced else None, round(seconds)
    )
