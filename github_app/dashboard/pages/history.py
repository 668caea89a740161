"""Changes that have ended, newest first, to search and to filter."""

import re
from typing import get_args

from sqlalchemy import ColumnElement, Select, select

from github_app.dashboard.periods import between
from github_app.dashboard.visit import BadQuery, Page, Survey
from ledger.endings import Ending, Outcome

ROWS_PER_PAGE = 50
MAX_WORDS = 10
KINDS = {"agent": "Agents' work", "person": "People's pull requests"}
FILTERS = ("q", "who", "outcome", "kind", "from", "to")
_NUMBER = re.compile(r"#?([0-9]{1,15})")


def page(survey: Survey) -> Page:
    query = _latest(survey).where(*map(_holds, _words(survey)), *between(Ending.at, *survey.days()))
    if who := survey.text("who").removeprefix("@").casefold():
        query = query.where(Ending.people.contains(f" {who} ", autoescape=True))
    if outcome := survey.choice("outcome", get_args(Outcome)):
        query = query.filter_by(outcome=outcome)
    if kind := survey.choice("kind", KINDS):
        query = query.filter_by(is_node=kind == "agent")
    with survey.services.store.read() as db:
        part = survey.query_part(db, query, ROWS_PER_PAGE)
    typed = {name: survey.text(name) for name in FILTERS}
    return Page("history.html", part=part, typed=typed, kinds=KINDS, repos=survey.repos)


def _latest(survey: Survey) -> Select[Ending]:
    newest_first = (Ending.at.desc(), Ending.repo.desc(), Ending.number.desc())
    return select(Ending).where(survey.within(Ending.repo)).order_by(*newest_first)


def _words(survey: Survey) -> list[str]:
    words = survey.text("q").casefold().split()
    if len(words) > MAX_WORDS:
        raise BadQuery(f"A search may have {MAX_WORDS} words. Leave some out.")
    return words


def _holds(word: str) -> ColumnElement[bool]:
    found = Ending.words.contains(word, autoescape=True)
    if number := _NUMBER.fullmatch(word):
        return found | (Ending.number == int(number[1])) | (Ending.pull == int(number[1]))
    return found
