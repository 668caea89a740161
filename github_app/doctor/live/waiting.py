"""Waiting for people, the App and GitHub, each time with a limit."""

import time
from collections.abc import Callable, Sequence
from datetime import timedelta

from sqlalchemy import func, select

from forge.errors import RateLimited, Unavailable
from forge.mirror import RemoteError
from ledger.base import now
from ledger.schedule import Worker
from ledger.store import Store

SHORTEST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 5.0
QUIET_SECONDS = 60
NOT_RUNNING = (
    "The App is not running: no worker has written to its database lately. Start `foureyes serve`,"
    " and run this command with the same settings."
)

Lacking = Callable[[], Sequence[str]]
"""Says what has not happened yet."""


class Stopped(Exception):
    """Says why the rehearsal cannot go on."""


def app_is_running(store: Store, worker_timeout: float) -> bool:
    with store.read() as db:
        beat = db.scalar(select(func.max(Worker.beat_at)))
    return beat is not None and now() - beat < timedelta(seconds=worker_timeout)


def poll(lacking: Lacking, seconds: float) -> Sequence[str]:
    """What is still lacking at the end. It outlasts an outage, as the App does."""
    began = time.monotonic()
    while True:
        try:
            left = lacking()
        except (Unavailable, RateLimited, RemoteError) as error:
            left = [f"GitHub does not answer: {error}"]
        waited = time.monotonic() - began
        if not left or waited >= seconds:
            return left
        time.sleep(min(SHORTEST_PAUSE_SECONDS + waited / 10, LONGEST_PAUSE_SECONDS))


class Waiter:
    def __init__(
        self, minutes: float, is_running: Callable[[], bool], say: Callable[[str], None]
    ) -> None:
        self._minutes = minutes
        self._is_running = is_running
        self.say = say

    def ask(self, request: str, what: str, lacking: Lacking) -> None:
        self.say(f"\nYour turn. {request}\n")
        self.until(what, lacking)

    def until(self, what: str, lacking: Lacking) -> None:
        told: Sequence[str] = ()
        told_at = time.monotonic()

        def look() -> Sequence[str]:
            nonlocal told, told_at
            if not self._is_running():
                raise Stopped(NOT_RUNNING)
            left = lacking()
            # The App may want something more of a person, such as a second approval.
            if left and left != told and time.monotonic() - told_at > QUIET_SECONDS:
                told, told_at = left, time.monotonic()
                self.say("\n".join(f"        {line}" for line in left))
            return left

        self.say(f"Waiting up to {self._minutes:g} min for {what}.")
        if left := poll(look, self._minutes * 60):
            opening = f"Gave up on {what} after {self._minutes:g} min. --wait allows more."
            raise Stopped("\n".join([opening, *left]))
