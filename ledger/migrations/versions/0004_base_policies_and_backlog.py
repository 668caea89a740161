"""Keeps the versions of the base policy, and the pull requests that wait to be judged again."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("trunks", sa.Column("base_policy", sa.Text(), nullable=True))
    op.create_table(
        "base_policies",
        sa.Column("id", _INT, nullable=False),
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("is_private", sa.Boolean(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=True),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("seen_at", _TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_base_policies")),
    )
    op.create_index(op.f("ix_base_policies_sha256"), "base_policies", ["sha256"])
    op.create_table(
        "backlog",
        sa.Column("repo", _INT, nullable=False),
        sa.Column("number", _INT, nullable=False),
        sa.Column("active_at", _TIME, nullable=False),
        sa.Column("added_at", _TIME, nullable=False),
        sa.Column("woken_at", _TIME, nullable=True),
        sa.PrimaryKeyConstraint("repo", "number", name=op.f("pk_backlog")),
    )
    op.create_index(op.f("ix_backlog_active_at"), "backlog", ["active_at"])
