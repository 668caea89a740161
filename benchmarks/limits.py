"""A first installation on 100 repositories with 3,000 open pull requests, under GitHub's limits.

python -m benchmarks.limits [--repositories 100] [--hours 3]

The App has its default pacing. Whenever it rests, the clock moves to its next timer. Landings are
asked for while it is busy, and one is timed once the backlog is set aside, for comparison.
"""

import argparse
import tempfile
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

from sqlalchemy import delete, func, select

from benchmarks.scale import fill, write_history
from github_app.trial.stage import Stage
from ledger.backlog import Backlog
from ledger.schedule import is_idle
from ledger.work import Change
from simulator.http.limits import SECONDARY
from tests.support.lines import MERGE, NO_CHECKS

BRANCHES = [f"change-{number}" for number in range(30)]
AS_ON_GITHUB = {"FOUREYES_WRITE_INTERVAL": "1", "FOUREYES_WRITES_PER_HOUR": "500"}
LANDING_EVERY_SECONDS = 40


def time_landing(repo):
    pull = repo.pulls[0]
    pull.approve()
    began = time.monotonic()
    pull.label(MERGE)
    while not repo.sim.state.merged:
        time.sleep(0.05)
    return time.monotonic() - began


def peaks(spent):
    """The most that was spent within any window of each secondary limit."""
    for kind, seconds, most in SECONDARY:
        costs = [(at, cost[kind]) for at, cost in spent if kind in cost]
        peak = total = first = 0
        for at, cost in costs:
            total += cost
            while costs[first][0] <= at - seconds:
                total, first = total - costs[first][1], first + 1
            peak = max(peak, total)
        yield f"{kind} in {seconds} s: {peak} of {most}"


def play(stage, repos, hours):
    installation, spent, hourly, landings = stage.github.installation(), {}, Counter(), []
    end, due = stage.now() + timedelta(hours=hours), time.monotonic() + 5
    while stage.now() < end:
        spent |= dict(list(installation.spent))
        hourly |= Counter(dict(installation.requests_used))
        if is_idle(stage.store, stage.now()):
            stage.reach_timer(timedelta(hours=1))
        elif time.monotonic() > due:
            landings.append(time_landing(repos.pop()))
            due = time.monotonic() + LANDING_EVERY_SECONDS
        stage.app.check_alive()
        time.sleep(0.2)
    with stage.store.read() as db:
        judged, left = (
            db.scalar(select(func.count()).select_from(one)) for one in (Change, Backlog)
        )
    print(f"After {hours} h: {judged} judged, {left} waiting")
    print(
        "Peaks:", *peaks(sorted(spent.items())), f"in an hour: {dict(hourly)} of 5000", sep="\n  "
    )
    print(f"Requests refused for a limit: {stage.github.world.refused_for_limits} (target: 0)")
    return landings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repositories", type=int, default=100)
    parser.add_argument("--hours", type=float, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        stage = Stage(Path(directory) / "stage", AS_ON_GITHUB)
        write_history(history := Path(directory) / "history", NO_CHECKS, BRANCHES)
        with stage.people.unsettled(settle=False):
            stage.github.switches.webhooks("lose")
            stage.github.pass_time(-86400)
            repos = [fill(stage, history, BRANCHES) for _ in range(options.repositories)]
            stage.github.pass_time(86400)
            stage.github.switches.webhooks("deliver")
        stage.github.world.has_secondary_limits = True
        with stage, stage.people.unsettled(settle=False):
            landings = play(stage, repos, options.hours)
            with stage.store.write() as db:
                db.execute(delete(Backlog))
            stage.settle(300)
            alone = time_landing(repos.pop())
            assert not stage.errors(), stage.errors()[0]
    print(
        f"Landings took {', '.join(f'{one:.1f}' for one in landings)} s; one at rest {alone:.1f} s"
    )
    print(f"Held up by {max(landings) - alone:.1f} s at most (target: 10 s)")


if __name__ == "__main__":
    main()
