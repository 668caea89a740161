"""Keeps what the dashboard asks across repositories: waits, endings, stages and flaky checks."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from ledger.base import AnyText, JsonText, UtcTime, now
from ledger.endings import ending_of

revision = "0006"
down_revision = "0005"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_TIME = sa.DateTime(timezone=True)
_ENDED = ("landed", "aborted")
_BATCH = 500


def _columns(kind: Any, *names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names]


def _table(name: str, *plain: str, **typed: Any) -> sa.TableClause:
    columns = [*map(sa.column, plain), *(sa.column(one, kind) for one, kind in typed.items())]
    return sa.table(name, *columns)


_CHANGES = _table(
    "changes",
    *("repo", "number", "pull", "parent", "state"),
    **dict.fromkeys(("title", "branch", "target"), AnyText()),
    **dict.fromkeys(("is_node", "needs_landing"), sa.Boolean()),
    **dict.fromkeys(("facts", "notes"), JsonText()),
    **dict.fromkeys(("began_at", "merged_at", "updated_at"), UtcTime()),
)


def upgrade() -> None:
    for table, name, default in (
        ("changes", "waits", "[]"),
        ("changes", "notes", "{}"),
        ("attempts", "ended_in", ""),
    ):
        op.add_column(table, sa.Column(name, sa.Text(), nullable=False, server_default=default))
    for column in _columns(_TIME, "began_at", "merged_at", nullable=True):
        op.add_column("changes", column)
    plotted = ["ended_at", "repo", "number", "state", "ended_in", "failed_check"]
    op.create_index("attempts_by_end", "attempts", plotted)
    op.create_index("runs_by_role", "runs", ["role", "started_at", "repo", "tokens", "money"])
    op.create_table(
        "check_failures",
        *_columns(_INT, "repo", "suite"),
        *_columns(sa.Text(), "commit", "name"),
        *_columns(sa.Text(), "tree", nullable=True),
        *_columns(sa.Boolean(), "is_flaky"),
        *_columns(_TIME, "at"),
        sa.PrimaryKeyConstraint("repo", "commit", "suite", "name", name=op.f("pk_check_failures")),
    )
    op.create_index("check_failures_by_tree", "check_failures", ["repo", "tree"])
    op.create_index("check_failures_by_time", "check_failures", ["at", "repo", "name", "is_flaky"])
    endings = op.create_table(
        "endings",
        *_columns(_INT, "repo", "number", "day"),
        *_columns(_INT, "pull", "seconds", "parent", nullable=True),
        *_columns(sa.Boolean(), "is_node"),
        *_columns(UtcTime(), "at"),
        *_columns(AnyText(), "outcome", "title", "words", "people"),
        *_columns(AnyText(), "target", "commit", "merged_by", nullable=True),
        *_columns(JsonText(), "asked_by", "approved_by", "failed_gates"),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_endings")),
    )
    op.create_index("endings_by_time", "endings", ["at", "repo", "number", "outcome", "is_node"])
    op.create_index("endings_by_day", "endings", ["day", "is_node", "repo", "seconds"])
    _tell_stages()
    _tell_beginnings()
    _tell_endings(endings)
    _judge_the_open_again()


def _tell_stages() -> None:
    """Its runs show how far an attempt got. With a commit and none, that is not known."""
    attempts = _table("attempts", "state", "ended_in", "commit", "test_run", "verifier_run")
    stage = sa.case(
        (attempts.c.verifier_run.is_not(None), "verify"),
        (attempts.c.test_run.is_not(None), "gate1"),
        (attempts.c.commit.is_(None), "build"),
        else_="",
    )
    unaccepted = attempts.c.state.in_(("failed", "blocked", "escalated"))
    op.execute(attempts.update().where(unaccepted).values(ended_in=stage))


def _tell_beginnings() -> None:
    """When the App first heard of each, which is all that the store knows."""
    firsts = []
    for name, number, at in (("attempts", "node", "created_at"), ("heads", "number", "at")):
        rows = _table(name, "repo", number, at)
        own = (rows.c.repo == _CHANGES.c.repo, rows.c[number] == _CHANGES.c.number)
        firsts.append(sa.select(sa.func.min(rows.c[at])).where(*own).scalar_subquery())
    op.execute(_CHANGES.update().values(began_at=sa.func.coalesce(*firsts)))


def _tell_endings(endings: sa.Table) -> None:
    db, changes = op.get_bind(), _CHANGES
    named = ("id", "repo", "number", "state", "commit", "merged_by")
    landings = _table("landings", *named, facts=JsonText(), ended_at=UtcTime())
    done = sa.select(landings).where(landings.c.commit.is_not(None), landings.c.state != "refused")
    key = sa.tuple_(changes.c.repo, changes.c.number)
    ended = sa.select(changes).where(changes.c.state.in_(_ENDED)).order_by(*key.clauses)
    after = (0, 0)
    while rows := db.execute(ended.where(key > after).limit(_BATCH)).all():
        merged = [(row.repo, row.number) for row in rows if row.state == "landed"]
        theirs = done.where(sa.tuple_(landings.c.repo, landings.c.number).in_(merged))
        found = {(one.repo, one.number): one for one in db.execute(theirs.order_by(landings.c.id))}
        made = [ending_of(row, found.get((row.repo, row.number))) for row in rows]
        db.execute(endings.insert(), made)
        after = (rows[-1].repo, rows[-1].number)


def _judge_the_open_again() -> None:
    """Only a pass over a change can say whom it waits for."""
    changes, backlog = _CHANGES, _table("backlog", "repo", "number", "active_at", "added_at")
    listed = sa.exists().where(
        backlog.c.repo == changes.c.repo, backlog.c.number == changes.c.number
    )
    rows = sa.select(
        changes.c.repo, changes.c.number, changes.c.updated_at, sa.literal(now(), UtcTime())
    ).where(changes.c.state.not_in(_ENDED), ~listed)
    op.execute(backlog.insert().from_select(list(backlog.c), rows))
