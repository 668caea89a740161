"""Saying on GitHub what is on record: announcements, and replies to commands."""

from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import select

from forge.app import GitHubApp
from forge.errors import Forbidden, NotFound
from handlers.exceptions.raising import is_taken, raised_in, subject
from handlers.outputs import Outputs, own_issue
from handlers.repository import Repository
from ledger.audit import AuditException, ExceptionReply
from ledger.base import now
from ledger.line import Landing
from policies.audit.courses import may_accept
from policies.evidence.records import Raised
from policies.messages import exceptions

MAX_LISTED = 1000
LOOK_EVERY = timedelta(hours=1)

_looked: dict[tuple[GitHubApp, int], datetime] = {}


def keep_issues_open(repo: Repository) -> None:
    """For one that was closed or deleted, and whose webhook never came."""
    key = (repo.services.github, repo.id)
    if now() - _looked.setdefault(key, now()) < LOOK_EVERY:
        return
    own = select(AuditException).filter_by(repo=repo.id, has_own_issue=True)
    with repo.store.read() as db:
        rows = db.scalars(own.where(AuditException.state != "accepted")).all()
    for row in rows:
        thread = row.thread or 0
        try:
            issue = repo.github.issue(thread)
        except NotFound:
            row.lose_thread()
            with repo.store.write() as db:
                db.merge(row)
            continue
        if issue.state == "closed":
            occasion = f"closed:{issue.updated_at.isoformat()}"
            Outputs(repo, thread).notice(thread, occasion, exceptions.STILL_OPEN)
            with suppress(NotFound, Forbidden):
                repo.github.reopen_issue(thread)
    _looked[key] = now()


def announce_exceptions(repo: Repository) -> None:
    query = select(AuditException).filter_by(repo=repo.id, announced=False)
    with repo.store.read() as db:
        rows = db.scalars(query.order_by(AuditException.id)).all()
    for row in rows:
        with repo.store.read() as db:
            (raised,) = raised_in(db, repo.id, subject=subject(row))
        issue = None if row.thread else _new_issue(repo, row, raised)
        row.thread, row.has_own_issue = row.thread or issue or _free_pull(repo), bool(issue)
        if row.thread and not issue:
            body = _announcement(repo, row, raised, headed=True)
            Outputs(repo, row.thread).notice(row.thread, subject(row), body)
        row.announced = row.thread is not None
        with repo.store.write() as db:
            db.merge(row)


def post_replies(repo: Repository) -> None:
    query = select(ExceptionReply).filter_by(repo=repo.id, posted=False)
    with repo.store.read() as db:
        replies = db.scalars(query.order_by(ExceptionReply.answers, ExceptionReply.act)).all()
    for reply in replies:
        outputs, key = Outputs(repo, reply.thread), reply.key
        if reply.text:
            outputs.notice(reply.thread, key, reply.text)
        with suppress(NotFound, Forbidden):
            if reply.then == "close":
                repo.github.close_issue(reply.thread)
            elif reply.then == "reopen":
                repo.github.reopen_issue(reply.thread)
        reply.posted, reply.comment = True, outputs.comment_id(reply.thread, key)
        with repo.store.write() as db:
            db.merge(reply)


def acceptors(repo: Repository, involved: list[str]) -> list[str]:
    return [login for login in repo.github.maintainers() if may_accept(login, involved)]


def _announcement(repo: Repository, row: AuditException, one: Raised, *, headed: bool) -> str:
    shown = [] if one.pull else list(repo.git.sizes((*one.commits, *one.removed)[:MAX_LISTED]))
    subjects = {c.sha: c.message.partition("\n")[0] for c in repo.git.commits(shown)}
    return exceptions.announcement(one, subjects, acceptors(repo, row.involved), headed=headed)


def _new_issue(repo: Repository, row: AuditException, one: Raised) -> int | None:
    """None where issues are turned off."""
    mark = Outputs(repo, 0).mark(subject(row))
    with suppress(NotFound, Forbidden):
        found = own_issue(repo, row.created_at, lambda issue: mark in issue.body)
        body = "" if found else f"{_announcement(repo, row, one, headed=False)}\n\n{mark}"
        return (found or repo.github.create_issue(exceptions.title(one), body)).number
    return None


def _free_pull(repo: Repository) -> int | None:
    """The newest that has landed, and is not the thread of an open exception."""
    taken = is_taken(repo, Landing.pull)
    query = select(Landing.pull).filter_by(repo=repo.id, state="verified").where(~taken)
    with repo.store.read() as db:
        return db.scalar(query.order_by(Landing.id.desc()).limit(1))
