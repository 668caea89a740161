"""Whose approval counts, and for which head."""

from dataclasses import replace

import pytest

from policies.config import POLICY_PATH
from policies.issues.briefs import MERGE_LABEL
from policies.model.outputs import Recover
from policies.model.records import DEQUEUED
from tests.model.hub import TRUNK, policy_text
from tests.model.situations import approvers, unheard_push

EDIT = {"src/a.py": "new"}
RATES = {"billing/rates.py": "new"}
RADIUS = "### Blast radius\n\n"


def unheard(w, n):
    w.webhooks = False
    w.review(n)


def restacked(w, n):
    w.review(n)
    w.commit(TRUNK, {"src/b.py": "moved"})
    w.to_front(n)


def pushed_and_undone(w, n):
    w.review(n)
    w.amend(n, {"src/a.py": "other"})
    w.look(n)
    w.amend(n, EDIT)


def radius(seen, now):
    return lambda w, n: (w.review(n, radius=seen), w.edit(n, body=now and RADIUS + now))


COUNTS = {
    "a writer": (lambda w, n: w.review(n), True),
    "its author": (lambda w, n: w.review(n, "author"), False),
    "its author, in capitals": (lambda w, n: w.review(n, "Author"), False),
    "a reader": (lambda w, n: w.review(n, "reader"), False),
    "a bot": (lambda w, n: w.review(n, "helper[bot]"), False),
    "a writer who has lost access": (
        lambda w, n: (w.review(n), w.levels.update(reviewer="read")), False
    ),
    "one who pushed to it": (
        lambda w, n: (w.amend(n, {"src/b.py": "more"}, "reviewer"), w.review(n)), False
    ),
    "one whose push only GitHub's activity shows": (
        lambda w, n: (
            setattr(w, "webhooks", False),
            w.amend(n, {"src/b.py": "more"}, "reviewer"),
            setattr(w, "webhooks", True),
            w.review(n),
        ),
        False,
    ),
    "one whose webhook never came": (unheard, False),
    "before another push": (lambda w, n: (w.review(n), w.amend(n, {"src/b.py": "more"})), False),
    "before a push that was undone": (pushed_and_undone, True),
    "before a clean restack": (restacked, True),
    "before the same person asked for changes": (
        lambda w, n: (w.review(n), w.review(n, state="changes_requested")), False
    ),
    "before the same person commented": (
        lambda w, n: (w.review(n), w.review(n, state="commented")), True
    ),
    "under the same radius": (radius(("src/",), "src/"), True),
    "before the radius was narrowed": (radius(("src/",), "src/a.py"), True),
    "before the radius was widened": (radius(("src/a.py",), "src/"), False),
    "before the radius was taken out": (radius(("src/",), ""), False),
    "under a radius that could not be read": (radius(("../up",), "src/"), False),
}  # fmt: skip


@pytest.mark.parametrize(("act", "counts"), COUNTS.values(), ids=COUNTS)
def test_whose_approval_counts(w, act, counts):
    number = w.propose(EDIT)
    w.label(number, MERGE_LABEL)

    act(w, number)
    outcome = w.look(number)

    assert approvers(outcome) == (["reviewer"] if counts else [])
    assert ("approvals" in outcome.codes) != counts


@pytest.mark.parametrize("who", ["reader", "helper[bot]"])
def test_who_cannot_approve_cannot_object(w, who):
    number = w.ready()
    w.review(number, who, "changes_requested")

    assert w.look(number).merge


def test_who_ordered_a_node_cannot_approve_it_even_after_someone_else_has(w):
    number, pull = w.node(by="first")
    w.label(number, "foureyes:build", "second")
    w.work(number)
    for login in ("first", "second", "reviewer"):
        w.review(pull, login)

    assert approvers(w.look(number)) == ["reviewer"]


def test_an_approval_of_a_child_does_not_cover_its_parents_work(w):
    w.propose(branch="parent", by="other")
    number = w.ready(into="parent")

    w.retarget(number, TRUNK)

    assert approvers(w.look(number)) == []


def test_a_review_that_we_never_heard_of_is_looked_for(w):
    number = w.propose()
    unheard(w, number)

    assert [(one.number, one.what) for one in w.look(number).of(Recover)] == [(number, "reviews")]


def by_command(w, n, by="author"):
    w.command(n, "approve", w.head(n)[:7], by)


def without_a_radius(w, n):
    by_command(w, n)
    w.heard[-1] = (replace(w.heard[-1][0], knows_radius=False), None)


def then_widened(w, n):
    w.push("aside", w.head(n))
    w.retarget(n, "aside")
    w.amend(n, {"src/b.py": "more"})
    w.look(n)
    by_command(w, n)
    w.retarget(n, TRUNK)
    w.look(n)


ALONE = {
    "a command that names the head": (by_command, ["author"]),
    "a command from one whose push only GitHub's activity shows": (
        lambda w, n: (unheard_push(w, n, "reviewer"), w.look(n), by_command(w, n, "reviewer")),
        ["reviewer"],
    ),
    "a command whose webhook was lost, and with it the radius": (without_a_radius, []),
    "a command, and then a retargeting that widens the change": (then_widened, []),
    "a command that names nothing": (lambda w, n: w.command(n, "approve"), []),
    "a command from one who could review": (lambda w, n: by_command(w, n, "reviewer"), []),
    "a command for an older head": (
        lambda w, n: (by_command(w, n), w.amend(n, {"src/b.py": "more"})), []
    ),
    "a command, and then an objection": (
        lambda w, n: (by_command(w, n), w.review(n, "author", "changes_requested")), []
    ),
    "an objection, and then a command": (
        lambda w, n: (w.review(n, "author", "changes_requested"), by_command(w, n)), []
    ),
    "a command, and then a review that is dismissed": (
        lambda w, n: (by_command(w, n), w.review(n, "author"), w.dismiss(n)), []
    ),
    "a review that is dismissed, and then a command": (
        lambda w, n: (w.review(n, "author"), w.dismiss(n), by_command(w, n)), ["author"]
    ),
    "a command from one who has lost access": (
        lambda w, n: (by_command(w, n), w.levels.update(author="read")), []
    ),
}  # fmt: skip


@pytest.mark.parametrize(("act", "counted"), ALONE.values(), ids=ALONE)
def test_approving_ones_own_change_where_the_policy_allows_it(w, act, counted):
    w.set_policy(approvals={"allow_self_approval": True})
    number = w.propose()

    act(w, number)

    assert approvers(w.look(number)) == counted


def test_a_command_approves_nothing_by_default(w):
    number = w.propose()
    by_command(w, number)

    assert approvers(w.look(number)) == []


def rule(*names, count=1):
    return [{"paths": ["billing/"], "approvers": list(names), "count": count}]


# The rule, the edit, who approves, and then who can still approve; None once it is met.
PROTECTED = {
    "its owner": (rule("@owner"), RATES, ["owner"], None),
    "someone else": (rule("@owner"), RATES, ["reviewer"], ("owner",)),
    "a deletion": (rule("@owner"), {"billing/rates.py": None}, ["reviewer"], ("owner",)),
    "an owner who wrote it": (rule("@author", "@owner"), RATES, ["author"], ("owner",)),
    "one of two": (rule("@owner", "@second", count=2), RATES, ["owner"], ("second",)),
    "both of two": (rule("@owner", "@second", count=2), RATES, ["owner", "second"], None),
    "a member of its team": (rule("@acme/qa"), RATES, ["tester"], None),
    "nobody of its team": (rule("@acme/qa"), RATES, ["reviewer"], ("tester",)),
    "a team that GitHub does not show": (rule("@acme/secret"), RATES, ["reviewer"], ()),
    "the policy, by a writer": ([], {POLICY_PATH: policy_text()}, ["reviewer"], ("admin",)),
    "the policy, by an admin": ([], {POLICY_PATH: policy_text()}, ["admin"], None),
    "a workflow, by a writer": ([], {".github/workflows/a.yml": "{}"}, ["reviewer"], ("admin",)),
}


@pytest.mark.parametrize(("rules", "edits", "who", "can"), PROTECTED.values(), ids=PROTECTED)
def test_protected_paths(w, rules, edits, who, can):
    w.teams["acme/qa"] = frozenset({"tester"})
    w.set_policy(protected=rules)
    number = w.propose(edits)
    for login in who:
        w.review(number, login)

    outcome = w.look(number)

    assert (outcome.blocker("protected").who if "protected" in outcome.codes else None) == can
    assert (outcome.checks["protected-paths"] == "success") == (can is None)


def test_an_edit_that_follows_a_file_into_a_protected_path_is_shown_and_approved_anew(w):
    number = w.ready(EDIT)
    w.review(number, "owner")
    w.commit(TRUNK, {"src/a.py": None, "billing/a.py": "a"})

    outcome = w.look(number)

    assert outcome.blocker("protected").about == ("billing/a.py",)
    assert w.git.texts(w.head(number))["billing/a.py"] == "new"
    assert "owner" in outcome.asked_to_review
    w.review(number, "owner")
    w.report(number)
    assert w.look(number).merge


def test_only_an_admin_can_approve_the_mending_of_a_broken_policy(w):
    w.commit(TRUNK, {POLICY_PATH: "["})
    number = w.ready({POLICY_PATH: policy_text(), **RATES})
    w.review(number, "owner")
    assert set(w.look(number).codes) == {"protected"}

    w.review(number, "admin")
    assert w.look(number).merge


def test_a_proposal_cannot_loosen_the_rules_by_which_it_is_judged(w):
    w.commit(TRUNK, {POLICY_PATH: "["})
    number = w.ready(
        {POLICY_PATH: policy_text(approvals={"allow_self_approval": True})}, by="admin"
    )
    w.review(number, "admin")

    assert approvers(w.look(number)) == ["reviewer"]


@pytest.mark.parametrize(("by_rule", "restack"), [(True, False), (False, True)])
def test_an_approval_that_a_person_dismissed_does_not_keep_the_front(w, by_rule, restack):
    number = w.ready()
    if restack:
        restacked(w, number)
        w.report(number)
    w.set_rules(dismiss_stale_approvals=by_rule)

    w.dismiss(number)

    assert w.look(number).codes == ["approvals"]


def test_no_review_is_looked_for_that_we_heard_of_or_that_was_dismissed(w):
    number = w.ready()
    assert w.look(number).of(Recover) == []

    unheard(w, number)
    w.dismiss(number)
    assert w.look(number).of(Recover) == []


def test_a_maintainer_cannot_approve_the_mending_of_a_broken_policy(w):
    w.commit(TRUNK, {POLICY_PATH: "["})
    w.levels["keeper"] = "maintain"
    number = w.ready({POLICY_PATH: policy_text()})

    w.review(number, "keeper")

    assert w.look(number).blocker("protected").who == ("admin",)


def test_a_command_on_the_issue_approves_no_commit(w):
    w.set_policy(approvals={"allow_self_approval": True})
    number, pull = w.node()

    w.command(number, "approve", w.head(pull)[:7])

    assert approvers(w.look(number)) == []


def test_a_dismissed_objection_is_no_lost_approval(w):
    number = w.ready()
    w.set_rules(dismiss_stale_approvals=True)
    w.review(number, state="changes_requested")
    w.reviews[number][-1] = replace(w.reviews[number][-1], state="DISMISSED")
    w.commit(TRUNK, {"src/b.py": "moved"})

    assert "approvals" in w.to_front(number).codes


def test_a_protected_paths_approver_is_asked_again_after_githubs_dismissal(w):
    w.set_rules(dismiss_stale_approvals=True)
    number = w.ready(RATES)
    w.review(number, "owner")
    w.commit(TRUNK, {"src/b.py": "moved"})
    w.to_front(number)
    w.report(number)
    w.review(number)

    outcome = w.look(number)

    assert (outcome.codes, outcome.blocker("reapproval").who) == (["reapproval"], ("owner",))


LACKING = "Needs approval from someone other than the last pusher."
# Whether the rule for the last push is on, and the refusal: its reason, ticket and head.
NO_REAPPROVAL = {
    "the rule is off": (False, LACKING, None, True),
    "it was refused for something else": (True, "Base branch was modified.", None, True),
    "an earlier head was refused": (True, LACKING, None, False),
    "a login reads like the reason": (True, "approver took it out of the queue.", DEQUEUED, True),
}


@pytest.mark.parametrize(
    ("rule", "reason", "ticket", "head"), NO_REAPPROVAL.values(), ids=NO_REAPPROVAL
)
def test_only_a_refusal_for_the_last_push_asks_for_a_new_approval(w, rule, reason, ticket, head):
    w.set_rules(last_push_approval=rule)
    number = w.ready()
    if not head:
        w.landing(number, "refused", ticket, reason)
    restacked(w, number)
    if head:
        w.landing(number, "refused", ticket, reason)

    assert "reapproval" not in w.look(number).codes


def test_a_nodes_description_has_no_say_in_its_radius(w):
    number, pull = w.node()
    w.review(pull, radius=("docs/",))

    assert approvers(w.look(number)) == ["reviewer"]


def test_a_command_is_held_against_the_commit_that_it_names(w):
    w.set_policy(approvals={"allow_self_approval": True})
    number = w.propose()
    named = w.head(number)
    w.amend(number, {"src/b.py": "more"})
    w.look(number)

    w.command(number, "approve", named[:7])

    assert approvers(w.look(number)) == []


def test_who_ordered_a_node_cannot_approve_anothers_pull_request_from_its_branch(w):
    node, pull = w.node()
    w.close(pull)
    w.look(node)
    number = w.open_pull(w.changes[node].branch, by="other")

    w.review(number, "author")
    w.review(number, "reviewer")

    assert approvers(w.look(number)) == ["reviewer"]
