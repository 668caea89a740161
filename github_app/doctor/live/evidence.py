"""The rehearsal's landings, checked as an auditor would: from git and the public keys."""

from collections.abc import Collection

from sqlalchemy import select

from github_app.audit.trail import Trail
from github_app.audit.verify import verify
from github_app.doctor.live.record import Record
from github_app.doctor.live.waiting import Waiter
from handlers.repository import Repository
from ledger.audit import SigningKey
from policies.evidence.signing import read_keys
from policies.evidence.statement import AUDIT_BRANCH, STATEMENT_FILE, folder
from policies.messages.markdown import plural


def check_evidence(
    repo: Repository, pulls: Collection[int], record: Record, waiter: Waiter
) -> None:
    def lacking() -> list[str]:
        repo.look_again()
        tip = repo.tip(AUDIT_BRANCH)
        return [
            f"{AUDIT_BRANCH} has no statement for #{pull}."
            for pull in pulls
            if not tip or not repo.git.entry(tip, f"{folder(pull)}/{STATEMENT_FILE}")
        ]

    waiter.until("the signed evidence", lacking)
    with repo.store.read() as db:
        keys = "".join(db.scalars(select(SigningKey.public_pem).order_by(SigningKey.id)))
    record.keep_keys(keys)
    trunk, evidence = repo.tip(repo.trunk), repo.branches[AUDIT_BRANCH]
    trail = Trail(repo.git.path, trunk, evidence)
    report = verify(trail, read_keys(keys), None, [repo.base] if repo.base else [])
    faults = [f"{one.title}: {' '.join(one.faults)}" for one in report.findings]
    signed, commits = len(report.landings), len(report.checked)
    text = (
        f"{AUDIT_BRANCH} at {evidence[:12]} has {plural(signed, 'signed statement')} for"
        f" {plural(commits, 'commit')}, with {plural(len(faults), 'finding')}."
    )
    holds = not faults and signed >= len(pulls)
    record.observe("Evidence", holds, " ".join([text, *faults]))
