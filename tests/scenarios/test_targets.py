"""Each branch under `branches` has a line of its own, with the trunk's policy and its own rules."""

import json

import pytest

from github_app.trial.people.rules import Rules
from policies.config import POLICY_PATH
from tests.support.builds import BUILD
from tests.support.lines import (
    CI,
    MERGE,
    MERGING,
    NEEDS_CI,
    NO_CHECKS,
    approve,
    ask,
    assert_landed_as_tested,
    assert_nothing_is_left,
    candidates,
    evidence,
    finish,
    green,
    obedient,
    said,
    why,
)

TARGETS = {"branches": ["shipping", "release/*"]}


def with_branches(repo, files, policy):
    r = repo(files, policy | TARGETS)
    r.create_branch("shipping")
    r.create_branch("release/1")
    return r


def order(r, target, more=""):
    body = f"RUN cp origin src/from\n\n### Blast radius\nsrc/\n\n### Target\n{target}\n{more}"
    return r.open_issue("Do the work", body).label(BUILD)


@pytest.mark.store
def test_each_target_has_a_line_and_its_evidence_verifies(repo, auditor):
    r = with_branches(repo, CI, NEEDS_CI)
    slow, (first, second) = r.open_pull({"a": "1"}), green(r, *"bc", on="release/1")
    upper = r.open_pull({"d": "1"}, on=second)
    r.commit({"moved": "1"})
    r.sim.ci.hold()
    ask(slow, first, second, upper)

    assert [pull.base_ref for pull in candidates(r)] == ["main", "release/1", "release/1"]
    finish(r, "bc", "bcd")
    assert r.merged == [first, second, upper]
    finish(r)

    assert_landed_as_tested(r, first, second, upper, slow)
    assert ({"b", "c", "d"} & r.tree().keys(), upper.base) == (set(), "release/1")
    assert evidence(r, upper).change.branch == "release/1"
    assert_nothing_is_left(r)
    foureyes = auditor(r)
    verify = ("audit", "verify", "--key", "key.pub", "--json")
    on_branch = json.loads(foureyes(*verify, "--branch", "release/1").stdout)
    assert (on_branch["ok"], on_branch["commits"], on_branch["landings"]) == (True, 3, 3)
    on_trunk = json.loads(foureyes(*verify).stdout)
    assert [found["faults"] for found in on_trunk["findings"]] == [["It has no evidence."]]
    assert "Branch        release/1" in foureyes("why", "--branch", "release/1", "d:1").stdout
    assert foureyes("why", "--branch", "release/1", "a:1").returncode == 2
    r.git(foureyes.clone, "checkout", "--quiet", "release/1")
    assert "Branch        release/1" in foureyes("why", "d:1").stdout


def test_the_policy_is_the_trunks_and_the_rules_are_the_targets(repo):
    r = with_branches(repo, None, NO_CHECKS)
    r.commit(
        {POLICY_PATH: "required_checks: []\napprovals: {allow_self_approval: true}"},
        "x",
        "shipping",
    )
    names = {"ref_name": {"include": ["refs/heads/shipping"], "exclude": []}}
    r.api("POST", "/rulesets", Rules(approvals=2).ruleset() | {"conditions": names})
    pull, elsewhere = r.open_pull({"a": "1"}, on="shipping"), r.open_pull({"a": "1"})

    ask(pull, elsewhere)
    pull.comment(f"/foureyes approve {pull.head}")

    assert r.merged == [elsewhere] and "It needs 1 more approval." in why(pull)
    pull.approve("reviewer2")
    assert r.files("shipping")["a"] == "1"


def test_an_approval_for_one_target_lands_nothing_on_another(repo):
    r = with_branches(repo, None, NO_CHECKS)
    lower = r.open_pull({"a": "1"})
    upper = r.open_pull({"b": "1"}, on=lower)
    approve(lower, upper)

    lower.retarget("shipping")
    upper.label(MERGE)
    assert r.merged == [] and "given for landing on another branch" in why(lower)
    lower.approve()

    assert r.merged == [lower] and "given for landing on another branch" in why(upper)


def test_a_stopped_line_stops_no_other(repo):
    r = with_branches(repo, None, NO_CHECKS)
    raced, waiting = green(r, *"ab", on="shipping")
    elsewhere = r.open_pull({"c": "1"})
    r.sim.before("PUT", MERGING, lambda: r.commit({"sneaked": "in"}, branch="shipping"))

    ask(raced, waiting, elsewhere)
    assert r.merged == [raced, elsewhere]
    waiting.comment("/foureyes resume")

    assert waiting.merged


def test_a_node_is_built_on_its_target_and_its_child_follows_it(repo):
    r = with_branches(repo, CI | {"origin": "old\n"}, obedient())
    r.commit({"origin": "new\n"})
    issue = order(r, "`shipping`")
    body = f"RUN echo 1 >src/b\n### Blast radius\nsrc/\n### Stacked on\n#{issue.number}"
    child = r.open_issue("More", body).label(BUILD)

    approve(issue.pull, child.pull)

    assert_landed_as_tested(r, issue.pull, child.pull)
    assert (r.files("shipping")["src/from"], child.pull.base) == ("old\n", "shipping")
    assert "src/from" not in r.tree() and (issue.state, child.state) == ("closed", "closed")


def test_an_issue_that_names_no_target_of_ours_starts_nothing(repo):
    r = with_branches(repo, None, obedient())
    r.create_branch("develop")
    parent = r.open_pull({"a": "1"})

    typo, other = order(r, "shiping"), order(r, "develop")
    torn = order(r, "shipping", f"### Stacked on\n#{parent.number}")

    assert said(typo, "there is no branch `shiping`") and said(typo, "Did you mean `shipping`?")
    assert said(other, "List it under `branches`")
    assert said(torn, "which lands on `main`")
    assert r.pulls == [parent]
