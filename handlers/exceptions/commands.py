"""Following `/foureyes explain` and `/foureyes accept`. Each reply is stored with its effect."""

from contextlib import suppress

from sqlalchemy import select

from forge.errors import NotFound
from handlers.audit.records import keep_record
from handlers.audit.standing import altered_on_github
from handlers.exceptions.raising import raised_in, subject
from handlers.exceptions.threads import acceptors
from handlers.intake.recovery import all_on_record
from handlers.outputs import Outputs
from handlers.repository import Repository
from ledger.audit import THREAD_ENDED, THREAD_STATUS, AuditException, ExceptionReply
from ledger.work import Act
from policies.audit.answers import refusal_to_accept, refusal_to_explain
from policies.evidence.records import Acceptance, Explanation
from policies.evidence.statement import AUDIT_BRANCH
from policies.messages import exceptions
from policies.text.commands import FOR_EXCEPTIONS

Row = AuditException | None
Signed = Explanation | Acceptance | None


def follow_commands(repo: Repository) -> None:
    answered = select(ExceptionReply.act).where(ExceptionReply.act == Act.id).exists()
    query = select(Act).filter_by(repo=repo.id)
    query = query.where(Act.kind.in_((*FOR_EXCEPTIONS, THREAD_ENDED, THREAD_STATUS)), ~answered)
    with repo.store.read() as db:
        acts = sorted(db.scalars(query), key=lambda act: (act.at, act.data.get("event", 0)))
    behind: set[int] = set()
    for act in acts:
        thread = act.number or 0
        # An explanation whose webhook was lost may stand between the one shown and this.
        if thread in behind or (
            act.kind == "accept" and not all_on_record(repo, thread, commands=True)
        ):
            behind.add(thread)
            continue
        own = select(AuditException).filter_by(repo=repo.id, thread=thread)
        with repo.store.read() as db:
            row = db.scalar(own.order_by(AuditException.state == "accepted").limit(1))
        comment = act.data.get("event", 0)
        reply = ExceptionReply(act=act.id, answers=comment, repo=repo.id, thread=thread)
        follow = {"explain": _explain, "accept": _accept, THREAD_STATUS: _status}
        signed = follow.get(act.kind, _thread_ended)(repo, act, row, reply)
        with repo.store.write() as db:
            db.add(reply)
            if row:
                db.merge(row)
            if row and signed:
                keep_record(repo, db, subject(row), signed)
    if behind:
        with repo.store.write() as db:
            repo.wake_trunk(db, 5)


def _explain(repo: Repository, act: Act, row: Row, reply: ExceptionReply) -> Signed:
    reason = act.data["argument"]
    if (refusal := refusal_to_explain(row.state if row else None, reason)) or row is None:
        reply.text = exceptions.REFUSALS[refusal or "none"]
        return None
    row.state, row.explanation = "explained", reason
    row.explained_by, row.explained_at = act.actor, act.at
    row.involved = sorted({*row.involved, act.actor})
    reply.text, row.shown_by = _explanation(repo, row), act.id
    by = repo.github.profile(act.actor)
    return Explanation(
        commit=row.commit,
        by=by,
        at=act.at,
        thread=reply.thread,
        comment=reply.answers,
        reason=reason,
    )


def _accept(repo: Repository, act: Act, row: Row, reply: ExceptionReply) -> Signed:
    if row is None:
        reply.text = exceptions.REFUSALS["none"]
        return None
    comment = reply.answers
    refusal = refusal_to_accept(row.state, act.actor, row.involved, comment, _shown_in(repo, row))
    if refusal in (None, "unseen") and act.data["argument"].strip(" .!"):
        reply.text = exceptions.ACCEPT_ALONE
    elif refusal == "unseen":
        reply.text = f"{exceptions.REFUSALS[refusal]}\n\n{_explanation(repo, row)}"
        row.shown_by = act.id
    elif refusal:
        reply.text = exceptions.REFUSALS[refusal]
    elif altered := _altered(repo, row):
        reply.text = exceptions.altered(altered, AUDIT_BRANCH)
    else:
        row.state, row.accepted_by, row.accepted_at = "accepted", act.actor, act.at
        reply.text = exceptions.accepted(row.commit, act.actor, row.explained_by or "")
        reply.then = "close" if row.has_own_issue else ""
        by = repo.github.profile(act.actor)
        return Acceptance(commit=row.commit, by=by, at=act.at, thread=reply.thread, comment=comment)
    return None


def _status(repo: Repository, act: Act, row: Row, reply: ExceptionReply) -> Signed:
    reply.text = exceptions.STATUS[row.state] if row else exceptions.REFUSALS["none"]
    return None


def _thread_ended(repo: Repository, act: Act, row: Row, reply: ExceptionReply) -> Signed:
    if row and row.state != "accepted" and act.data["action"] == "closed":
        reply.text, reply.then = exceptions.STILL_OPEN, "reopen"
    elif row and row.state != "accepted":
        row.lose_thread()
    return None


def _explanation(repo: Repository, row: AuditException) -> str:
    who = acceptors(repo, row.involved)
    return exceptions.explained(row.commit, row.explained_by or "", row.explanation, who)


def _shown_in(repo: Repository, row: AuditException) -> int | None:
    """Any writer can edit or delete the App's comments."""
    with repo.store.read() as db:
        reply = db.get(ExceptionReply, row.shown_by) if row.shown_by else None
    if reply is None or reply.comment is None:
        return None
    posted = Outputs(repo, reply.thread).as_posted(reply.thread, reply.key, reply.text)
    with suppress(NotFound):
        standing = (one for one in repo.github.comments(reply.thread) if one.id == reply.comment)
        return next((one.id for one in standing if one.body.strip() == posted), None)
    return None


def _altered(repo: Repository, row: AuditException) -> list[str]:
    with repo.store.read() as db:
        (raised,) = raised_in(db, repo.id, subject=subject(row))
    return altered_on_github(repo, subject(row), raised)
