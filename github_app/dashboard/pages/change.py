"""A node or a pull request: why it has not landed, and each attempt with its runs."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from github_app.dashboard.change_exceptions import raised_for, taken_off_by
from github_app.dashboard.lines import in_line
from github_app.dashboard.open_changes import open_changes
from github_app.dashboard.spend import spend
from github_app.dashboard.trees import tree_rows
from github_app.dashboard.visit import Page, Visit
from github_app.dashboard.waiting import exception_row
from ledger.line import Landing, Line
from ledger.work import Attempt, Change, Run
from policies.messages.node import CHOICES
from policies.model.records import ENDED
from policies.model.waits import Notes, Wait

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
        others = [] if change.state in ENDED else open_changes(db, repo)
        line = db.get(Line, (repo, change.lands_on)) or Line(repo=repo, lands_on=change.lands_on)
        queue = [one.number for one in in_line(line, others)]
        rows = tree_rows(others)
        root = next((row.root for row in rows if row.change.number == change.number), None)
        stack = [row for row in rows if row.root == root]
        at = next((at for at, row in enumerate(stack) if row.change.number == change.number), 0)
        landings = (
            select(Landing).filter_by(repo=repo, pull=change.pull).order_by(Landing.id.desc())
        )
        landing = db.scalars(landings.limit(1)).first()
        facts = landing.facts if landing and change.state == "landed" else change.facts
        # The merge can be heard of before the line has compared its tree.
        unchecked = change.needs_landing and (landing is None or landing.commit is None)
        notes = Notes.model_validate(change.notes)
        own_runs = (Run.repo == repo, Run.node == change.number)
        return Page(
            "change.html",
            live=change.state not in ENDED or (change.state == "landed" and unchecked),
            change=change,
            timeline=timeline,
            runs={run.id: run for run in db.scalars(select(Run).where(Run.id.in_(shown)))},
            tries=_tries(db, items, change),
            largest=db.scalars(
                select(Run).where(*own_runs).order_by(Run.tokens.desc()).limit(1)
            ).first(),
            spent=spend(db, *own_runs),
            stack=stack[max(0, at - STACK_ROWS_AROUND) : at + STACK_ROWS_AROUND],
            line=line,
            place=queue.index(change.number) + 1 if change.number in queue else None,
            landing=landing,
            exceptions=[exception_row(visit.repo, one) for one in raised_for(db, change)],
            removal=taken_off_by(db, change, landing),
            facts=facts,
            # An absent gate is one that the policy does not have.
            checks={c["name"]: c for c in facts.get("checks", ()) if c["state"] != "absent"},
            notes=notes,
            radius=facts.get("radius") or notes.radius,
            waits={wait["code"]: Wait.model_validate(wait) for wait in change.waits},
            commands=_commands(change, items),
            titles={issue["number"]: issue["title"] for issue in facts.get("issues", ())},
        )


def _commands(change: Change, items: list[Item]) -> tuple[str, ...]:
    """A node that is blocked before or between its attempts names its own remedy."""
    own = (item.attempt for item in items if item.attempt and item.attempt.epoch == change.epoch)
    if change.state == "blocked" and all(attempt.state != "blocked" for attempt in own):
        return ()
    return CHOICES.get(change.state, ())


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


def _tries(db: Session, items: list[Item], change: Change) -> list[tuple[int, int, int]]:
    """Each issue, the attempts that count against it now, and how many its Builder may have."""
    counted: dict[int, list[Item]] = defaultdict(list)
    for item in items:
        if (a := item.attempt) and a.epoch == change.epoch and a.state != "superseded":
            counted[a.issue].append(item)
    builders = [next((i.run_ids[0] for i in own if i.run_ids), 0) for own in counted.values()]
    asked = db.execute(select(Run.issue, Run.request).where(Run.id.in_(builders)))
    return sorted((n, len(counted[n]), request["limits"]["attempts"]) for n, request in asked)
