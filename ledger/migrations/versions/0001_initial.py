"""The first tables. Written by scripts/regenerate-migration."""

import sqlalchemy as sa
from alembic import op

from ledger.migrations.append_only import protect_journal

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "journal",
        sa.Column(
            "seq",
            sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
            autoincrement=False,
            nullable=False,
        ),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("repo", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("node", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=True),
        sa.Column("issue", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=True),
        sa.Column("pull", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=True),
        sa.Column("attempt", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=True),
        sa.Column("run", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=True),
        sa.Column("data", sa.Text(), nullable=False),
        sa.Column("previous", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("seq", name=op.f("pk_journal")),
    )
    op.create_index(
        op.f("ix_journal_repo_issue_seq"), "journal", ["repo", "issue", "seq"], unique=False
    )
    op.create_index(
        op.f("ix_journal_repo_kind_seq"), "journal", ["repo", "kind", "seq"], unique=False
    )
    op.create_index(
        op.f("ix_journal_repo_node_seq"), "journal", ["repo", "node", "seq"], unique=False
    )
    op.create_index(
        op.f("ix_journal_repo_pull_seq"), "journal", ["repo", "pull", "seq"], unique=False
    )
    op.create_index(
        op.f("ix_journal_repo_run_seq"), "journal", ["repo", "run", "seq"], unique=False
    )
    op.create_index(op.f("ix_journal_repo_seq"), "journal", ["repo", "seq"], unique=False)
    op.create_table(
        "journal_bodies",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("hash", name=op.f("pk_journal_bodies")),
    )
    protect_journal()
