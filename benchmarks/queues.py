"""The real `plan_line` in a discrete-event model of merge queues, beside its peers.

python -m benchmarks.queues MODEL.py [--seeds 300] [--first 0] [--loads 2x5 ...] [KEY=VALUE ...]

The model is not part of the project. It needs `World`, `LOADS`, `POLICIES` and `measure`, and its
trees are bit masks of changes. KEY=VALUE sets a field of its `World`, such as `bad=0.1`.
"""

import argparse
import importlib.util
import sys
from ast import literal_eval
from dataclasses import replace
from functools import partial

from policies.line.plan import Entrant, Memory, Result, plan_line

OURS = "foureyes"
PEERS = ("github-slots", "zuul", "submitqueue")
PASSED, RUNNING, UNKNOWN = Result("passed"), Result("running"), Result()


def play(lane, slots):
    """One of the model's policies: it settles what it can, and names the runs that it wants."""
    sim = lane.sim
    memory, scouted = getattr(lane, "remembered", (Memory(), set()))

    def result(spot):
        if lane.result.get(spot.tree):
            return PASSED
        found = RUNNING if spot.tree in sim.running else UNKNOWN
        failures = lane.fails.get(spot.tree)
        return found._replace(failures=failures) if failures else found

    while True:
        scouted = {tree for tree in scouted if tree & sum(lane.queue) & ~lane.cleared}
        doubted = [tree for tree in scouted if lane.result.get(tree) is False]
        entrants = []
        for change in lane.queue:
            waits_for = sim.below[change] & ~lane.trunk
            parent = 1 << waits_for.bit_length() - 1 if waits_for else None
            history = "doubted" if any(change & tree for tree in doubted) else "untried"
            entrants.append(
                Entrant(change, parent, history="passed" if change & lane.cleared else history)
            )
        plan = plan_line(entrants, lane.trunk, memory, int.__or__, result, slots=slots, retries=1)
        memory = plan.memory
        scouted |= {scout.tree for scout in memory.scouts}
        if plan.rejected:
            lane.leave(plan.rejected.number, plan.rejected.onto)
        elif plan.front:
            lane.land(plan.chain[0].tree)
        else:
            lane.remembered = memory, scouted
            return [(0, spot.tree) for spot in plan.runs]


def load(path):
    spec = importlib.util.spec_from_file_location("queue_model", path)
    model = sys.modules["queue_model"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(model)
    model.POLICIES[OURS] = partial(play), True
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("world", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--seeds", type=int, default=300)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--loads", nargs="*", metavar="RATExSLOTS", help="A rate of 0 is a burst.")
    parser.add_argument("--peers", nargs="*", default=PEERS)
    options = parser.parse_args()
    model, seeds = load(options.model), range(options.first, options.first + options.seeds)
    given = {key: literal_eval(value) for key, value in (one.split("=") for one in options.world)}
    loads = [tuple(map(int, one.split("x"))) for one in options.loads or ()] or model.LOADS

    print(
        f"{len(seeds)} seeds from {seeds[0]}: median / 95th percentile in minutes, CI per landing"
    )
    for rate, slots in loads:
        world = replace(model.World(**given), rate=rate, slots=slots)
        found = {name: model.measure(world, name, seeds) for name in (*options.peers, OURS)}
        print(f"{f'{rate} an hour' if rate else 'A burst'}, {slots} slots")
        for name, (median, p95, spent, _) in found.items():
            print(f"  {name:<14}{median:>6.0f} /{p95:>5.0f}{spent:>7.2f}")
        ours = found.pop(OURS)
        if found:
            best = min(found.values(), key=lambda figures: figures[1])
            ratios = f"wait {ours[1] / best[1]:.2f}, CI {ours[2] / best[2]:.2f}"
            print(f"  Against the best peer: {ratios} (target 1.1 each)", flush=True)
        if (rate, slots) == (30, 20) and (github := found.get("github-slots")):
            print(f"  Against GitHub's queue: {ours[1] / github[1]:.2f} (target 0.4)", flush=True)


if __name__ == "__main__":
    main()
