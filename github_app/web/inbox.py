"""Stores webhooks in groups: all that arrive during one commit share the next."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from ledger import deliveries
from ledger.deliveries import BURST_SECONDS, Arrival
from ledger.jobs import Jobs
from ledger.store import Store

GROUP_DELIVERIES = 200
LOOP_TURNS = 2  # one reads a request, and the next runs its route


class Inbox:
    def __init__(self, store: Store, jobs: Jobs) -> None:
        self._store = store
        self._jobs = jobs
        self._waiting: list[tuple[Arrival, asyncio.Future[None]]] = []
        self._writer: asyncio.Task[None] | None = None
        # Its own thread, so that slow pages cannot keep webhooks waiting.
        self._thread = ThreadPoolExecutor(1, "inbox")

    async def put(self, arrival: Arrival) -> None:
        """Returns once the delivery, and the wake-up of its intake, are on disk."""
        stored = asyncio.get_running_loop().create_future()
        self._waiting.append((arrival, stored))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())
        await stored

    async def _write_all(self) -> None:
        while group := await self._next_group():
            commit = self._thread.submit(self._commit, [arrival for arrival, _ in group])
            (error,) = await asyncio.gather(asyncio.wrap_future(commit), return_exceptions=True)
            for _, stored in group:
                if stored.cancelled():
                    continue
                if error is None:
                    stored.set_result(None)
                else:
                    stored.set_exception(error)

    async def _next_group(self) -> list[tuple[Arrival, asyncio.Future[None]]]:
        """The loop first reads all that has come, since threads that overlap slow each other."""
        count = -1
        while count < (count := len(self._waiting)) < GROUP_DELIVERIES:
            for _ in range(LOOP_TURNS):
                await asyncio.sleep(0)
        group, self._waiting = self._waiting[:GROUP_DELIVERIES], self._waiting[GROUP_DELIVERIES:]
        return group

    def _commit(self, arrivals: list[Arrival]) -> None:
        with self._store.write() as db:
            repos = {new.repo for new in deliveries.receive(db, arrivals) if new.body}
            pause = BURST_SECONDS if repos and deliveries.in_a_burst(db) else 0
            for repo in repos:
                self._jobs.wake(db, f"intake:{repo}", after=pause)
