"""Ways to bring a change into a position, which several tables of cases start from."""

from dataclasses import replace

from policies.issues.briefs import MERGE_LABEL
from policies.model.steps import PushCommits
from policies.rules.marker import says_skip_ci
from tests.model.hub import TRUNK
from tests.model.world import IDLE

MOVED = {"src/b.py": "moved"}
RESTACK, REPLAY = ("restack", True), ("replay", True)


def pushes(w):
    return [(step.why, step.released) for step in w.steps if isinstance(step, PushCommits)]


def skips_ci(w, pull):
    return says_skip_ci(w.git.commit(w.head(pull)).message)


def front(w, n):
    w.line = replace(IDLE, state="testing", front=n, since=w.now)


def behind(w, number):
    w.commit(TRUNK, MOVED)
    return number


def at_the_front(w, number):
    front(w, number)
    return number


def child(w, parent_edit=None, asked=True):
    w.propose({"src/a.py": "parent"}, "parent", by="other")
    number = w.ready(into="parent") if asked else w.propose(into="parent")
    if parent_edit:
        w.amend(1, parent_edit, "other")
        w.look(1)
    return number


def parent_lands(w, number, by_app):
    w.label(1, MERGE_LABEL, "other")
    w.review(1)
    w.report(1)
    w.look(1)
    w.land(1) if by_app else (w.merge(1), w.look(1))
    return number


def with_a_merge(w, number):
    branch = w.pulls[number].head_ref
    w.commit(TRUNK, MOVED)
    tree = w.git.restack(w.head(number), w.branches[TRUNK], w.branches[TRUNK]).tree
    w.push(branch, w.git.make_commit(tree, [w.head(number), w.branches[TRUNK]], "Merge"))
    w.report(number)
    return number


def marked_child(w):
    """A person's pull request, restacked onto a node's work that nobody has released."""
    node, _ = w.ready_node()
    number = w.ready(into=w.changes[node].branch)
    w.command(node, "modify", "More.")
    w.work(node)
    for change in (number, node, number):
        w.look(change)
    assert skips_ci(w, number)
    return number


def second_pull(w, branch, into):
    w.push(into, w.branches[TRUNK]) if into not in w.branches else None
    number = w.open_pull(branch, into, "other")
    w.label(number, MERGE_LABEL)
    return number


def approvers(outcome):
    return [approval["login"] for approval in outcome.change.facts["approvals"]]


def unheard_push(w, n, by):
    w.webhooks = False
    w.amend(n, {"src/b.py": "more"}, by)
    w.webhooks = True
