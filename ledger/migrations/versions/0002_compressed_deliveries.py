"""Compresses the webhooks that wait, and says what a queued run lacks."""

import sqlalchemy as sa
from alembic import op
from zstandard import compress

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    db = op.get_bind()
    deliveries = sa.table("deliveries", sa.column("id"), sa.column("body", sa.LargeBinary))
    for waiting in db.scalars(sa.select(deliveries.c.id).where(deliveries.c.body != b"")).all():
        chosen = deliveries.c.id == waiting
        body = db.execute(sa.select(deliveries.c.body).where(chosen)).scalar_one()
        db.execute(deliveries.update().where(chosen).values(body=compress(body)))

    op.add_column("runs", sa.Column("lacks", sa.Text(), nullable=True))
    runs = sa.table("runs", sa.column("state"), sa.column("note"), sa.column("lacks"))
    for lack in ("capacity", "tokens"):
        noted = (runs.c.state == "queued") & runs.c.note.startswith(f"Waiting for {lack}:")
        db.execute(runs.update().where(noted).values(lacks=lack))
