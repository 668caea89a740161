"""How the work went over a period."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from github_app.dashboard import figures, plots
from github_app.dashboard.periods import DAY, Period
from github_app.dashboard.plots import Bar
from github_app.dashboard.visit import BadQuery, Page, Survey
from github_app.dashboard.wording import amount, percent, sentence, span
from ledger.base import now
from policies.messages.markdown import plural
from policies.runs.roles import ROLES

USUAL_DAYS = 30
MAX_DAYS = 366
PRESETS = {"7 days": 7, "30 days": 30, "90 days": 90, "A year": 365}
KINDS = {True: "Agents' work", False: "People's pull requests"}
STAGES = {
    "build": "The Builder",
    "radius": "The blast radius",
    "gate1": "The unit tests",
    "verify": "The Verifier or the Tester",
    "accepted": "A conflict with other work",
    figures.IN_CI: "CI, once pushed",
}
_ROLE_TITLES: dict[str, str] = {role: traits.title for role, traits in ROLES.items()}


def page(survey: Survey) -> Page:
    period, today = _period(survey), now().date()
    with survey.services.store.read() as db:
        times = figures.times_to_land(db, survey, period)
        attempts = figures.attempts(db, survey, period)
        costs = figures.costs(db, survey, period)
        flakes = figures.flakiest(db, survey, period)
    failures = attempts.failures
    return Page(
        "trends.html",
        period=period,
        presets={name: Period(today - DAY * (days - 1), today) for name, days in PRESETS.items()},
        landing=_time_to_land(period, times),
        first_pass=_first_pass(period, attempts),
        failures=[
            Bar(STAGES.get(stage, "Not recorded"), n, f"{n:,}", percent(n / failures.total()))
            for stage, n in failures.most_common()
        ],
        cost=_cost(costs, survey.services.operator.currency),
        flakes=[
            Bar(
                one.name,
                one.flakes,
                f"{one.flakes:,} of {one.failures:,}",
                one.repo.full_name if len(survey.repos) > 1 else "",
            )
            for one in flakes
        ],
    )


def _period(survey: Survey) -> Period:
    first, last = survey.days()
    last = last or max(now().date(), first or now().date())
    period = Period(first or last - DAY * (USUAL_DAYS - 1), last)
    if period.days > MAX_DAYS:
        raise BadQuery(f"A plot covers {MAX_DAYS} days at most. Choose a shorter period.")
    return period


def _time_to_land(
    period: Period, times: Mapping[bool, Mapping[int, list[int]]]
) -> dict[str, Any] | None:
    medians = {
        KINDS[kind]: {step: median(seconds) for step, seconds in own.items()}
        for kind, own in times.items()
    }
    every = sorted(one for own in times.values() for seconds in own.values() for one in seconds)
    if not every:
        return None
    top = plots.round_time(max(value for own in medians.values() for value in own.values()))

    def cell(seconds: Sequence[int] | None) -> str:
        return f"{span(median(seconds))} ({len(seconds):,})" if seconds else "None"

    slow = every[(9 * len(every) + 9) // 10 - 1]
    return {
        "headline": span(median(every)),
        "remark": f"The median of {plural(len(every), 'landing')}, from the pull request's opening"
        f" or the issue's label. Nine in ten took {span(slow)} or less.",
        "plot": plots.over_time(period.steps, medians, top, span),
        "columns": [f"{name}: median (landings)" for name in medians],
        "table": [
            (day, [cell(own.get(step)) for own in times.values()])
            for step, day in enumerate(period.steps)
            if any(step in own for own in times.values())
        ],
    }


def _first_pass(period: Period, attempts: figures.Attempts) -> dict[str, Any] | None:
    passed, first = attempts.passed, attempts.first
    if not first:
        return None
    rates = {step: passed[step] / count for step, count in first.items()}
    return {
        "headline": percent(passed.total() / first.total()),
        "remark": f"{passed.total():,} of {plural(first.total(), 'issue')} passed the App's tests"
        " and the Verifier at the first attempt.",
        "plot": plots.over_time(period.steps, {"Passed at the first attempt": rates}, 1, percent),
        "columns": ["Rate", "Issues"],
        "table": [
            (day, [percent(rates[step]), f"{passed[step]:,} of {first[step]:,}"])
            for step, day in enumerate(period.steps)
            if step in rates
        ],
    }


def _cost(costs: Sequence[figures.Cost], currency: str) -> dict[str, Any]:
    """In money if any model has a price, or else in tokens."""
    priced = any(one.money is not None for one in costs)

    def words(value: float) -> str:
        return f"{currency}{value:,.2f}" if priced else f"{amount(int(value))} tokens"

    bars = [
        Bar(
            _ROLE_TITLES.get(one.role, sentence(one.role)),
            value := (one.money or 0) if priced else one.tokens,
            "No price" if priced and one.money is None else words(value),
            plural(one.runs, "run") + f", {amount(one.tokens)} tokens" * priced,
        )
        for one in costs
    ]
    return {
        "headline": words(sum(bar.value for bar in bars)),
        "bars": sorted(bars, key=lambda bar: (-bar.value, bar.name)),
        "unpriced": sum(one.unpriced for one in costs) if priced else 0,
    }
