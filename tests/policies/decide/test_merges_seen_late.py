"""Someone else's merge is judged as things stood then, whatever has happened since."""

from dataclasses import replace

import pytest

from policies.issues.briefs import HOLD_LABEL, URGENT_LABEL
from policies.model.github import Deployment, IssueEvent
from policies.model.line import Freeze
from tests.model.hub import TRUNK

NARROW, WIDE = "### Blast radius\ndocs/", "### Blast radius\nsrc/"


def failed(w, number):
    return w.look(number).change.facts["failed_gates"]


def nothing(w, number):
    pass


def unapprove(w, number):
    w.reviews[number].clear()


def approve(w, number):
    w.review(number)


def objection(w, number):
    w.review(number, state="changes_requested")


def second_objection(w, number):
    w.review(number, "other", "changes_requested")


def dismiss_the_last(w, number):
    last = w.reviews[number].pop()
    w.reviews[number].append(replace(last, state="DISMISSED"))
    was = {"review": last.id, "was": last.state.lower()}
    w.events[number].append(
        IssueEvent(0, "review_dismissed", "admin", False, None, None, w.now, **was)
    )


def hold(w, number):
    w.label(number, HOLD_LABEL)


def lift(w, number):
    w.unlabel(number, HOLD_LABEL)


def hold_lifted_unheard(w, number):
    hold(w, number)
    w.webhooks = False
    lift(w, number)


def hold_removed_by_a_reader_unheard(w, number):
    w.webhooks = False
    hold(w, number)
    w.unlabel(number, HOLD_LABEL, "reader")


def freeze(w, number):
    w.freeze = Freeze("admin", "Release", number)


def urgent(w, number):
    w.label(number, URGENT_LABEL, "admin")


def ci(conclusion):
    return lambda w, number: w.report(number, conclusion)


def finish_ci(w, number):
    reports = w.checks[w.head(number)]
    reports[-1] = replace(reports[-1], conclusion="success", finished_at=w.now)


def narrow(w, number):
    w.edit(number, body=NARROW)


def describe(body, *, keeps_history=True):
    def edit(w, number):
        w.descriptions[number] = w.pulls[number].body if keeps_history else None
        w.edit(number, body=body)

    return edit


def want_a_deployment(w, number):
    w.set_rules(environments=("staging",))


def deploy(w, number):
    w.deployments.append(Deployment(1, w.head(number), "staging", "ci", "success", "", w.now))


# What is done to a pull request that was ready: before its merge, and after. Then its failed gates.
CASES = {
    "approved afterwards": (unapprove, approve, ["approvals"]),
    "an objection replaced": (objection, approve, ["changes-requested", "approvals"]),
    "an objection dismissed": (second_objection, dismiss_the_last, ["changes-requested"]),
    "a hold lifted": (hold, lift, ["held"]),
    "a hold that no writer lifted": (hold_removed_by_a_reader_unheard, nothing, ["held"]),
    "made urgent in a freeze": (freeze, urgent, ["frozen"]),
    "a check that finished": (ci(None), finish_ci, ["checks-pending"]),
    "a failure run again": (ci("failure"), ci("success"), ["checks-failed"]),
    "a radius widened": (narrow, describe(WIDE), ["outside-radius"]),
    "a radius wiped": (narrow, describe(WIDE, keeps_history=False), ["radius-unknown"]),
    "deployed afterwards": (want_a_deployment, deploy, ["undeployed"]),
    "only then an objection": (nothing, objection, []),
    "only then a dismissal": (nothing, dismiss_the_last, []),
    "only then a hold": (nothing, hold, []),
    "only then a failure": (nothing, ci("failure"), []),
    "only then a new run": (nothing, ci(None), []),
    "only then a narrow radius": (nothing, describe(NARROW), []),
    "a hold lifted in time, unheard": (hold_lifted_unheard, nothing, []),
}


@pytest.mark.parametrize(("before", "after", "gates"), CASES.values(), ids=CASES)
def test_what_comes_after_a_merge_neither_mends_nor_spoils_it(w, before, after, gates):
    number = w.ready()
    before(w, number)
    w.merge(number)
    after(w, number)

    assert failed(w, number) == gates


@pytest.mark.parametrize(("seconds", "gates"), [(0, []), (1, ["approvals"])])
def test_an_approval_counts_up_to_the_merges_own_second(w, seconds, gates):
    number = w.ready()
    unapprove(w, number)
    w.merge(number)
    w.now = w.pulls[number].merged_at
    w.wait(seconds=seconds)
    approve(w, number)

    assert failed(w, number) == gates


@pytest.mark.parametrize("late", [False, True])
def test_a_self_approval_counts_only_before_the_merge(w, late):
    w.set_policy(approvals={"allow_self_approval": True})
    number = w.ready()
    unapprove(w, number)
    moves = [lambda: w.command(number, "approve", w.head(number)), lambda: w.merge(number)]
    for move in reversed(moves) if late else moves:
        move()

    assert failed(w, number) == ["approvals"] * late


def test_a_nodes_test_that_ended_afterwards_had_not_passed(w):
    number, pull = w.ready_node()
    w.merge(pull)
    w.runs[number] = [
        replace(run, ended_at=w.now) if run.role == "runner" else run for run in w.runs[number]
    ]

    assert failed(w, number) == ["gate-pending"]


def test_another_target_is_under_the_policy_that_the_trunk_had_then(w):
    w.set_policy(branches=["release"], approvals={"count": 2})
    w.push("release", w.branches[TRUNK])
    number = w.ready(into="release")
    w.merge(number)
    w.set_policy(branches=["release"])

    assert failed(w, number) == ["approvals"]
