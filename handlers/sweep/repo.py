"""The job `repo:REPO`: finds what moved without a webhook. Idle, it costs one cached request."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from handlers.intake.commands import command_key, commanding
from handlers.intake.recovery import ask_to_recover
from handlers.repository import Repository
from ledger.base import now
from ledger.queries import change_for, codes, live_changes, recorded_acts
from ledger.sightings import Sighting
from ledger.work import Change, Sweep
from policies.issues.briefs import MERGE_LABEL, ORDER_LABELS
from policies.model.github import Comment, Issue
from policies.model.snapshot import lower
from policies.rules.blockers import REAPPROVAL, TRANSIENT
from policies.rules.branches import queued_pull

BUSY_SECONDS = 60
BUSY_POLLING_SECONDS = 15
BUSY_FOR = timedelta(minutes=15)
# GitHub's lists can lag, and its clock is not ours.
OVERLAP = timedelta(minutes=1)
# Its times are whole seconds, so one time of update can stand for several updates.
SAME_SECOND = timedelta(seconds=2)
# Blockers whose end no list shows.
_UNLISTED = {"checks-pending", "checks-failed", "gate-pending", "rules-unreadable"}
_UNLISTED |= {"pushers-unknown", "no-required-checks", "checks-filtered", "long-lived"}
_UNLISTED |= {"unresolved", "locked", "restricted", "undeployed", "commit-pattern", "set-aside"}


def sweep_repository(repo: Repository) -> None:
    started = now()
    with repo.store.read() as db:
        last = db.get(Sweep, repo.id) or Sweep(repo=repo.id)
        seen = {row.number: row for row in db.scalars(select(Sighting).filter_by(repo=repo.id))}
    if last.watermark is None and (wait := repo.github.seconds_until_spare(writes=False)):
        with repo.store.write() as db:
            repo.wake_repo(db, wait)
        return
    # While nothing moves the address stays the same, so GitHub answers 304 and counts nothing.
    watermark = last.watermark or repo.since
    since = watermark - OVERLAP
    listed = repo.github.issues() if last.watermark is None else []
    listed += repo.github.issues(state="all", since=since)
    news = {issue.number: issue for issue in listed if _is_news(issue, seen.get(issue.number))}
    comments = commanding(repo.github.recent_comments(since)) if news else []
    branches = repo.branches
    queued = set(filter(None, map(queued_pull, branches)))
    with repo.store.write() as db:
        sweep = db.get(Sweep, repo.id) or last
        sweep.watermark = max([watermark, *(issue.updated_at for issue in listed)])
        sweep.busy_at = started if news or last.watermark is None else sweep.busy_at
        db.add(sweep)
        for issue in news.values():
            sighting = db.merge(_sight(repo, issue, seen.get(issue.number), started))
            if not (issue.is_pull and _is_from_before(repo, issue)):
                _follow_up(repo, db, issue, sighting)
        out_of_sight = Sighting.updated_at < since - SAME_SECOND
        db.execute(delete(Sighting).filter_by(repo=repo.id).where(out_of_sight))
        _recover_commands(repo, db, comments)
        busy = bool(queued or (sweep.busy_at and started - sweep.busy_at < BUSY_FOR))
        for change in live_changes(db, repo.id):
            moved = change.branch and change.head and branches.get(change.branch) != change.head
            if moved or change.pull in queued or _awaits_unlisted_news(repo, change, busy):
                repo.wake_change(db, change.number)
        repo.wake_trunk(db)
        repo.wake_line(db)
        repo.wake_repo(db, _pause(repo, busy))


def _is_news(issue: Issue, before: Sighting | None) -> bool:
    return before is None or before.updated_at != issue.updated_at or not before.settled


def _is_from_before(repo: Repository, pull: Issue) -> bool:
    """Untouched since the App came. The trunk's job has those judged, once there is a policy."""
    return pull.updated_at < repo.since.replace(microsecond=0) and MERGE_LABEL not in lower(
        pull.labels
    )


def _sight(repo: Repository, issue: Issue, before: Sighting | None, at: datetime) -> Sighting:
    first = before.first_seen_at if before and before.updated_at == issue.updated_at else now()
    return Sighting(
        repo=repo.id,
        number=issue.number,
        updated_at=issue.updated_at,
        first_seen_at=first,
        settled=at - first > SAME_SECOND or at - issue.updated_at > OVERLAP,
    )


def _follow_up(repo: Repository, db: Session, issue: Issue, sighting: Sighting) -> None:
    if not issue.is_pull and any(label.lower() in ORDER_LABELS for label in issue.labels):
        occasion = f"{issue.updated_at.isoformat()}:{'settled' if sighting.settled else now()}"
        ask_to_recover(repo, db, issue.number, "labels", occasion)
    change = change_for(db, repo.id, issue.number)
    if change is None:
        if issue.is_pull:
            repo.wake_change(db, issue.number)
    elif change.state != "landed" and change.looked_at < issue.updated_at + OVERLAP:
        repo.wake_change(db, change.number)


def _recover_commands(repo: Repository, db: Session, comments: Sequence[Comment]) -> None:
    recorded = recorded_acts(db, repo.id, [command_key(comment) for comment in comments])
    for comment in comments:
        if command_key(comment) not in recorded:
            ask_to_recover(repo, db, comment.issue, "commands", command_key(comment))


def _awaits_unlisted_news(repo: Repository, change: Change, busy: bool) -> bool:
    blockers = codes(change)
    if blockers.isdisjoint(_UNLISTED):
        return False
    # A failure goes back to the Builder, whatever else the node waits for.
    if change.is_node and change.released and "checks-pending" in blockers:
        return True
    if busy and repo.services.operator.public_url is None:
        return change.is_node or change.merge_asked or blockers <= TRANSIENT
    return blockers <= TRANSIENT | _UNLISTED | {REAPPROVAL}


def _pause(repo: Repository, busy: bool) -> float:
    operator = repo.services.operator
    often = BUSY_SECONDS if operator.public_url else BUSY_POLLING_SECONDS
    return min(operator.sweep_seconds, often) if busy else operator.sweep_seconds
