"""Pushing to a change's branch: with the marker unless released, recorded first, with a lease."""

from dataclasses import replace

from sqlalchemy import Select, select, update

from forge.errors import Forbidden, Unprocessable
from forge.mirror import PushRefused, StaleTip
from handlers.change.apply.state import Writer
from handlers.pushes import make_commit, push_branch
from ledger.base import now
from ledger.work import Attempt, Change, Head, Output
from policies.messages.commits import is_ours
from policies.messages.line import CANDIDATE_TITLE
from policies.model.outputs import ONCE
from policies.model.steps import (
    AdoptHead,
    NewCommit,
    PushCommits,
    PushForCi,
    Refusal,
    RestoreBranch,
    Taken,
)
from policies.rules.branches import branch_for_ci
from policies.rules.commit_style import for_branch
from policies.rules.marker import with_marker


def push(writer: Writer, wanted: PushCommits) -> Taken:
    branch = writer.change.branch or ""
    try:
        head = _make(writer, wanted)
        writer = writer.changing(pushing=head)
        if not _intend(writer, wanted, head):
            return Taken(Refusal("parent"))
        push_branch(writer.repo, branch, head, wanted.expected)
    except (PushRefused, Forbidden, Unprocessable, StaleTip) as error:
        _abandon(writer, str(error))
        return Taken(_refusal(error))
    if wanted.expected in (None, writer.change.pushers_head):
        writer = writer.changing(pushers_head=head)
    _complete(writer)
    return Taken(tips={branch: head})


def settle(writer: Writer, arrived: bool) -> None:
    if arrived:
        _complete(writer)
    else:
        _abandon(writer, "It did not arrive.")


def adopt(writer: Writer, step: AdoptHead) -> None:
    writer = writer.changing(pushing=step.head)
    with writer.repo.store.write() as db:
        attempts = list(step.attempts)
        writer.add_head(db, step.head, step.base, step.target, origin="built", attempts=attempts)
        writer.save(db)
    _complete(writer)


def withdraw_release(writer: Writer) -> None:
    with writer.repo.store.write() as db:
        writer.changing(released=False).save(db)


def restore(writer: Writer, step: RestoreBranch) -> Taken:
    repo = writer.repo
    with repo.store.write() as db:
        writer.journal(
            db, "push_intended", {"why": "restore", "branch": step.branch, "to": step.commit}
        )
    repo.need(step.commit)
    try:
        push_branch(repo, step.branch, step.commit, None)
    except (StaleTip, PushRefused) as error:
        return Taken(_refusal(error))
    return Taken(tips={step.branch: step.commit})


def push_for_ci(writer: Writer, step: PushForCi) -> Taken:
    """On record first, so that the line's job deletes the branch whatever happens next."""
    repo, branch = writer.repo, branch_for_ci(step.head)
    row = Output(repo=repo.id, number=writer.change.number, key=step.key)
    with repo.store.write() as db:
        writer.journal(db, "push_intended", {"why": "ci", "branch": branch, "to": step.head})
        writer.save(db)
        db.merge(row)
    blank = NewCommit(repo.git.tree(step.base), with_marker(CANDIDATE_TITLE, skip_ci=True))
    try:
        repo.look_again()
        if (tip := repo.branches.get(branch)) != step.head:
            start = make_commit(repo, blank, [step.base], writer.change.lands_on or repo.trunk)
            push_branch(repo, branch, start, tip)
            push_branch(repo, branch, step.head, start)
    except (StaleTip, PushRefused) as error:
        return Taken(_refusal(error))
    row.digest = ONCE
    with repo.store.write() as db:
        db.merge(row)
    return Taken(tips={branch: step.head})


def _refusal(error: PushRefused | Forbidden | Unprocessable | StaleTip) -> Refusal:
    if isinstance(error, StaleTip):
        return Refusal("moved", str(error))
    transient = error.transient if isinstance(error, PushRefused) else isinstance(error, Forbidden)
    return Refusal("incident" if transient else "rule", str(error))


def _make(writer: Writer, wanted: PushCommits) -> str:
    repo, tip = writer.repo, wanted.start
    for commit in wanted.commits:
        merged = [wanted.merged] if wanted.merged and tip == wanted.start else []
        said, branch = commit.message, writer.change.branch or ""
        said = for_branch(said, branch) if is_ours(said) else said
        commit = replace(commit, message=with_marker(said, not wanted.released))
        tip = make_commit(repo, commit, [tip, *merged], writer.change.lands_on or repo.trunk)
    return tip


def _intend(writer: Writer, wanted: PushCommits, head: str) -> bool:
    """False if the parent is about to take work that nobody has released."""
    repo = writer.repo
    with repo.store.write() as db:
        if wanted.needs_released:
            parent = db.get(Change, (repo.id, wanted.needs_released))
            if parent is None or not parent.released or parent.incoming:
                return False
        origin, attempts = "built" if wanted.attempts else "restacked", list(wanted.attempts)
        writer.add_head(db, head, wanted.base, wanted.target, origin=origin, attempts=attempts)
        data = {"why": wanted.why, "from": wanted.expected, "to": head, "base": wanted.base}
        writer.journal(db, "push_intended", data | {"released": wanted.released})
        writer.save(db)
    return True


def _intent(writer: Writer) -> Select[Head]:
    change = writer.change
    query = select(Head).filter_by(repo=writer.repo.id, number=change.number, commit=change.pushing)
    return query.order_by(Head.id.desc()).limit(1)


def _complete(writer: Writer) -> None:
    with writer.repo.store.write() as db:
        head = db.scalars(_intent(writer)).one()
        head.at = now()
        published = update(Attempt).where(Attempt.id.in_(head.attempts))
        db.execute(published.values(published=head.commit))
        writer = writer.changing(head=head.commit, base=head.base, target=head.target)
        writer.journal(db, "pushed", {"head": head.commit})
        writer.changing(pushing=None, incoming=False, stuck={}).save(db)


def _abandon(writer: Writer, reason: str) -> None:
    with writer.repo.store.write() as db:
        if writer.change.pushing and (head := db.scalar(_intent(writer))):
            db.delete(head)
        writer.journal(db, "push_failed", {"head": writer.change.pushing, "reason": reason})
        writer.changing(pushing=None).save(db)
