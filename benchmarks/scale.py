"""An event with 20 open pull requests and with 2,000 in 100 repositories; then an idle hour.

python -m benchmarks.scale [--repositories 100] [--events 15] [--period 15]

The App judges the first 20 itself. The others are real on the simulator, but their rows in the
store are copies of one that it judged, since judging them all would take too long.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

from sqlalchemy import func, select

from github_app.trial.people.organisation import POLICY_PATH, as_yaml
from github_app.trial.stage import Stage
from handlers.sweep.repo import SAME_SECOND
from handlers.sweep.watch import WATCH_SECONDS
from ledger.base import now
from ledger.work import Change, Repo, Sweep, Trunk
from policies.config.operator import Operator
from simulator.state.world import REQUESTS_PER_HOUR

PULLS_EACH = 20
BRANCHES = [f"change-{number}" for number in range(PULLS_EACH)]
POLICY = {"version": 1, "required_checks": ["ci"]}
HOUR = 3600
AGE = timedelta(days=1)


def write_history(directory, policy=POLICY, branches=BRANCHES):
    def commit(branch, path, text, parent=""):
        return (
            f"commit refs/heads/{branch}\ncommitter Dev <dev@example.com> 0 +0000\ndata 1\n.\n"
            f"{parent}M 644 inline {path}\ndata {len(text)}\n{text}\n"
        )

    script = commit("main", POLICY_PATH, as_yaml(policy))
    script += "".join(commit(name, name, name, "from refs/heads/main\n") for name in branches)
    subprocess.run(["git", "init", "--quiet", "--bare", directory], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=directory, input=script.encode())


def fill(stage, history, branches=BRANCHES):
    with stage.people.unsettled(settle=False):
        repo = stage.people.create_empty_repo()
        repo.git(history, "push", repo.clone_url, "main", by="developer")
        repo.git(history, "push", repo.clone_url, *branches, by="developer")
        for name in branches:
            repo.api("POST", "/pulls", {"title": name, "head": name, "base": "main"}, "developer")
    return repo


def grow(stage, history, first, count):
    stage.app.stop()
    stage.github.switches.webhooks("lose")
    stage.github.pass_time(-AGE.total_seconds())
    repos = [fill(stage, history) for _ in range(count)]
    stage.github.pass_time(AGE.total_seconds())
    stage.github.switches.webhooks("deliver")
    with stage.store.write() as db:
        model = asdict(db.get_one(Change, (first.id, PULLS_EACH)))
        installation = stage.github.installation().id
        for repo in repos:
            tips = repo.sim.state.branches
            db.add(
                Repo(id=repo.id, installation=installation, full_name=repo.full_name, trunk="main")
            )
            db.add(Sweep(repo=repo.id, watermark=now(), has_labels=True))
            db.add(Trunk(repo=repo.id, commit=tips["main"]))
            for number, name in enumerate(BRANCHES, 1):
                own = {"number": number, "pull": number, "branch": name, "head": tips[name]}
                db.add(Change(**model | own | {"repo": repo.id}))
    stage.start()
    stage.settle(900)


def time_events(stage, repo, count):
    """From a push to the App's last check on the new head. The first warms it up."""
    seconds, requests = [], []
    for pull in repo.pulls[: count + 1]:
        with repo.unsettled():
            sha = repo.write_commit({"more": str(now())}, "More", pull.head, "developer")
            path, before = f"/git/refs/heads/{pull.branch}", len(stage.github.requests)
            began = time.time()
            repo.api("PATCH", path, {"sha": sha}, "developer")
        made = stage.github.requests[before:]
        seconds.append(max(call.at for call in made if call.path.endswith("/check-runs")) - began)
        requests.append(len(made))
    with stage.store.read() as db:
        size = db.scalar(select(func.count()).select_from(Change))
    median = statistics.median(seconds[1:])
    print(
        f"{size:5} open: a push is judged in a median {median * 1000:.0f} ms"
        f" ({min(seconds[1:]) * 1000:.0f} to {max(seconds[1:]) * 1000:.0f})"
        f" with {statistics.median(requests[1:]):.0f} requests; load {os.getloadavg()[0]:.1f}",
        flush=True,
    )
    return median


def is_sweep(call):
    return call.path.endswith("/issues")


def watch_idleness(stage, repositories, period):
    """Each timer's requests in one firing, times its firings in an hour at default settings."""
    stage.app.stop()
    stage.app.env["FOUREYES_SWEEP_SECONDS"] = str(period)
    stage.github.requests.clear()
    stage.start()
    # The first round fills the cache.
    starts = [wait_for_sweeps(stage, repositories, rounds) for rounds in (1, 3)]
    calls = stage.github.requests[starts[0] : starts[1]]
    rounds = HOUR / Operator().sweep_seconds
    kinds = Counter(kind_of(call) for call in calls)
    counted = Counter(kind_of(call) for call in calls if call.status != 304)
    listings = sum(call.path == "/app/installations" for call in calls)
    factors = {
        "repositories": rounds * repositories / sum(map(is_sweep, calls)),
        "installations": rounds / max(listings, 1),
        "deliveries": HOUR / WATCH_SECONDS / max(kinds["deliveries"], 1),
    }
    print(f"Idle at a period of {period} s, scaled to {rounds:.0f} sweeps an hour:")
    for kind, factor in factors.items():
        print(f"  {kind}: {kinds[kind]} requests, {counted[kind]} not 304; times {factor:.1f}")
    total, charged = (sum(n[k] * factor for k, factor in factors.items()) for n in (kinds, counted))
    print(
        f"An idle hour: {total:.0f} requests, of which GitHub counts {charged:.0f}"
        f" (target: under {REQUESTS_PER_HOUR // 10})"
    )


def kind_of(call):
    if call.repo_id:
        return "repositories"
    return "deliveries" if "/hook/" in call.path else "installations"


def wait_for_sweeps(stage, repositories, rounds):
    while True:
        calls = list(stage.github.requests)
        swept = Counter(call.repo_id for call in calls if is_sweep(call))
        if len(swept) == repositories and min(swept.values()) >= rounds:
            return len(calls)
        stage.app.check_alive()
        time.sleep(0.2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repositories", type=int, default=100)
    parser.add_argument("--events", type=int, default=15, choices=range(1, PULLS_EACH - 1))
    parser.add_argument("--period", type=int, default=15)
    options = parser.parse_args()
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as directory, Stage(Path(directory) / "stage") as stage:
        write_history(history := Path(directory) / "history")
        first = fill(stage, history)
        stage.settle()
        small = time_events(stage, first, options.events)
        grow(stage, history, first, options.repositories - 1)
        large = time_events(stage, first, options.events)
        print(f"Ratio {large / small:.2f} (target: about 1)", flush=True)
        for _ in range(2):  # A sweep follows each of those pushes up twice, which is not idleness.
            stage.wake(f"repo:{first.id}")
            time.sleep(SAME_SECOND.total_seconds())
        watch_idleness(stage, options.repositories, options.period)
        assert not stage.errors(), stage.errors()[0]
    print(f"Took {time.monotonic() - began:.0f} s, and {sum(os.times()[:4]):.0f} s of CPU")


if __name__ == "__main__":
    main()
