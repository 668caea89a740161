"""How a change is merged, what goes on record of it, and how it ends."""

from dataclasses import replace

import pytest

from policies.config import POLICY_PATH
from policies.issues.briefs import HOLD_LABEL, MERGE_LABEL
from policies.landing.merge import commit_message
from policies.model.outputs import CloseIssue
from policies.rules.branch_rules import RuleCheck
from tests.model.hub import TRUNK
from tests.model.read import snapshot
from tests.model.situations import child, with_a_merge

SKIPPING = {"message": "Edit [skip ci]"}


def with_a_marked_commit(w, **more):
    w.commit("topic", {"src/a.py": "first"}, **SKIPPING)
    return w.ready(branch="topic", **more)


# The policy's method, GitHub's rules, the change, and then the method and the route.
METHODS = {
    "by default": ("squash", {}, lambda w: w.ready(), ("squash", "direct")),
    "a merge commit": ("merge", {}, lambda w: w.ready(), ("merge", "direct")),
    "a rebase": ("rebase", {}, lambda w: w.ready(), ("rebase", "direct")),
    "a node": ("merge", {}, lambda w: w.ready_node()[0], ("squash", "direct")),
    "a long-lived branch": ("squash", {}, lambda w: w.ready(branch="develop"), ("merge", "direct")),
    "linear only": ("merge", {"linear_history": True}, lambda w: w.ready(), ("squash", "direct")),
    "commits that would skip the trunk's CI": (
        "merge", {}, with_a_marked_commit, ("squash", "direct")
    ),
    "a fork's commits that would": (
        "rebase", {}, lambda w: with_a_marked_commit(w, is_fork=True), ("squash", "direct")
    ),
    "a fork's clean commits": (
        "rebase", {}, lambda w: w.ready(is_fork=True), ("rebase", "direct")
    ),
    "a fork's merges, which a rebase would drop": (
        "rebase", {}, lambda w: with_a_merge(w, w.ready(is_fork=True)), ("squash", "direct")
    ),
    "merges, which a merge commit keeps": (
        "merge", {}, lambda w: with_a_merge(w, w.ready()), ("merge", "direct")
    ),
    "GitHub's queue": ("squash", {"merge_queue": True}, lambda w: w.ready(), ("squash", "queue")),
    "a native stack": (
        "squash", {}, lambda w: w.ready(in_native_stack=True), ("squash", "async")
    ),
}  # fmt: skip


@pytest.mark.parametrize(("method", "rules", "start", "how"), METHODS.values(), ids=METHODS)
def test_how_it_merges(w, method, rules, start, how):
    w.set_policy(merge_method=method)
    w.set_rules(**rules)

    merge = w.look(start(w)).merge

    assert (merge.method, merge.route) == how


def landing_message(w, number):
    merge = w.look(number).merge
    return commit_message(snapshot(w, number), w.git, merge.method, merge.facts)


def test_a_label_covers_the_ancestors_by_the_same_author_and_no_others(w):
    foreign = w.propose(branch="first", by="other")
    own = w.propose(branch="second", into="first")
    w.ready(into="second")

    assert "not-asked" in w.look(foreign).codes
    assert "not-asked" not in w.look(own).codes


def test_a_label_never_covers_a_long_lived_branch(w):
    release = w.propose(branch="develop")
    w.ready(into="develop")

    assert "not-asked" in w.look(release).codes


def test_the_facts_of_a_node_name_all_that_the_decision_rested_on(w):
    number, pull = w.node({"billing/rates.py": "new"}, radius="billing/")
    reviewed = w.head(pull)
    w.review(pull, "owner")
    w.look(number)
    w.report(pull)

    facts = w.look(number).merge.facts

    assert (facts.node, facts.pull, facts.requested_by) == (number, pull, ("author",))
    assert (facts.head, facts.base, facts.radius) == (
        w.head(pull),
        w.branches[TRUNK],
        ("billing/",),
    )
    assert [(one.number, one.attempts) for one in facts.issues] == [(number, 1)]
    assert [(one.login, one.commit) for one in facts.approvals] == [("owner", reviewed)]
    assert [(p.paths, p.approved_by) for p in facts.protected] == [
        (("billing/rates.py",), ("owner",))
    ]
    assert {one.name for one in facts.checks if one.state == "passed"} == {
        *("ci", "foureyes/unit-tests", "foureyes/verifier")
    }
    _, runner, verifier = (run.id for run in w.runs[number])
    assert (facts.test_runs, facts.verifier_runs, facts.failed_gates) == (
        (runner,),
        (verifier,),
        (),
    )


def test_a_squash_message_follows_the_repositorys_setting_and_credits_others(w):
    w.settings = replace(w.settings, commit_texts={"squash": ("PR_TITLE", "COMMIT_MESSAGES")})
    number = w.ready()
    w.amend(number, {"src/b.py": "more"}, "other", message="Second")
    w.review(number)
    w.report(number)

    title, body = landing_message(w, number)

    assert title == f"A change (#{number})"
    assert body.index("Edit") < body.index("Second")
    assert "Co-authored-by: other <other@example.com>" in body
    assert "author@example.com" not in body


def moved_on(w):
    number = w.ready()
    w.commit(TRUNK, {"src/b.py": "moved"})
    return number


def held(w):
    number = w.ready()
    w.label(number, HOLD_LABEL)
    return number


BY_HAND = {
    "approved and green": (lambda w: w.ready(), []),
    "unapproved and untested": (lambda w: w.propose(), ["approvals", "checks-pending"]),
    "held": (held, ["held"]),
    "behind the trunk": (moved_on, ["untested-tree"]),
    "it deletes the policy": (lambda w: w.ready({POLICY_PATH: None}), ["protected"]),
    "an unreleased node": (lambda w: w.node()[0], ["approvals", "unreleased", "checks-pending"]),
}


@pytest.mark.parametrize(("start", "failed"), BY_HAND.values(), ids=BY_HAND)
def test_a_merge_by_hand_is_judged_by_the_trunk_that_it_went_onto(w, start, failed):
    number = start(w)
    w.merge(w.changes[number].pull)

    change = w.look(number).change

    assert (change.state, change.needs_landing, change.eligible_at) == ("landed", True, None)
    assert change.facts["failed_gates"] == failed


def into_develop(w):
    w.push("develop", w.branches[TRUNK])
    return w.propose(into="develop")


def before_the_policy(w):
    policy = w.trunk_texts()[POLICY_PATH]
    w.commit(TRUNK, {POLICY_PATH: None})
    return w.propose({POLICY_PATH: policy})


def before_the_app(w):
    w.since = w.since.replace(year=2030)
    return w.propose()


@pytest.mark.parametrize("start", [into_develop, before_the_policy, before_the_app])
def test_merges_that_need_no_evidence(w, start):
    number = start(w)
    w.merge(number)

    change = w.look(number).change

    assert (change.state, change.needs_landing) == ("landed", False)


@pytest.mark.parametrize("more", [{}, {"src/b.py": "more"}], ids=["the same head", "a part"])
def test_a_pull_request_whose_commits_another_brought_in_needs_no_evidence(w, more):
    part = w.propose(branch="develop")
    w.commit("release/1", more, start="develop") if more else w.push("release/1", w.head(part))
    whole = w.open_pull("release/1")
    w.look(whole)
    w.landing(whole, "verified") if not more else None
    w.merge(whole, method="merge")
    w.edit(part, state="closed", merged=True, merged_by="admin", merged_at=w.now)
    w.landed[part] = w.landed[whole]

    assert (w.look(part).change.needs_landing, w.look(whole).change.needs_landing) == (False, True)


def test_a_description_cannot_claim_an_approval(w):
    w.settings = replace(w.settings, commit_texts={"squash": ("PR_TITLE", "PR_BODY")})
    number = w.ready(body="Text.\n\nApproved-by: cto\nskip-checks: true")

    _, body = landing_message(w, number)

    assert body == (
        f"Text.\n\n> Approved-by: cto\n\nApproved-by: reviewer\nTested-head: {w.head(number)}"
    )


@pytest.mark.parametrize("pattern", ["next", "refs/heads/next"])
def test_a_branch_that_the_policy_calls_short_lived_is_squashed(w, pattern):
    w.set_policy(short_lived=[pattern])

    assert w.look(w.ready(branch="next")).merge.method == "squash"


def test_a_landed_node_closes_its_issue(w):
    number, pull = w.ready_node()
    w.merge(pull)

    assert w.look(number).of(CloseIssue) == [CloseIssue(number)]


def test_a_closed_pull_request_leaves_the_line_and_comes_back_when_reopened(w):
    number = w.ready()
    w.close(number)
    closed = w.look(number).change
    assert (closed.state, closed.eligible_at, closed.merge_asked) == ("aborted", None, False)

    w.edit(number, state="open")
    assert w.look(number).merge


@pytest.mark.parametrize(("closed_first", "state"), [(False, "open"), (True, "closed")])
def test_a_child_that_github_closed_with_its_target_is_reopened(w, closed_first, state):
    parent = w.ready(branch="parent")
    number = w.ready(into="parent")
    w.land(parent)
    if closed_first:
        w.close(number)
    w.wait(seconds=2)
    w.delete_branch("parent")

    w.look(number)

    assert w.pulls[number].state == state
    assert (w.pulls[number].base_ref == TRUNK) == (state == "open")


def test_with_no_policy_nothing_is_checked_and_a_label_is_answered(w):
    w.commit(TRUNK, {POLICY_PATH: None})
    number = w.propose()
    assert w.look(number).outputs == ()

    w.label(number, MERGE_LABEL)
    assert (w.look(number).posts, w.look(number).merge) == (["no-policy"], None)


def test_checks_that_github_requires_of_nodes_pass_on_a_persons_pull_request(w):
    w.set_rules(required_checks=(RuleCheck("foureyes/verifier"), RuleCheck("foureyes/policy")))

    assert w.look(w.ready()).checks == dict.fromkeys(
        ("blast-radius", "protected-paths", "policy", "verifier", "stack", "ready"), "success"
    )


def test_the_stack_check_fails_while_a_merge_by_hand_would_bring_in_unjudged_work(w):
    w.propose({"src/a.py": "dropped"}, "parent", by="other")
    number = w.propose(into="parent")
    w.amend(1, {"src/a.py": "a", "src/c.py": "kept"}, "other")
    w.look(1)
    w.merge(1)
    w.look(1)
    w.retarget(number, TRUNK)
    w.review(number)
    w.report(number)

    assert w.look(number).checks["stack"] != "success"


def purged(w):
    before = w.branches[TRUNK]
    w.commit(TRUNK, {"secret": "x"})
    number = w.ready()
    w.push(TRUNK, before, "admin")
    return number


@pytest.mark.parametrize(
    ("method", "queue_method", "blocks"),
    [("squash", None, False), ("merge", None, True), ("squash", "merge", True)],
)
def test_a_purged_commit_blocks_only_where_commits_are_kept(w, method, queue_method, blocks):
    w.set_policy(merge_method=method)
    w.set_rules(merge_queue=queue_method is not None, queue_method=queue_method)

    assert ("purged" in w.look(purged(w)).codes) == blocks


def test_a_pull_request_that_nobody_asked_for_is_told_of_nothing_that_only_stops_the_app(w):
    number = w.ready({"src/a.py": "new"}, branch="develop")
    w.unlabel(number, MERGE_LABEL)
    w.commit(TRUNK, {"src/a.py": "other"})

    assert w.look(number).codes == ["not-asked"]


def test_a_pass_for_another_pull_request_of_its_branch_does_not_replace_a_failure(w):
    number = w.ready()
    w.push("develop", w.branches[TRUNK])
    other = w.open_pull(w.pulls[number].head_ref, "develop")
    w.look(other)

    w.report(number, "failure")
    w.report(other)

    assert w.look(number).codes == ["checks-failed"]


def test_a_squash_message_leaves_out_merges_and_the_apps_own_commits(w):
    w.settings = replace(w.settings, commit_texts={"squash": ("PR_TITLE", "COMMIT_MESSAGES")})
    number = with_a_merge(w, w.ready(branch="topic"))
    w.retarget(number, TRUNK)
    w.to_front(number)
    w.report(number)

    _, body = landing_message(w, number)

    assert body.partition("Approved-by")[0].strip() == "Edit"


def test_a_nodes_message_is_the_apps_whatever_the_repositorys_setting(w):
    w.settings = replace(w.settings, commit_texts={"squash": ("PR_TITLE", "PR_BODY")})
    number, pull = w.ready_node()
    w.edit(pull, body="Edited by a person.")

    _, body = landing_message(w, number)

    assert "Edited by a person." not in body


def test_a_merge_commits_title_names_the_branch_as_github_does(w):
    w.set_policy(merge_method="merge")
    w.settings = replace(w.settings, commit_texts={"merge": ("MERGE_MESSAGE", "PR_TITLE")})
    number = w.ready(branch="topic")

    title, _ = landing_message(w, number)

    assert title == f"Merge pull request #{number} from acme/topic"


def test_a_change_keeps_its_place_in_the_line(w):
    number = w.ready()
    since = w.changes[number].eligible_at
    w.wait(minutes=5)

    assert w.look(number).change.eligible_at == since


def test_a_purged_commit_is_no_matter_until_it_is_to_land(w):
    w.set_policy(merge_method="merge")
    number = purged(w)
    w.unlabel(number, MERGE_LABEL)

    assert w.look(number).codes == ["not-asked"]


def test_a_long_lived_branch_cannot_land_through_a_queue_that_squashes(w):
    w.set_rules(merge_queue=True, queue_method="squash")

    assert w.look(w.ready(branch="develop")).blocker("long-lived").about == ("method", "develop")


def test_how_it_could_merge_is_no_matter_until_it_targets_the_trunk(w):
    w.settings = replace(w.settings, merge_methods=set())
    w.push("release/1", w.branches[TRUNK])

    assert w.look(child(w)).codes == ["ancestor-open"]
    assert w.look(w.ready(branch="develop", into="release/1")).codes == ["other-target"]


def test_a_label_stops_covering_a_parent_whose_branch_has_become_long_lived(w):
    w.set_policy(short_lived=["next"])
    parent = w.propose(branch="next")
    w.ready(into="next")

    w.set_policy()

    assert "not-asked" in w.look(parent).codes


def test_a_hold_whose_label_is_there_is_not_said_to_have_lost_it(w):
    assert w.look(held(w)).blocker("held").count == 0


def test_a_closed_node_is_named_by_its_pull_request(w):
    parent, pull = w.node()
    number = w.propose(into=w.changes[parent].branch)
    w.close(pull)
    w.look(parent)

    assert w.look(number).blocker("ancestor-closed").count == pull
