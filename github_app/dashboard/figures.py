"""The figures behind the plots. Each is read from one index, without opening a row."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from sqlalchemy import Text, case, cast, func, select
from sqlalchemy.orm import Session

from github_app.dashboard.periods import Period
from github_app.dashboard.visit import Survey
from ledger.endings import Ending
from ledger.flakes import CheckFailure
from ledger.work import Attempt, Repo, Run
from policies.rules.attempts import UNACCEPTED
from policies.runs.roles import ROLES

FLAKIEST = 8
# In the place of a stage: it was accepted and pushed, and then a required check failed.
IN_CI = "ci"
_AGENTS = [role for role, traits in ROLES.items() if traits.agents]


@dataclass(frozen=True)
class Attempts:
    # By step: the first attempts that were accepted, and all first attempts that came to an end.
    passed: Counter[int]
    first: Counter[int]
    # By the stage in which they ended unaccepted.
    failures: Counter[str]


class Cost(NamedTuple):
    role: str
    runs: int
    tokens: int
    money: float | None
    # Runs that used a model for which the operator gave no price.
    unpriced: int


class Flake(NamedTuple):
    repo: Repo
    name: str
    flakes: int
    failures: int


def times_to_land(db: Session, survey: Survey, period: Period) -> dict[bool, dict[int, list[int]]]:
    """Seconds, by whether it was a node and then by step."""
    # One row for each day, since fetching one for each landing takes several times as long.
    group, listed = (
        (Ending.day, Ending.is_node),
        func.aggregate_strings(cast(Ending.seconds, Text), " "),
    )
    days = Ending.day.between(period.first.toordinal(), period.last.toordinal())
    query = select(*group, listed).where(
        days, survey.within(Ending.repo), Ending.seconds.is_not(None)
    )
    found: dict[bool, dict[int, list[int]]] = {True: defaultdict(list), False: defaultdict(list)}
    for day, is_node, seconds in db.execute(query.group_by(*group)):
        found[is_node][period.step_on(date.fromordinal(day))] += map(int, seconds.split())
    return found


def attempts(db: Session, survey: Survey, period: Period) -> Attempts:
    """One that was superseded came to no result, and counts nowhere."""
    ended = (
        survey.within(Attempt.repo),
        *period.holds(Attempt.ended_at),
        Attempt.state.in_(("accepted", *UNACCEPTED)),
    )
    step = period.step_of(Attempt.ended_at, db.get_bind().dialect.name).label("step")
    accepted = func.count(case((Attempt.state == "accepted", 1)))
    firsts = select(step, accepted, func.count()).where(*ended, Attempt.number == 1)
    found = Attempts(Counter(), Counter(), Counter())
    for at, passed, count in db.execute(firsts.group_by("step")):
        found.passed[at], found.first[at] = passed, count
    failed = select(Attempt.ended_in, func.count()).where(*ended, Attempt.state != "accepted")
    for stage, count in db.execute(failed.group_by(Attempt.ended_in)):
        found.failures[stage] = count
    sent_back = select(func.count()).where(*ended, Attempt.failed_check.is_not(None))
    if count := db.scalar(sent_back) or 0:
        found.failures[IN_CI] = count
    return found


def costs(db: Session, survey: Survey, period: Period) -> list[Cost]:
    unpriced = func.count() - func.count(Run.money)
    query = select(Run.role, func.count(), func.sum(Run.tokens), func.sum(Run.money), unpriced)
    query = query.where(Run.role.in_(_AGENTS))
    query = query.where(survey.within(Run.repo), *period.holds(Run.started_at), Run.tokens > 0)
    return [
        Cost(role, runs, int(tokens), money, lacking)
        for role, runs, tokens, money, lacking in db.execute(query.group_by(Run.role))
    ]


def flakiest(db: Session, survey: Survey, period: Period) -> list[Flake]:
    flakes = func.count(case((CheckFailure.is_flaky, 1)))
    check = (CheckFailure.repo, CheckFailure.name)
    query = select(*check, flakes, func.count()).group_by(*check).having(flakes > 0)
    query = query.where(survey.within(CheckFailure.repo), *period.holds(CheckFailure.at))
    found = db.execute(query.order_by(flakes.desc(), *check).limit(FLAKIEST))
    return [Flake(survey.repos[repo], name, *counts) for repo, name, *counts in found]
