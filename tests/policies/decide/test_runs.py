"""Which earlier runs answer a question, and what agents are told."""

from dataclasses import replace

import pytest

from policies.landing.runs import context_text, house_rules, look_up
from policies.model.records import ContextRecord
from policies.runs.answers import WantedRun
from policies.runs.requests import RunResult
from tests.model.hub import TRUNK
from tests.model.read import snapshot

PASSED, FAILED = (RunResult(outcome=outcome) for outcome in ("passed", "failed"))
OLD = {"epoch": "older"}
LOST = {"state": "lost"}

# The earlier runs of the key, and what follows: their answer, "waits", "starts" or "pauses".
EARLIER = {
    "a pass in an older epoch": ([{"state": "done", "result": PASSED, **OLD}], "passed"),
    "a failure in this epoch": ([{"state": "done", "result": FAILED}], "failed"),
    "failures in an older epoch": (2 * [{"state": "done", "result": FAILED, **OLD}], "starts"),
    "one that is running": ([{}], "waits"),
    "one that is being cancelled": ([{"cancel": True}], "starts"),
    "one that ended before it could be": (
        [{"state": "done", "result": PASSED, "cancel": True}], "passed"
    ),
    "one that is running, and a later one that was cancelled": (
        [{}, {"state": "cancelled"}], "waits"
    ),
    "two that were lost": (2 * [LOST], "pauses"),
    "two that were lost in an older epoch": (2 * [LOST | OLD], "starts"),
    "one that was lost with little spent": ([LOST | {"tokens": 1}], "starts"),
    "one that was lost with its budget spent": ([LOST | {"tokens": 10**9}], "limit"),
}  # fmt: skip


@pytest.mark.parametrize(("earlier", "follows"), EARLIER.values(), ids=EARLIER)
def test_what_earlier_runs_mean(w, earlier, follows):
    number = w.order()
    (run,) = w.runs[number]
    w.runs[number] = [replace(run, **fields) for fields in earlier]
    wanted = WantedRun(run.key, run.epoch, "build", number, 1)

    answer = look_up(snapshot(w, number), wanted, lambda: w.requests[run.id])

    if answer.result:
        assert answer.result.outcome == follows
    else:
        (one,) = answer.wanted
        assert ("starts" if one.request else "pauses" if one.not_before else "waits") == follows


def test_the_pause_after_a_lost_run_counts_from_its_end(w):
    number = w.order()
    w.end_run(number, "failed", state="lost")
    w.wait(minutes=5)

    assert w.end_run(number, "failed", state="lost").wake_at > w.now


def test_an_attempt_keeps_the_context_that_it_began_with(w):
    number = w.order()
    w.contexts[number] = [
        ContextRecord(version=v, parent=1, contract="", text=f"v{v}") for v in (1, 2)
    ]

    assert [context_text(snapshot(w, number), version) for version in (1, None)] == ["v1", "v2"]


def test_agents_get_only_the_rule_files_that_the_trunk_has(w):
    w.set_policy(rules=["AGENTS.md", "MISSING.md"])
    w.commit(TRUNK, {"AGENTS.md": "Be brief."})
    s = snapshot(w, w.order())

    assert house_rules(s, w.git, s.policy_file.policy) == {"AGENTS.md": "Be brief."}
