"""Alembic runs this, inside the transaction of whoever called it."""

from alembic import context

context.configure(transactional_ddl=True, **context.config.attributes)
context.run_migrations()
