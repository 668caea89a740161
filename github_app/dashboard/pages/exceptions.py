"""What reached a target outside the rules, and is not accepted yet."""

from github_app.dashboard import waiting
from github_app.dashboard.visit import Page, Survey

ROWS_PER_PAGE = 30


def page(survey: Survey) -> Page:
    with survey.services.store.read() as db:
        found = waiting.of_exceptions(db, survey)
        part = survey.part(found, ROWS_PER_PAGE)
        rows = waiting.rows(db, [[one] for one in part.rows])
    return Page("exceptions.html", total=len(found), part=part, rows=rows)
