"""What it costs to land a deep stack one pull request at a time, with many checks on each head.

python -m benchmarks.deep_stack [--depth 25] [--checks 32]
"""

import argparse
import re
import statistics
import time
from collections import Counter

from tests.support.harness import running_stage, workflow

# Checks end one by one, or the App could read them all at once and seem thriftier than it is.
JOB_SECONDS = 0.04
LANDING_SECONDS = 900


class Stopwatch:
    """From the last green check on a head to the App's request to merge it."""

    def __init__(self, repo):
        self.delays = []
        self._repo = repo
        self._green_at = {}
        repo.client.github.world.listeners.insert(0, self._hear)

    def watch(self, pull):
        state = self._repo.sim.state.issues[pull.number]

        def stop():
            self.delays.append(time.monotonic() - self._green_at[state.head_sha])

        self._repo.sim.before("PUT", f"{pull.path}/merge", stop)

    def _hear(self, world, event):
        if (event.name, event.action) == ("check_run", "completed"):
            check = event.payload["check_run"]
            if check["app"]["slug"] == "github-actions":
                self._green_at[check["head_sha"]] = time.monotonic()


def open_stack(stage, depth, checks):
    names = [f"check-{number}" for number in range(checks)]
    policy = {"version": 1, "required_checks": names, "approvals": {"reviewers": ["reviewer"]}}
    repo = stage.people.create_repo(workflow(*names), policy | {"line": {"parallel": 1}})
    repo.sim.ci.rule = lambda job: time.sleep(JOB_SECONDS) or True
    stage.github.requests.clear()
    pulls = []
    for number in range(depth):
        pulls.append(repo.open_pull({f"src/{number}.txt": "text"}, on=pulls[-1] if pulls else None))
    for pull in pulls:
        pull.approve()
    return repo, pulls


def land(repo, pulls):
    with repo.unsettled(settle=False):
        pulls[-1].label("foureyes:merge")
    deadline = time.monotonic() + LANDING_SECONDS
    while len(repo.sim.state.merged) < len(pulls) and time.monotonic() < deadline:
        time.sleep(0.2)
    repo.settle()


def route(request):
    path = re.sub(r"^/repos/[^/]+/[^/]+", "~", request.path)
    return f"{request.method} {re.sub(r'/(change-)?([0-9]+|[0-9a-f]{40})(?=/|$)', '/*', path)}"


def print_requests(requests, before_label):
    every, late = (Counter(map(route, part)) for part in (requests, requests[before_label:]))
    unchanged = Counter(route(request) for request in requests if request.status == 304)
    print(f"{'API requests':<50}{'from opening':>14}{'from the label':>16}{'304s in all':>13}")
    for name, count in every.most_common():
        print(f"{name:<50}{count:>14}{late[name]:>16}{unchanged[name]:>13}")
    print(f"{'All (target 1,500)':<50}{every.total():>14}{late.total():>16}{unchanged.total():>13}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=25)
    parser.add_argument("--checks", type=int, default=32)
    options = parser.parse_args()
    with running_stage() as stage:
        repo, pulls = open_stack(stage, options.depth, options.checks)
        stopwatch = Stopwatch(repo)
        # The root is green before the label, so its wait is a person's.
        for pull in pulls[1:]:
            stopwatch.watch(pull)
        requests_before, runs_before = len(stage.github.requests), len(repo.sim.ci.runs)
        land(repo, pulls)
        requests = list(stage.github.requests)
        in_order = repo.merged == pulls
        print(f"Landed {len(repo.merged)} of {len(pulls)}, all and root first: {in_order}")
        print_requests(requests, requests_before)
        further = Counter(run.pull for run in repo.sim.ci.runs[runs_before:])
        print(
            f"Further CI runs once green: {further.total()} in all,"
            f" at most {max(further.values(), default=0)} for a pull request (target 1)"
        )
        asked = [r for r in requests[requests_before:] if r.path.endswith("/requested_reviewers")]
        print(f"Approvals asked twice: {sum(r.method == 'POST' for r in asked)} (target 0)")
        if delays := stopwatch.delays:
            print(
                f"Last green check to merge request: median {statistics.median(delays):.2f} s"
                f" (target 1), longest {max(delays):.2f} s, of {len(delays)}"
            )
    raise SystemExit(0 if in_order else 1)


if __name__ == "__main__":
    main()
