"""One policy under every repository of an organisation."""

import hashlib

import pytest

from github_app.trial.people.organisation import as_yaml
from policies.config import POLICY_PATH
from tests.support.lines import MERGE, ask, evidence, why

SETTING = {"FOUREYES_BASE_POLICY": "Acme/Policy"}
BASE = {
    "version": 1,
    "required_checks": [],
    "protected": [{"paths": ["db/"], "approvers": ["@maintainer"]}],
}


@pytest.fixture
def stage(stage_with):
    return stage_with(SETTING)


@pytest.fixture
def home(repo):
    return repo(policy=BASE, name="policy", private=True)


def test_it_holds_for_a_repository_with_no_file_and_a_change_to_it_judges_all_again(repo, home):
    r = repo()
    guarded, other = r.open_pull({"db/a": "1"}), r.open_pull({"infra/a": "1"})
    ask(guarded)
    assert "It needs 1 approval for `db/a`" in why(guarded)

    rule = {"paths": ["infra/"], "approvers": ["@maintainer"]}
    home.commit({POLICY_PATH: as_yaml(BASE | {"protected": [rule]})})

    assert guarded.merged
    assert other.check("foureyes/protected-paths").conclusion != "success"


def test_a_repository_can_add_to_it_and_not_loosen_it(repo, home):
    own = {"approvals": {"allow_self_approval": True}, "auto_merge": [{"paths": ["**"]}]}
    r = repo(policy={"protected": [{"paths": ["x/"], "approvers": ["@admin"]}]} | own)
    pull, unasked = r.open_pull({"db/a": "1", "x/a": "1"}), r.open_pull({"a": "1"})
    unasked.approve()
    ask(pull)
    assert "`db/a`" in why(pull) and "`x/a`" in why(pull) and r.merged == []
    proposal = r.open_pull({POLICY_PATH: as_yaml(own)})
    assert "auto_merge lets more through" in proposal.check("foureyes/policy").summary

    home.commit({POLICY_PATH: as_yaml(BASE | {"may_set": ["auto_merge"]})})

    assert r.merged == [unasked]


@pytest.mark.parametrize("content", ["secret_key: 1", None])
def test_a_base_that_cannot_be_read_blocks_even_a_new_policy_and_is_not_quoted(repo, home, content):
    r = repo(policy={"required_checks": []})
    home.commit({POLICY_PATH: content})
    pull = r.open_pull({POLICY_PATH: "required_checks: []\nversion: 1"})
    pull.approve(by="admin")
    pull.label(MERGE)
    assert not pull.merged and "The organisation's base policy" in why(pull)
    assert not any("secret_key" in check.summary for check in pull.checks.values())

    home.commit({POLICY_PATH: as_yaml(BASE)})

    assert pull.merged


def test_a_change_to_it_that_nobody_has_heard_of_stops_a_merge(repo, home):
    r = repo()
    pull = r.open_pull({"a": "1"})
    home.sim.webhooks("lose")
    home.commit({POLICY_PATH: as_yaml(BASE | {"approvals": {"count": 2}})})

    ask(pull)

    assert not pull.merged and "1 more approval" in why(pull)


@pytest.mark.store
@pytest.mark.parametrize("private", [True, False])
def test_evidence_has_a_copy_or_in_public_only_its_hash(repo, home, auditor, private):
    r = repo(policy={"version": 1}, private=private)
    pull = r.open_pull({"db/a": "1"})
    pull.approve(by="maintainer")
    pull.label(MERGE)
    text, found = as_yaml(BASE), evidence(r, pull)
    assert found.change.base_policy == hashlib.sha256(text.encode()).hexdigest()
    assert found.base_policy == (text if private else None)
    foureyes, verify = auditor(r), ("audit", "verify", "--key", "key.pub")
    (foureyes.clone / "base.yml").write_text(text)

    alone, given = foureyes(*verify), foureyes(*verify, "--base-policy", "base.yml")

    assert (alone.returncode, given.returncode) == (0 if private else 1, 0)
    assert private or "--base-policy" in alone.stdout
    shown = foureyes("check", "--show-policy").stdout
    assert ('"db/"' in shown, "Give it with --base-policy" in shown) == (private, not private)
