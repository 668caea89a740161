"""What keeps a branch from being restacked, and what becomes of its history when it is."""

from dataclasses import replace

import pytest

from policies.config import POLICY_PATH
from policies.issues.briefs import MERGE_LABEL
from policies.model.steps import PushCommits, Refusal, UpdateFork
from tests.model.hub import TRUNK
from tests.model.situations import (
    MOVED,
    REPLAY,
    RESTACK,
    behind,
    child,
    parent_lands,
    pushes,
    with_a_merge,
)

EDIT = {"src/a.py": "new"}
RADIUS = "### Blast radius\n\n"


def then_on_trunk(edits, **more):
    def start(w):
        number = w.ready(EDIT, **more)
        w.commit(TRUNK, edits)
        return number

    return start


def skipping(w, **more):
    w.commit("topic", EDIT, message="Edit [skip ci]")
    return w.ready(branch="topic", **more)


def only_merge_commits(w):
    w.settings = replace(w.settings, merge_methods={"merge"})
    return skipping(w)


def with_a_queue(w):
    w.set_rules(merge_queue=True)
    return behind(w, w.ready())


def also_into(target):
    def start(w):
        number = w.ready()
        w.push(target, w.branches[TRUNK])
        w.look(w.open_pull(w.pulls[number].head_ref, target))
        return behind(w, number)

    return start


def sent_back(w):
    number, _ = w.ready_node()
    w.command(number, "modify", "More.")
    return behind(w, number)


def refused_before(w):
    number = behind(w, w.ready())
    w.refusals[PushCommits] = Refusal("rule", "Protected branch.")
    w.to_front(number)
    w.refusals.clear()
    return number


def mended_outside_its_radius(w):
    number = w.ready({"docs/guide.md": "same", **EDIT}, body=RADIUS + "src/")
    w.commit(TRUNK, {"docs/guide.md": "same"})
    return number


AT_THE_FRONT = {
    "it conflicts": (then_on_trunk({"src/a.py": "other"}), []),
    "its edit would follow a file out of its radius": (
        then_on_trunk({"src/a.py": None, "lib/a.py": "a"}, body=RADIUS + "src/"), []
    ),
    "only a restack would bring it inside its radius": (mended_outside_its_radius, []),
    "its radius cannot be read": (then_on_trunk(MOVED, body=RADIUS + "../up"), []),
    "the policy is broken": (then_on_trunk({POLICY_PATH: "["}), []),
    "its Builder is at work": (sent_back, []),
    "GitHub has just refused the push": (refused_before, []),
    "its branch is also proposed into a short-lived one": (also_into("aside"), [RESTACK]),
    "GitHub's queue will merge it": (with_a_queue, [RESTACK]),
    "a native stack's squash drops `[skip ci]`": (lambda w: skipping(w, in_native_stack=True), []),
    "a merge commit would keep its `[skip ci]`": (only_merge_commits, [REPLAY]),
}  # fmt: skip


@pytest.mark.parametrize(("start", "wanted"), AT_THE_FRONT.values(), ids=AT_THE_FRONT)
def test_what_is_pushed_at_the_front(w, start, wanted):
    number = start(w)
    w.steps.clear()

    w.to_front(number)

    assert pushes(w) == wanted


def test_a_history_that_the_front_will_replay_is_left_alone_until_then(w):
    w.set_policy(merge_method="rebase")
    number = with_a_merge(w, w.ready())

    assert (w.look(number).codes, pushes(w)) == ([], [])


FORKS = {
    "it conflicts": then_on_trunk({"src/a.py": "other"}, is_fork=True),
    "it has left its radius": then_on_trunk(MOVED, is_fork=True, body=RADIUS + "docs/"),
    "nobody asked for it": lambda w: behind(w, w.propose(is_fork=True)),
    "it targets another branch": lambda w: (
        w.push("develop", w.branches[TRUNK]) and behind(w, w.ready(into="develop", is_fork=True))
    ),
}


@pytest.mark.parametrize("start", FORKS.values(), ids=FORKS)
def test_github_is_not_asked_to_update_a_fork_in_vain(w, start):
    w.to_front(start(w))

    assert w.steps == []


def test_nor_is_it_asked_again_as_soon_as_it_has_refused(w):
    number = behind(w, w.ready(is_fork=True))
    w.refusals[UpdateFork] = Refusal("rule", "Not allowed.")
    w.to_front(number)
    w.refusals.clear()

    assert (w.look(number).codes, w.steps) == (["stuck"], [])


def test_a_wait_that_is_over_wakes_nobody(w):
    number = refused_before(w)
    w.unlabel(number, MERGE_LABEL)
    w.line = replace(w.line, front=None)
    w.wait(days=1)

    assert w.look(number).wake_at is None


def test_a_replay_keeps_what_a_merge_resolved_and_a_persons_empty_commit(w):
    w.set_policy(merge_method="rebase")
    number = w.ready(EDIT)
    w.amend(number, {}, message="Empty")
    trunk = w.commit(TRUNK, MOVED)
    tree = w.git.tree(w.git.edit(trunk, EDIT | {"src/c.py": "resolved"}))
    w.push(w.pulls[number].head_ref, w.git.make_commit(tree, [w.head(number), trunk], "Merge"))

    w.to_front(number)

    commits = w.git.commits_beyond(w.head(number), [trunk])
    assert (commits[0].tree, [one.message for one in commits[1:]]) == (tree, ["Empty", "Edit"])


def test_a_replay_drops_the_apps_own_empty_commits(w):
    number, pull = w.node()
    w.branch_rules[w.changes[number].branch] = replace(w.rules, blocks_force_push=True)
    w.review(pull)
    w.look(number)
    w.branch_rules.clear()
    w.edit(pull, in_native_stack=True)

    w.to_front(behind(w, number))

    assert len(w.git.commits_beyond(w.head(pull), [w.branches[TRUNK]])) == 1


def test_a_child_whose_parent_the_app_landed_is_told_of_its_conflict_unasked(w):
    w.propose({"src/a.py": "parent"}, "parent", by="other")
    number = w.propose({"src/b.py": "child"}, into="parent")
    parent_lands(w, number, by_app=True)
    w.commit(TRUNK, MOVED)

    outcome = w.look(number)

    assert ("conflict" in outcome.codes, outcome.posts) == (True, ["conflict"])


def test_one_that_nobody_asked_for_is_not(w):
    w.propose({"src/a.py": "parent"}, "parent", by="other")
    number = w.propose({"src/b.py": "child"}, into="parent")
    parent_lands(w, number, by_app=False)
    w.retarget(number, TRUNK)
    w.commit(TRUNK, MOVED)

    assert "conflict" not in w.look(number).codes


def test_nor_is_it_once_it_stands_on_the_trunk(w):
    number = parent_lands(w, child(w, asked=False), by_app=True)
    w.look(number)
    w.commit(TRUNK, {f"src/{w.pulls[number].head_ref}.py": "other"})

    assert "conflict" not in w.look(number).codes


def test_a_child_is_not_restacked_onto_a_parent_that_was_closed(w):
    number = child(w, MOVED)
    w.close(1)
    w.look(1)

    w.look(number)

    assert pushes(w) == []


def test_a_person_who_rewrites_a_parent_costs_its_child_no_push(w):
    number = child(w, asked=False)
    w.push("parent", w.git.edit(w.branches[TRUNK], {"src/a.py": "parent"}, "Reworded"), "other")
    w.look(1)

    w.look(number)

    assert pushes(w) == []


def test_a_forks_head_is_never_taken_from_our_branch_of_the_same_name(w):
    number = w.ready(branch="topic", is_fork=True)
    w.branches["topic"] = w.git.edit(w.head(number), MOVED)

    assert w.look(number).change.head == w.head(number)


def test_our_own_branchs_head_comes_from_git_while_the_api_lags(w):
    number = w.ready(branch="topic")
    pushed = w.branches["topic"] = w.git.edit(w.head(number), MOVED)

    assert (w.look(number).change.head, w.look(number).merge) == (pushed, None)


def test_a_child_that_is_also_proposed_into_the_trunk_still_follows_its_parent(w):
    number = child(w, MOVED)
    w.look(w.open_pull(w.pulls[number].head_ref, TRUNK))

    w.look(number)

    assert pushes(w) == [RESTACK]


def test_a_node_is_restacked_whatever_else_its_branch_is_proposed_into(w):
    number, _ = w.ready_node()
    w.push("develop", w.branches[TRUNK])
    w.look(w.open_pull(w.changes[number].branch, "develop", "other"))
    w.steps.clear()

    w.to_front(behind(w, number))

    assert pushes(w) == [RESTACK]


def test_an_edit_does_not_follow_its_file_into_a_protected_path_outside_its_radius(w):
    number = w.ready(EDIT, body=RADIUS + "src/")
    w.commit(TRUNK, {"src/a.py": None, "billing/a.py": "a"})

    assert ("outside-radius" in w.look(number).codes, pushes(w)) == (True, [])
