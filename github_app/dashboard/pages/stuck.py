"""What is not moving, since when, and on whom."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from github_app.dashboard import waiting
from github_app.dashboard.visit import Page, Survey
from github_app.dashboard.wording import PARTIES
from ledger.base import now

ROWS_PER_PAGE = 30
MOST_AWAITED = 15
PATIENCE = {
    "hour": ("an hour", timedelta(hours=1)),
    "day": ("a day", timedelta(days=1)),
    "week": ("a week", timedelta(weeks=1)),
}
# Nothing but a person will move these, and work was under way, so they are stuck at once.
_HALTS = ("stopped", "set-aside", "stuck")
_HALTED = ("blocked", "escalated")


def page(survey: Survey) -> Page:
    over, on = survey.choice("over", PATIENCE, "day"), survey.text("on")
    before = now() - PATIENCE[over][1]
    with survey.services.store.read() as db:
        waits = [*waiting.of_lines(db, survey), *waiting.of_changes(db, survey)]
        groups = waiting.by_change(one for one in waits if _is_stuck(one, before))
        whom = [_whom(group) for group in groups]
        chosen = [group for group, who in zip(groups, whom, strict=True) if not on or on in who]
        part = survey.part(chosen, ROWS_PER_PAGE)
        return Page(
            "stuck.html",
            over=over,
            on=on,
            patience={key: words for key, (words, _) in PATIENCE.items()},
            total=len(chosen),
            part=part,
            rows=waiting.rows(db, part.rows),
            awaited=Counter(name for who in whom for name in who).most_common(MOST_AWAITED),
        )


def _is_stuck(one: waiting.Waiting, before: datetime) -> bool:
    if one.code in _HALTS or one.state in _HALTED:
        return True
    # A draft is not meant to move yet.
    return one.since <= before and one.code != "draft"


def _whom(waits: Sequence[waiting.Waiting]) -> list[str]:
    return sorted({name for one in waits for name in one.people or [PARTIES[one.on]]})
