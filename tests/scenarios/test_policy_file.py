"""Which policy is in force, and how it is changed, broken and mended."""

from github_app.trial.people.organisation import as_yaml
from tests.support.path_checks import (
    DECISION,
    MERGE,
    POLICY_FILE,
    PROTECTED,
    RADIUS,
    READY,
    STACK,
    UNTOUCHED,
    WAITING,
    annotated,
    guarding,
    said,
    verdict,
)

POLICY = "foureyes/policy"
LAX = "required_checks: []\napprovals: {allow_self_approval: true}\n"
MISTYPED = "required_checks: []\nprotcted: []\n"
MISTAKE = "- Line 2: `protcted` is not a known key. Did you mean `protected`?"


def test_no_policy_means_no_checks_and_each_new_one_judges_what_is_open(repo):
    r = repo()
    pull = r.open_pull({DECISION: "Yes."})
    pull.label(MERGE)
    assert pull.checks == {}
    [told] = pull.app_comments
    assert told.startswith("**This repository has no `.github/foureyes.yml` yet")

    r.commit({POLICY_FILE: "required_checks: []"})
    assert sorted(pull.checks) == [RADIUS, PROTECTED, READY, STACK]
    assert verdict(pull) == UNTOUCHED

    r.commit({POLICY_FILE: as_yaml(guarding())})
    assert verdict(pull) == WAITING
    assert pull.requested_reviewers == ["acme/core"]

    r.commit({POLICY_FILE: None})
    pull.approve()
    assert not pull.merged


def test_a_proposed_policy_is_validated_and_judges_nothing(repo):
    r = repo(policy=guarding())
    pull = r.open_pull({POLICY_FILE: MISTYPED, DECISION: "Yes."})
    assert verdict(pull, POLICY) == ("failure", "The proposed policy has 1 mistake")
    assert MISTAKE in said(pull, POLICY)
    assert [note["start_line"] for note in pull.check(POLICY).annotations] == [2]
    with r.unsettled():
        pull.label(MERGE).approve()
        pull.approve(by="admin")
    assert not pull.merged
    assert "The policy that it proposes has mistakes." in said(pull, READY)

    head = pull.push({POLICY_FILE: LAX})
    pull.comment(f"/foureyes approve {head}")
    assert verdict(pull, POLICY) == ("success", "The proposed policy is valid")
    assert annotated(pull) == [POLICY_FILE, DECISION]
    assert not pull.merged

    pull.push({POLICY_FILE: None})
    assert verdict(pull, POLICY) == ("success", "The policy is removed")
    assert annotated(pull) == [POLICY_FILE, DECISION]


def test_a_lax_policy_on_the_target_decides_nothing(repo):
    r = repo(policy=guarding())
    r.create_branch("lax")
    r.commit({POLICY_FILE: LAX}, branch="lax", by="developer")
    pull = r.open_pull({DECISION: "Yes."}, on="lax")
    assert annotated(pull) == [DECISION]
    pull.retarget("main")
    assert annotated(pull) == [POLICY_FILE, DECISION]


def test_a_broken_policy_blocks_all_but_its_mending_which_needs_an_admin(repo):
    r = repo(policy=guarding())
    other = r.open_pull({"src/a.py": "1"})
    r.commit({POLICY_FILE: MISTYPED})
    other.label(MERGE).approve(by="admin")
    broken = ("failure", "The policy on the default branch is broken")
    assert verdict(other) == verdict(other, RADIUS) == broken
    assert MISTAKE in said(other)

    mending = r.open_pull({POLICY_FILE: LAX})
    with r.unsettled():
        mending.comment(f"/foureyes approve {mending.head}")
        mending.label(MERGE).approve(by="maintainer")
    assert r.merged == []
    assert verdict(mending) == WAITING
    assert said(mending).startswith(
        "`.github/foureyes.yml`: needs 1 approval from an admin. Can still approve: `admin`."
    )
    assert mending.requested_reviewers == ["admin"]

    mending.approve(by="admin")
    assert r.merged == [mending, other]
