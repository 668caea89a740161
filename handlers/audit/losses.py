"""Evidence that went with the audit branch's deletion, or with a force-push, is published again.

What the branch's history shows as edited or removed is left for `audit verify` to find.
"""

from sqlalchemy import select, update

from forge.app import GitHubApp
from handlers.audit.standing import audit_tip
from handlers.repository import Repository
from ledger.audit import Evidence, KeptRecord
from policies.evidence.statement import AUDIT_BRANCH, STATEMENT_FILE, folder

# The tip that this process last found whole, or made from such a one. Empty for no branch.
_whole: dict[tuple[GitHubApp, int], str] = {}


def mark_losses(repo: Repository) -> None:
    key = (repo.services.github, repo.id)
    if (known := _whole.get(key)) == repo.branches.get(AUDIT_BRANCH, ""):
        return
    # The list that this job began with may be older than the last push.
    git, tip = repo.git, audit_tip(repo)
    if not (tip and known and git.has(known) and git.is_ancestor(known, tip)):
        _mark(repo, tip)
    _whole[key] = tip or ""


def note_push(repo: Repository, old: str | None, new: str) -> None:
    key = (repo.services.github, repo.id)
    if _whole.pop(key, None) == (old or ""):
        _whole[key] = new


def _mark(repo: Repository, tip: str | None) -> None:
    here = {"repo": repo.id, "published": True}
    with repo.store.read() as db:
        pulls = db.execute(select(Evidence.landing, Evidence.pull).filter_by(**here))
        landings = {id: f"{folder(pull)}/{STATEMENT_FILE}" for id, pull in pulls}
        paths = db.execute(select(KeptRecord.id, KeptRecord.path).filter_by(**here))
        records = {row.id: row.path for row in paths}
    lost = {*landings.values(), *records.values()}
    if tip and lost:
        lost -= {entry.path for entry in repo.git.entries(tip)}
    if tip and lost:
        lost -= set(repo.git.replaced_blobs(tip, ()).values())
    if not lost:
        return
    with repo.store.write() as db:
        for table, key, kept in ((Evidence, "landing", landings), (KeptRecord, "id", records)):
            if rows := [{key: id, "published": False} for id, at in kept.items() if at in lost]:
                db.execute(update(table), rows)
        kind = "audit_branch_rewritten" if tip else "audit_branch_missing"
        repo.record(db, kind, {"branch": AUDIT_BRANCH, "lost": len(lost)})
