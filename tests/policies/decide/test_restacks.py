"""What keeps a branch from being restacked, and what becomes of its history when it is."""

from dataclasses import replace

import pytest

from policies.config import POLICY_PATH
from policies.issues.briefs import MERGE_LABEL
from policies.model.github import NativeStack
from policies.model.outputs import Wake
from policies.model.steps import PushCommits, Refusal, Retarget, UpdateFork
from tests.model.hub import TRUNK
from tests.model.situations import (
    MOVED,
    at_the_front,
    behind,
    child,
    parent_lands,
    pushes,
    with_a_merge,
)

EDIT = {"src/a.py": "new"}
RADIUS = "### Blast radius\n\n"
NATIVE = NativeStack(1, 2, 1, TRUNK)
RESTACK, REPLAY = ("restack", True), ("replay", True)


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
    "a native stack's squash drops its `[skip ci]`": (lambda w: skipping(w, stack=NATIVE), []),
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
    w.edit(pull, stack=NATIVE)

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


def test_a_refused_retargeting_is_tried_again_later(w):
    number = parent_lands(w, child(w), by_app=True)
    w.refusals[Retarget] = Refusal("rule", "Not now.")

    assert w.look(number).wake_at > w.now


def test_a_node_goes_back_to_the_target_that_its_issue_names(w):
    number, pull = w.node()
    w.push("aside", w.branches[TRUNK])
    w.retarget(pull, "aside")

    w.look(number)

    assert w.pulls[pull].base_ref == TRUNK


def test_a_node_that_a_person_turned_to_a_long_lived_branch_stays_there(w):
    number, pull = w.node()
    w.push("develop", w.branches[TRUNK])
    w.retarget(pull, "develop")

    assert "other-target" in w.look(number).codes


def test_a_child_that_is_first_seen_after_its_parent_landed_keeps_its_own_diff(w):
    w.ready({"src/a.py": "parent"}, "parent", by="other")
    w.commit("topic", MOVED, start="parent")
    number = w.open_pull("topic", "parent")
    w.land(1)

    w.look(number)

    assert w.heads[number][0].target == "parent"


def moved_here(w, **more):
    w.push("aside", w.branches[TRUNK])
    number = w.propose(into="aside", **more)
    w.report(number)
    w.retarget(number, TRUNK)
    w.label(number, MERGE_LABEL)
    w.review(number)
    return number


@pytest.mark.parametrize(("checks", "codes"), [(["ci"], ["behind"]), ([], [])])
def test_a_retargeted_fork_waits_only_if_a_check_is_required(w, checks, codes):
    w.set_policy(required_checks=checks)

    assert w.look(moved_here(w, is_fork=True)).codes == codes


def test_a_retargeted_branch_is_pushed_to_even_where_no_check_is_required(w):
    w.set_policy(required_checks=[])

    w.look(moved_here(w))

    assert pushes(w) == [RESTACK]


def unseen(w, **more):
    number = w.ready(**more)
    w.retarget(number, TRUNK)
    return number


def reopened(w):
    number = w.ready()
    w.close(number)
    w.edit(number, state="open")
    return at_the_front(w, number)


def run_since(w):
    number = unseen(w)
    w.checks.clear()
    w.report(number)
    return at_the_front(w, number)


UNSEEN = {
    "it is not at the front": (unseen, []),
    "no check is required": (
        lambda w: (w.set_policy(required_checks=[]), at_the_front(w, unseen(w)))[1], []
    ),
    "it is in a native stack": (lambda w: at_the_front(w, unseen(w, stack=NATIVE)), []),
    "it was only closed and reopened": (reopened, []),
    "a later run may be a re-run on the old target": (run_since, [RESTACK]),
}  # fmt: skip


@pytest.mark.parametrize(("start", "wanted"), UNSEEN.values(), ids=UNSEEN)
def test_when_a_retargeting_that_the_app_never_saw_costs_a_push(w, start, wanted):
    w.look(start(w))

    assert pushes(w) == wanted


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


def test_a_node_is_not_retargeted_to_a_parents_branch_that_is_gone(w):
    w.propose(branch="parent")
    number, pull = w.node(more="### Stacked on\n\n#1")
    w.retarget(pull, TRUNK)
    del w.branches["parent"]

    w.look(number)

    assert w.pulls[pull].base_ref == TRUNK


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


def test_a_pull_request_that_comes_to_target_its_own_branch_is_not_its_own_parent(w):
    number = w.ready(branch="topic")
    w.retarget(number, "topic")

    outcome = w.look(number)

    assert ("other-target" in outcome.codes, outcome.of(Wake)) == (True, [])


def test_a_parent_that_is_turned_to_its_own_childs_branch_is_not_restacked(w):
    parent = w.ready(EDIT, "parent")
    w.propose({"src/a.py": "the child's"}, "child", into="parent")

    w.retarget(parent, "child")

    assert (w.look(parent).merge, pushes(w)) == (None, [])


def test_nor_is_another_pull_request_from_a_branch_in_that_circle(w):
    w.propose(EDIT, "parent")
    w.propose({"src/a.py": "the child's"}, "child", into="parent")
    number = w.open_pull("parent", "child")
    w.label(number, MERGE_LABEL)

    w.look(number)

    assert pushes(w) == []


def test_ci_that_ran_while_a_pull_request_had_another_target_runs_again(w):
    number, pull = w.node()
    w.review(pull)
    w.look(number)
    w.commit("aside", MOVED)
    w.retarget(pull, "aside")
    w.report(pull)

    assert w.look(number).codes == ["checks-pending"]


def test_a_pull_request_that_its_target_holds_whole_is_not_restacked(w):
    number = w.ready(EDIT, "first")
    w.propose({"src/a.py": "later"}, "second", start="first")

    w.retarget(number, "second")

    assert ("empty" in w.look(number).codes, pushes(w)) == (True, [])


def test_nor_does_it_lose_its_work_once_that_target_is_merged_elsewhere(w):
    number = w.ready(EDIT, "first")
    w.push("develop", w.branches[TRUNK])
    other = w.propose(MOVED, "second", into="develop", start="first")
    w.unlabel(number, MERGE_LABEL)
    w.retarget(number, "second")
    w.look(number)
    w.merge(other)
    w.look(other)

    w.retarget(number, TRUNK)

    assert "empty" not in w.look(number).codes


def test_a_node_that_is_turned_to_a_branch_with_its_work_keeps_its_base(w):
    number, pull = w.node()
    base = w.changes[number].base
    w.commit("aside", MOVED, start=w.changes[number].branch)

    w.retarget(pull, "aside")
    w.look(number)

    assert {head.base for head in w.heads[number]} == {base}
