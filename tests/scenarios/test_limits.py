"""Judging many pull requests stays within GitHub's limits, and leaves room for a landing."""

import pytest

from github_app.trial.people.organisation import as_yaml
from policies.config import POLICY_PATH
from tests.support.harness import in_time
from tests.support.lines import NO_CHECKS, READY, ask


@pytest.mark.store
def test_a_first_policy_judges_the_recently_active_first_and_a_landing_does_not_wait(
    repo, new_stage
):
    stage = new_stage({"FOUREYES_WRITES_PER_HOUR": "40"})
    r = repo(stage=stage)
    with r.unsettled():
        pulls = [r.open_pull({f"{number}": "1"}) for number in range(12)]
    for pull in pulls[:2]:
        stage.advance(5)
        pull.comment("Still here.")
    stage.advance(3600)
    stage.github.world.has_secondary_limits = True

    r.commit({POLICY_PATH: as_yaml(NO_CHECKS)})

    judged = [pull for pull in pulls if READY in pull.checks]
    assert judged[:2] == pulls[:2] and 4 <= len(judged) <= 8
    waiting = next(pull for pull in pulls if pull not in judged)
    ask(waiting)
    assert waiting.merged
    stage.advance(3600)
    assert in_time(stage, lambda: all(READY in pull.checks for pull in pulls), 3700)
    assert stage.github.world.refused_for_limits == 0
