"""The geometry of plots, in percent of their box, so that text keeps its size at every width."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

# The margins of the area that is drawn in.
LEFT, RIGHT, TOP, BOTTOM = 2.0, 98.0, 4.0, 86.0
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
# Each can be halved into a round time.
_ROUND_TIMES = (
    *(count * _MINUTE for count in (2, 10, 30)),
    *(count * _HOUR for count in (1, 2, 4, 8, 12)),
    *(count * _DAY for count in (1, 2, 4, 6, 10, 14, 20, 30, 60, 120, 360)),
)


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    words: str


@dataclass(frozen=True)
class Series:
    name: str
    points: list[Point]
    # Only between neighbours: a step without a figure leaves a gap.
    lines: list[tuple[Point, Point]]


@dataclass(frozen=True)
class Plot:
    series: list[Series]
    # The heights of the rules with their words; and the dates below, with their places.
    rules: list[tuple[float, str]]
    dates: list[tuple[float, str]]


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    words: str
    remark: str = ""


def over_time(
    steps: Sequence[date],
    values: Mapping[str, Mapping[int, float]],
    top: float,
    words: Callable[[float], str],
) -> Plot:
    """`values` are by series, and then by the place in `steps`."""

    def x(step: int) -> float:
        share = step / (len(steps) - 1) if len(steps) > 1 else 0.5
        return round(LEFT + (RIGHT - LEFT) * share, 2)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / top, 2)

    series = []
    for name, own in values.items():
        at = {n: Point(x(n), y(own[n]), f"{day(steps[n])}: {words(own[n])}") for n in sorted(own)}
        lines = [(at[a], at[b]) for a, b in pairwise(at) if b == a + 1]
        series.append(Series(name, list(at.values()), lines))
    last, is_long = len(steps) - 1, steps[-1] - steps[0] > timedelta(days=180)
    return Plot(
        series,
        [(y(0), "0"), *((y(value), words(value)) for value in (top / 2, top))],
        [(x(n), day(steps[n], with_year=n == 0 and is_long)) for n in sorted({0, last // 2, last})],
    )


def round_time(seconds: float) -> float:
    return next((time for time in _ROUND_TIMES if time >= seconds), seconds)


def day(one: date, *, with_year: bool = False) -> str:
    return f"{one:%b %Y}" if with_year else f"{one.day} {one:%b}"
