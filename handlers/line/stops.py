"""A stopped line: telling people, and resuming when one of them says so."""

from sqlalchemy import select

from forge.errors import Forbidden, NotFound
from handlers.line.state import LineState
from handlers.outputs import Outputs, own_issue
from handlers.repository import Repository
from ledger.line import Landing
from ledger.work import Act
from policies.messages import stuck


def follow_stop(line: LineState) -> None:
    repo = line.repo
    query = select(Landing).filter_by(repo=repo.id, lands_on=line.row.lands_on, state="mismatch")
    query = query.order_by(Landing.id.desc())
    with repo.store.read() as db:
        landing = db.scalars(query.limit(1)).one()
    if line.row.stop_issue is None:
        _announce(line, landing)
    issue = None if line.row.stop_issue == landing.pull else line.row.stop_issue
    try:
        if who := _commander(repo, landing):
            if issue:
                repo.github.close_issue(issue)
        elif issue:
            who = _closer(repo, issue)
    except NotFound:
        if not who:
            _announce(line, landing, again=True)
    if who:
        with repo.store.write() as db:
            repo.record(db, "line_resumed", {}, actor=who, issue=line.row.stop_issue)
            line.row.state, line.row.stop_issue = "idle", None
            db.merge(line.row)
            line.wake_entrants(db)


def _commander(repo: Repository, landing: Landing) -> str | None:
    """A writer who has said `/foureyes resume` since the stop. GitHub's times are whole seconds."""
    stopped = landing.ended_at or landing.created_at
    since = (Act.received_at > stopped, Act.at >= stopped.replace(microsecond=0))
    with repo.store.read() as db:
        acts = db.scalars(select(Act).filter_by(repo=repo.id, kind="command").where(*since))
        return next(
            (a.actor for a in acts if a.data["name"] == "resume" and a.data["counts"]), None
        )


def _closer(repo: Repository, issue: int) -> str | None:
    events = repo.github.issue_events(issue)
    last = [event for event in events if event.event in ("closed", "reopened")][-1:]
    closer = next((event.actor for event in last if event.event == "closed"), None)
    if closer and not repo.permission(closer.lower()).can_write:
        # Closed, it would look as if the line were running.
        repo.github.reopen_issue(issue)
        return None
    return closer


def _announce(line: LineState, landing: Landing, *, again: bool = False) -> None:
    repo = line.repo
    title, body = stuck.line_stopped(landing.pull, landing.head, landing.trunk, landing.commit)
    try:
        found = None if again else own_issue(repo, landing.created_at, lambda i: i.title == title)
        line.row.stop_issue = (found or repo.github.create_issue(title, body)).number
    except (NotFound, Forbidden):  # Issues are turned off.
        Outputs(repo, landing.number).notice(landing.pull, "stopped", f"### {title}\n\n{body}")
        line.row.stop_issue = landing.pull
    with repo.store.write() as db:
        line.save(db, "stop_announced", issue=line.row.stop_issue, pull=landing.pull)
        line.wake_entrants(db)
