"""A stopped line: the issue that tells people, and its closing, which resumes the line."""

from datetime import timedelta

from sqlalchemy import select

from forge.errors import NotFound
from handlers.line.state import LineState
from handlers.messages import stuck
from ledger.work import Landing

CLOCK_SLACK = timedelta(minutes=5)


def tend_stop(line: LineState) -> None:
    repo, number = line.repo, line.row.stop_issue
    if number is None:
        _open_issue(line)
        return
    try:
        events = repo.github.issue_events(number)
    except NotFound:
        line.row.stop_issue = None
        _open_issue(line, again=True)
        return
    last = [event for event in events if event.event in ("closed", "reopened")][-1:]
    closer = next((event.actor for event in last if event.event == "closed"), None)
    if closer is None:
        return
    if not repo.permission(closer.lower()).can_write:
        # Closed, it would look as if the line were running.
        repo.github.reopen_issue(number)
        return
    line.row.state, line.row.stop_issue = "idle", None
    with repo.store.write() as db:
        db.merge(line.row)
        repo.record(db, "line_resumed", {}, actor=closer, issue=number)
        line.wake_entrants(db)


def _open_issue(line: LineState, *, again: bool = False) -> None:
    repo = line.repo
    query = select(Landing).filter_by(repo=repo.id, state="mismatch").order_by(Landing.id.desc())
    with repo.store.read() as db:
        landing = db.scalars(query.limit(1)).one()
    title, body = stuck.line_stopped(landing.pull, landing.head, landing.trunk, landing.commit)
    # It may have been opened just before a crash.
    recent = (
        [] if again else repo.github.issues(state="all", since=landing.created_at - CLOCK_SLACK)
    )
    ours = [i for i in recent if i.title == title and i.author.lower() == repo.bot]
    line.row.stop_issue = (ours[0] if ours else repo.github.create_issue(title, body)).number
    with repo.store.write() as db:
        line.save(db, "stop_announced", issue=line.row.stop_issue, pull=landing.pull)
        line.wake_entrants(db)
