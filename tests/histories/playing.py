"""Playing one history against a running App."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.histories.cast import Cast, refusable
from tests.histories.ending import Ending


@dataclass
class Outcome:
    faults: list[str]
    counts: Counter


def play(stage, steps):
    with TemporaryDirectory() as directory:
        return _play(stage, Cast(stage, Path(directory)), steps)


def _play(stage, cast, steps):
    stage.skips_pauses = True
    log_start = stage.log_path.stat().st_size
    try:
        for name, *arguments in steps:
            with stage.people.unsettled(), refusable():
                getattr(cast, name)(*arguments)
        stalls = Ending(cast).play()
        oracle = cast.oracle
        faults = [*oracle.faults, *stalls, *stage.github.crashes]
        faults += [f"The App logged {error}" for error in stage.errors(log_start)]
    finally:
        _clear(stage, cast)
    counts = Counter(histories=1, steps=len(steps), merges=oracle.merges, ci_runs=oracle.runs)
    counts.update(merging=oracle.merges > 0, agent_runs=oracle.agent_runs, failures=bool(faults))
    counts.update(candidate_runs=oracle.candidate_runs)
    return Outcome(faults, counts)


def _clear(stage, cast):
    github = stage.github
    if cast.oracle:
        with github.world.lock:
            github.world.listeners.remove(cast.oracle.hear)
        cast.sim.calm()
        with stage.people.unsettled():
            for repo in list(github.world.repos.values()):
                if cast.state in (repo, repo.parent):
                    stage.people.repo(repo.id).api("DELETE", "")
    for record in (github.requests, github.webhooks.log, github.crashes):
        record.clear()
    github.installation().window_ends = 0
