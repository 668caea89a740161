"""Every blocker: what brings it on a change that could merge, and what clears it."""

from dataclasses import dataclass, field, replace
from typing import get_args

import pytest

from policies.config import POLICY_PATH
from policies.issues.briefs import HOLD_LABEL, MERGE_LABEL
from policies.model.line import Freeze
from policies.model.records import DEQUEUED
from policies.model.steps import PushCommits, Refusal
from policies.rules.blockers import TRANSIENT, Code
from policies.rules.branch_rules import CommitPattern
from tests.model.hub import TRUNK, policy_text
from tests.model.world import IDLE

FILTERED = "on: {pull_request: {paths: ['docs/**']}}\njobs: {ci: {runs-on: x, steps: [run: make]}}"


@dataclass
class Case:
    """`cause` and `remedy` take the world and the number of the change that `start` gave."""

    code: str
    cause: object
    remedy: object
    start: object = lambda w: w.ready({"src/a.py": "new"})
    # What the blocker says, and the others that come with it.
    says: dict = field(default_factory=dict)
    beside: tuple = ()


def nothing(w, n):
    pass


def again(w, n):
    """A reviewer and CI look at the present head."""
    pull = w.changes[n].pull
    w.review(pull)
    w.report(pull)


def amended(edits, **more):
    return lambda w, n: (w.amend(n, edits, **more), again(w, n))


def through_the_front(w, n):
    w.to_front(n)
    w.report(w.changes[n].pull)


def on_trunk(edits):
    """The trunk moves, and the change has taken that in before anything else happens."""

    def start(w):
        w.commit(TRUNK, edits, "admin")
        return w.ready({"src/a.py": "new"})

    return start


def child(w):
    w.propose(branch="parent", by="other")
    return w.ready(into="parent")


def parent_lands(w, n):
    w.label(1, MERGE_LABEL, "other")
    again(w, 1)
    w.look(1)
    assert w.land(1)
    w.look(n)
    w.report(n)


def parent_goes_elsewhere(w, n):
    w.commit("develop", {"docs/next.md": "next"})
    w.retarget(1, "develop")
    w.look(1)
    w.merge(1)
    w.look(1)


def to_the_trunk(w, n):
    w.retarget(n, TRUNK)
    w.look(n)
    again(w, n)


def into_a_merged_branch(w):
    w.merge(w.propose(branch="old"), method="merge")
    w.look(1)
    w.wait(minutes=1)
    return w.ready(into="old")


def purge(w, n):
    w.push(TRUNK, w.git.commit(w.branches[TRUNK]).parents[0], "admin")
    w.look(n)
    w.report(n)


def with_a_secret_in_its_history(w):
    w.set_policy(merge_method="merge")
    w.commit(TRUNK, {"secret": "x"})
    return w.ready({"src/a.py": "new"})


def rebuilt_on_the_trunk(w, n):
    w.push(w.pulls[n].head_ref, w.git.edit(w.branches[TRUNK], {"src/a.py": "new"}))
    again(w, n)


def person_on_an_unreleased_child(w, n):
    node, _ = w.node(more=f"### Stacked on\n\n#{n}")
    w.propose(into=w.changes[node].branch)
    w.edit(n, in_native_stack=True)


def unheard_push(w, n):
    w.webhooks = False
    w.amend(n, {"src/a.py": "newer"}, by="other")
    w.webhooks, w.unlogged = True, w.activity[w.pulls[n].head_ref].pop(0)
    again(w, n)


def restacked_under_dismissal(w, n):
    w.set_rules(dismiss_stale_approvals=True)
    w.commit(TRUNK, {"src/b.py": "moved"})
    through_the_front(w, n)


def last_push_refused(w, n):
    w.set_rules(last_push_approval=True)
    w.commit(TRUNK, {"src/b.py": "moved"})
    through_the_front(w, n)
    w.landing(n, "refused", reason="Needs approval from someone other than the last pusher.")


def refused_restack(w, n):
    w.refusals[PushCommits] = Refusal("rule", "Protected branch.")
    w.commit(TRUNK, {"src/b.py": "moved"})
    w.to_front(n)


def also_into_a_release_branch(w, n):
    head = w.head(n)
    w.push("release/1", w.branches[TRUNK])
    w.look(w.open_pull(w.pulls[n].head_ref, "release/1"))
    w.commit(TRUNK, {"src/b.py": "moved"})
    w.to_front(n)
    assert w.head(n) == head


def set_aside(w, n):
    entry = {"progress": w.changes[n].progress, "reason": "Too slow.", "until": None}
    w.line = replace(IDLE, set_aside={str(n): entry})


def a_node(w):
    return w.ready_node({"src/a.py": "new"})[0]


def a_person_adds_to_it(w, n):
    w.amend(w.changes[n].pull, {"src/b.py": "more"}, by="other")
    again(w, n)
    w.look(n)


def unreleased_node(w):
    w.set_policy(required_checks=[])
    return w.node()[0]


def setting(name, value):
    return lambda w, n: setattr(w, name, value)


def methods(*allowed):
    return lambda w, n: setattr(w, "settings", replace(w.settings, merge_methods=set(allowed)))


CASES = {
    "the label is taken off": Case(
        "not-asked",
        lambda w, n: w.unlabel(n, MERGE_LABEL),
        lambda w, n: w.label(n, MERGE_LABEL),
    ),
    "someone who may not sets the label again": Case(
        "not-asked",
        lambda w, n: (w.unlabel(n, MERGE_LABEL), w.label(n, MERGE_LABEL, "reader")),
        lambda w, n: w.label(n, MERGE_LABEL),
    ),
    "it becomes a draft": Case(
        "draft", lambda w, n: w.edit(n, draft=True), lambda w, n: w.edit(n, draft=False)
    ),
    "a writer holds it": Case(
        "held", lambda w, n: w.label(n, HOLD_LABEL), lambda w, n: w.unlabel(n, HOLD_LABEL)
    ),
    "a reader lifts a writer's hold": Case(
        "held",
        lambda w, n: (w.label(n, HOLD_LABEL), w.unlabel(n, HOLD_LABEL, "reader")),
        lambda w, n: (w.label(n, HOLD_LABEL), w.unlabel(n, HOLD_LABEL)),
    ),
    "a node's issue is held": Case(
        "held", lambda w, n: w.label(n, HOLD_LABEL), lambda w, n: w.unlabel(n, HOLD_LABEL), a_node
    ),
    "a person takes it out of GitHub's queue": Case(
        "dequeued",
        lambda w, n: w.landing(n, "refused", DEQUEUED),
        lambda w, n: w.command(n, "retry"),
    ),
    "it is dequeued, and only a reader asks again": Case(
        "dequeued",
        lambda w, n: (w.landing(n, "refused", DEQUEUED), w.command(n, "retry", by="reader")),
        lambda w, n: w.label(n, MERGE_LABEL),
    ),
    "the trunk's policy breaks": Case(
        "policy-broken",
        lambda w, n: w.commit(TRUNK, {POLICY_PATH: "["}),
        lambda w, n: (w.set_policy(), through_the_front(w, n)),
    ),
    "it would break the policy": Case(
        "proposed-policy-broken",
        lambda w, n: (amended({POLICY_PATH: "["})(w, n), w.review(n, "admin")),
        amended({POLICY_PATH: policy_text()}),
    ),
    "its parent is open": Case("ancestor-open", nothing, parent_lands, child, {"count": 1}),
    "its parent is closed": Case(
        "ancestor-closed", lambda w, n: (w.close(1), w.look(1)), to_the_trunk, child, {"count": 1}
    ),
    "its parent is merged into another branch": Case(
        "ancestor-elsewhere", parent_goes_elsewhere, to_the_trunk, child, {"count": 1}
    ),
    "it targets a long-lived branch": Case(
        "other-target",
        lambda w, n: (w.push("develop", w.branches[TRUNK]), w.retarget(n, "develop"), again(w, n)),
        to_the_trunk,
        says={"about": ("develop",)},
    ),
    "it targets a branch that was merged before": Case(
        "target-merged", nothing, to_the_trunk, into_a_merged_branch, {"about": ("old",)}
    ),
    "it comes from a long-lived branch, and merge commits are off": Case(
        "long-lived",
        methods("squash"),
        methods("merge"),
        lambda w: w.ready(branch="develop"),
        {"about": ("method", "develop")},
    ),
    "GitHub would delete its long-lived branch": Case(
        "long-lived",
        lambda w, n: setattr(w, "settings", replace(w.settings, deletes_merged_branches=True)),
        lambda w, n: w.branch_rules.update(develop=replace(w.rules, blocks_deletion=True)),
        lambda w: w.ready(branch="develop"),
        {"about": ("auto-delete", "develop")},
    ),
    "its long-lived branch is behind": Case(
        "long-lived",
        lambda w, n: w.commit(TRUNK, {"src/b.py": "moved"}),
        rebuilt_on_the_trunk,
        lambda w: w.ready(branch="develop"),
        {"about": ("behind", "develop")},
    ),
    "the trunk edits the same file": Case(
        "conflict",
        lambda w, n: w.commit(TRUNK, {"src/a.py": "other"}),
        rebuilt_on_the_trunk,
        says={"about": ("src/a.py",)},
    ),
    "it holds a commit that was taken off the trunk": Case(
        "purged", purge, rebuilt_on_the_trunk, with_a_secret_in_its_history
    ),
    "GitHub's rebase would let CI at unreleased work": Case(
        "would-expose",
        person_on_an_unreleased_child,
        lambda w, n: (w.close(4), w.look(4)),
        says={"count": 4},
    ),
    "it changes nothing": Case("empty", amended({"src/a.py": "a"}), amended({"src/a.py": "new"})),
    "its radius cannot be read": Case(
        "radius-unreadable",
        lambda w, n: w.edit(n, body="### Blast radius\n\n../up"),
        lambda w, n: w.edit(n, body="### Blast radius\n\nsrc/"),
    ),
    "it leaves its radius": Case(
        "outside-radius",
        lambda w, n: w.edit(n, body="### Blast radius\n\ndocs/"),
        lambda w, n: w.edit(n, body="### Blast radius\n\nsrc/"),
        says={"about": ("src/a.py",)},
    ),
    "it changes a contract and not its version": Case(
        "contract",
        amended({"api.json": '{"version": 1, "more": 1}'}),
        amended({"api.json": '{"version": 2, "more": 1}'}),
        says={"about": ("api.json",)},
    ),
    "a second reviewer asks for changes": Case(
        "changes-requested",
        lambda w, n: w.review(n, "second", "changes_requested"),
        lambda w, n: w.review(n, "second"),
        says={"who": ("second",)},
    ),
    "nobody knows who pushed": Case(
        "pushers-unknown",
        unheard_push,
        lambda w, n: w.activity[w.pulls[n].head_ref].insert(0, w.unlogged),
        beside=("approvals",),
    ),
    "the approval is dismissed": Case(
        "approvals", lambda w, n: w.dismiss(n), again, says={"count": 1}
    ),
    "GitHub's rules ask for more approvals": Case(
        "approvals",
        lambda w, n: w.set_rules(approvals=3),
        lambda w, n: (w.review(n, "second"), w.review(n, "third")),
        says={"count": 2},
    ),
    "it touches a protected path": Case(
        "protected",
        amended({"billing/rates.py": "new"}),
        lambda w, n: w.review(n, "owner"),
        says={"about": ("billing/rates.py",), "who": ("owner",), "count": 1},
    ),
    "GitHub dismisses the approval after a restack": Case(
        "reapproval", restacked_under_dismissal, again, says={"who": ("reviewer",)}
    ),
    "GitHub wants the last push approved": Case(
        "reapproval", last_push_refused, again, says={"who": ("reviewer",)}
    ),
    "nobody has released a node": Case(
        "unreleased", nothing, again, unreleased_node, beside=("approvals",)
    ),
    "a node is sent back to work": Case(
        "work",
        lambda w, n: w.command(n, "modify", "Rename it."),
        lambda w, n: (w.work(n), again(w, n), w.look(n), again(w, n)),
        a_node,
    ),
    "a node's tests run on a person's push": Case(
        "gate-pending",
        a_person_adds_to_it,
        lambda w, n: w.work(n),
        a_node,
        beside=("gate-pending",),
    ),
    "the Verifier rejects a person's push": Case(
        "gate-failed",
        lambda w, n: (a_person_adds_to_it(w, n), w.end_run(n, "passed"), w.verdict(n, "reject")),
        lambda w, n: (w.amend(2, {"src/b.py": "right"}, by="other"), again(w, n), w.work(n)),
        a_node,
    ),
    "GitHub's rules cannot be read": Case(
        "rules-unreadable",
        setting("rules_error", "403"),
        setting("rules_error", None),
        says={"about": ("403",)},
    ),
    "nobody has named a check": Case(
        "no-required-checks",
        nothing,
        lambda w, n: (w.set_policy(), through_the_front(w, n)),
        on_trunk({POLICY_PATH: policy_text(required_checks=None)}),
    ),
    "a check fails": Case(
        "checks-failed",
        lambda w, n: w.report(n, "failure"),
        lambda w, n: w.report(n),
        says={"about": ("ci",)},
    ),
    "a check is skipped": Case(
        "checks-failed", lambda w, n: w.report(n, "skipped"), lambda w, n: w.report(n)
    ),
    "a check runs again": Case(
        "checks-pending",
        lambda w, n: w.report(n, None),
        lambda w, n: w.report(n),
        says={"about": ("ci",)},
    ),
    "a check has not begun": Case(
        "checks-pending", lambda w, n: w.checks.clear(), lambda w, n: w.report(n)
    ),
    "a check's workflow does not start for these paths": Case(
        "checks-filtered",
        lambda w, n: w.checks.clear(),
        amended({"docs/guide.md": "new"}),
        on_trunk({".github/workflows/ci.yml": FILTERED}),
        {"about": ("ci",)},
    ),
    "its author tells CI to skip it": Case(
        "checks-skipped",
        lambda w, n: (w.amend(n, {}, message="Typo [skip ci]"), w.review(n)),
        amended({}),
        on_trunk({".github/workflows/ci.yml": FILTERED.replace("docs", "src")}),
        {"about": ("ci",)},
    ),
    "a restack would take the trunk's work to a release branch": Case(
        "stuck",
        also_into_a_release_branch,
        lambda w, n: (w.close(2), w.look(2), through_the_front(w, n)),
    ),
    "GitHub refuses the restack": Case(
        "stuck",
        refused_restack,
        lambda w, n: (w.refusals.clear(), w.wait(minutes=11), through_the_front(w, n)),
    ),
    "no merge method is allowed": Case("stuck", methods(), methods("rebase")),
    "the line sets it aside": Case(
        "set-aside", set_aside, lambda w, n: w.command(n, "retry"), says={"about": ("Too slow.",)}
    ),
    "the line is stopped": Case(
        "stopped",
        setting("line", replace(IDLE, state="stopped", stop_issue=7)),
        setting("line", IDLE),
        says={"count": 7},
    ),
    "GitHub wants a conversation resolved": Case(
        "unresolved",
        lambda w, n: (w.set_rules(resolved_threads=True), w.unresolved.append("src/a.py")),
        setting("unresolved", []),
    ),
    "its target is locked": Case(
        "locked", lambda w, n: w.set_rules(locked=True), lambda w, n: w.set_rules(locked=False)
    ),
    "only others may merge into its target": Case(
        "restricted",
        lambda w, n: w.set_rules(only_apps=frozenset(["other"])),
        lambda w, n: w.set_rules(only_apps=None),
    ),
    "GitHub wants it deployed": Case(
        "undeployed",
        lambda w, n: w.set_rules(environments=("staging",)),
        lambda w, n: w.set_rules(environments=()),
    ),
    "a commit breaks a pattern": Case(
        "commit-pattern",
        lambda w, n: w.set_rules(commit_patterns=(CommitPattern("author", "ends_with", "@acme"),)),
        lambda w, n: w.set_rules(commit_patterns=()),
    ),
    "landings are frozen": Case(
        "frozen", setting("freeze", Freeze("admin", "A release.", 7)), setting("freeze", None)
    ),
    "another has the front": Case(
        "turn", setting("line", replace(IDLE, state="testing", front=7)), through_the_front
    ),
    "the trunk moves": Case(
        "behind", lambda w, n: w.commit(TRUNK, {"src/b.py": "moved"}), through_the_front
    ),
}


def test_every_blocker_has_a_case():
    assert {case.code for case in CASES.values()} == set(get_args(Code))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_blocker_stops_the_merge_until_its_remedy(w, case):
    number = case.start(w)

    case.cause(w, number)
    w.look(number)
    blocked = w.look(number)

    assert sorted(blocked.codes) == sorted([case.code, *case.beside])
    assert blocked.merge is None
    keeps_seniority = (TRANSIENT | {"frozen"}).issuperset(blocked.codes)
    assert (blocked.change.eligible_at is not None) == keeps_seniority
    assert all(stored["text"] and stored["who"] for stored in blocked.change.blockers)
    for name, value in case.says.items():
        assert getattr(blocked.blocker(case.code), name) == value

    case.remedy(w, number)
    free = w.look(number)

    assert free.codes == []
    assert free.merge and set(free.checks.values()) == {"success"}
