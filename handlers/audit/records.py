"""Signing a record, and keeping it for the audit branch."""

from importlib.metadata import version

from sqlalchemy import select
from sqlalchemy.orm import Session

from handlers.audit.keys import current_signer
from handlers.repository import Repository
from ledger.audit import KeptRecord
from ledger.base import now
from policies.evidence.records import Body, SignedRecord, record_path
from policies.evidence.signing import digest_of, read_record

APP_VERSION = version("foureyes")


def keep_record(repo: Repository, db: Session, subject: str, body: Body) -> None:
    last = _latest(db, repo.id, subject)
    record = SignedRecord(
        repository=repo.name,
        repository_id=repo.id,
        signed_at=now(),
        app_version=APP_VERSION,
        previous=digest_of(last.encode()) if last else None,
        body=body,
    )
    signed = current_signer(db, repo.services.github).sign_record(record)
    path = record_path(record, digest_of(signed))
    db.add(KeptRecord(repo=repo.id, subject=subject, path=path, signed=signed.decode()))
    repo.record(db, f"{body.kind}_signed", {"path": path}, pull=getattr(body, "pull", None))


def latest_record(db: Session, repo: int, subject: str) -> SignedRecord | None:
    last = _latest(db, repo, subject)
    return read_record(last.encode(), None) if last else None


def _latest(db: Session, repo: int, subject: str) -> str | None:
    query = select(KeptRecord.signed).filter_by(repo=repo, subject=subject)
    return db.scalar(query.order_by(KeptRecord.id.desc()).limit(1))
