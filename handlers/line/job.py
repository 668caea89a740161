"""One pass over a repository's line."""

from datetime import timedelta

from sqlalchemy import select

from handlers.line.landings import follow_landing, observe_merges
from handlers.line.last_look import last_look
from handlers.line.merging import merge, retry_pause
from handlers.line.state import LineState
from handlers.line.stops import follow_stop
from handlers.line.tidying import tidy
from handlers.repository import Repository
from ledger.base import now
from ledger.queries import changes_where, codes
from ledger.work import Change, Landing
from policies.config import Policy
from policies.messages import stuck
from policies.rules.line import Entrant, Land, Take, TimeOut, is_set_aside, next_step, poll_pause

# The front is also polled, ever less often, in case the last word of its checks is lost.
MIN_POLL_SECONDS = 10
RECHECK_SECONDS = 1


def run_line(repo: Repository) -> None:
    line = LineState(repo)
    with repo.store.read() as db:
        intended = list(db.scalars(select(Landing).filter_by(repo=repo.id, state="intended")))
    merging = [landing for landing in intended if not follow_landing(line, landing)]
    observe_merges(line)
    if line.row.state == "stopped":
        follow_stop(line)
    while not merging and line.row.state != "stopped" and _step(line):
        pass
    if line.row.state == "stopped":
        follow_stop(line)
    tidy(repo)


def _step(line: LineState) -> bool:
    """True if there may be more to do at once."""
    repo, state = line.repo, line.row
    rows = _open_changes(line)
    entrants = [Entrant(r.number, codes(r), r.base, r.eligible_at) for r in rows.values()]
    if state.front is None and not any(entrant.eligible_at for entrant in entrants):
        return False
    repo.look_again()
    tip = repo.tip(repo.trunk)
    if tip is None:
        return False
    policy = repo.policy_at(tip).policy or Policy()
    front = next((entrant for entrant in entrants if entrant.number == state.front), None)
    if front and (front.waits_for, tip) != (state.waits_for, state.trunk):
        line.test(front, tip, _patience(policy, front))
    overdue = state.deadline is not None and state.deadline <= now()
    match next_step(front, entrants, tip, overdue):
        case Take(None):
            line.leave_idle()
            return False
        case Take(entrant) if entrant:
            line.test(entrant, tip, _patience(policy, entrant))
            return True
        case Land(entrant):
            return _land(line, rows[entrant.number], overdue)
        case TimeOut(entrant):
            row = rows[entrant.number]
            reason = stuck.timed_out(entrant.waits_for, row.blockers)
            line.set_aside(row, reason, retry=not entrant.expects_news)
            return True
    _poll(line, MIN_POLL_SECONDS)
    return False


def _land(line: LineState, row: Change, overdue: bool) -> bool:
    if (pause := retry_pause(line.repo, row)) > 0:
        with line.repo.store.write() as db:
            line.repo.wake_line(db, pause)
        return False
    # The turn comes first, or a hold that is set while the merge waits for it would be missed.
    with line.repo.github.turn_to_merge():
        if ready := last_look(line.repo, row):
            return merge(line, ready)
    if overdue:
        line.set_aside(row, stuck.UNCONFIRMED, retry=True)
        return True
    with line.repo.store.write() as db:
        line.repo.wake_change(db, row.number)
    _poll(line, RECHECK_SECONDS)
    return False


def _open_changes(line: LineState) -> dict[int, Change]:
    """Less those that have landed or are set aside, which their own jobs may not know yet."""
    repo, aside = line.repo, line.row.set_aside
    merged = select(Landing.number).filter_by(repo=repo.id, tidied=False)
    with repo.store.read() as db:
        rows = changes_where(db, repo.id, state="open")
        gone = set(db.scalars(merged.where(Landing.state != "refused")))
    return {
        row.number: row
        for row in rows
        if row.number not in gone
        and not (
            str(row.number) in aside and is_set_aside(aside[str(row.number)], row.progress, now())
        )
    }


def _patience(policy: Policy, entrant: Entrant) -> timedelta:
    times = policy.line
    waits = entrant.waits_for == "approval"
    return timedelta(
        minutes=times.approval_timeout_minutes if waits else times.check_timeout_minutes
    )


def _poll(line: LineState, at_least: float) -> None:
    state, repo = line.row, line.repo
    pause = poll_pause(now() - (state.since or now()), at_least)
    left = (state.deadline - now()).total_seconds() if state.deadline else pause
    with repo.store.write() as db:
        repo.wake_line(db, max(0, min(pause, left)))
        if state.front is not None:
            repo.wake_change(db, state.front, max(pause, MIN_POLL_SECONDS))
