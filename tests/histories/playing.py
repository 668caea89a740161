"""Playing one history against a running App."""

from collections import Counter
from dataclasses import dataclass

from github_app.trial.people.client import ApiError
from tests.histories.cast import Cast
from tests.histories.ending import Ending

# As when someone approves their own pull request, or takes off a label that is not there.
REFUSALS = (403, 404, 405, 409, 422)


@dataclass
class Outcome:
    faults: list[str]
    counts: Counter


def play(stage, steps):
    cast, log_start = Cast(stage), stage.log_path.stat().st_size
    try:
        for name, *arguments in steps:
            _take(cast, name, arguments)
        unlanded = Ending(cast).play()
        oracle = cast.oracle
        faults = [*oracle.faults, *map(_stalled, unlanded), *stage.github.crashes]
        faults += [f"The App logged {error}" for error in stage.errors(log_start)]
    finally:
        _clear(stage, cast)
    counts = Counter(histories=1, steps=len(steps), merges=oracle.merges, ci_runs=oracle.runs)
    counts.update(merging=oracle.merges > 0, agent_runs=oracle.agent_runs, failures=bool(faults))
    return Outcome(faults, counts)


def _take(cast, name, arguments):
    with cast.stage.people.unsettled():
        try:
            getattr(cast, name)(*arguments)
        except ApiError as error:
            if error.status not in REFUSALS:
                raise


def _stalled(pull):
    said = pull.checks.get("foureyes/stack")
    return f"#{pull.number} is ready and has not landed. The App says: {said}"


def _clear(stage, cast):
    github = stage.github
    if cast.oracle:
        with github.world.lock:
            github.world.listeners.remove(cast.oracle.hear)
        cast.sim.calm()
        cast.repo.api("DELETE", "")
    for record in (github.requests, github.webhooks.log, github.crashes):
        record.clear()
    github.installation().window_ends = 0
