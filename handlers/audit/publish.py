"""Signs each finished landing once, stores that, and then appends it to the audit branch."""

import hashlib
from collections.abc import Sequence

import structlog
from pydantic import ValidationError
from sqlalchemy import select, update

from forge.git import MissingObject
from forge.mirror import PushRefused, StaleTip
from handlers.audit.gather import documents, gather
from handlers.audit.keys import current_signer, journal_head, seal_journal
from handlers.audit.summary import summary
from handlers.outputs import Outputs
from handlers.pushes import push_branch
from handlers.repository import Repository
from ledger.audit import Evidence, SigningKey
from ledger.base import now
from ledger.line import Landing
from policies.evidence.signing import BadEvidence, read_keys, read_statement
from policies.evidence.statement import AUDIT_BRANCH, STATEMENT_FILE, SUMMARY_FILE, folder
from policies.messages import stuck
from policies.messages.markdown import plural
from policies.paths.diffs import FILE, Entry

FINISHED = ("verified", "mismatch", "observed")
LANDINGS_PER_COMMIT = 200
PUSH_TRIES = 3

log = structlog.get_logger()


def publish_evidence(repo: Repository) -> None:
    """Safe to call at any time, and to kill at any point."""
    for landing in _unsigned(repo):
        try:
            _sign(repo, landing)
        except (MissingObject, ValidationError) as error:
            # `audit verify` will list its commit. The other landings need not wait for it.
            log.warning("evidence_not_signed", repo=repo.id, pull=landing.pull, reason=str(error))
            told = stuck.evidence_unsigned(str(error))
            Outputs(repo, landing.number).notice(landing.pull, "evidence-unsigned", told)
    _restore_deleted_branch(repo)
    try:
        while batch := _unpublished(repo):
            _publish(repo, batch)
    except PushRefused as refusal:
        remedy = f"let the App push to {AUDIT_BRANCH}; the next sweep tries again"
        log.warning("evidence_not_pushed", repo=repo.id, reason=refusal.reason, remedy=remedy)
        # On the first that waits, so that one refusal gives one comment.
        with repo.store.read() as db:
            first = db.get_one(Landing, batch[0].landing)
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


def _restore_deleted_branch(repo: Repository) -> None:
    """Edits on the branch are left for `audit verify` to find. Only its loss is made good."""
    published = select(Evidence.landing).filter_by(repo=repo.id, published=True).limit(1)
    with repo.store.read() as db:
        if db.scalar(published) is None:
            return
    if AUDIT_BRANCH not in repo.branches and AUDIT_BRANCH not in repo.git.branches():
        with repo.store.write() as db:
            db.execute(update(Evidence).filter_by(repo=repo.id).values(published=False))
            repo.record(db, "audit_branch_missing", {"branch": AUDIT_BRANCH})


def _unpublished(repo: Repository) -> Sequence[Evidence]:
    query = select(Evidence).filter_by(repo=repo.id, published=False).order_by(Evidence.landing)
    with repo.store.read() as db:
        return db.scalars(query.limit(LANDINGS_PER_COMMIT)).all()


def _publish(repo: Repository, batch: Sequence[Evidence]) -> None:
    for tries_left in reversed(range(PUSH_TRIES)):
        try:
            _append(repo, batch)
            break
        except StaleTip:
            if not tries_left:
                raise
    with repo.store.write() as db:
        done = Evidence.landing.in_([evidence.landing for evidence in batch])
        db.execute(update(Evidence).where(done).values(published=True))


def _append(repo: Repository, batch: Sequence[Evidence]) -> None:
    git = repo.git
    tip = git.branches().get(AUDIT_BRANCH)
    if tip:
        git.fetch(tip)
        batch = [evidence for evidence in batch if not _is_there(repo, tip, evidence)]
    if not batch:
        return
    files = {f"{folder(e.pull)}/{name}": text for e in batch for name, text in e.files.items()}
    blobs = git.write_blobs(map(_bytes, files.values()))
    tree = git.edit_tree(tip, [Entry(p, FILE, blob) for p, blob in zip(files, blobs, strict=True)])
    what = f"pull request {batch[0].pull}" if len(batch) == 1 else plural(len(batch), "landing")
    message = f"Record {what} [skip ci]"
    commit = git.make_commit(
        tree, [tip] if tip else [], message, at=now(), committer=repo.committer
    )
    try:
        push_branch(repo, AUDIT_BRANCH, commit, tip)
    except PushRefused as refusal:
        # Classic protection by pattern does not show until the branch exists, so just try.
        if "signature" not in refusal.reason.lower():
            raise
        push_branch(repo, AUDIT_BRANCH, repo.github.signed_copy(git, commit, tip), tip)


def _is_there(repo: Repository, tip: str, evidence: Evidence) -> bool:
    """After a crash, or a restore from an older back-up. The first true statement stands."""
    found = repo.git.read(tip, f"{folder(evidence.pull)}/{STATEMENT_FILE}")
    if found is None:
        return False
    with repo.store.read() as db:
        keys = read_keys("".join(db.scalars(select(SigningKey.public_pem))))
    ours = read_statement(_bytes(evidence.files[STATEMENT_FILE]), None)
    try:
        theirs = read_statement(found, keys)
    except BadEvidence:
        return False
    return (theirs.commit, theirs.change.pull) == (ours.commit, ours.change.pull)


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
