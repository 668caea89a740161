"""When CI may run on an agent's work."""

from dataclasses import replace

import pytest

from policies.model.outputs import Wake
from policies.model.steps import PushCommits, Refusal, Retarget
from policies.rules.marker import says_skip_ci
from tests.model.hub import TRUNK
from tests.model.situations import (
    MOVED,
    marked_child,
    pushes,
    second_pull,
    skips_ci,
)

RELEASES = {
    "nobody": (lambda w, n, pull: None, False),
    "an approval": (lambda w, n, pull: w.review(pull), True),
    "the approval of the one who ordered it": (lambda w, n, pull: w.review(pull, "author"), False),
    "a writer's command": (lambda w, n, pull: w.command(pull, "ci"), True),
    "a reader's command": (lambda w, n, pull: w.command(pull, "ci", by="reader"), False),
    "a command for another commit": (lambda w, n, pull: w.command(pull, "ci", "f" * 40), False),
    "a command, and then new work": (
        lambda w, n, pull: (w.command(pull, "ci"), w.command(n, "modify", "More."), w.work(n)),
        False,
    ),
    "a person's push on top": (lambda w, n, pull: w.amend(pull, MOVED, "other"), True),
}


@pytest.mark.parametrize(("act", "released"), RELEASES.values(), ids=RELEASES)
def test_who_lets_ci_at_an_agents_work(w, act, released):
    number, pull = w.node()

    act(w, number, pull)
    outcome = w.look(number)

    assert (skips_ci(w, pull), outcome.change.released) == (not released, released)


def test_a_release_leaves_no_marker_for_a_squash_by_hand_to_repeat(w):
    _, pull = w.ready_node()

    commits = w.git.commits_beyond(w.head(pull), [w.branches[TRUNK]])
    assert [says_skip_ci(commit.message) for commit in commits] == [False]


def test_a_release_only_adds_a_commit_where_force_pushes_are_forbidden(w):
    number, pull = w.node()
    w.branch_rules[w.changes[number].branch] = replace(w.rules, blocks_force_push=True)
    w.review(pull)

    w.look(number)

    assert pushes(w)[-1] == ("release", True)


def test_a_child_is_not_released_before_its_parent(w):
    parent, parents_pull = w.node()
    number, pull = w.node(more=f"### Stacked on\n\n#{parent}")
    w.review(pull)
    w.look(number)
    assert skips_ci(w, pull)

    w.review(parents_pull)
    w.look(parent)
    w.look(number)
    assert not skips_ci(w, pull)


def test_new_work_waits_until_every_child_skips_ci(w):
    parent, pull = w.ready_node()
    number = w.propose(into=w.changes[parent].branch)
    before = w.head(pull)
    w.command(parent, "modify", "More.")

    waiting = w.work(parent)
    assert (w.head(pull), waiting.of(Wake)) == (before, [Wake(number)])

    w.look(number)
    w.look(parent)
    assert skips_ci(w, number) and skips_ci(w, pull) and w.head(pull) != before


@pytest.mark.parametrize(
    ("policy", "files", "pushed"),
    [
        ({}, {}, [("work", False)]),
        ({"ci": "automatic"}, {}, [("work", True)]),
        ({"ci": "before-push"}, {}, []),
        ({}, {"Jenkinsfile": "pipeline"}, []),
        ({"ci": "on-approval"}, {"Jenkinsfile": "pipeline"}, [("work", False)]),
    ],
)
def test_whether_unreleased_work_goes_to_github(w, policy, files, pushed):
    w.set_policy(**policy)
    w.commit(TRUNK, files)

    w.node()

    assert pushes(w) == pushed


def copied(w):
    w.push("copy", w.head(w.node()[1]))
    return second_pull(w, "copy", TRUNK)


def retargeted(into):
    def start(w):
        number = marked_child(w)
        w.propose(branch="aside")
        w.retarget(number, into)
        return number

    return start


ELSEWHERE = {
    "a node's branch, into a long-lived one": (
        lambda w: second_pull(w, w.changes[w.node()[0]].branch, "develop")
    ),
    "a child's branch, into the trunk": (
        lambda w: second_pull(w, w.pulls[marked_child(w)].head_ref, TRUNK)
    ),
    "a copy of a node's branch": copied,
    "a child that is retargeted to the trunk": retargeted(TRUNK),
    "a child that is retargeted to another pull request": retargeted("aside"),
}


@pytest.mark.parametrize("start", ELSEWHERE.values(), ids=ELSEWHERE)
def test_a_persons_pull_request_does_not_release_agents_work_from_elsewhere(w, start):
    number = start(w)

    w.look(number)
    outcome = w.look(number)

    assert skips_ci(w, number)
    assert outcome.blocker("unreleased").about


def test_an_approval_of_all_that_it_holds_does(w):
    number = copied(w)
    w.review(number)

    w.look(number)

    assert not skips_ci(w, number)


def test_a_child_is_released_with_the_node_that_it_stands_on(w):
    number = marked_child(w)
    w.review(2)
    w.look(1)

    w.look(number)

    assert not skips_ci(w, number)


def test_a_nodes_work_does_not_land_through_a_persons_pull_request(w):
    node, pull = w.ready_node(more=f"### Stacked on\n\n#{w.propose()}")
    number, head = second_pull(w, w.changes[node].branch, TRUNK), w.head(pull)
    w.review(number)
    w.commit(TRUNK, MOVED)

    assert (w.to_front(number).codes, w.head(pull)) == (["stuck"], head)


@pytest.mark.parametrize(
    "name", ["a node's branch, into a long-lived one", "a copy of a node's branch"]
)
def test_nor_does_the_release_of_a_node_that_is_stacked_on_such_a_pull_request(w, name):
    parent = ELSEWHERE[name](w)
    w.look(parent)
    number, pull = w.node(more=f"### Stacked on\n\n#{parent}")

    w.review(pull)
    w.look(number)

    assert skips_ci(w, pull)


def test_a_release_outlasts_githubs_dismissal_of_the_approval_that_gave_it(w):
    w.set_rules(dismiss_stale_approvals=True)
    number, pull = w.node()
    w.review(pull)

    assert w.look(number).change.released


def test_a_child_that_holds_work_which_its_parent_has_replaced_is_not_released(w):
    parent, parents_pull = w.node()
    number, pull = w.node(more=f"### Stacked on\n\n#{parent}")
    w.command(parent, "modify", "More.")
    w.work(parent, {"src/b.py": "again"})
    w.review(parents_pull)
    w.look(parent)
    w.refusals[PushCommits] = Refusal("rule", "Protected branch.")
    w.review(pull)

    assert not w.look(number).change.released


def test_an_outdated_child_of_a_persons_work_is_released_as_it_is(w):
    w.propose(branch="parent", by="other")
    number, pull = w.node(more="### Stacked on\n\n#1")
    w.amend(1, MOVED, "other")
    w.look(1)
    w.refusals[PushCommits] = Refusal("rule", "Protected branch.")
    w.review(pull)

    assert w.look(number).change.released


def test_a_release_never_replaces_a_persons_commit(w):
    number, pull = w.node()
    theirs = w.amend(pull, {}, "other", message="Note [skip ci]")
    w.review(pull)

    w.look(number)

    assert w.git.is_ancestor(theirs, w.head(pull))


def test_nor_one_that_a_person_wrote_under_the_apps_message(w):
    number, pull = w.node()
    theirs = w.amend(pull, MOVED, "other", message=w.git.commit(w.head(pull)).message)
    w.review(pull)

    w.look(number)

    assert w.git.is_ancestor(theirs, w.head(pull))


def unreleased_child(w):
    w.propose(branch="parent", by="other")
    number, pull = w.node(more="### Stacked on\n\n#1")
    w.amend(1, MOVED, "other")
    w.look(1)
    w.steps.clear()
    return number, pull


def test_a_restack_of_unreleased_work_keeps_its_commits_and_its_marker(w):
    number, _ = unreleased_child(w)

    w.look(number)

    assert pushes(w) == [("restack", False)]


@pytest.mark.parametrize(("approved", "pushed"), [(False, []), (True, [("replay", True)])])
def test_it_is_not_pushed_again_once_another_ci_has_appeared(w, approved, pushed):
    number, pull = unreleased_child(w)
    w.commit(TRUNK, {"Jenkinsfile": "pipeline"})
    if approved:
        w.review(pull)

    w.look(number)

    assert pushes(w) == pushed


def test_a_pull_request_that_comes_to_stand_on_unreleased_work_first_gets_the_marker(w):
    parent, _ = w.node()
    number, pull = w.ready_node()
    w.edit(number, body=f"{w.issues[number].body}### Stacked on\n\n#{parent}")
    w.label(number, "foureyes:build")
    w.steps.clear()

    w.look(number)

    moves = [step for step in w.steps if isinstance(step, PushCommits | Retarget)]
    assert [type(step) for step in moves[:2]] == [PushCommits, Retarget]
    assert skips_ci(w, pull)


def test_a_node_whose_new_work_waits_for_a_child_is_no_longer_released(w):
    parent, _ = w.ready_node()
    w.propose(into=w.changes[parent].branch)
    w.command(parent, "modify", "More.")

    waiting = w.work(parent).change

    assert (waiting.incoming, waiting.released) == (True, False)


def native_stack(w, top=None, released=False, native=True):
    root = w.ready()
    node, _ = (w.ready_node if released else w.node)(more=f"### Stacked on\n\n#{root}")
    if top:
        top(w, node)
    w.edit(root, in_native_stack=native)
    return root


def a_person(w, node):
    w.propose(into=w.changes[node].branch)


def a_node(w, node):
    w.node(more=f"### Stacked on\n\n#{node}")


def beside_it(w, node):
    w.propose(into=w.pulls[w.changes[node].parent].head_ref)


SAFE_STACKS = {
    "it is no native stack": {"top": a_person, "native": False},
    "the node is released": {"top": a_person, "released": True},
    "only a node stands on the node": {"top": a_node},
    "the person's is beside the node": {"top": beside_it},
}


@pytest.mark.parametrize("shape", SAFE_STACKS.values(), ids=SAFE_STACKS)
def test_a_root_lands_where_githubs_rebase_drops_nobodys_marker(w, shape):
    assert w.look(native_stack(w, **shape)).merge


def test_an_unreleased_node_and_its_child_are_not_said_to_hold_work_from_elsewhere(w):
    number = marked_child(w)

    assert w.look(number).blocker("unreleased").about == ()
    assert w.look(1).blocker("unreleased").about == ()


def test_a_node_whose_new_work_is_given_up_stops_holding_its_children_back(w):
    parent, pull = w.ready_node()
    w.propose(into=w.changes[parent].branch)
    w.report(pull, "failure")
    assert w.work(parent).change.incoming

    w.report(pull)

    assert not w.look(parent).change.incoming


def test_a_refused_marker_keeps_a_node_off_unreleased_work(w):
    parent, _ = w.node()
    number, pull = w.ready_node()
    w.edit(number, body=f"{w.issues[number].body}### Stacked on\n\n#{parent}")
    w.label(number, "foureyes:build")
    w.refusals[PushCommits] = Refusal("rule", "Protected branch.")

    assert (w.look(number).wake_at > w.now, w.pulls[pull].base_ref) == (True, TRUNK)


def test_a_replayed_child_that_is_retargeted_releases_nothing(w):
    w.set_policy(merge_method="rebase")
    number = marked_child(w)

    w.retarget(number, TRUNK)
    w.look(number)

    assert (skips_ci(w, number), w.look(number).change.released) == (True, False)


def test_the_front_is_not_replayed_over_and_over_while_it_is_unreleased(w):
    w.set_policy(merge_method="rebase")
    number = copied(w)

    assert "unreleased" in w.to_front(number).codes
