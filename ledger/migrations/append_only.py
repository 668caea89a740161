"""Triggers by which the database itself refuses to rewrite the journal."""

from alembic import op

REFUSAL = "'the journal is append-only'"
NOT_A_REDACTION = "WHEN (NEW.content IS NOT NULL OR NEW.hash <> OLD.hash)"
FORBIDDEN = [
    ("journal", "UPDATE", ""),
    ("journal", "DELETE", ""),
    ("journal_bodies", "UPDATE", NOT_A_REDACTION),
    ("journal_bodies", "DELETE", ""),
]


def protect_journal() -> None:
    if op.get_bind().dialect.name == "sqlite":
        refuse = f"BEGIN SELECT RAISE(ABORT, {REFUSAL}); END"
    else:
        refuse = "EXECUTE FUNCTION refuse_journal_change()"
        op.execute(
            "CREATE FUNCTION refuse_journal_change() RETURNS trigger LANGUAGE plpgsql"
            f" AS $$ BEGIN RAISE EXCEPTION {REFUSAL}; END $$"
        )
        for table in ("journal", "journal_bodies"):
            op.execute(f"CREATE TRIGGER {table}_no_truncate BEFORE TRUNCATE ON {table} {refuse}")
    for table, verb, condition in FORBIDDEN:
        op.execute(
            f"CREATE TRIGGER {table}_no_{verb.lower()} BEFORE {verb} ON {table}"
            f" FOR EACH ROW {condition} {refuse}"
        )
