"""A repository: its lines, its stacks, what runs now, and what has landed."""

from sqlalchemy import select
from sqlalchemy.orm import defer

from github_app.dashboard.lines import read_lines
from github_app.dashboard.open_changes import open_changes
from github_app.dashboard.spend import spend, today
from github_app.dashboard.trees import tree_rows
from github_app.dashboard.visit import Page, Visit
from ledger.endings import ON_A_TARGET, Ending
from ledger.queries import freeze_in_force
from ledger.work import Run
from policies.model.records import ACTIVE

ROWS_PER_PAGE = 60
SHOWN_IN_A_LIST = 8


def page(visit: Visit) -> Page:
    repo = visit.repo.id
    # Adding 0 keeps the database from reading all that the repository has ever had, by that index.
    own_runs = Run.repo + 0 == repo
    active = select(Run).where(own_runs, Run.state.in_(ACTIVE)).order_by(Run.id)
    landed = select(Ending).where(Ending.repo + 0 == repo, Ending.outcome.in_(ON_A_TARGET))
    landed = landed.order_by(Ending.at.desc(), Ending.repo.desc(), Ending.number.desc())
    with visit.services.store.read() as db:
        changes = open_changes(db, repo)
        return Page(
            "line.html",
            live=True,
            lines=read_lines(db, repo, changes),
            freeze=freeze_in_force(db, repo),
            stacks=visit.part(tree_rows(changes), ROWS_PER_PAGE),
            runs=db.scalars(active.options(defer(Run.request), defer(Run.live_output))).all(),
            landed=db.scalars(landed.limit(SHOWN_IN_A_LIST)).all(),
            today=spend(db, own_runs, today()),
            daily_tokens=visit.services.operator.daily_tokens,
            shown=SHOWN_IN_A_LIST,
        )
