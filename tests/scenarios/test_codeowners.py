"""CODEOWNERS, under the App's rules for approvals."""

import pytest

from github_app.trial.people.rules import Rules
from tests.support.lines import MERGE, NO_CHECKS, evidence
from tests.support.path_checks import APPROVED, UNTOUCHED, WAITING, said, verdict

FILE = ".github/CODEOWNERS"
OWNERS = {FILE: "/db/ @acme/qa\n/db/notes/\n"}
REQUIRED = NO_CHECKS | {"codeowners": "required"}
POLICY = "foureyes/policy"


@pytest.mark.parametrize(
    ("policy", "rules"),
    [
        (REQUIRED, None),
        (NO_CHECKS, Rules(code_owners=True)),
        (NO_CHECKS, Rules(code_owners=True, classic=True)),
    ],
)
def test_an_owned_path_lands_only_with_an_owners_approval(repo, policy, rules):
    r = repo(OWNERS, policy, rules)
    pull = r.open_pull({"db/a.sql": "1", "db/notes/a.md": "1"}).label(MERGE)
    pull.approve("reviewer2")

    assert (verdict(pull), pull.merged) == (WAITING, False)
    assert "needs 1 approval from `acme/qa`, by CODEOWNERS" in said(pull)
    pull.approve("reviewer")

    (fact,) = evidence(r, pull).change.protected
    assert (pull.merged, fact.paths, fact.approved_by) == (True, ("db/a.sql",), ("reviewer",))


def test_owners_are_not_asked_for_where_nothing_requires_them(repo):
    assert verdict(repo(OWNERS, NO_CHECKS).open_pull({"db/a.sql": "1"})) == UNTOUCHED


def test_the_file_is_the_targets_and_a_new_one_judges_again(repo):
    r = repo(OWNERS, REQUIRED)
    lower = r.open_pull({FILE: "/db/ @reviewer2\n"})
    upper = r.open_pull({"db/a.sql": "1"}, on=lower)
    other = r.open_pull({"db/b.sql": "1"})
    upper.approve("reviewer2")
    other.approve("reviewer2")
    assert (verdict(upper), verdict(other)) == (WAITING, WAITING)

    lower.merge()

    assert verdict(other) == APPROVED


def test_an_owner_who_pushed_does_not_count_and_a_maintainer_stands_in(repo):
    r = repo({FILE: "/db/ @reviewer @gone @acme/gone @triager\n"}, REQUIRED)
    pull = r.open_pull({"db/a.sql": "1"}).label(MERGE)
    pull.approve("maintainer")
    assert verdict(pull) == WAITING

    pull.push({"db/a.sql": "2"}, by="reviewer")
    pull.approve("reviewer")
    pull.approve("reviewer2")
    assert "None of those can approve this change" in said(pull) and not pull.merged
    pull.approve("maintainer")

    assert pull.merged


@pytest.mark.parametrize(("policy", "found"), [(REQUIRED, WAITING), (NO_CHECKS, UNTOUCHED)])
def test_nobody_stands_in_for_a_team_that_the_app_may_not_see(repo, stage, request, policy, found):
    r = repo(OWNERS, policy, Rules(code_owners=True))
    request.addfinalizer(stage.github.switches.calm)
    stage.github.switches.fail("GET", "/teams/qa/members", 403, times=None)
    pull = r.open_pull({"db/a.sql": "1"})

    pull.approve("maintainer")

    assert verdict(pull) == found


def test_an_owner_may_be_named_by_address(repo):
    r = repo(policy=REQUIRED)
    theirs = r.open_pull({"a": "1"}, author="reviewer2")
    address = theirs.commits[0]["commit"]["author"]["email"]
    theirs.merge("merge")
    r.open_pull({FILE: f"/db/ {address.upper()}\n"}).merge()
    pull = r.open_pull({"db/a.sql": "1"})
    pull.approve("maintainer")
    assert verdict(pull) == WAITING

    pull.approve("reviewer2")

    assert verdict(pull) == APPROVED


def test_a_proposed_owner_or_approver_who_cannot_approve_is_reported(repo):
    r = repo(policy=REQUIRED)
    owners = r.open_pull({FILE: "* @reviewer @acme/qa\n/a @triager\n!b @x\n/c @acme/gone a@b.cc\n"})
    rule = "required_checks: []\nprotected: {paths: db/, approvers: [acme/qa, acme/gone]}\n"
    policy = r.open_pull({".github/foureyes.yml": rule})

    notes = owners.check(POLICY).annotations
    assert verdict(owners, POLICY)[0] == "success"
    assert [(note["start_line"], note["message"].split()[0]) for note in notes] == [
        *[(3, "Line"), (2, "triager"), (4, "acme/gone"), (4, "a@b.cc")]
    ]
    assert verdict(policy, POLICY)[1] == "The proposed policy is valid, with 1 warning"
