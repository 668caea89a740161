"""The database: snapshots to read, and one write transaction at a time."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session

MIGRATIONS = Path(__file__).parent / "migrations"
WRITE_LOCK = int.from_bytes(b"foureyes")
# A frozen machine must not keep the write lock, so PostgreSQL ends its session after this.
STALLED_WRITE_SECONDS = 20
SQLITE_BUSY_SECONDS = 60
# Without these, a broken link holds this process's write lock for a quarter of an hour or more.
NETWORK_LIMITS: dict[str, Any] = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
WRITER_PRAGMAS = [
    "journal_mode=WAL",
    "synchronous=FULL",  # what was acknowledged must outlast a power cut
    "foreign_keys=ON",
    "secure_delete=FAST",  # some builds would write every handled webhook again, as zeros
]

# Set while a job runs. It raises in a write transaction if the job now belongs to another worker.
fence: ContextVar[Callable[[Session], None] | None] = ContextVar("fence", default=None)


class Store:
    def __init__(self, url: str) -> None:
        self.url = database_url(url)
        self.is_sqlite = self.url.drivername == "sqlite"
        connect = _sqlite if self.is_sqlite else _postgresql
        self._reader = connect(self.url, writes=False)
        self._writer = connect(self.url, writes=True)
        self._write_lock = threading.Lock()
        self._writing_thread: int | None = None

    @contextmanager
    def read(self) -> Iterator[Session]:
        """One consistent snapshot. It waits for nobody, and cannot write."""
        with Session(self._reader, expire_on_commit=False, autoflush=False) as db:
            yield db

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Commits on leaving. All other writers wait, so call no network or git inside."""
        if self._writing_thread == threading.get_ident():
            raise RuntimeError("This thread is already writing: pass its session on instead.")
        with self._write_lock:
            self._writing_thread = threading.get_ident()
            try:
                with Session(self._writer, expire_on_commit=False) as db, db.begin():
                    if check := fence.get():
                        check(db)
                    yield db
            finally:
                self._writing_thread = None
        for callback in db.info.get("after_commit", ()):
            callback()

    def migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        if self.is_sqlite:
            # SQLite would let everyone read it. Its other files take this one's mode.
            with suppress(FileExistsError, FileNotFoundError):
                Path(str(self.url.database)).touch(0o600, exist_ok=False)
        with self.write() as db:
            config = Config(attributes={"connection": db.connection()})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()


def after_commit(db: Session, callback: Callable[[], object]) -> None:
    """Calls back once this write transaction has committed; never, if it fails."""
    db.info.setdefault("after_commit", []).append(callback)


@contextmanager
def erasing(db: Session) -> Iterator[None]:
    """What the block deletes is overwritten, where SQLite would leave it in its file."""
    if db.get_bind().dialect.name != "sqlite":
        yield
        return
    db.connection().exec_driver_sql("PRAGMA secure_delete=ON")
    yield
    db.flush()
    db.connection().exec_driver_sql("PRAGMA secure_delete=FAST")


def database_url(text: str) -> URL:
    with suppress(ArgumentError, ValueError):
        url = make_url(text)
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    raise ValueError("must be postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///PATH")


def _sqlite(url: URL, *, writes: bool) -> Engine:
    engine = create_engine(
        url,
        max_overflow=-1,
        hide_parameters=True,
        connect_args={"timeout": SQLITE_BUSY_SECONDS, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        for pragma in WRITER_PRAGMAS if writes else ["query_only=ON"]:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A deferred transaction that reads and then writes can fail at once, whatever the timeout.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _postgresql(url: URL, *, writes: bool) -> Engine:
    engine = create_engine(
        url,
        pool_size=1 if writes else 4,
        max_overflow=0 if writes else -1,  # with a cap, threads that nest reads could deadlock
        pool_pre_ping=True,
        hide_parameters=True,
        # A writer must see what committed while it waited for the lock.
        isolation_level="READ COMMITTED" if writes else "REPEATABLE READ",
        execution_options={"postgresql_readonly": not writes},
        connect_args=NETWORK_LIMITS,
    )

    def lock(connection: Connection) -> None:
        connection.exec_driver_sql(
            "SELECT set_config('idle_in_transaction_session_timeout',"
            f" '{STALLED_WRITE_SECONDS}s', true), pg_advisory_xact_lock({WRITE_LOCK})"
        )

    if writes:
        event.listen(engine, "begin", lock)
    return engine
