import base64
import json

import pytest
from sqlalchemy import text

from ledger import journal
from policies.evidence.signing import Signer
from policies.evidence.statement import AUDIT_BRANCH
from tests.support.evidence import POLICY

NO_EVIDENCE = "It has no evidence."
STATEMENT = "pulls/1/statement.json"


def test_every_merge_method_verifies_in_a_clone_with_no_store(auditee, monkeypatch, tmp_path):
    ways = [("squash", "verified"), ("merge", "verified"), ("rebase", "verified")]
    for index, (method, state) in enumerate([*ways, ("rebase", "observed")]):
        pull = auditee.r.open_pull({f"src/{index}.py": "1\n"})
        pull.push({f"src/{index}.py": "2\n"})
        auditee.land(pull, method, state, publish=False)
    auditee.publish()
    assert "not checked" not in auditee.verify().stdout
    monkeypatch.delenv("FOUREYES_DATABASE_URL")
    monkeypatch.setenv("FOUREYES_DATA_DIR", str(tmp_path / "none"))

    done = auditee.verify()

    assert done.exit_code == 0
    assert done.stdout.startswith("Branch:    origin/main, 6 commits after ")
    assert done.stdout.endswith(
        "Evidence:  4 signed pull requests, 1 merged by others\n"
        "Journal:   not checked\nAll holds.\n"
    )


def test_a_direct_push_is_listed_even_just_below_a_rebase(auditee):
    pull = auditee.r.open_pull({"src/b.py": "b\n"})
    pushed = auditee.r.commit({"src/sneaked.py": "x"}, "Hot\x1b[2Jfix")
    auditee.land(pull, "rebase", "observed")

    done = auditee.verify()

    assert done.exit_code == 1
    assert done.stdout.startswith(f"FAIL  {pushed[:12]} Hot\\x1b[2Jfix\n        {NO_EVIDENCE}\n")
    assert auditee.faults("--since", pushed) == []


def test_tampering_with_the_audit_branch(auditee):
    auditee.land({"src/a.py": "a = 2\n"})
    files = auditee.r.files(AUDIT_BRANCH)
    envelope = json.loads(files[STATEMENT])
    payload = base64.b64decode(envelope["payload"]).replace(b"reviewer", b"director")
    edited = json.dumps({**envelope, "payload": base64.b64encode(payload).decode()})
    cases = [
        ({STATEMENT: edited}, ["This file was changed after it was signed.", NO_EVIDENCE]),
        ({STATEMENT: "{}"}, ["This file cannot be read as a statement.", NO_EVIDENCE]),
        (
            {STATEMENT: json.dumps({**envelope, "signatures": []})},
            ["This file is not signed by any of the given keys.", NO_EVIDENCE],
        ),
        ({STATEMENT: None}, [NO_EVIDENCE]),
        (
            {"pulls/1/README.md": "Approved by the director"},
            ["pulls/1/README.md was changed or removed after it was signed."],
        ),
        (
            {"pulls/9/statement.json": files[STATEMENT]},
            ["This file is the statement of pull request 1."],
        ),
    ]
    for edit, faults in cases:
        auditee.r.commit(files | edit, branch=AUDIT_BRANCH)
        assert auditee.faults() == faults


def test_a_wrong_key_verifies_nothing(auditee):
    auditee.land({"src/a.py": "a = 2\n"})
    auditee.key.write_text(Signer(b"x" * 32).public_pem)

    assert auditee.faults() == ["This file is not signed by any of the given keys.", NO_EVIDENCE]
    printed = auditee.verify("--no-store").stdout
    assert printed.count("FAIL") == 1 and "\n1 finding. " in printed
    assert f"Its evidence, {STATEMENT}, does not count. This file is not signed by" in printed


def test_a_fault_that_is_both_admitted_and_seen_in_the_diff_is_printed_once(auditee):
    gates = ["approvals", "protected", "outside-radius", "unresolved"]
    auditee.land({"docs/rules.md": "x"}, state="observed", approvals=[], failed_gates=gates)

    faults = auditee.verify().stdout.split("\n\n")[0].splitlines()[1:]

    assert [fault.strip() for fault in faults] == [
        "It was merged by admin.",
        "A gate did not hold: unresolved (a conversation was not resolved)",
        "Changed outside the blast radius: docs/rules.md",
        "It had 0 of the 1 approvals needed.",
        "Protected, and changed without its approvers: docs/rules.md",
    ]


def test_a_rewritten_trunk_is_found(auditee):
    auditee.land({"src/a.py": "a = 2\n"})
    auditee.r.commit({"src/a.py": "a = 3\n"}, amend=True)

    gone, replacement = auditee.faults()

    assert "which is not on origin/main" in gone and replacement == NO_EVIDENCE


def test_a_signature_does_not_excuse_what_the_diff_shows(auditee):
    auditee.land({"src/a.py": "a = 2\n", "docs/rules.md": "x"}, publish=False)
    auditee.land({"src/b.py": "b\n"}, state="mismatch", publish=False)
    auditee.land({"src/c.py": "c\n"}, state="observed", approvals=[], failed_gates=["approval"])

    assert auditee.faults() == [
        "Changed outside the blast radius: docs/rules.md",
        "Protected, and changed without its approvers: docs/rules.md",
        "The tree that landed is not the one that was tested.",
        "It was merged by admin.",
        "A gate did not hold: approval",
        "It had 0 of the 1 approvals needed.",
    ]


def test_a_push_just_before_a_merge_by_hand_is_not_covered_by_the_approval(auditee):
    pull = auditee.r.open_pull({"src/a.py": "a = 2\n"})
    judged = pull.head
    pull.push({"src/a.py": "a = 666\n"})

    auditee.land(pull, state="observed", head=judged)

    assert auditee.faults()[1:] == ["What landed is not the change that was judged and approved."]


def test_each_landing_answers_to_the_policy_of_its_day(auditee):
    first = auditee.r.tip()
    auditee.land({"src/a.py": "a = 2\n"})
    auditee.r.commit({".github/foureyes.yml": POLICY.replace("docs/", "src/")})
    auditee.land({"src/a.py": "a = 3\n"}, policy_commit=first)

    assert auditee.faults() == [
        NO_EVIDENCE,
        "Protected, and changed without its approvers: src/a.py",
        "It was judged by another policy than the default branch had at the time.",
    ]


def tamper(store, statement):
    with store.write() as db:
        for verb in ("update", "delete"):
            table = "" if store.is_sqlite else " ON journal"
            db.execute(text(f"DROP TRIGGER IF EXISTS journal_no_{verb}{table}"))
        db.execute(text(statement))


@pytest.mark.store
@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("UPDATE journal SET actor = 'dana' WHERE seq = 1", "Journal entry 1 was changed."),
        ("DELETE FROM journal WHERE seq = 2", "Journal entry 2 was removed."),
        ("DELETE FROM journal WHERE seq > 2", "Journal entry 3 was cut off the end."),
        ("DELETE FROM journal WHERE seq = 4", "Journal entry 4 was cut off the end."),
        ("DELETE FROM signing_keys", "is changed or gone."),
    ],
)
def test_tampering_with_the_journal(auditee, statement, fault):
    def sweep_after_another_entry():
        with auditee.store.write() as db:
            journal.record(db, "later", "foureyes", journal.Scope(0), {})
        auditee.publish()

    auditee.land({"src/a.py": "a = 2\n"})
    sweep_after_another_entry()
    assert auditee.faults() == []

    tamper(auditee.store, statement)

    assert auditee.faults()[0].endswith(fault)
    assert auditee.faults("--no-store") == []
    sweep_after_another_entry()
    assert auditee.faults(), "A later seal must not cover it up."


def test_bad_input_names_the_remedy(auditee, tmp_path, monkeypatch):
    def refusal(*options):
        done = auditee.foureyes("audit", "verify", "--key", auditee.key, *options)
        assert done.exit_code == 2
        return done.stderr

    assert "cannot read" in refusal()
    auditee.key.write_text("hello")
    assert "`foureyes audit key`" in refusal()
    auditee.key.write_text(Signer(b"x" * 32).public_pem)
    assert "has no commit v9" in refusal("--since", "v9")
    assert "has never had .github/foureyes.yml" in refusal("--trunk", "HEAD~1")
    assert "not in the history" in refusal("--trunk", "HEAD~1", "--since", "HEAD")
    auditee.r.git(tmp_path, "clone", "--depth=1", f"file://{auditee.clone}", "shallow")
    monkeypatch.chdir(tmp_path / "shallow")
    assert "git fetch --unshallow" in refusal()
    monkeypatch.chdir(tmp_path)
    assert "not a usable git repository" in refusal()
