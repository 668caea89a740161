import asyncio

import pytest

from github_app.web.inbox import GROUP_DELIVERIES, Inbox
from ledger import deliveries
from ledger.deliveries import Arrival
from ledger.jobs import is_idle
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
