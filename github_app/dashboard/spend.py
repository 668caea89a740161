"""What runs have used."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from ledger.base import now
from ledger.work import Run


@dataclass(frozen=True)
class Spend:
    runs: int
    tokens: int
    # None where the operator has priced none of the models.
    money: float | None


def spend(db: Session, *conditions: ColumnElement[bool]) -> Spend:
    query = select(func.count(), func.sum(Run.tokens), func.sum(Run.money))
    runs, tokens, money = db.execute(query.where(*conditions)).one()
    return Spend(runs, int(tokens or 0), money)


def today() -> ColumnElement[bool]:
    return Run.started_at >= now().replace(hour=0, minute=0, second=0, microsecond=0)
