"""Putting an exception on record."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import Exists, select
from sqlalchemy.orm import QueryableAttribute, Session

from forge.git import Commit, MissingObject
from handlers.audit.records import keep_record
from handlers.line.hands import people
from handlers.repository import Repository
from ledger.audit import AuditException, Evidence, KeptRecord
from ledger.base import now
from ledger.line import Landing
from policies.audit.pushes import Push
from policies.evidence.faults import distinct_faults
from policies.evidence.records import EXCEPTIONS_FOLDER, Raised
from policies.evidence.signing import read_record
from policies.landing.other_agents import co_authors, logins_in
from policies.messages.exceptions import push_faults

# Nobody is told of an older one on its pull request. An upgrade can find years of them.
NEWS_FOR = timedelta(days=14)


def subject(row: AuditException) -> str:
    return f"exception:{row.id}"


def is_taken(repo: Repository, thread: int | QueryableAttribute[int]) -> Exists:
    """A thread serves one exception at a time, so that its commands mean that one."""
    own = select(AuditException.id).filter_by(repo=repo.id, thread=thread)
    return own.where(AuditException.state != "accepted").exists()


def raise_exception(repo: Repository, db: Session, one: Raised, title: str) -> None:
    thread = one.pull if one.pull and not db.scalar(select(is_taken(repo, one.pull))) else None
    row = AuditException(
        repo=repo.id,
        branch=one.branch,
        commit=one.commit,
        cause=one.cause,
        pull=one.pull,
        title=title,
        by=one.by,
        happened_at=one.happened_at,
        faults=list(distinct_faults(one.faults)),
        involved=list(one.involved),
        thread=thread,
        announced=thread is not None and now() - one.happened_at > NEWS_FOR,
    )
    db.add(row)
    db.flush()
    keep_record(repo, db, subject(row), one)


def raised_for(repo: Repository, branch: str, tip: str, push: Push) -> Raised:
    commit = push.commits[0] if push.commits else tip
    pull = repo.github.merged_as(commit) if push.is_a_merge else None
    claimed = min(repo.git.commit(commit).committed_at, now()) if push.commits else now()
    signed = select(Landing.commit, Landing.pull).join(Evidence, Evidence.landing == Landing.id)
    with repo.store.read() as db:
        landed = db.execute(signed.where(Landing.repo == repo.id)).all() if push.removed else []
    removed = set(push.removed)
    unlanded = sorted(number for sha, number in landed if sha in removed)
    newest = push.removed[:1]
    keeps_them = any(repo.git.has(sha) and repo.git.is_ancestor(sha, tip) for sha in newest)
    hands = (push.by, pull.author if pull else None, *push.others, *writers(repo, push.commits))
    return Raised(
        cause="merge" if push.is_a_merge else "push",
        branch=branch,
        on_trunk=branch == repo.trunk,
        commit=commit,
        commits=push.commits,
        removed=push.removed,
        unlanded=tuple(unlanded),
        pull=pull.number if pull else None,
        by=push.by,
        happened_at=push.activity.at if push.activity else claimed,
        faults=push_faults(
            len(push.commits),
            len(removed),
            unlanded,
            is_a_merge=push.is_a_merge,
            keeps_them=keeps_them,
        ),
        involved=people(hands),
    )


def raised_in(db: Session, repo: int, **only: str) -> list[Raised]:
    query = select(KeptRecord.signed).filter_by(repo=repo, **only).order_by(KeptRecord.id)
    named = KeptRecord.path.like(f"{EXCEPTIONS_FOLDER}/%-exception-%")
    bodies = (read_record(signed.encode(), None).body for signed in db.scalars(query.where(named)))
    return [body for body in bodies if isinstance(body, Raised)]


def raised_on(repo: Repository, lands_on: str) -> list[Raised]:
    """Oldest first."""
    with repo.store.read() as db:
        return [one for one in raised_in(db, repo.id) if one.lands_on == lands_on]


def is_at_hand(repo: Repository, *commits: str) -> bool:
    """GitHub drops in the end what is on no branch."""
    with suppress(MissingObject):
        repo.git.fetch(*commits)
        return True
    return False


def writers(repo: Repository, first_parents: Sequence[str]) -> set[str | None]:
    """All whom these commits credit, and those that they merged in. It only ever bars someone."""
    commits: list[Commit] = []
    for commit in repo.git.commits(first_parents):
        merged = commit.parents[1:] and repo.git.commits_beyond(commit.sha, commit.parents[:1])
        commits += merged or [commit]
    named, unnamed = logins_in(co_authors(commits))
    makers = (who for one in commits for who in (one.author, one.committer) if who)
    named |= logins_in({who.email.lower() for who in makers})[0]
    found: set[str | None] = {*named, *map(repo.github.login_of, unnamed)}
    for sha in {(one.author, one.committer): one.sha for one in commits}.values():
        found |= repo.github.credited_with(sha)
    return found
