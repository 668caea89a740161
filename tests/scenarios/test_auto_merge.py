"""Landing without the label, and a bot's standard changes without an approval."""

import pytest

from tests.support.lines import (
    CI,
    HOLD,
    NEEDS_CI,
    NO_CHECKS,
    ask,
    assert_landed_as_tested,
    evidence,
    finish,
    import_ruleset,
    pull_between,
    why,
)

LOCK = {"uv.lock": "2"}
STANDARD = {"author": "ci[bot]", "paths": ["uv.lock", "vault/"], "approvals": 0}
GUARDED = {"protected": [{"paths": "vault/", "approvers": "@acme/qa"}], "auto_merge": STANDARD}


def test_an_approved_change_that_fits_lands_but_brings_no_ancestor(repo):
    r = repo(policy=NO_CHECKS | {"auto_merge": {"paths": ["docs/"]}})
    fits, strays = r.open_pull({"docs/a": "1"}), r.open_pull({"docs/b": "1", "src/b": "1"})
    upper = r.open_pull({"docs/c": "1"}, on=strays)
    held = r.open_pull({"docs/d": "1"}).label(HOLD)
    assert r.merged == []

    for pull in (upper, strays, held, fits):
        pull.approve()
    assert r.merged == [fits]
    ask(strays)

    assert r.merged == [fits, strays, upper]


def test_an_unapproved_change_that_fits_is_left_in_peace(repo):
    r = repo(policy=NO_CHECKS | {"auto_merge": {"paths": ["**"]}})
    pull = r.open_pull({"a": "1"})
    r.commit({"a": "2"})

    pull.push({"a": "3"})

    assert "1 more approval" in why(pull) and "foureyes:merge" not in why(pull)
    assert pull.app_comments == []


def test_a_long_lived_branch_lands_only_by_its_label(repo):
    r = repo(policy=NO_CHECKS | {"auto_merge": {"paths": ["**"]}})
    r.create_branch("develop", r.write_commit({"a": "1"}, "Work", r.tip(), "developer"))
    pull = pull_between(r, "develop", "main")

    pull.approve()

    assert not pull.merged


def test_a_standard_change_lands_unapproved_across_a_restack_and_verifies(repo, auditor):
    r = repo(CI, NEEDS_CI | GUARDED)
    import_ruleset(r)
    r.sim.ci.hold()
    pull, other = r.open_pull(LOCK, author="ci"), r.open_pull({"a": "1"})
    ask(other)
    r.sim.ci.finish(lambda run: run.pull == other.number)
    r.settle()

    head = pull.head
    finish(r)
    finish(r)

    assert_landed_as_tested(r, other, pull)
    assert pull.head != head
    assert "uv.lock" in evidence(r, pull).change.standard_change
    assert auditor(r)("audit", "verify", "--key", "key.pub").returncode == 0


def a_person_pushes(r):
    pull = r.open_pull(LOCK, author="ci")
    pull.push({"uv.lock": "3"}, by="developer")
    return pull


def a_person_made_the_branch(r):
    r.create_branch("bump", r.write_commit(LOCK, "Bump", r.tip(), "developer"), by="developer")
    return pull_between(r, "bump", "main", by="ci")


def it_was_retargeted(r):
    r.create_branch("develop", r.write_commit(LOCK, "Work", r.tip(), "developer"))
    pull = r.open_pull({"uv.lock": "3"}, author="ci", on="develop")
    pull.retarget("main")
    return pull


@pytest.mark.parametrize(
    "make",
    [
        a_person_pushes,
        a_person_made_the_branch,
        it_was_retargeted,
        lambda r: r.open_pull(LOCK, branch="dependabot/pip/widget-2.0"),
        lambda r: r.open_pull(LOCK | {"vault/a": "1"}, author="ci"),
        lambda r: r.open_pull(LOCK | {"src/a": "1"}, author="ci"),
    ],
)
def test_what_is_not_the_bots_own_standard_change_needs_its_approval(repo, make):
    r = repo(policy=NO_CHECKS | GUARDED)
    with r.unsettled():
        pull = make(r)

    assert not pull.merged and "It needs 1 more approval" in why(pull)
