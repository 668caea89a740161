"""What waits for the viewer, and where each of their repositories needs attention."""

from collections import Counter, defaultdict

from sqlalchemy import func, select

from github_app.dashboard import waiting
from github_app.dashboard.open_changes import LIVE
from github_app.dashboard.viewer import Viewer
from github_app.dashboard.visit import Page, Survey
from ledger.line import Line
from ledger.work import Change

ROWS_PER_PAGE = 30


def page(survey: Survey, viewer: Viewer) -> Page:
    counted = select(Change.repo, Change.state, func.count()).group_by(Change.repo, Change.state)
    counted = counted.where(Change.repo.in_(survey.repos), Change.state.in_(LIVE))
    wanted = survey.choice("show", ("yours", "open"), "yours")
    states: dict[int, Counter[str]] = defaultdict(Counter)
    with survey.services.store.read() as db:
        # Of a repository's lines, the one that most needs a look.
        every = select(Line.repo, Line.state, Line.front).where(Line.repo.in_(survey.repos))
        by_need = sorted(
            db.execute(every), key=lambda one: (one.state == "stopped", bool(one.front))
        )
        for repo, state, count in db.execute(counted):
            states[repo][state] = count
        reads = (waiting.of_lines, waiting.of_exceptions, waiting.of_changes)
        waits = [one for read in reads for one in read(db, survey)]
    named = {(one.repo, name) for one in waits for name in one.people if "/" in name}
    teams, is_whole = viewer.access.teams_of(viewer.login, named)
    claimed = defaultdict(list)
    for one in waits:
        claimed[viewer.claim(one, teams)].append(one)
    groups = {
        "yours": waiting.by_change(claimed["yours"]),
        "open": waiting.by_change(claimed["open"]),
    }
    part = survey.part(groups[wanted], ROWS_PER_PAGE)
    with survey.services.store.read() as db:
        rows = waiting.rows(db, part.rows)
    return Page(
        "home.html",
        is_whole=is_whole,
        wanted=wanted,
        counts={claim: len(found) for claim, found in groups.items()},
        part=part,
        rows=rows,
        repos=survey.repos.values(),
        lines={line.repo: line for line in by_need},
        states=states,
    )
