"""Signs each finished landing once, stores that, and then appends it to the audit branch.

Each step is safe to call at any time, and to kill at any point.
"""

import hashlib
from collections.abc import Sequence

import structlog
from pydantic import ValidationError
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from forge.git import MissingObject
from forge.mirror import PushRefused, StaleTip
from handlers.audit.gather import documents, gather
from handlers.audit.keys import current_signer, journal_head, seal_journal
from handlers.audit.losses import mark_losses, note_push
from handlers.audit.standing import audit_tip, true_statement
from handlers.audit.summary import summary
from handlers.outputs import Outputs
from handlers.pushes import push_branch
from handlers.repository import Repository
from ledger.audit import Evidence, KeptRecord
from ledger.base import now
from ledger.line import Landing
from policies.evidence.records import EXCEPTIONS_FOLDER
from policies.evidence.statement import AUDIT_BRANCH, STATEMENT_FILE, SUMMARY_FILE, folder
from policies.messages import stuck
from policies.messages.markdown import plural
from policies.paths.diffs import FILE, Entry

FINISHED = ("verified", "mismatch", "observed")
PER_COMMIT = 200
PUSH_TRIES = 3

log = structlog.get_logger()


def sign_landings(repo: Repository) -> None:
    for landing in _unsigned(repo):
        try:
            _sign(repo, landing)
        except (MissingObject, ValidationError) as error:
            # `audit verify` will list its commit. The other landings need not wait for it.
            log.warning("evidence_not_signed", repo=repo.id, pull=landing.pull, reason=str(error))
            told = stuck.evidence_unsigned(str(error))
            Outputs(repo, landing.number).notice(landing.pull, "evidence-unsigned", told)


def push_evidence(repo: Repository) -> None:
    mark_losses(repo)
    try:
        while batch := _unpublished(repo):
            _publish(repo, *batch)
    except PushRefused as refusal:
        remedy = f"let the App push to {AUDIT_BRANCH}; the next sweep tries again"
        log.warning("evidence_not_pushed", repo=repo.id, reason=refusal.reason, remedy=remedy)
        # On the first that waits, so that one refusal gives one comment.
        for evidence in batch[0][:1] if batch else ():
            with repo.store.read() as db:
                first = db.get_one(Landing, evidence.landing)
            told = stuck.evidence_refused(AUDIT_BRANCH, refusal.reason)
            Outputs(repo, first.number).notice(first.pull, "evidence-refused", told)
    seal_journal(repo.services)


def _unsigned(repo: Repository) -> Sequence[Landing]:
    signed = select(Evidence.landing).where(Evidence.landing == Landing.id).exists()
    query = select(Landing).filter_by(repo=repo.id).order_by(Landing.id)
    with repo.store.read() as db:
        finished = Landing.state.in_(FINISHED), Landing.commit.is_not(None)
        return db.scalars(query.where(*finished, ~signed)).all()


def _sign(repo: Repository, landing: Landing) -> None:
    assert landing.commit is not None
    predicate = gather(repo, landing, landing.commit)
    files = documents(repo, predicate)
    with repo.store.write() as db:
        signer = current_signer(db, repo.services.github)
        data = {"commit": landing.commit, "outcome": landing.state, "keyid": signer.key.keyid}
        repo.record(db, "evidence_signed", data, node=predicate.change.node, pull=landing.pull)
        predicate = predicate.model_copy(update={"journal": journal_head(db)})
        files[SUMMARY_FILE] = summary(predicate, files)
        digests = {name: hashlib.sha256(_bytes(text)).hexdigest() for name, text in files.items()}
        signed = signer.sign_statement(predicate.model_copy(update={"files": digests}))
        files[STATEMENT_FILE] = signed.decode()
        db.add(Evidence(landing=landing.id, repo=repo.id, pull=landing.pull, files=files))


def _has_begun(db: Session, repo: int) -> bool:
    """The controls alone make no audit branch. They wait for a landing or an exception."""
    landings = select(Evidence.landing).filter_by(repo=repo)
    exceptions = select(KeptRecord.id).filter_by(repo=repo)
    exceptions = exceptions.where(KeptRecord.path.startswith(EXCEPTIONS_FOLDER))
    return bool(db.scalar(landings.limit(1)) or db.scalar(exceptions.limit(1)))


def _unpublished(repo: Repository) -> tuple[Sequence[Evidence], Sequence[KeptRecord]] | None:
    here = {"repo": repo.id, "published": False}
    landings = select(Evidence).filter_by(**here).order_by(Evidence.landing)
    records = select(KeptRecord).filter_by(**here).order_by(KeptRecord.id)
    with repo.store.read() as db:
        found = db.scalars(landings.limit(PER_COMMIT)).all()
        kept = db.scalars(records.limit(PER_COMMIT)).all()
        return (found, kept) if found or (kept and _has_begun(db, repo.id)) else None


def _publish(repo: Repository, batch: Sequence[Evidence], records: Sequence[KeptRecord]) -> None:
    for tries_left in reversed(range(PUSH_TRIES)):
        try:
            _append(repo, batch, records)
            break
        except StaleTip:
            if not tries_left:
                raise
    with repo.store.write() as db:
        done = Evidence.landing.in_([evidence.landing for evidence in batch])
        db.execute(update(Evidence).where(done).values(published=True))
        kept = KeptRecord.id.in_([record.id for record in records])
        db.execute(update(KeptRecord).where(kept).values(published=True))


def _append(repo: Repository, batch: Sequence[Evidence], records: Sequence[KeptRecord]) -> None:
    git, tip = repo.git, audit_tip(repo)
    if tip:
        # After a crash, or a restore from an older back-up.
        batch = [evidence for evidence in batch if not true_statement(repo, tip, evidence)]
    files = {f"{folder(e.pull)}/{name}": text for e in batch for name, text in e.files.items()}
    files |= {record.path: record.signed for record in records}
    blobs = git.write_blobs(map(_bytes, files.values()))
    tree = git.edit_tree(tip, [Entry(p, FILE, blob) for p, blob in zip(files, blobs, strict=True)])
    if tip and tree == git.tree(tip):
        return
    what = f"pull request {batch[0].pull}" if len(batch) == 1 else plural(len(batch), "landing")
    folders = " and ".join(sorted({record.path.partition("/")[0] for record in records}))
    message = f"Record {what if batch else folders} [skip ci]"
    commit = git.make_commit(
        tree, [tip] if tip else [], message, at=now(), committer=repo.committer
    )
    try:
        push_branch(repo, AUDIT_BRANCH, commit, tip)
    except PushRefused as refusal:
        # Classic protection by pattern does not show until the branch exists, so just try.
        if "signature" not in refusal.reason.lower():
            raise
        commit = repo.github.signed_copy(git, commit, tip)
        push_branch(repo, AUDIT_BRANCH, commit, tip)
    note_push(repo, tip, commit)


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
