"""GitHub's merge queue: its commits are judged again, and a dequeuing is heeded."""

import pytest

from policies.issues.briefs import HOLD_LABEL, MERGE_LABEL
from policies.model.acts import QueueAct
from policies.model.outputs import PublishCheck
from policies.model.records import DEQUEUED
from tests.model.hub import TRUNK


def in_the_queue(w, number, edits):
    w.set_rules(merge_queue=True)
    base = w.branches[TRUNK]
    head = w.branches["queue"] = w.git.edit(base, edits, "Queued")
    w.hear(QueueAct, number, "github", head=head, base=base, branch="queue")
    return head


QUEUED = {
    "the tree that was tested": ({"src/a.py": "new"}, lambda w, n: None, "success"),
    "another tree": ({"src/a.py": "new", "src/b.py": "more"}, lambda w, n: None, "failure"),
    "held since": ({"src/a.py": "new"}, lambda w, n: w.label(n, HOLD_LABEL), "failure"),
    "a group that is gone": ({"src/a.py": "new"}, lambda w, n: w.branches.pop("queue"), "none"),
}


@pytest.mark.parametrize(("edits", "then", "conclusion"), QUEUED.values(), ids=QUEUED)
def test_what_githubs_queue_makes_is_judged_again(w, edits, then, conclusion):
    number = w.ready({"src/a.py": "new"})
    head = in_the_queue(w, number, edits)
    then(w, number)

    reports = [one.report for one in w.look(number).of(PublishCheck) if one.head == head]

    assert (reports[-1].conclusion if reports else "none") == conclusion
    assert any(one.origin == "queued" for one in w.heads[number]) == (conclusion == "success")


def queue_conclusion(w, number, head):
    reports = [one.report for one in w.look(number).of(PublishCheck) if one.head == head]
    return reports[-1].conclusion


def test_a_person_who_puts_it_back_in_the_queue_overrules_who_took_it_out(w):
    number = w.ready({"src/a.py": "new"})
    w.landing(number, "refused", DEQUEUED)

    assert queue_conclusion(w, number, in_the_queue(w, number, {"src/a.py": "new"})) == "success"


def test_a_readers_label_does_not(w):
    number = w.ready()
    w.landing(number, "refused", DEQUEUED)
    w.label(number, MERGE_LABEL, "reader")

    assert "dequeued" in w.look(number).codes


def test_the_queues_commit_goes_on_record_once(w):
    number = w.ready({"src/a.py": "new"})
    in_the_queue(w, number, {"src/a.py": "new"})

    w.look(number)
    w.look(number)

    assert [one.origin for one in w.heads[number]] == ["seen", "queued"]


def test_gate_three_runs_on_the_queues_commit(w):
    w.set_policy(tests={"e2e": {"command": "staged"}})
    number, _ = w.ready_node({"src/a.py": "new"})
    head = in_the_queue(w, number, {"src/a.py": "new"})

    w.look(number)

    assert [w.requests[run.id].commit for run in w.running(number)] == [head]
