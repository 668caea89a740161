"""Which runs a node wants, with what in reach, and when a result still holds."""

import pytest

from policies.model.github import Deployment
from policies.model.outputs import PublishCheck
from policies.model.steps import PushCommits, Refusal
from tests.model.hub import TRUNK
from tests.model.world import IDLE

STAGED = {"command": "staged", "network": "staging", "secrets": ["TOKEN"]}


def wanted(w, number):
    return [w.requests[run.id] for run in w.running(number)]


def test_gate_two_reaches_its_network_only_after_release(w):
    w.set_policy(tests={"unit": "test", "integration": STAGED})
    number, pull = w.node()
    assert all(not (one.network or one.secrets) for one in w.requests.values())

    w.review(pull)
    w.look(number)

    (request,) = wanted(w, number)
    assert (request.commit, request.commands) == (w.head(pull), ("staged",))
    assert (request.network, request.secrets) == ("staging", ("TOKEN",))


def test_gate_three_runs_only_at_the_front_on_the_trunks_tip(w):
    w.set_policy(tests={"unit": "test", "e2e": STAGED})
    number, pull = w.ready_node()
    assert (w.look(number).codes, wanted(w, number)) == (["gate-pending"], [])

    w.commit(TRUNK, {"docs/guide.md": "moved"})
    w.to_front(number)

    assert {(one.commands, one.commit) for one in wanted(w, number)} == {
        (("test",), w.head(pull)),
        (("staged",), w.head(pull)),
    }
    w.report(pull)
    assert w.work(number).merge


@pytest.mark.parametrize(
    ("state", "variables", "node_state"),
    [
        (None, [], "open"),
        ("success", [{"FOUREYES_DEPLOYMENT_URL": "https://preview.example"}], "open"),
        ("failure", [], "blocked"),
        ("error", [], "blocked"),
    ],
)
def test_a_staged_test_waits_for_its_deployment(w, state, variables, node_state):
    w.set_policy(tests={"integration": STAGED | {"environment": "preview"}})
    number, pull = w.ready_node()
    w.deployments.append(
        Deployment(1, w.head(pull), "preview", "", state, "https://preview.example")
    )

    outcome = w.look(number)

    assert [one.environment for one in wanted(w, number)] == variables
    assert (outcome.change.state, outcome.merge) == (node_state, None)


def restacked(edits):
    return lambda w, n: (w.commit(TRUNK, edits), w.to_front(n))


AGAIN = {
    "nothing happens": (lambda w, n: None, []),
    "the trunk moves, and it waits": (lambda w, n: w.commit(TRUNK, {"docs/guide.md": "x"}), []),
    "it is restacked": (restacked({"docs/guide.md": "moved"}), ["runner"]),
    "the policy changes": (lambda w, n: w.set_policy(hidden=["secret/"], setup="make"), ["runner"]),
    "a hidden file changes": (lambda w, n: w.commit(TRUNK, {"secret/test.py": "new"}), ["runner"]),
    "a person adds to it": (
        lambda w, n: w.amend(2, {"src/b.py": "more"}, "other"),
        ["runner", "verifier"],
    ),
}


@pytest.mark.parametrize(("cause", "roles"), AGAIN.values(), ids=AGAIN)
def test_what_runs_again(w, cause, roles):
    w.set_policy(hidden=["secret/"])
    number, _ = w.ready_node()
    before = len(w.runs[number])

    cause(w, number)
    w.work(number)

    assert [run.role for run in w.runs[number][before:]] == roles


def test_a_verdict_on_a_persons_push_outlasts_a_restack(w):
    number, pull = w.ready_node()
    w.amend(pull, {"src/b.py": "more"}, "other")
    w.review(pull)
    w.work(number)
    before = len(w.runs[number])

    restacked({"docs/guide.md": "moved"})(w, number)
    w.work(number)

    assert [run.role for run in w.runs[number][before:]] == ["runner"]


def test_gate_one_runs_the_acceptance_and_plants_the_canary_only_for_unit_tests(w):
    w.set_policy(tests={"unit": "test", "canary": {"path": "src/canary.py", "content": "fail"}})
    number = w.order(more="### Acceptance\n\n```\naccept\n```")

    w.build(number)

    (request,) = wanted(w, number)
    assert (request.commands, request.canary_commands) == (("test", "accept"), ("test",))


def test_a_diff_that_no_verifier_can_read_is_never_approved(w):
    number = w.order()

    outcome = w.work(number, {"src/large.py": "x" * 400_001})

    assert (outcome.change.state, outcome.change.pull) == ("blocked", None)
    assert "verifier" not in [run.role for run in w.runs[number]]


def test_lost_runs_cost_no_attempt_and_are_tried_again_ever_later(w):
    number, pauses = w.order(), []
    for _ in range(4):
        outcome = w.end_run(number, "failed", state="lost")
        pauses.append((outcome.wake_at - w.now).total_seconds() if outcome.wake_at else 0)
        assert bool(w.running(number)) == (pauses[-1] == 0)
        w.wait(seconds=pauses[-1])
        w.look(number)

    assert pauses == [0, 1, 2, 4]
    assert (len(w.attempts[number]), len(w.running(number))) == (1, 1)


def test_a_flaky_check_that_passes_after_all_ends_the_new_attempt(w):
    number, pull = w.ready_node()
    w.report(pull, "failure")
    w.look(number)
    w.verdict(number)
    assert [run.role for run in w.running(number)] == ["builder"]

    w.report(pull)

    assert w.look(number).merge
    assert w.running(number) == []


def test_with_no_tests_and_no_verifier_only_the_builder_runs(w):
    w.set_policy(tests={}, verifier="none")
    number, _ = w.ready_node()

    assert w.look(number).merge
    assert [run.role for run in w.runs[number]] == ["builder"]


def test_a_small_fix_to_a_diff_that_has_grown_too_large_is_not_approved(w):
    number, _ = w.node({"src/large.py": "x" * 300_000})
    w.command(number, "modify", "More.")

    outcome = w.work(number, {"src/more.py": "x" * 200_000})

    assert outcome.change.state == "blocked"
    assert [run.role for run in w.runs[number]].count("verifier") == 1


def test_a_verifier_that_ran_out_of_budget_is_not_asked_twice(w):
    number = w.order()
    w.build(number)
    w.end_run(number, "passed")

    w.end_run(number, "limit", limit="tokens")

    assert (w.running(number), w.changes[number].state) == ([], "blocked")


def test_the_verifier_waits_for_the_tests_of_a_persons_push(w):
    number, pull = w.ready_node()
    w.amend(pull, {"src/b.py": "more"}, "other")

    w.look(number)

    assert [run.role for run in w.running(number)] == ["runner"]


def test_nothing_judges_a_head_that_its_builder_is_about_to_replace(w):
    w.set_policy(tests={})
    number, pull = w.ready_node()
    w.command(number, "modify", "More.")
    w.amend(pull, {"src/b.py": "more"}, "other")

    w.look(number)

    assert [run.role for run in w.running(number)] == ["builder"]


def test_work_that_no_verifier_saw_is_judged_once_the_policy_names_one(w):
    w.set_policy(verifier="none")
    number, _ = w.node()
    w.set_policy()
    w.command(number, "modify", "More.")

    w.work(number)

    assert [run.role for run in w.runs[number]].count("verifier") == 2


def test_the_verifiers_check_gives_its_latest_reason(w):
    number, _ = w.node()

    reports = {one.report.name: one.report for one in w.look(number).of(PublishCheck)}

    assert "I read it." in reports["foureyes/verifier"].summary


def test_gate_three_keeps_its_pass_when_the_change_loses_the_front(w):
    w.set_policy(tests={"e2e": STAGED})
    number, _ = w.ready_node()
    w.to_front(number)
    w.work(number)

    w.line = IDLE

    assert w.look(number).codes == []


def test_gate_three_does_not_run_on_a_front_that_cannot_be_restacked(w):
    w.set_policy(tests={"e2e": STAGED})
    number, _ = w.ready_node({"src/a.py": "new"})
    w.commit(TRUNK, {"docs/guide.md": "moved"})
    w.refusals[PushCommits] = Refusal("rule", "Protected branch.")

    w.to_front(number)

    assert wanted(w, number) == []


def test_gate_two_waits_until_the_marker_is_off_the_head(w):
    w.set_policy(tests={"integration": STAGED})
    number, pull = w.node()
    w.refusals[PushCommits] = Refusal("rule", "Protected branch.")
    w.review(pull)

    w.look(number)

    assert wanted(w, number) == []


def test_gate_two_waits_for_a_release_even_if_the_marker_is_gone(w):
    w.set_policy(tests={"integration": STAGED})
    number, pull = w.node()
    w.webhooks = False
    w.amend(pull, {}, "other")

    w.work(number)

    assert not any(request.network for request in w.requests.values())
