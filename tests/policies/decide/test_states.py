"""Every state of a node: each way in, and the way out that its comment promises."""

from typing import get_args

import pytest

from policies.config import POLICY_PATH
from policies.issues.briefs import BLOCKED_LABEL, BUILD_LABEL, ESCALATED_LABEL, PLAN_LABEL
from policies.model.records import ChangeState
from policies.model.steps import OpenPull, PushCommits, Refusal
from policies.rules.attempts import AttemptState
from tests.model.hub import TRUNK

PLAN = {
    "problem": "It is missing.",
    "approach": "Add it.",
    "evidence": [{"path": "src/a.py", "observation": "It is not here."}],
    "write_targets": ["src/"],
    "oracle": {"command": "test", "exit_code_today": 0},
}


def ordered(w):
    return w.order()


def opened(w):
    return w.node({"src/a.py": "new"})[0]


def under(**policy):
    return lambda w: (w.set_policy(**policy), w.order())[1]


def stacked_on_an_issue(w):
    parent = w.open_issue("Do it.\n\n### Blast radius\n\ndocs/")
    return w.order(more=f"### Stacked on\n\n#{parent}")


def stacked_on_a_pull(w):
    return w.order(more=f"### Stacked on\n\n#{w.propose()}")


def nothing(w, n):
    pass


def retry(w, n):
    w.command(n, "retry")


def label_again(w, n):
    w.unlabel(n, BUILD_LABEL)
    w.label(n, BUILD_LABEL)


def mended(w, n):
    w.set_policy()
    label_again(w, n)


def builder_says(outcome):
    return lambda w, n: w.end_run(n, "finished", report={"outcome": outcome, "reason": "Why."})


def fails_every_attempt(w, n):
    while w.running(n):
        w.build(n)
        w.end_run(n, "failed")


def verifier_gives(*outcomes):
    def cause(w, n):
        w.build(n)
        w.end_run(n, "passed")
        for outcome in outcomes:
            w.verdict(n, outcome)

    return cause


def refused(step, kind):
    return lambda w, n: (w.refusals.update({step: Refusal(kind, "No.")}), w.work(n))


def allowed(w, n):
    w.refusals.clear()


def planned(w, n, plan=PLAN):
    w.end_run(n, "finished", report=plan)
    while w.running(n):
        w.end_run(n, "passed", commands=[{"command": "test", "exit_code": 0}])


def planning(w):
    return w.order(label=PLAN_LABEL)


def held_back(w):
    w.set_policy(ci="before-push")
    return opened(w)


# By name: how it begins, what happens, the state that follows, and what leads out of it.
CASES = {
    "a plan waits for approval": (
        planning, planned, "planning", lambda w, n: w.command(n, "approve")
    ),
    "a reader approves a plan": (
        planning,
        lambda w, n: (planned(w, n), w.command(n, "approve", by="reader")),
        "planning",
        lambda w, n: w.command(n, "approve"),
    ),
    "the policy requires a plan": (
        under(plan="required"), planned, "planning", lambda w, n: w.command(n, "approve")
    ),
    "the planner gives up": (
        planning,
        builder_says("blocked"),
        "blocked",
        lambda w, n: (retry(w, n), w.look(n), planned(w, n), w.command(n, "approve")),
    ),
    "a Builder is at work": (ordered, nothing, "building", nothing),
    "its parent is still being built": (
        lambda w: w.order(more=f"### Stacked on\n\n#{w.order()}"),
        nothing,
        "building",
        lambda w, n: w.work(1),
    ),
    "its work is held back from GitHub": (
        held_back, nothing, "building", lambda w, n: w.command(n, "ci")
    ),
    "GitHub fails the push": (ordered, refused(PushCommits, "incident"), "building", allowed),
    "a run is lost": (
        ordered, lambda w, n: w.end_run(n, "failed", state="lost"), "building", nothing
    ),
    "a reviewer asks for changes": (
        opened, lambda w, n: w.review(2, state="changes_requested"), "building", nothing
    ),
    "the trunk conflicts with it": (
        opened, lambda w, n: w.commit(TRUNK, {"src/a.py": "other"}), "building", nothing
    ),
    "a required check fails": (
        opened,
        lambda w, n: (w.review(2), w.look(n), w.report(2, "failure")),
        "building",
        nothing,
    ),
    "the policy names no Builder": (under(builder=None, verifier=None), nothing, "blocked", mended),
    "the policy names no image": (under(image=None), nothing, "blocked", mended),
    "the policy is broken": (under(image=[1]), nothing, "blocked", mended),
    "the policy breaks during the work": (
        ordered,
        lambda w, n: w.commit(TRUNK, {POLICY_PATH: "["}),
        "blocked",
        lambda w, n: w.set_policy(),
    ),
    "the radius cannot be read": (
        lambda w: w.order("../up"),
        nothing,
        "blocked",
        lambda w, n: (w.edit(n, body="### Blast radius\n\nsrc/"), label_again(w, n)),
    ),
    "its parent has no label": (
        stacked_on_an_issue,
        nothing,
        "blocked",
        lambda w, n: (w.label(1, BUILD_LABEL), w.work(1, {"docs/guide.md": "new"})),
    ),
    "its parent is closed": (
        stacked_on_a_pull,
        lambda w, n: (w.close(1), w.look(1)),
        "blocked",
        lambda w, n: (w.edit(1, state="open"), w.look(1)),
    ),
    "the Builder is blocked": (ordered, builder_says("blocked"), "blocked", retry),
    "the image cannot run": (ordered, lambda w, n: w.end_run(n, "unfit"), "blocked", retry),
    "the tests cannot run": (
        ordered, lambda w, n: (w.build(n), w.end_run(n, "unfit")), "blocked", retry
    ),
    "the Verifier is blocked": (ordered, verifier_gives("blocked"), "blocked", retry),
    "the Verifier twice gives no verdict": (ordered, verifier_gives("", ""), "blocked", retry),
    "a rule refuses the push": (ordered, refused(PushCommits, "rule"), "blocked", allowed),
    "a long-lived branch is proposed into its own": (
        opened,
        lambda w, n: (
            w.open_pull(TRUNK, w.changes[n].branch), w.command(n, "modify", "More."), w.work(n)
        ),
        "blocked",
        lambda w, n: w.close(3),
    ),
    "GitHub refuses the pull request": (ordered, refused(OpenPull, "rule"), "blocked", allowed),
    "the Builder escalates": (ordered, builder_says("escalate"), "escalated", retry),
    "every attempt fails": (
        ordered, fails_every_attempt, "escalated", lambda w, n: w.command(n, "modify", "Try this.")
    ),
    "lost runs use up the budget": (
        ordered, lambda w, n: w.end_run(n, "failed", state="lost", tokens=10**9), "escalated", retry
    ),
    "a writer aborts it": (ordered, lambda w, n: w.command(n, "abort"), "aborted", retry),
    "its label is taken off": (
        ordered, lambda w, n: w.unlabel(n, BUILD_LABEL), "aborted", label_again
    ),
    "a reader sets its label again": (
        ordered,
        lambda w, n: (w.unlabel(n, BUILD_LABEL), w.label(n, BUILD_LABEL, "reader")),
        "aborted",
        label_again,
    ),
    "its issue is closed": (
        ordered, lambda w, n: w.close(n), "aborted", lambda w, n: w.edit(n, state="open")
    ),
    "its pull request is closed": (opened, lambda w, n: w.close(2), "aborted", retry),
    "its branch is deleted": (
        opened, lambda w, n: w.delete_branch(w.changes[n].branch), "aborted", retry
    ),
}  # fmt: skip


def test_every_state_that_needs_a_way_out_has_a_case():
    states = {state for group in get_args(ChangeState) for state in get_args(group)}
    assert {case[2] for case in CASES.values()} == states - {"open", "landed"}


@pytest.mark.parametrize(("start", "cause", "state", "way_out"), CASES.values(), ids=CASES)
def test_a_node_leaves_each_state_by_its_way_out(w, start, cause, state, way_out):
    number = start(w)
    cause(w, number)
    stopped = w.look(number)

    assert (stopped.change.state, stopped.merge) == (state, None)
    assert "work" in stopped.codes
    labels = {"blocked": {BLOCKED_LABEL}, "escalated": {ESCALATED_LABEL}}.get(state, set())
    assert {BLOCKED_LABEL, ESCALATED_LABEL} & set(w.issues[number].labels) == labels
    assert state == "building" or not w.running(number)

    way_out(w, number)
    going = w.work(number, {"src/a.py": "mended"})

    assert going.change.state == "open"
    assert not {BLOCKED_LABEL, ESCALATED_LABEL} & set(w.issues[number].labels)
    assert "work" not in going.codes


def test_an_open_node_lands_once_approved_and_green(w):
    number, pull = w.ready_node({"src/a.py": "new"})

    assert w.land(number).method == "squash"
    assert w.changes[number].state == "landed"
    assert (w.pulls[pull].merged, w.trunk_texts()["src/a.py"]) == (True, "new")


def built(edits):
    return lambda w, n: w.build(n, edits)


ATTEMPTS = {
    "it has begun": (nothing, ["build"]),
    "the Builder has finished": (built(None), ["gate1"]),
    "the tests pass": (verifier_gives(), ["verify"]),
    "the Verifier approves": (verifier_gives("approve"), ["accepted"]),
    "the Verifier rejects": (verifier_gives("reject"), ["failed", "build"]),
    "the Verifier answers when asked again": (verifier_gives("", "approve"), ["accepted"]),
    "the tests fail": (lambda w, n: (w.build(n), w.end_run(n, "failed")), ["failed", "build"]),
    "nothing was changed": (lambda w, n: w.end_run(n, "finished"), ["failed", "build"]),
    "the Builder ran into a limit": (lambda w, n: w.end_run(n, "limit"), ["failed", "build"]),
    "it left the radius": (built({"docs/guide.md": "new"}), ["failed", "build"]),
    "it changed the policy": (built({POLICY_PATH: "{}"}), ["failed", "build"]),
    "the Builder is blocked": (builder_says("blocked"), ["blocked"]),
    "the Builder escalates": (builder_says("escalate"), ["escalated"]),
    "a writer modifies it": (lambda w, n: w.command(n, "modify", "So."), ["superseded", "build"]),
    "a reader modifies it": (lambda w, n: w.command(n, "modify", "So.", "reader"), ["build"]),
}


def test_every_state_in_which_an_attempt_rests_has_a_case():
    states = {state for group in get_args(AttemptState) for state in get_args(group)}
    assert {state for _, found in ATTEMPTS.values() for state in found} == states - {"radius"}


@pytest.mark.parametrize(("cause", "states"), ATTEMPTS.values(), ids=ATTEMPTS)
def test_attempts(w, cause, states):
    number = w.order()
    cause(w, number)
    w.look(number)

    assert [attempt.state for attempt in w.attempts[number]] == states
    assert (w.changes[number].branch in w.branches) == (states == ["accepted"])


def test_who_approved_the_plan_cannot_approve_its_work(w):
    number = planning(w)
    planned(w, number)
    w.command(number, "approve", by="reviewer")
    w.work(number)

    w.review(w.changes[number].pull)

    assert "approvals" in w.look(number).codes
