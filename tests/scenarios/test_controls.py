"""Each version of the policy and of GitHub's rules is signed, with who made it and when."""

import hashlib

import pytest
from sqlalchemy import select

from github_app.trial.people.organisation import as_yaml
from github_app.trial.people.rules import Rules
from ledger.audit import KeptRecord
from policies.config import POLICY_PATH
from policies.evidence.rule_versions import AS_LAST_SEEN
from policies.evidence.signing import read_record
from policies.evidence.statement import AUDIT_BRANCH
from tests.support.lines import NO_CHECKS, ask, evidence, why

HOUR = 3601
TEAM = {"actor_type": "Team", "actor_id": 77, "bypass_mode": "pull_request"}


def versions(stage, r, subject="rules:main"):
    query = select(KeptRecord.signed).filter_by(repo=r.id, subject=subject)
    with stage.store.read() as db:
        kept = db.scalars(query.order_by(KeptRecord.id)).all()
    return [read_record(one.encode(), None).body for one in kept]


def protected(repo, rules=None, **settings):
    """Gives the repository, and the address of its ruleset."""
    r = repo(None, NO_CHECKS, **settings)
    return r, f"/rulesets/{r.api('POST', '/rulesets', (rules or Rules()).ruleset())['id']}"


@pytest.mark.store
def test_each_policy_is_recorded_once_with_who_brought_it(repo, stage):
    r = repo()
    assert versions(stage, r, "policy") == versions(stage, r) == []
    texts = [as_yaml(NO_CHECKS | {"approvals": {"count": count}}) for count in (1, 2)]
    pushed = [r.commit({POLICY_PATH: texts[0]})]
    r.commit({"a": "1"})
    r.sim.webhooks("lose")
    pushed += [r.commit({POLICY_PATH: text}, by="maintainer") for text in texts[::-1]]
    stage.wake(f"trunk:{r.id}")
    pushed += [r.commit({POLICY_PATH: None})]
    stage.wake(f"trunk:{r.id}")

    found = versions(stage, r, "policy")
    assert [one.commit for one in found] == pushed
    assert [one.changed_by for one in found] == ["admin", "maintainer", "maintainer", "admin"]
    blobs = [r.api("GET", f"/contents/{POLICY_PATH}?ref={sha}")["sha"] for sha in pushed[:3]]
    assert [one.version for one in found] == [*blobs, None]
    assert all(one.changed_at for one in found)
    assert [one.version is None for one in versions(stage, r)] == [False, True]


def test_a_rulesets_webhooks_bring_its_editor_and_its_bypass_list(repo, stage):
    r, ruleset = protected(repo, Rules(approvals=1), private=True)
    pull = r.open_pull({"a": "1"})
    ask(pull)
    stage.advance(5)
    edited = r.api("PUT", ruleset, {"bypass_actors": [TEAM]})
    stage.advance(5)
    r.api("DELETE", ruleset)

    none, made, widened, gone = versions(stage, r)
    assert none.rules.rulesets == gone.rules.rulesets == ()
    assert [one.changed_by for one in (none, made, widened, gone)] == [None, *["admin"] * 3]
    assert f"{widened.changed_at:%FT%TZ}" == edited["updated_at"]
    (first,), (second,) = made.rules.rulesets, widened.rules.rulesets
    assert (first.bypass, second.bypass) == (("role admin: always",), ("Team 77: pull_request",))
    assert first.rules[:2] == ("deletion", "non_fast_forward")
    assert "required_approving_review_count=1" in first.rules[2]
    assert evidence(r, pull).rules == made.rules
    assert "| `role admin: always` |" in r.files(AUDIT_BRANCH)[f"pulls/{pull.number}/README.md"]


def test_the_sweep_finds_an_unheard_edit_and_does_not_vouch_for_the_old_list(repo, stage):
    r, ruleset = protected(repo, private=True)
    r.sim.webhooks("lose")
    stage.advance(60)
    edited = r.api("PUT", ruleset, {"bypass_actors": [TEAM]})
    asked = len(r.sim.requests)
    stage.wake(f"trunk:{r.id}")
    assert r.sim.requests[asked:] == []

    stage.advance(HOUR)

    *_, heard, unheard = versions(stage, r)
    assert heard.rules.rulesets[0].bypass and unheard.rules.rulesets[0].bypass is None
    assert (unheard.changed_by, f"{unheard.changed_at:%FT%TZ}") == (None, edited["updated_at"])


@pytest.mark.parametrize("private", [True, False])
def test_only_a_private_repository_is_told_who_may_bypass_its_rules(repo, stage, private):
    r, _ = protected(repo, private=private)
    classic = Rules(approvals=1, classic=True).protection()
    r.api("PUT", "/branches/main/protection", classic)
    allowed = {"bypass_pull_request_allowances": {"users": ["triager"]}}
    classic["required_pull_request_reviews"] |= allowed
    r.api("PUT", "/branches/main/protection", classic)
    pull = r.open_pull({"a": "1"})
    ask(pull)

    *_, before, after = found = versions(stage, r)
    assert after.changed_by == "admin" and evidence(r, pull).rules == after.rules
    was, (protection, ruleset) = before.rules.rulesets[0], after.rules.rulesets
    if private:
        assert protection.bypass == ("role admin: always", "user triager: without a pull request")
    else:
        assert protection.withheld != was.withheld and ruleset.withheld
        shown = repr(found) + r.files(AUDIT_BRANCH)[f"pulls/{pull.number}/README.md"]
        assert "triager" not in shown and "role admin" not in shown


@pytest.mark.faults
def test_a_failure_to_read_is_no_change_of_rules_unless_a_refusal_lasts(repo, stage):
    r, ruleset = protected(repo)
    before = versions(stage, r)
    for path, status in [("/rules/branches/main$", 502), (f"{ruleset}$", 404), ("/rules/", 403)]:
        stage.advance(31)
        r.sim.fail("GET", path, status, times=None)
        r.commit({"a": path})
        r.sim.calm()
        stage.wake(f"trunk:{r.id}")
        assert versions(stage, r) == before

    r.sim.fail("GET", "/rules/", 403, times=None)
    for _ in range(3):
        stage.advance(HOUR)
    r.sim.calm()
    stage.advance(HOUR)

    refused, restored = versions(stage, r)[len(before) :]
    assert "403" in refused.rules.unreadable and restored.rules == before[-1].rules


def test_rules_that_were_put_back_after_a_merge_are_not_claimed_for_it(repo, stage):
    r, ruleset = protected(repo, Rules(approvals=1))
    pull = r.open_pull({"a": "1"})
    with r.unsettled(settle=False):
        r.sim.webhooks("lose")
        r.api("PUT", ruleset, {"enforcement": "disabled"})
        pull.merge(by="developer")
    stage.github.world.seconds_ahead += 2
    r.api("PUT", ruleset, {"enforcement": "active"})
    stage.advance(HOUR)

    assert evidence(r, pull).rules.unreadable == AS_LAST_SEEN


def test_rules_that_were_off_and_on_again_before_the_app_looked_leave_a_gap(repo, stage):
    r, ruleset = protected(repo, Rules(approvals=1), private=True)
    r.sim.webhooks("hold")
    stage.github.pass_time(2)
    off = r.api("PUT", ruleset, {"enforcement": "disabled"})
    stage.github.pass_time(2)
    on = r.api("PUT", ruleset, {"enforcement": "active"})

    r.sim.webhooks("deliver")
    stage.advance(HOUR)

    known = versions(stage, r)
    (gap,) = [one for one in known if one.rules.unreadable]
    assert (gap.changed_by, f"{gap.changed_at:%FT%TZ}") == ("admin", off["updated_at"])
    assert (known[-1].rules, f"{known[-1].changed_at:%FT%TZ}") == (known[1].rules, on["updated_at"])


def test_an_edit_of_the_rules_lifts_no_freeze(repo):
    r = repo(None, NO_CHECKS)
    pull = r.open_pull({"a": "1"})
    pull.comment("/foureyes freeze An audit", by="maintainer")
    r.protect(Rules())
    ask(pull)

    assert not pull.merged and "An audit" in why(pull)


def test_each_target_has_its_own_rules_for_as_long_as_it_is_one(repo, stage):
    r = repo(None, NO_CHECKS)
    r.create_branch("stable")
    r.commit({POLICY_PATH: as_yaml(NO_CHECKS | {"branches": ["stable"]})})
    only = {"conditions": {"ref_name": {"include": ["refs/heads/stable"], "exclude": []}}}
    r.api("POST", "/rulesets", Rules().ruleset() | only)
    r.commit({POLICY_PATH: "mistakes: ["})
    assert [len(one.rules.rulesets) for one in versions(stage, r, "rules:stable")] == [0, 1]

    r.commit({POLICY_PATH: as_yaml(NO_CHECKS)})

    assert versions(stage, r, "rules:stable")[-1].version is None
    assert len(versions(stage, r)) == 1


def test_a_public_repository_gets_only_the_digest_of_a_private_base(repo, stage_with):
    stage = stage_with({"FOUREYES_BASE_POLICY": "Acme/Policy"})
    home = repo(policy=NO_CHECKS, name="policy", private=True, stage=stage)
    public, private = (repo(private=one, stage=stage) for one in (False, True))
    text = as_yaml(NO_CHECKS | {"setup": "secret-tool"})
    home.commit({POLICY_PATH: text}, by="maintainer")

    (_, hidden), (_, shown) = (versions(stage, r, "base-policy") for r in (public, private))
    assert hidden.version == shown.version == hashlib.sha256(text.encode()).hexdigest()
    assert (hidden.text, hidden.changed_by) == (None, None)
    assert (shown.text, shown.changed_by) == (text, "maintainer")
