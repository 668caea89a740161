"""Keeps exceptions, and the signed records of them and of the controls."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "records",
        sa.Column("id", _INT, nullable=False),
        sa.Column("repo", _INT, nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("subject", "path", "signed")),
        sa.Column("published", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_records")),
    )
    op.create_index("records_by_subject", "records", ["repo", "subject"])
    op.create_index("records_by_state", "records", ["repo", "published"])
    texts = ("branch", "commit", "cause", "title", "state", "explanation")
    op.create_table(
        "exceptions",
        sa.Column("id", _INT, nullable=False),
        sa.Column("repo", _INT, nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        *(sa.Column(name, sa.Text()) for name in ("by", "explained_by", "accepted_by")),
        *(sa.Column(name, _INT) for name in ("pull", "thread", "shown_by")),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("has_own_issue", "announced")),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("faults", "involved")),
        *(sa.Column(name, _TIME, nullable=False) for name in ("happened_at", "created_at")),
        *(sa.Column(name, _TIME) for name in ("explained_at", "accepted_at")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exceptions")),
    )
    op.create_index("exceptions_by_state", "exceptions", ["state", "repo"])
    op.create_index("exceptions_by_thread", "exceptions", ["repo", "thread"])
    op.create_table(
        "watched_targets",
        sa.Column("repo", _INT, nullable=False),
        sa.Column("lands_on", sa.Text(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("is_in_doubt", sa.Boolean(), nullable=False),
        sa.Column("waiting_for", sa.Text()),
        sa.Column("waiting_since", _TIME),
        *(sa.Column(name, _TIME, nullable=False) for name in ("began_at", "rewrites_read_at")),
        sa.Column("last_act", _INT, nullable=False),
        sa.PrimaryKeyConstraint("repo", "lands_on", name=op.f("pk_watched_targets")),
    )
    op.create_table(
        "exception_replies",
        sa.Column("act", _INT, autoincrement=False, nullable=False),
        *(sa.Column(name, _INT, nullable=False) for name in ("repo", "thread", "answers")),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("text", "action")),
        sa.Column("posted", sa.Boolean(), nullable=False),
        sa.Column("comment", _INT),
        sa.PrimaryKeyConstraint("act", name=op.f("pk_exception_replies")),
    )
    op.create_index("exception_replies_by_state", "exception_replies", ["repo", "posted"])
    op.add_column(
        "evidence", sa.Column("judged", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index("evidence_to_judge", "evidence", ["repo", "judged"])
    op.create_index("acts_by_kind", "acts", ["repo", "kind"])
