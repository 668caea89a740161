"""Periods of whole days in UTC, and the steps in which a plot crosses one."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import BigInteger, ColumnElement, cast, func
from sqlalchemy.orm import QueryableAttribute

DAY = timedelta(days=1)
MOST_DAYS_ONE_BY_ONE = 45

Moment = QueryableAttribute[datetime] | QueryableAttribute[datetime | None]


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def between(column: Moment, first: date | None, last: date | None) -> list[ColumnElement[bool]]:
    since = [column >= start_of(first)] if first else []
    return since + ([column < start_of(last + DAY)] if last else [])


@dataclass(frozen=True)
class Period:
    first: date
    last: date

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def unit(self) -> str:
        return "day" if self.days <= MOST_DAYS_ONE_BY_ONE else "week"

    @property
    def _step(self) -> int:
        return 1 if self.unit == "day" else 7

    @property
    def steps(self) -> list[date]:
        """The first day of each."""
        return [self.first + DAY * days for days in range(0, self.days, self._step)]

    def holds(self, column: Moment) -> list[ColumnElement[bool]]:
        return between(column, self.first, self.last)

    def step_on(self, day: date) -> int:
        return (day - self.first).days // self._step

    def step_of(self, column: Moment, dialect: str) -> ColumnElement[int]:
        """Its place among `steps`. The database counts, since reading each time costs far more."""
        start = start_of(self.first)
        if dialect == "sqlite":
            days = func.julianday(func.substr(column, 1, 10)) - func.julianday(str(self.first))
            return cast(days, BigInteger) // self._step
        seconds = func.date_part("epoch", column) - start.timestamp()
        return cast(func.floor(seconds / (self._step * DAY.total_seconds())), BigInteger)
