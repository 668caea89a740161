"""Nothing stalls in silence: the comments on a pull request, and the answers to commands."""

from dataclasses import replace

import pytest

from policies.issues.briefs import BUILD_LABEL, HOLD_LABEL, MERGE_LABEL
from policies.landing.replies import replies_once_landed
from policies.messages import line
from policies.messages import replies as words
from policies.model.outputs import Recover, Respond
from tests.model.hub import TRUNK
from tests.model.read import snapshot

EDIT = {"src/a.py": "new"}


def pull(w):
    return w.propose()


def node(w):
    return w.node()[1]


def refused_node(w):
    return w.order("../up")


def plain_issue(w):
    return w.open_issue("Something.")


def alone(w):
    w.set_policy(approvals={"allow_self_approval": True})
    return w.propose()


# Where it is typed, the command and its argument, and what the answer holds. None is no answer.
COMMANDS = {
    "status": (pull, "status", "", "approval"),
    "an unknown word": (pull, "merge", "", "merge"),
    "resume": (pull, "resume", "", line.RESUMED),
    "retry on a pull request": (pull, "retry", "", None),
    "approve, which the policy does not allow": (pull, "approve", "", words.APPROVE_BY_REVIEW),
    "approve without a commit": (alone, "approve", "", "/foureyes approve "),
    "abort on a person's pull request": (pull, "abort", "", words.only_for_nodes("abort")),
    "ci on a person's pull request": (pull, "ci", "", words.only_for_nodes("ci")),
    "modify without a text": (node, "modify", "", words.MODIFY_WHAT),
    "modify": (node, "modify", "More.", None),
    "ci": (node, "ci", "", None),
    "ci for an unknown commit": (node, "ci", "fffffff", "/foureyes ci "),
    "retry on a node that never started": (refused_node, "retry", "", words.STILL_NOT_STARTED),
    "an unknown word on a node that never started": (refused_node, "merge", "", "merge"),
    "resume on an issue with no label": (plain_issue, "resume", "", line.RESUMED),
    "approve on a node's issue": (lambda w: w.node()[0], "approve", "", None),
    "retry on an issue with no label": (plain_issue, "retry", "", words.NO_WORK_HERE),
}


@pytest.mark.parametrize(("start", "name", "argument", "holds"), COMMANDS.values(), ids=COMMANDS)
def test_answers_to_commands(w, start, name, argument, holds):
    where = start(w)
    w.command(where, name, argument)
    w.command(where, name, argument, by="reader")

    (answer,) = w.look(1).answers

    assert answer is None if holds is None else holds in answer


def test_a_landed_node_says_so_to_a_command_and_to_a_new_label(w):
    number, landed = w.ready_node()
    w.land(number)
    w.wait(seconds=1)
    w.command(number, "retry")
    w.label(number, BUILD_LABEL)

    answers = replies_once_landed(w.changes[number], snapshot(w, number).acts)

    assert [answer.body for answer in answers] == [words.already_landed(landed)] * 2


@pytest.mark.parametrize(("start", "label"), [(pull, MERGE_LABEL), (plain_issue, BUILD_LABEL)])
def test_a_label_from_someone_who_may_not_set_it_is_answered(w, start, label):
    number = start(w)
    w.label(number, label, "reader")

    assert w.look(number).posts == ["not-allowed"]


@pytest.mark.parametrize(
    ("start", "label"), [(pull, MERGE_LABEL), (pull, HOLD_LABEL), (plain_issue, BUILD_LABEL)]
)
def test_a_label_that_we_never_heard_of_is_looked_for(w, start, label):
    number = start(w)
    assert w.look(number).of(Recover) == []

    w.edit(number, labels=(label,))

    assert [(one.number, one.what) for one in w.look(number).of(Recover)] == [(number, "labels")]


def restacks(times):
    def cause(w, n):
        w.to_front(n)
        for turn in range(times):
            w.commit(TRUNK, {"src/b.py": str(turn)})
            w.look(n)

    return cause


def conflict(w, n):
    w.commit(TRUNK, {"src/a.py": "other"})


def elsewhere(w, n):
    w.push("develop", w.branches[TRUNK])
    w.retarget(n, "develop")


def pushes_at_the_front(w, n):
    w.to_front(n)
    for turn in range(3):
        w.amend(n, {"src/b.py": str(turn)})
        w.look(n)


COMMENTS = {
    "nothing is in its way": (lambda w, n: None, []),
    "it waits for an approval": (lambda w, n: w.dismiss(n), []),
    "its own check fails": (lambda w, n: w.report(n, "failure"), []),
    "a check fails after a restack": (
        lambda w, n: (restacks(1)(w, n), w.report(n, "failure")), ["checks-failed"]
    ),
    "it conflicts": (conflict, ["conflict"]),
    "it conflicts, and nobody asked for it": (
        lambda w, n: (conflict(w, n), w.unlabel(n, MERGE_LABEL)), []
    ),
    "it changes nothing, and nobody asked for it": (
        lambda w, n: (w.amend(n, {"src/a.py": "a"}), w.unlabel(n, MERGE_LABEL)), []
    ),
    "a check fails after its author's push": (
        lambda w, n: (w.amend(n, {"src/b.py": "more"}), w.report(n, "failure")), []
    ),
    "its author keeps pushing to the front": (pushes_at_the_front, []),
    "the trunk kept moving, and then it lost the front": (
        lambda w, n: (restacks(3)(w, n), setattr(w, "line", replace(w.line, front=99))), []
    ),
    "the trunk kept moving before it took the front": (
        lambda w, n: (restacks(3)(w, n), w.wait(seconds=5), w.to_front(n)), []
    ),
    "it changes nothing": (lambda w, n: w.amend(n, {"src/a.py": "a"}), ["empty"]),
    "it targets another branch": (elsewhere, ["other-target"]),
    "a restack cost it its approval": (
        lambda w, n: (w.set_rules(dismiss_stale_approvals=True), restacks(1)(w, n)), ["reapproval"]
    ),
    "the trunk moved twice under the front": (restacks(2), []),
    "the trunk keeps moving under the front": (restacks(3), ["restarts"]),
}  # fmt: skip


@pytest.mark.parametrize(("cause", "posts"), COMMENTS.values(), ids=COMMENTS)
def test_which_blockers_get_a_comment(w, cause, posts):
    number = w.ready(EDIT)

    cause(w, number)

    assert w.look(number).posts == posts


def test_a_landed_change_still_answers_status_and_resume(w):
    number = w.ready()
    w.land(number)
    w.command(number, "status")
    w.command(number, "resume")

    status, resumed = replies_once_landed(w.changes[number], snapshot(w, number).acts)

    assert (status.body != words.already_landed(number), resumed.body) == (True, line.RESUMED)


def test_a_command_is_answered_where_it_was_typed(w):
    number, typed_on = w.node()
    w.command(typed_on, "status")

    assert [answer.where for answer in w.look(number).of(Respond)] == [typed_on]


def test_a_command_waits_for_the_webhook_of_the_label_before_it(w):
    number = plain_issue(w)
    w.edit(number, labels=(BUILD_LABEL,))
    w.command(number, "retry")

    assert w.look(number).answers == []


def test_a_reader_who_takes_the_label_off_is_not_told_that_it_was_ignored(w):
    number = w.ready()
    w.unlabel(number, MERGE_LABEL, "reader")

    assert w.look(number).posts == []


def test_a_nodes_failure_after_a_restack_goes_to_its_builder_and_not_into_a_comment(w):
    number, tested = w.ready_node()
    restacks(1)(w, number)
    w.work(number)
    w.report(tested, "failure")

    assert "checks-failed" not in w.look(number).posts


def test_a_hold_on_a_nodes_issue_whose_removal_we_never_heard_of_is_looked_for(w):
    number, _ = w.ready_node()
    w.label(number, HOLD_LABEL)
    w.edit(number, labels=(BUILD_LABEL,))

    outcome = w.look(number)

    assert (outcome.codes, outcome.blocker("held").count) == (["held"], number)
    assert [(one.number, one.what) for one in outcome.of(Recover)] == [(number, "labels")]


def test_an_aborted_node_is_told_of_no_conflict(w):
    number, _ = w.ready_node(EDIT)
    w.command(number, "abort")
    conflict(w, number)

    assert w.look(number).codes == ["work"]


def test_a_nodes_cancelled_check_after_a_restack_gets_no_comment_meant_for_an_author(w):
    number, tested = w.ready_node()
    restacks(1)(w, number)
    w.report(tested, "cancelled")

    assert "checks-failed" not in w.look(number).posts
