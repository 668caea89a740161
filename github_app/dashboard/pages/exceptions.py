"""What reached a target outside the rules: still open, or accepted."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from github_app.dashboard import waiting
from github_app.dashboard.visit import Page, Survey
from ledger.audit import AuditException

ROWS_PER_PAGE = 30
STATES = {"open": "Open", "accepted": "Accepted"}


def page(survey: Survey) -> Page:
    state = survey.choice("state", STATES, "open")
    with survey.services.store.read() as db:
        shown = _open(db, survey) if state == "open" else _accepted(db, survey)
    return Page("exceptions.html", state=state, states=STATES, **shown)


def _open(db: Session, survey: Survey) -> dict[str, object]:
    found = waiting.of_exceptions(db, survey)
    part = survey.part(found, ROWS_PER_PAGE)
    rows = waiting.rows(db, [[one] for one in part.rows])
    return {"total": len(found), "part": part, "rows": rows}


def _accepted(db: Session, survey: Survey) -> dict[str, object]:
    row = AuditException
    accepted = (row.state == "accepted", row.repo.in_(survey.repos))
    query = select(row).where(*accepted).order_by(row.happened_at.desc(), row.id.desc())
    part = survey.query_part(db, query, ROWS_PER_PAGE)
    rows = [waiting.exception_row(survey.repos[one.repo], one) for one in part.rows]
    return {"total": db.scalar(select(func.count()).where(*accepted)), "part": part, "rows": rows}
