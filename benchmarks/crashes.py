"""SIGKILL at seeded moments across builds and landings, with lost webhooks and 502s after writes.

python -m benchmarks.crashes [--kills 100] [--seed 1]
With FOUREYES_TEST_DATABASE_URL (see scripts/postgres), two workers share PostgreSQL.
"""

import argparse
import sys
import time
from collections import Counter

from sqlalchemy import select

from ledger.work import Run
from tests.support.crashes import SETTINGS, WORKERS, Ordeal
from tests.support.harness import running_stage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    began = time.monotonic()
    with running_stage(SETTINGS, WORKERS) as stage:
        print(f"{WORKERS} worker(s); the log is {stage.log_path}", flush=True)
        ordeal = Ordeal(stage, options.seed)
        ordeal.run(options.kills)
        faults = ordeal.faults()
        sim = ordeal.repo.sim
        with stage.store.read() as db:
            runs = Counter(db.scalars(select(Run.state)))
        print(f"{options.kills} kills in {time.monotonic() - began:.0f} s: {dict(ordeal.moments)}")
        print(f"{len(ordeal.nodes)} nodes and {len(ordeal.pulls)} people's pull requests")
        print(f"{len(ordeal.repo.merged)} merged; runs: {dict(runs)}")
        failed = sum(sent.status_code != 202 for sent in sim.deliveries)
        print(f"{len(sim.deliveries)} attempts at delivery, of which {failed} failed")
        print(f"{sum(call.status == 502 for call in sim.requests)} API writes were answered 502")
        print("\n".join(faults) or "No faults.")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
