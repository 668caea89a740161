"""What stands on the audit branch, which anyone who may push there can have changed."""

import hashlib
from contextlib import suppress

from securesystemslib.signer import Key
from sqlalchemy import select

from handlers.audit.keys import public_keys
from handlers.repository import Repository
from ledger.audit import Evidence, KeptRecord
from policies.evidence.records import Raised
from policies.evidence.signing import BadEvidence, digest_of, open_statement
from policies.evidence.statement import (
    AUDIT_BRANCH,
    PULLS_FOLDER,
    STATEMENT_FILE,
    Predicate,
    folder,
)


def true_statement(repo: Repository, tip: str | None, evidence: Evidence) -> str | None:
    """The digest of the one there for this landing, if the App signed it.

    After a restore from an older back-up it is not the store's. The first true statement stands.
    """
    found = _statement(repo, tip, evidence.pull) if tip else None
    ours, _, _ = open_statement(evidence.files[STATEMENT_FILE].encode(), None)
    is_true = found and (found[0].commit, found[0].change.pull) == (ours.commit, ours.change.pull)
    return found[1] if found and is_true else None


def standing_statement(repo: Repository, evidence: Evidence) -> str:
    """The digest of the statement that `audit verify` will read for this landing."""
    there = true_statement(repo, audit_tip(repo), evidence)
    return there or digest_of(evidence.files[STATEMENT_FILE].encode())


def commits_stated_only_on_github(repo: Repository, lands_on: str) -> set[str]:
    """Those of landings that a store from an older back-up has never heard of."""
    tip = audit_tip(repo)
    if tip is None:
        return set()
    with repo.store.read() as db:
        known = {folder(n) for n in db.scalars(select(Evidence.pull).filter_by(repo=repo.id))}
    entries = ((one.path.rpartition("/"), one.blob) for one in repo.git.entries(tip, PULLS_FOLDER))
    blobs = [blob for (at, _, name), blob in entries if name == STATEMENT_FILE and at not in known]
    stated: set[str] = set()
    keys = _keys(repo) if blobs else []
    for _, content in repo.git.blobs(repo.git.sizes(blobs)):
        with suppress(BadEvidence):
            landing, _, _ = open_statement(content, keys)
            stated.update(landing.commits if landing.change.lands_on == lands_on else ())
    return stated


def altered_on_github(repo: Repository, subject: str, raised: Raised) -> list[str]:
    """The paths of an exception's published evidence that are not as the App signed them."""
    git, tip = repo.git, audit_tip(repo)
    if tip is None:
        return []
    here = {"repo": repo.id, "published": True}
    with repo.store.read() as db:
        records = db.scalars(select(KeptRecord).filter_by(**here, subject=subject)).all()
        is_there = db.scalar(select(Evidence.pull).filter_by(**here, pull=raised.pull or 0))
    altered = [one.path for one in records if git.read(tip, one.path) != one.signed.encode()]
    if raised.statement and raised.pull and is_there:
        found, at = _statement(repo, tip, raised.pull), folder(raised.pull)
        if found is None or found[1] != raised.statement:
            return [*altered, f"{at}/{STATEMENT_FILE}"]
        for name, digest in found[0].files.items():
            if hashlib.sha256(git.read(tip, f"{at}/{name}") or b"").hexdigest() != digest:
                altered.append(f"{at}/{name}")
    return altered


def audit_tip(repo: Repository) -> str | None:
    if tip := repo.git.branches().get(AUDIT_BRANCH):
        repo.git.fetch(tip)
    return tip


def _keys(repo: Repository) -> list[Key]:
    with repo.store.read() as db:
        return public_keys(db)


def _statement(repo: Repository, tip: str, pull: int) -> tuple[Predicate, str] | None:
    with suppress(BadEvidence):
        if content := repo.git.read(tip, f"{folder(pull)}/{STATEMENT_FILE}"):
            return open_statement(content, _keys(repo))[:2]
    return None
