import asyncio

import pytest

from github_app.web.inbox import GROUP_DELIVERIES, Inbox
from ledger import deliveries
from ledger.deliveries import BURST_DELIVERIES, Arrival
from ledger.jobs import is_idle
from ledger.schedule import Job
from tests.support.stores import until


@pytest.mark.store
def test_a_burst_larger_than_one_group_reaches_every_intake_in_order(site):
    _, services = site()
    store, handled = services.store, {"1": [], "2": []}

    def intake(repo):
        with store.write() as db:
            batch = deliveries.pending(db, int(repo), limit=1000)
            deliveries.mark_done(db, *batch)
        handled[repo] += [int(delivery.guid) for delivery in batch]

    async def burst():
        inbox = Inbox(store, services.jobs)
        await asyncio.gather(*(inbox.put(Arrival(str(n), "push", 1 + n % 2, b"{}")) for n in sent))

    sent = range(GROUP_DELIVERIES + 50)
    services.jobs.start({"intake": intake})
    asyncio.run(burst())
    until(lambda: is_idle(store))
    assert handled == {"1": list(sent[::2]), "2": list(sent[1::2])}


@pytest.mark.store
@pytest.mark.parametrize(
    ("count", "body", "waits"),
    [(BURST_DELIVERIES - 2, b"{}", False), (BURST_DELIVERIES, b"{}", True), (99, b"", False)],
    ids=["too few", "a burst", "echoes are no burst"],
)
def test_intake_gives_way_to_a_burst(site, monkeypatch, count, body, waits):
    monkeypatch.setattr(deliveries, "BURST_SECONDS", 60)
    _, services = site()
    with services.store.write() as db:
        deliveries.receive(db, [Arrival(str(n), "push", 1, body) for n in range(count)])
    asyncio.run(Inbox(services.store, services.jobs).put(Arrival("last", "push", 1, b"{}")))
    with services.store.read() as db:
        job = db.get(Job, "intake:1")
    assert (job.timer_at is not None, job.ticket is None) == (waits, waits)
