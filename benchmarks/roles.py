"""What each role adds to the work, and whether the trials run side by side.

python -m benchmarks.roles [--seconds 8]

First each role's containers, with a gateway, for an agent that does next to nothing; a judge runs
one command on the candidate. Then whole attempts through the App, in which the run of the new tests
on the base and the Tester each sleep for that many seconds.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks.attempt import bare, timed
from github_app.doctor.scratch import ScratchRepository
from policies.runs.roles import ROLES, is_a_judge
from sandbox.containers import Sandbox
from tests.support.builds import APPROVE, BUILD, agents, runs, task
from tests.support.containers import IMAGE
from tests.support.harness import running_stage
from tests.support.model_server import ModelServer

ROUNDS = 3


def each_role() -> None:
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        scratch = ScratchRepository(Path(folder, "git"), Sandbox("benchmark"), IMAGE)
        scratch.providers, commit = server.providers, scratch.commit({"a": "x"})

        def run(role: str) -> None:
            agent = {
                "command": "/task/candidate true" if is_a_judge(role) else "true",
                "model": "m",
            }
            policy = dict.fromkeys(ROLES[role].agents[:1], agent)
            result = scratch.run(role, commit, policy, commands=["true"])
            assert result.outcome in ("finished", "passed") and not result.exit_code, result
            scratch.sandbox.wait_until_tidy()

        print(f"One bare `docker run`: {timed(bare) / 3:.2f} s")
        for role, traits in ROLES.items():
            seconds = statistics.median(timed(run, role) for _ in range(ROUNDS))
            print(f"{traits.title}: {seconds:.2f} s")


def side_by_side(seconds: int) -> None:
    tester = {"command": f"/task/candidate sleep {seconds}; {APPROVE}"}
    # Only the run on the base has the new test without the new code.
    tests = {"unit": f"test -e src/new || sleep {seconds}"}
    with running_stage() as stage:

        def attempt(*, red: bool, tried: bool) -> float:
            builder = "touch src/new" + "; touch src/test_new.py" * red
            policy = agents(builder, APPROVE, tests=tests, **({"tester": tester} if tried else {}))
            issue = task(stage.people.create_repo({"src/a": "x"}, policy)).label(BUILD)
            first, *_, last = runs(stage, issue)
            assert issue.pull
            return (last.ended_at - first.created_at).total_seconds()

        attempt(red=False, tried=False)
        neither = attempt(red=False, tried=False)
        for name, red, tried in (
            ("New tests", True, False),
            ("Tester", False, True),
            ("Both", True, True),
        ):
            print(
                f"{name}: {attempt(red=red, tried=tried) - neither:.1f} s more than {neither:.1f} s"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--seconds", type=int, default=8)
    seconds = parser.parse_args().seconds
    each_role()
    side_by_side(seconds)
