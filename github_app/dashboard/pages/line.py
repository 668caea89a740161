"""A repository: its lines, its stacks, what runs now, and what has landed."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, defer

from github_app.dashboard.lines import read_lines
from github_app.dashboard.spend import spend, today
from github_app.dashboard.trees import tree_rows
from github_app.dashboard.visit import Page, Visit
from ledger.queries import freeze_in_force
from ledger.work import Change, Run
from policies.model.records import ACTIVE, ENDED

ROWS_PER_PAGE = 60
SHOWN_IN_A_LIST = 8


def page(visit: Visit) -> Page:
    repo = visit.repo.id
    active = select(Run).where(Run.repo == repo, Run.state.in_(ACTIVE)).order_by(Run.id)
    with visit.services.store.read() as db:
        changes = open_changes(db, repo)
        return Page(
            "line.html",
            live=True,
            lines=read_lines(db, repo, changes),
            freeze=freeze_in_force(db, repo),
            stacks=visit.part(tree_rows(changes), ROWS_PER_PAGE),
            runs=db.scalars(active.options(defer(Run.request), defer(Run.live_output))).all(),
            landed=db.scalars(_ended(repo).filter_by(state="landed").limit(SHOWN_IN_A_LIST)).all(),
            today=spend(db, Run.repo == repo, today()),
            daily_tokens=visit.services.operator.daily_tokens,
            shown=SHOWN_IN_A_LIST,
        )


def history(visit: Visit) -> Page:
    with visit.services.store.read() as db:
        ended = visit.query_part(db, _ended(visit.repo.id), ROWS_PER_PAGE)
    return Page("history.html", ended=ended)


def open_changes(db: Session, repo: int) -> list[Change]:
    return list(db.scalars(_changes(repo).where(Change.state.not_in(ENDED))))


def _ended(repo: int) -> Select[Change]:
    newest_first = (Change.updated_at.desc(), Change.number.desc())
    return _changes(repo).where(Change.state.in_(ENDED)).order_by(*newest_first)


def _changes(repo: int) -> Select[Change]:
    unread = (
        Change.facts,
        Change.for_children,
        Change.checks,
        Change.budget,
        Change.pushers,
    )
    return select(Change).filter_by(repo=repo).options(*map(defer, unread))
