import pytest

from github_app.dashboard.wording import amount, duration, remark, run_status
from ledger.work import Run


def finished(role, **result):
    place = {"repo": 1, "node": 1, "issue": 1, "epoch": "", "key": "", "purpose": ""}
    return Run(
        **place, role=role, request={}, state="done", result={"outcome": "finished"} | result
    )


@pytest.mark.parametrize(
    ("role", "said", "label"),
    [
        ("verifier", "approve", "Approved"),
        ("verifier", "reject", "Rejected"),
        ("verifier", ["approve"], "Finished"),
        ("builder", "approve", "Finished"),
        ("builder", "passed", "Finished"),
        ("builder", "escalate", "Escalated"),
    ],
)
def test_an_agent_cannot_choose_its_own_badge(role, said, label):
    assert run_status(finished(role, report={"outcome": said})).label == label


def test_a_limit_outranks_what_the_agent_said():
    report = {"outcome": "approve", "reason": "Fine."}
    run = finished("verifier", outcome="limit", limit="tokens", reason="Spent.", report=report)

    assert (run_status(run).label, remark(run)) == ("Over budget: tokens", "Spent.")


def test_an_agents_reason_is_marked_as_its_own():
    run = finished("builder", report={"reason": "All tests passed."})

    assert remark(run) == "The agent says: All tests passed."


def test_amounts_and_durations():
    assert [*map(amount, (0, 999, 1234, 999_600, 5_000_000))] == ["0", "999", "1.23k", "1M", "5M"]
    assert [*map(duration, (0.2, 59.6, 61, 7260))] == [
        "under 1 s",
        "1 min",
        "1 min 1 s",
        "2 h 1 min",
    ]
