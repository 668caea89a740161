"""Tells workers on other machines that there is work, so that they need not poll quickly."""

import threading

import psycopg
import structlog
from sqlalchemy import text
from sqlalchemy.orm import Session

from ledger.store import NETWORK_LIMITS, Store

CHANNEL = "foureyes_jobs"
RECONNECT_SECONDS = 2.0

log = structlog.get_logger()


def announce(db: Session) -> None:
    """PostgreSQL sends this when the transaction commits."""
    db.execute(text(f"NOTIFY {CHANNEL}"))


def listen(store: Store, heard: threading.Event, stopping: threading.Event) -> None:
    url = store.url.set(drivername="postgresql").render_as_string(hide_password=False)
    while not stopping.is_set():
        try:
            with psycopg.connect(url, autocommit=True, **NETWORK_LIMITS) as link:
                link.execute(f"LISTEN {CHANNEL}")
                while not stopping.is_set():
                    for _ in link.notifies(timeout=1):
                        heard.set()
        except psycopg.Error as error:
            log.warning("database_unreachable", error=str(error))
            stopping.wait(RECONNECT_SECONDS)
