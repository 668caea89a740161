"""The store's rows for one change, as frozen records."""

from dataclasses import fields
from typing import Any, TypeVar

from sqlalchemy import or_, select
from sqlalchemy.orm import Session, defer

from handlers.repository import Repository
from ledger.line import Line
from ledger.work import Act, Attempt, Change, Context, Head, Output, Run
from policies.issues.briefs import FrozenIssue, Order
from policies.model.acts import (
    Acts,
    AnyAct,
    CommandAct,
    LabelAct,
    PushAct,
    QueueAct,
    RerunAct,
    ReviewAct,
)
from policies.model.heads import Heads
from policies.model.records import (
    AttemptRecord,
    ChangeRecord,
    ContextRecord,
    HeadRecord,
    LineRecord,
    RunRecord,
)
from policies.runs.requests import RunResult

T = TypeVar("T")


def frozen(kind: type[T], row: object, **given: Any) -> T:
    """A record with the columns of a row."""
    names = (field.name for field in fields(kind) if field.name not in given)  # type: ignore[arg-type]
    return kind(**{name: getattr(row, name) for name in names}, **given)


def stored_change(repo: Repository, number: int) -> ChangeRecord | None:
    with repo.store.read() as db:
        row = db.get(Change, (repo.id, number))
    return frozen(ChangeRecord, row) if row else None


def new_change(repo: Repository, number: int, is_node: bool, branch: str | None) -> ChangeRecord:
    return frozen(ChangeRecord, Change(repo=repo.id, number=number, is_node=is_node, branch=branch))


def read_heads(db: Session, repo: int, number: int) -> Heads:
    rows = db.scalars(select(Head).filter_by(repo=repo, number=number).order_by(Head.id))
    return Heads(tuple(frozen(HeadRecord, row) for row in rows))


def read_lines(db: Session, repo: int) -> dict[str, LineRecord]:
    rows = db.scalars(select(Line).filter_by(repo=repo))
    return {row.lands_on: frozen(LineRecord, row) for row in rows}


def read_attempts(db: Session, repo: int, node: int) -> tuple[AttemptRecord, ...]:
    rows = db.scalars(select(Attempt).filter_by(repo=repo, node=node).order_by(Attempt.id))
    return tuple(frozen(AttemptRecord, row) for row in rows)


def read_runs(db: Session, repo: int, node: int, **only: str) -> tuple[RunRecord, ...]:
    query = select(Run).filter_by(repo=repo, node=node, **only).order_by(Run.id)
    return tuple(
        frozen(
            RunRecord,
            row,
            result=RunResult.model_validate(row.result) if row.state == "done" else None,
        )
        for row in db.scalars(query.options(defer(Run.request), defer(Run.live_output)))
    )


def read_contexts(db: Session, repo: int, node: int) -> tuple[ContextRecord, ...]:
    rows = db.scalars(select(Context).filter_by(repo=repo, node=node).order_by(Context.version))
    return tuple(frozen(ContextRecord, row) for row in rows)


def read_written(db: Session, repo: int, number: int) -> dict[str, str | None]:
    rows = db.execute(select(Output.key, Output.digest).filter_by(repo=repo, number=number))
    return {row.key: row.digest for row in rows}


def read_acts(repo: Repository, change: ChangeRecord) -> Acts:
    numbers = {change.number, change.pull or change.number, *change.issues}
    # Two queries, so that each uses its index.
    here = select(Act).filter_by(repo=repo.id)
    with repo.store.read() as db:
        rows = list(db.scalars(here.where(or_(*(Act.number == number for number in numbers)))))
        rows += db.scalars(here.filter_by(branch=change.branch)) if change.branch else []
    # GitHub's times are whole seconds. Within one, its ids give the order.
    rows.sort(key=lambda row: (row.at, row.data.get("event", 0), row.id))
    return Acts(tuple(filter(None, map(_act, rows))))


def _act(row: Act) -> AnyAct | None:
    """None for one that only the line reads."""
    data = row.data
    radius = None if data.get("radius") is None else tuple(data["radius"])
    match row.kind:
        case "labeled" | "unlabeled":
            return frozen(
                LabelAct,
                row,
                label=data["label"],
                added=row.kind == "labeled",
                counts=data["counts"],
                by_maintainer=data.get("maintainer", False),
                by_bot=data["bot"],
                order=_order(row) if "issue" in data else None,
                doubtful=tuple(data.get("doubtful", ())),
                foreign=tuple(data.get("foreign", ())),
            )
        case "command":
            source, _, comment = row.key.partition(":")
            return frozen(
                CommandAct,
                row,
                **{name: data[name] for name in ("name", "argument", "counts")},
                by_maintainer=data.get("maintainer", False),
                for_one_branch=data.get("for_one_branch", False),
                nearest=data.get("nearest"),
                comment=int(comment) if source == "comment" else None,
                knows_radius="radius" in data,
                radius=radius,
            )
        case "review":
            kept = ("state", "commit", "target", "target_tip", "counts", "text")
            given = {name: data[name] for name in kept} | {"paths": tuple(data["paths"])}
            threads = tuple(map(tuple, data.get("threads", ())))
            return frozen(
                ReviewAct, row, review=data["id"], radius=radius, threads=threads, **given
            )
        case "push":
            return frozen(
                PushAct, row, before=data["before"], after=data["after"], by_bot=data["bot"]
            )
        case "rerun":
            return frozen(RerunAct, row)
        case "merge_group":
            return frozen(
                QueueAct, row, head=data["head"], base=data["base"], branch=data["branch_name"]
            )
    return None


def _order(row: Act) -> Order:
    issue = FrozenIssue(**row.data["issue"])
    sub_issues = tuple(FrozenIssue(**sub) for sub in row.data["sub_issues"])
    return Order(f"label-{row.id}", row.data["label"], (row.actor,), row.at, issue, sub_issues)
