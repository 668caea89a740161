"""The job `repo:REPO`: finds what moved without a webhook. Idle, it costs one cached request."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy.orm import Session

from forge.types import Issue
from handlers.intake.commands import command_key, commanding
from handlers.intake.recovery import ask_to_recover
from handlers.messages.labels import LABELS
from handlers.repository import Repository
from ledger.base import now
from ledger.queries import change_for, codes, live_changes, recorded_acts
from ledger.work import Change, Sweep
from policies.blockers import PASSING, REAPPROVAL
from policies.briefs import ORDER_LABELS

BUSY_SECONDS = 60
POLLING_SECONDS = 15
BUSY_FOR = timedelta(minutes=15)
# GitHub's lists can lag, its times are whole seconds, and its clock is not ours.
OVERLAP = timedelta(minutes=1)
SLACK = timedelta(seconds=2)
# Blockers whose end no list shows.
_UNLISTED = {"checks-pending", "checks-failed", "gate-pending", "rules-unreadable"}
_UNLISTED |= {"pushers-unknown", "no-required-checks"}


def sweep_repository(repo: Repository) -> None:
    started = now()
    with repo.store.read() as db:
        sweep = db.get(Sweep, repo.id) or Sweep(repo=repo.id)
    if not sweep.has_labels:
        _create_labels(repo)
        sweep.has_labels = True
    # While nothing moves the address stays the same, so GitHub answers 304 and counts nothing.
    since = (sweep.watermark or repo.since) - OVERLAP
    listed = repo.github.issues(state="all", since=since)
    if sweep.watermark is None:
        listed += repo.github.issues()
    watermark = max((issue.updated_at for issue in listed), default=repo.since)
    if watermark != sweep.watermark:
        sweep.busy_at = started
    busy = sweep.busy_at is not None and started - sweep.busy_at < BUSY_FOR
    comments = commanding(repo.github.recent_comments(since)) if listed and busy else []
    branches = repo.branches
    sweep.watermark = max(watermark, sweep.watermark or watermark)
    with repo.store.write() as db:
        for issue in listed:
            _follow_up(repo, db, issue, started)
        recorded = recorded_acts(db, repo.id, [command_key(comment) for comment in comments])
        for comment in comments:
            if command_key(comment) not in recorded:
                ask_to_recover(repo, db, comment.issue, "commands", command_key(comment))
        live = live_changes(db, repo.id)
        for change in live:
            moved = change.branch and change.head and branches.get(change.branch) != change.head
            if moved or _awaits_unlisted_news(repo, change, busy):
                repo.wake_change(db, change.number)
        repo.wake_trunk(db)
        repo.wake_line(db)
        db.merge(sweep)
        repo.wake_repo(db, _pause(repo, busy, live))
    repo.git.gc()


def _create_labels(repo: Repository) -> None:
    present = {name.lower() for name in repo.github.labels()}
    for name, (color, description) in LABELS.items():
        if name not in present:
            repo.github.create_label(name, color, description)


def _follow_up(repo: Repository, db: Session, issue: Issue, started: datetime) -> None:
    change = change_for(db, repo.id, issue.number)
    # Something more can happen within the same second, so a recent update is looked at twice.
    settled = started - issue.updated_at > SLACK
    occasion = issue.updated_at.isoformat() if settled else started.isoformat()
    if not issue.is_pull and any(label.lower() in ORDER_LABELS for label in issue.labels):
        ask_to_recover(repo, db, issue.number, "labels", occasion)
    if change is None:
        if issue.is_pull:
            repo.wake_change(db, issue.number)
    elif change.state != "landed" and issue.updated_at + SLACK > change.looked_at:
        repo.wake_change(db, change.number)


def _awaits_unlisted_news(repo: Repository, change: Change, busy: bool) -> bool:
    blockers = codes(change)
    if blockers.isdisjoint(_UNLISTED):
        return False
    if busy and repo.services.operator.public_url is None:
        return change.is_node or change.merge_asked
    return blockers <= PASSING | _UNLISTED | {REAPPROVAL, "set-aside"}


def _pause(repo: Repository, busy: bool, live: Sequence[Change]) -> float:
    operator = repo.services.operator
    if operator.public_url is None:
        return min(operator.sweep_seconds, POLLING_SECONDS if busy or live else BUSY_SECONDS)
    return min(operator.sweep_seconds, BUSY_SECONDS) if busy else operator.sweep_seconds
