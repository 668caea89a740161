"""A merge waits for its turn to write first, and only then takes its last look."""

import time

import pytest

from ledger.work import Act
from tests.support.lines import HOLD, NEEDS_CI, ask, merge_requests, why
from tests.support.stores import until

MOVES = {
    "hold": lambda pull: pull.label(HOLD),
    "dismissal": lambda pull: pull.dismiss(),
    "push": lambda pull: pull.push({"a": "unseen"}),
}
# The last look reads these anew, and before the pull request. Other passes keep them for a while.
RULES = "/rules/branches/main"
# Well within the time for which a merge may keep its turn.
TIME_TO_ANSWER_SECONDS = 2


def ready_but_for_ci(repo, stage):
    r = repo(None, NEEDS_CI, stage=stage)
    pull = r.open_pull({"a": "1"})
    ask(pull)
    return r, pull


def pass_ci_amid_other_writes(r, pull):
    """Four jobs have a comment to write at any time, until the last look is well over."""
    issues = [r.open_issue(f"Question {number}") for number in range(4)]
    start = len(r.sim.requests)
    with r.unsettled():
        for issue in issues:

            def ask_again(issue=issue):
                if not any(one.path.endswith(RULES) for one in r.sim.requests[start:]):
                    issue.comment("/foureyes status")

            r.sim.after("POST", f"/issues/{issue.number}/comments", ask_again, times=None)
            for _ in range(3):
                issue.comment("/foureyes status")
        pull.report_check("ci")


def test_no_write_can_come_between_the_last_look_and_the_merge(repo, paced_stage):
    r, pull = ready_but_for_ci(repo, paced_stage)
    issue = r.open_issue("A question")

    def answers():
        path = f"/issues/{issue.number}/comments"
        return [one for one in r.sim.requests if one.method == "POST" and one.path.endswith(path)]

    def give_another_job_a_write():
        before, deadline = answers(), time.monotonic() + TIME_TO_ANSWER_SECONDS
        issue.comment("/foureyes status")
        while answers() == before and time.monotonic() < deadline:
            time.sleep(0.05)

    r.sim.after("GET", RULES, give_another_job_a_write, times=None)
    with r.unsettled():
        pull.report_check("ci")

    requests = r.sim.requests
    assert requests.index(*merge_requests(r)) < requests.index(answers()[-1])


@pytest.mark.parametrize("move", MOVES)
def test_a_move_at_the_end_of_that_wait_stops_the_merge(repo, paced_stage, move):
    r, pull = ready_but_for_ci(repo, paced_stage)

    def unheard():
        r.sim.webhooks("drop")
        MOVES[move](pull)

    made = r.sim.before("GET", RULES, unheard)
    pass_ci_amid_other_writes(r, pull)

    assert (made.struck, r.merged) == (1, [])


def test_a_hold_that_a_triager_takes_off_during_the_last_look_stands(repo, stage):
    r, pull = ready_but_for_ci(repo, stage)

    def labellings():
        with stage.store.read() as db:
            return db.query(Act).filter_by(repo=r.id, kind="labeled").count()

    def hold_and_take_off():
        pull.label(HOLD)
        until(lambda: labellings() == 2)
        r.sim.webhooks("lose")
        pull.unlabel(HOLD, by="triager")

    made = r.sim.before("GET", RULES, hold_and_take_off)
    with r.unsettled():
        pull.report_check("ci")

    assert (made.struck, r.merged) == (1, [])
    assert "though its label is gone" in why(pull)
