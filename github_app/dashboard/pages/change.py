"""A node or a pull request: why it has not landed, and each attempt with its runs."""

from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from github_app.dashboard.pages.line import in_line, open_changes
from github_app.dashboard.spend import spend
from github_app.dashboard.trees import tree_rows
from github_app.dashboard.visit import Page, Visit
from ledger.queries import ENDED
from ledger.work import Attempt, Change, Landing, Line, Run

ITEMS_PER_PAGE = 20
STACK_ROWS_AROUND = 10


@dataclass
class Item:
    """A place on the timeline: an attempt and its runs, or a run that is part of none."""

    at: datetime
    attempt: Attempt | None = None
    run_ids: list[int] = field(default_factory=list)


def page(visit: Visit) -> Page:
    repo = visit.repo.id
    with visit.services.store.read() as db:
        change = visit.change(db)
        items = _timeline(db, change)
        timeline = visit.part(items, ITEMS_PER_PAGE)
        shown = [run for item in timeline.rows for run in item.run_ids]
        others = open_changes(db, repo)
        line = db.get(Line, repo) or Line(repo=repo)
        queue = in_line(line, others)
        rows = tree_rows(others)
        stack = [
            row for own in rows if own.change is change for row in rows if row.root == own.root
        ]
        at = next((at for at, row in enumerate(stack) if row.change is change), 0)
        landings = (
            select(Landing).filter_by(repo=repo, pull=change.pull).order_by(Landing.id.desc())
        )
        landing = db.scalars(landings.limit(1)).first()
        facts = landing.facts if landing and change.state == "landed" else change.facts
        return Page(
            "change.html",
            live=change.state not in ENDED,
            change=change,
            timeline=timeline,
            runs={run.id: run for run in db.scalars(select(Run).where(Run.id.in_(shown)))},
            tries=_tries(items, change),
            spent=spend(db, Run.repo == repo, Run.node == change.number),
            stack=stack[max(0, at - STACK_ROWS_AROUND) : at + STACK_ROWS_AROUND],
            line=line,
            place=queue.index(change) + 1 if change in queue else None,
            landing=landing,
            facts=facts,
            checks={check["name"]: check["state"] for check in facts.get("checks", ())}
            | change.checks,
            titles={issue["number"]: issue["title"] for issue in facts.get("issues", ())},
        )


def _timeline(db: Session, change: Change) -> list[Item]:
    """Newest first."""
    own = {"repo": change.repo, "node": change.number}
    attempts = db.scalars(select(Attempt).filter_by(**own).options(defer(Attempt.feedback)))
    by_attempt = {(a.issue, a.number): Item(a.created_at, a) for a in attempts}
    items = list(by_attempt.values())
    runs = select(Run.id, Run.issue, Run.attempt, Run.created_at).where(
        Run.repo == change.repo, Run.node == change.number
    )
    for run, issue, attempt, at in db.execute(runs.order_by(Run.id)):
        if attempt and (issue, attempt) in by_attempt:
            by_attempt[issue, attempt].run_ids.append(run)
        else:
            items.append(Item(at, run_ids=[run]))
    return sorted(items, key=lambda item: item.at, reverse=True)


def _tries(items: list[Item], change: Change) -> dict[int, int]:
    """By issue, the attempts that count against its budget now."""
    tries: dict[int, int] = {}
    for item in items:
        if (a := item.attempt) and a.epoch == change.epoch and a.state != "superseded":
            tries[a.issue] = tries.get(a.issue, 0) + 1
    return dict(sorted(tries.items()))
