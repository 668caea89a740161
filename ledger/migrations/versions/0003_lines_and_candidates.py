"""Gives each target a line, with candidates; and records backports and reverts."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_TIME = sa.DateTime(timezone=True)


def _columns(kind: Any, *names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names]


def _add(table: str, name: str, default: str) -> None:
    op.add_column(table, sa.Column(name, sa.Text(), nullable=False, server_default=default))


def upgrade() -> None:
    for table in ("changes", "heads", "landings"):
        _add(table, "lands_on", "")
    _add("changes", "entry", "{}")
    op.add_column("landings", sa.Column("looked_at", _TIME, nullable=True))
    _key_lines_by_target()
    op.create_table(
        "candidates",
        *_columns(_INT, "id", "repo", "number"),
        *_columns(sa.Text(), "lands_on", "members", "tip", "tree", "state", "reason"),
        *_columns(sa.Text(), "required", "checks", "verdict"),
        *_columns(sa.Text(), "commit", "branch", nullable=True),
        *_columns(_INT, "pull", nullable=True),
        *_columns(sa.Boolean(), "is_scout", "is_open", "has_begun", "is_spent"),
        *_columns(_TIME, "created_at", "looked_at"),
        *_columns(_TIME, "ended_at", nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_candidates")),
    )
    for name, column in (("tree", "tree"), ("commit", "commit"), ("age", "created_at")):
        op.create_index(f"candidates_by_{name}", "candidates", ["repo", column])
    op.create_table(
        "ports",
        *_columns(_INT, "repo", "original"),
        *_columns(sa.Text(), "act", "kind", "target", "by", "barred", "before", "after"),
        *_columns(sa.Text(), "title", "body"),
        *_columns(sa.Text(), "branch", nullable=True),
        *_columns(_INT, "opened", nullable=True),
        *_columns(_TIME, "at"),
        sa.PrimaryKeyConstraint("repo", "act", name=op.f("pk_ports")),
    )
    # Each repository lacks the label `foureyes:urgent`.
    op.execute(
        sa.table("sweeps", sa.column("has_labels", sa.Boolean())).update().values(has_labels=False)
    )


def _key_lines_by_target() -> None:
    """SQLite cannot change a primary key, so the table is made anew."""
    db = op.get_bind()
    rows = db.execute(sa.Table("lines", sa.MetaData(), autoload_with=db).select()).mappings().all()
    op.drop_table("lines")
    lines = op.create_table(
        "lines",
        *_columns(_INT, "repo"),
        *_columns(sa.Text(), "lands_on", "state", "set_aside", "memory", "places", "alone"),
        *_columns(sa.Text(), "fallback", "turns"),
        *_columns(sa.Text(), "trunk", "waits_for", nullable=True),
        *_columns(_INT, "front", "stop_issue", nullable=True),
        *_columns(_TIME, "since", "deadline", nullable=True),
        sa.PrimaryKeyConstraint("repo", "lands_on", name=op.f("pk_lines")),
    )
    empty = {"lands_on": "", "places": "{}", "alone": "{}", "fallback": "{}", "turns": "[]"}
    for row in rows:
        memory = json.dumps({"chain": [row["front"]] if row["front"] else []})
        db.execute(lines.insert().values(**row, **empty, memory=memory))
