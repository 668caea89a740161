"""Signing keys. Machines that share the App's key and the store share these, with no set-up."""

import hmac
import secrets

import structlog
from securesystemslib.signer import Key
from sqlalchemy import select
from sqlalchemy.orm import Session

from forge.app import GitHubApp
from handlers.repository import APP_ACTOR, Repository
from handlers.services import Services
from ledger import journal
from ledger.audit import SigningKey
from policies.evidence.signing import Signer, read_keys, read_seal
from policies.evidence.statement import JournalHead

PURPOSE = "foureyes evidence signing key v1"
SALT_BYTES = 32

log = structlog.get_logger()


def current_signer(db: Session, app: GitHubApp, actor: str = APP_ACTOR) -> Signer:
    """Makes a key the first time, and after the App's own key is replaced."""
    found = _newest_usable(db, app)
    return found[1] if found else new_signer(db, app, actor)


def new_signer(db: Session, app: GitHubApp, actor: str) -> Signer:
    salt = secrets.token_bytes(SALT_BYTES)
    signer = Signer(app.derive_secret(salt, PURPOSE))
    journal.record(db, "signing_key_made", actor, journal.Scope(0), {"keyid": signer.key.keyid})
    seal = signer.seal(journal_head(db))
    db.add(SigningKey(keyid=signer.key.keyid, public_pem=signer.public_pem, salt=salt, seal=seal))
    db.flush()
    return signer


def public_keys(db: Session) -> list[Key]:
    """Oldest first. Empty until something is signed."""
    pems = "".join(db.scalars(select(SigningKey.public_pem).order_by(SigningKey.id)))
    return read_keys(pems) if pems else []


def seal_journal(services: Services) -> None:
    """Signs the journal's head, so that entries later than any statement cannot be cut off."""
    with services.store.read() as db:
        found = _newest_usable(db, services.github)
        if found is None or found[0].seal == found[1].seal(journal_head(db)):
            return
    signer = found[1]
    with services.store.write() as db:
        row = db.get_one(SigningKey, found[0].id)
        sealed = read_seal(row.seal, signer.key)
        entry = db.get(journal.JournalEntry, sealed.seq) if sealed else None
        if sealed and entry and entry.hash == sealed.hash:
            row.seal = signer.seal(journal_head(db))
        else:  # A new seal would cover up the damage.
            log.warning("journal_does_not_match_its_seal", remedy="run foureyes audit verify")


def digest_key(repo: Repository) -> bytes:
    """For digests of what a public repository is not shown. It outlasts a rotation."""
    first = select(SigningKey.salt).order_by(SigningKey.id).limit(1)
    with repo.store.read() as db:
        salt = db.scalar(first)
    if salt is None:
        with repo.store.write() as db:
            current_signer(db, repo.services.github)
            salt = db.scalars(first).one()
    return hmac.digest(salt, f"withheld from {repo.id}".encode(), "sha256")


def journal_head(db: Session) -> JournalHead:
    head = journal.head(db)
    return JournalHead(seq=head.seq, hash=head.hash)


def _newest_usable(db: Session, app: GitHubApp) -> tuple[SigningKey, Signer] | None:
    for row in db.scalars(select(SigningKey).order_by(SigningKey.id.desc())).all():
        signer = Signer(app.derive_secret(row.salt, PURPOSE))
        if signer.key.keyid == row.keyid:
            return row, signer
    return None
