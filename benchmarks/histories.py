"""Plays seeded random histories against the App, under the oracle of tests/histories.

python -m benchmarks.histories [--count 500] [--first 0] [--steps 16] [--changes 6]
python -m benchmarks.histories --replay '[("begin", "squash", None, False), ...]' [--shrink]
"""

import argparse
import ast
import re
import time
import traceback
from collections import Counter

from tests.histories.machine import history
from tests.histories.playing import Outcome, play
from tests.support.harness import SharedStage

TALLY_EVERY = 10
KIND_WORDS = 5


def survive(keeper, steps):
    """A history that cannot be played to its end has failed, and the next gets a new App."""
    try:
        return play(keeper.get(), steps)
    except Exception:
        outcome = Outcome([traceback.format_exc()], Counter(histories=1, failures=1))
        keeper.stage = None
        keeper.close()
        return outcome


def kind(fault):
    """Its first words, without the numbers that change as steps are left out."""
    return re.findall(r"[A-Za-z]+", fault)[:KIND_WORDS]


def shrink(keeper, steps, fault):
    """Leaves out each step without which it still fails in the same way."""
    for index in reversed(range(1, len(steps))):
        shorter = steps[:index] + steps[index + 1 :]
        if kind(fault) in map(kind, survive(keeper, shorter).faults):
            steps = shorter
    return steps


def tally(counts, seconds):
    return (
        f"{counts['histories']} histories ({counts['merging']} with a merge by the App),"
        f" {counts['steps']} steps, {counts['merges']} merges and {counts['ci_runs']} CI runs"
        f" ({counts['agent_runs']} of agents' work, {counts['candidate_runs']} on candidates)"
        f" checked, {counts['failures']} failures, in {seconds:.0f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--first", type=int, default=0, help="the first history's seed")
    parser.add_argument("--steps", type=int, default=16, help="after the first changes are opened")
    parser.add_argument("--changes", type=int, default=6, help="at most")
    parser.add_argument("--replay", type=ast.literal_eval, help="steps, as a failure prints them")
    parser.add_argument("--shrink", action="store_true", help="cut each failing history down")
    options = parser.parse_args()
    seeds = range(options.first, options.first + (1 if options.replay else options.count))
    counts, began = Counter(), time.monotonic()
    with SharedStage() as keeper:
        for seed in seeds:
            steps = options.replay or history(seed, options.steps, options.changes)
            outcome = survive(keeper, steps)
            counts.update(outcome.counts)
            if outcome.faults:
                print(f"History {seed} failed: {steps}", *outcome.faults, sep="\n  ", flush=True)
                if options.shrink:
                    print(f"  Cut down: {shrink(keeper, steps, outcome.faults[0])}", flush=True)
            if counts["histories"] % TALLY_EVERY == 0 or seed == seeds[-1]:
                print(tally(counts, time.monotonic() - began), flush=True)
    raise SystemExit(1 if counts["failures"] else 0)


if __name__ == "__main__":
    main()
