"""Which results of CI are read, and what the App's own checks say."""

from dataclasses import replace

import pytest

from policies.config import POLICY_PATH
from policies.model.outputs import PublishCheck
from tests.model.hub import TRUNK, policy_text
from tests.model.situations import MOVED, child

RADIUS = "### Blast radius\n\n"
ON_PUSH = "on: {push: {paths: ['docs/**']}}\njobs: {ci: {runs-on: x, steps: [run: make]}}"


def report(outcome, name):
    reports = (one.report for one in outcome.of(PublishCheck))
    return next(one for one in reports if one.name == f"foureyes/{name}")


STALE = {
    "it is pushed to": (lambda w, n: w.amend(n, MOVED), {"ci": "missing"}),
    "another check becomes required": (
        lambda w, n: w.set_policy(required_checks=["ci", "lint"]),
        {"ci": "passed", "lint": "missing"},
    ),
}


@pytest.mark.parametrize(("cause", "checks"), STALE.values(), ids=STALE)
def test_a_childs_passes_cover_no_other_head_or_check(w, cause, checks):
    number = child(w)

    cause(w, number)

    assert w.look(number).change.checks == checks


@pytest.mark.parametrize(("into", "codes"), [("develop", ["checks-failed"]), (TRUNK, [])])
def test_a_closed_pull_requests_pass_replaces_a_failure_only_on_the_same_target(w, into, codes):
    number = w.ready()
    w.push("develop", w.branches[TRUNK])
    other = w.open_pull(w.pulls[number].head_ref, into)
    w.look(other)
    w.report(number, "failure")
    w.report(other)

    w.close(other)
    w.look(other)

    assert w.look(number).codes == codes


def test_a_push_workflow_that_no_push_of_the_branch_started_is_not_waited_for(w):
    w.commit(TRUNK, {".github/workflows/ci.yml": ON_PUSH})
    number = w.propose()
    w.amend(number, MOVED)

    assert "checks-filtered" in w.look(number).codes


def test_one_that_the_last_push_started_is_waited_for(w):
    w.commit(TRUNK, {".github/workflows/ci.yml": ON_PUSH})
    number = w.propose({"docs/guide.md": "new", **MOVED})
    w.amend(number, {"docs/guide.md": "guide"})

    assert "checks-pending" in w.look(number).codes


def test_a_persons_skip_ci_on_a_node_is_lifted_like_the_apps_own(w):
    number, pull = w.node()
    w.amend(pull, MOVED, "other", message="Typo [skip ci]")

    w.look(number)

    assert "[skip ci]" not in w.git.commit(w.head(pull)).message


def broken(w, edits=None):
    w.commit(TRUNK, {POLICY_PATH: "["})
    return w.ready(edits)


# The change, and then the conclusions of blast-radius, protected-paths and policy.
CONCLUSIONS = {
    "the policy is broken": (broken, ("failure", "failure", None)),
    "it mends the policy": (
        lambda w: broken(w, {POLICY_PATH: policy_text()}), ("success", "action_required", "success")
    ),
    "it breaks the policy in another way": (
        lambda w: broken(w, {POLICY_PATH: "{"}), ("failure", "failure", "failure")
    ),
    "its radius cannot be read": (
        lambda w: w.ready(body=RADIUS + "../up"), ("failure", "success", None)
    ),
}  # fmt: skip


@pytest.mark.parametrize(("start", "wanted"), CONCLUSIONS.values(), ids=CONCLUSIONS)
def test_the_path_checks_fail_where_paths_cannot_be_judged(w, start, wanted):
    checks = w.look(start(w)).checks

    assert tuple(map(checks.get, ("blast-radius", "protected-paths", "policy"))) == wanted


def test_a_change_to_a_sound_policy_is_judged_by_the_one_in_force(w):
    number = w.ready({POLICY_PATH: policy_text(protected=[], required_checks=[]), "billing/a": "1"})
    w.review(number, "admin")

    assert w.look(number).blocker("protected").about == ("billing/a",)


def test_the_checks_that_a_mending_names_are_required_of_it(w):
    number = broken(w, {POLICY_PATH: policy_text(required_checks=["lint"])})

    assert w.look(number).blocker("checks-pending").about == ("lint",)


def test_a_node_cannot_mend_the_policy(w):
    number, pull = w.ready_node()
    w.commit(TRUNK, {POLICY_PATH: "["})
    w.amend(pull, {POLICY_PATH: policy_text(setup="make")}, "admin")

    assert "policy-broken" in w.look(number).codes


def test_a_node_whose_issue_has_lost_its_radius_fails_that_check(w):
    number, _ = w.ready_node()
    w.edit(number, body="### Blast radius\n\n../up")
    w.label(number, "foureyes:build")

    assert w.look(number).checks["blast-radius"] == "failure"


def test_a_pattern_that_covers_no_file_is_pointed_out(w):
    summary = report(w.look(w.ready(body=RADIUS + "src/\nscr/\ndocs/")), "blast-radius").summary

    assert summary.count("`scr/`") == summary.count("`docs/`") + 1


def test_only_a_team_that_github_does_not_show_is_called_unknown(w):
    w.teams["acme/qa"] = frozenset({"tester"})

    def summary(*approvers):
        w.set_policy(protected=[{"paths": ["billing/"], "approvers": list(approvers)}])
        return report(w.look(w.propose({"billing/a": "1"})), "protected-paths").summary

    assert summary("@acme/secret").count("acme/secret") == 2
    assert summary("@acme/qa", "@owner").count("acme/qa") == 1
    assert summary("@owner").count("owner") == summary("@acme/qa").count("tester") + 1


@pytest.mark.parametrize(("is_node", "strays"), [(True, ["secret/a.py"]), (False, [])])
def test_only_an_agents_edit_may_not_follow_a_file_into_a_hidden_path(w, is_node, strays):
    w.set_policy(hidden=["secret/"])
    edit, radius = {"src/a.py": "new"}, "src/\nsecret/"
    number = w.node(edit, radius=radius)[0] if is_node else w.ready(edit, body=RADIUS + radius)
    w.commit(TRUNK, {"src/a.py": None, "secret/a.py": "a"})

    found = [b.about for b in w.look(number).decision.blockers if b.code == "outside-radius"]

    assert [path for about in found for path in about] == strays


def test_a_protected_path_that_its_diff_shows_costs_no_restack(w):
    number = w.ready({"billing/rates.py": "new"})
    w.commit(TRUNK, MOVED)

    w.look(number)

    assert w.steps == []


def test_a_childs_stack_check_does_not_speak_of_its_open_parents_work(w):
    assert report(w.look(child(w)), "stack").title == "Waiting for #1 to land"


def test_a_long_lived_branch_is_not_said_to_be_deleted_while_the_rules_are_unread(w):
    w.settings, w.rules_error = replace(w.settings, deletes_merged_branches=True), "403"

    assert w.look(w.ready(branch="develop")).codes == ["rules-unreadable"]
