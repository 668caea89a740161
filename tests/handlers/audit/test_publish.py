from dataclasses import replace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from sqlalchemy import delete, update

from forge.app import GitHubApp
from forge.mirror import Mirrors
from handlers.audit import losses
from ledger.audit import Evidence
from policies.evidence.statement import AUDIT_BRANCH
from tests.support.harness import workflow


def rule(auditee, kind):
    conditions = {"ref_name": {"include": [f"refs/heads/{AUDIT_BRANCH}"], "exclude": []}}
    fields = {"name": kind, "enforcement": "active", "conditions": conditions}
    return auditee.r.api("POST", "/rulesets", {**fields, "rules": [{"type": kind}]})["id"]


@pytest.mark.store
def test_each_landing_is_recorded_once_and_starts_no_ci(auditee):
    r = auditee.r
    auditee.land({"src/a.py": "a = 2\n"}, title="@all <img src=x> fixes #1")
    r.commit(workflow(on="push"), branch=AUDIT_BRANCH)
    runs = len(r.sim.ci.runs)
    auditee.land({"src/b.py": "b\n"}, publish=False)
    auditee.land({"src/c.py": "c\n"}, state="refused", publish=False)
    auditee.publish()
    requests = len(r.sim.requests)
    auditee.publish()

    files = r.files(AUDIT_BRANCH)
    assert [path for path in files if path.startswith("pulls/")] == [
        f"pulls/{number}/{name}" for number in (1, 2) for name in ("README.md", "statement.json")
    ]
    assert r.log(AUDIT_BRANCH)[0] == "Record pull request 2 [skip ci]"
    assert (len(r.log(AUDIT_BRANCH)), len(r.sim.ci.runs), len(r.sim.requests)) == (
        3,
        runs,
        requests,
    )
    page = files["pulls/1/README.md"]
    assert "Every gate held." in page and "| reviewer |" in page
    assert not any(live in page for live in ("@all", "<img", "fixes #1"))


@pytest.mark.parametrize(
    "forget",
    [update(Evidence).values(published=False), delete(Evidence)],
    ids=["killed after the push", "restored from a back-up"],
)
def test_a_statement_that_is_on_the_branch_is_not_written_again(auditee, forget):
    auditee.land({"src/a.py": "a = 2\n"})
    tip = auditee.r.tip(AUDIT_BRANCH)
    with auditee.store.write() as db:
        db.execute(forget)

    auditee.publish()

    assert auditee.r.tip(AUDIT_BRANCH) == tip


def test_a_planted_file_and_a_racing_push_do_not_keep_evidence_out(auditee):
    r = auditee.r
    auditee.land({"src/a.py": "a = 2\n"})
    copied = r.files(AUDIT_BRANCH)["pulls/1/statement.json"]
    plant = {"pulls/2/statement.json": copied}
    r.sim.before("POST", "/git-receive-pack$", lambda: r.commit(plant, branch=AUDIT_BRANCH))

    auditee.land({"src/b.py": "b\n"})

    assert len(r.log(AUDIT_BRANCH)) == 3
    assert auditee.faults() == []


def test_a_deleted_branch_comes_back_with_the_same_statements(auditee):
    auditee.land({"src/a.py": "a = 2\n"})
    before = auditee.r.files(AUDIT_BRANCH)
    auditee.r.delete_branch(AUDIT_BRANCH)
    assert auditee.faults() == ["It has no evidence."]

    auditee.publish()

    assert auditee.r.files(AUDIT_BRANCH) == before


def test_a_statement_that_a_commit_removed_is_left_for_the_auditor_to_find(auditee):
    auditee.land({"src/a.py": "a = 2\n"})
    auditee.r.commit({"pulls/1/statement.json": None}, branch=AUDIT_BRANCH)
    losses._whole.clear()

    auditee.publish()

    assert "pulls/1/statement.json" not in auditee.r.files(AUDIT_BRANCH)


def test_evidence_waits_out_a_refusal_and_is_signed_where_the_rules_ask(auditee):
    r = auditee.r
    rule(auditee, "required_signatures")
    forbidding = rule(auditee, "creation")
    auditee.land({"src/a.py": "a = 2\n"})
    assert AUDIT_BRANCH not in r.branches

    r.api("DELETE", f"/rulesets/{forbidding}")
    auditee.publish()
    auditee.land({"src/b.py": "b\n"})

    commits = r.items(f"/commits?sha={AUDIT_BRANCH}")
    assert [commit["commit"]["verification"]["verified"] for commit in commits] == [True, True]
    assert auditee.faults() == []


def test_a_landing_whose_commit_is_gone_holds_up_no_other(auditee):
    auditee.land({"src/a.py": "a = 2\n"}, policy_commit="1" * 40)
    auditee.land({"src/b.py": "b\n"})

    assert auditee.r.log(AUDIT_BRANCH) == ["Record pull request 2 [skip ci]"]


def test_machines_share_a_key_and_rotation_keeps_old_evidence_good(auditee, github, tmp_path):
    auditee.land({"src/a.py": "a = 2\n"})
    assert auditee.faults() == []
    other = GitHubApp(github.app.id, github.private_key, github.url, github.url, 0)
    auditee.services = replace(auditee.services, github=other, mirrors=Mirrors(tmp_path / "other"))
    auditee.land({"src/b.py": "b\n"})
    assert auditee.faults() == []

    rotated = auditee.foureyes("audit", "key", "--rotate").stdout
    last = auditee.r.tip()
    auditee.land({"src/c.py": "c\n"})
    other.close()

    assert "This file is not signed by any of the given keys." in auditee.faults()
    auditee.key.write_text(rotated)
    assert auditee.faults() == []
    auditee.key.write_text(rotated.partition("# current")[2])
    assert auditee.faults() and auditee.faults("--since", last) == []


def test_the_store_alone_cannot_sign(auditee, monkeypatch, tmp_path):
    first = auditee.foureyes("audit", "key").stdout
    assert auditee.foureyes("audit", "key").stdout == first
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    pem = rsa.generate_private_key(65537, 2048).private_bytes(*form, serialization.NoEncryption())
    (tmp_path / "new.pem").write_bytes(pem)
    monkeypatch.setenv("FOUREYES_PRIVATE_KEY_PATH", str(tmp_path / "new.pem"))

    second = auditee.foureyes("audit", "key").stdout

    assert second.startswith(first.replace("# current", "# earlier")) and "# current" in second
