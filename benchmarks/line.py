"""How many rounds of CI, and how many requests, the line needs.

python -m benchmarks.line [--depth 25] [--checks 32] [--rules none ours] [--cases NAME ...] [-v]

CI tests each head merged with its base, and takes 20 minutes. A round is one such wait: the clock
moves on, and every run that had begun ends.
"""

import argparse
import time
from collections import Counter

from benchmarks.deep_stack import route
from tests.support.harness import running_stage, workflow
from tests.support.lines import (
    MERGE,
    approve,
    assert_landed_as_tested,
    assert_nothing_is_left,
    green,
    import_ruleset,
)

ROUND_SECONDS = 20 * 60
SETTLE_SECONDS = 900
MOST_ROUNDS = 30
UNRELATED = 10


def stack(repo, depth, same_line=False):
    pulls = []
    for level in range(depth):
        files = {"src/shared" if same_line else f"src/{level}": f"level {level}\n"}
        pulls.append(repo.open_pull(files, on=pulls[-1] if pulls else None))
    return pulls, pulls[-1:]


def moved(repo, depth):
    found = stack(repo, depth)
    repo.commit({"moved": "1"})
    return found


def unrelated(repo, _):
    pulls = green(repo, *(f"src/{number}" for number in range(UNRELATED)))
    return pulls, pulls


# Each opens its pull requests and says which to label; with its `parallel` and its target.
CASES = {
    "stack": ("A green stack on the tip", stack, None, 0),
    "same-line": ("The same, each editing one line", lambda r, n: stack(r, n, True), None, 0),
    "moved": ("The same, after the trunk has moved", moved, "depth", 1),
    "unrelated": (f"{UNRELATED} unrelated green pull requests", unrelated, None, 2),
}


def measure(stage, case, rules, options):
    title, prepare, parallel, target = CASES[case]
    names = [f"check-{number}" for number in range(options.checks)]
    line = {"parallel": options.depth} if parallel else {}
    repo = stage.people.create_repo(workflow(*names), {"required_checks": names, "line": line})
    if rules == "ours":
        import_ruleset(repo)
    pulls, labelled = prepare(repo, options.depth)
    approve(*pulls)
    # Whatever opening them set off, such as a stack's diagrams, is over by then.
    stage.advance(ROUND_SECONDS)
    ci, requests = repo.sim.ci, stage.github.requests
    ci.hold()
    requests.clear()
    runs, began, rounds = len(ci.runs), time.monotonic(), 0
    with repo.unsettled(settle=False):
        for pull in labelled:
            pull.label(MERGE)
    stage.settle(SETTLE_SECONDS)
    while len(repo.sim.state.merged) < len(pulls) and rounds < MOST_ROUNDS:
        rounds += 1
        stage.advance(ROUND_SECONDS)
        ci.finish()
        stage.settle(SETTLE_SECONDS)
    seconds = time.monotonic() - began
    # What is still running ends too, since its webhooks can cost requests.
    ci.release()
    stage.settle(SETTLE_SECONDS)
    spent = Counter(map(route, requests))
    assert_landed_as_tested(repo, *(pulls if len(labelled) == 1 else repo.merged))
    assert_nothing_is_left(repo)
    assert len(repo.merged) == len(pulls)
    print(
        f"{title}, rules {rules}: {rounds} rounds (target {target}),"
        f" {len(ci.runs) - runs} runs begun; for each landing"
        f" {spent.total() / len(pulls):.1f} requests and {seconds / len(pulls):.2f} s",
        flush=True,
    )
    for name, count in spent.most_common() if options.verbose else ():
        print(f"  {name:<50}{count:>6}")
    repo.api("DELETE", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=25)
    parser.add_argument("--checks", type=int, default=32)
    parser.add_argument("--rules", nargs="+", choices=("none", "ours"), default=["none", "ours"])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("-v", "--verbose", action="store_true", help="list the requests")
    options = parser.parse_args()
    with running_stage() as stage:
        for rules in options.rules:
            for case in options.cases:
                measure(stage, case, rules, options)
        assert stage.errors() == []


if __name__ == "__main__":
    main()
