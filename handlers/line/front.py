"""The front of a line: the one change that it merges, or whose own pull request it waits for."""

from datetime import timedelta

from handlers.branch_rules import rules_of
from handlers.check_runs import has_passed
from handlers.line.board import Board
from handlers.line.last_look import last_look
from handlers.line.merging import merge, retry_pause
from ledger.base import now
from policies.messages import stuck
from policies.model.records import ChangeRecord
from policies.reports import OWN_CHECKS
from policies.rules.blockers import REAPPROVAL
from policies.rules.line import poll_pause

# The front is also polled, ever less often, in case the last word of its checks is lost.
MIN_POLL_SECONDS = 10
RECHECK_SECONDS = 1


def follow_front(board: Board, number: int | None) -> bool:
    """True if the line has moved, and must be read again."""
    line, row = board.line, board.line.row
    if number is None or board.tip is None:
        if row.front is not None:
            line.leave_idle()
        return False
    front, times = board.changes[number], board.policy.line
    waits_for = "approval" if REAPPROVAL in front.codes else "checks"
    if (number, waits_for, board.tip) != (row.front, row.waits_for, row.tip):
        minutes = (
            times.approval_timeout_minutes
            if REAPPROVAL in front.codes
            else times.check_timeout_minutes
        )
        # Nothing is to be done about CI on the right tree, and a parent's job wakes its children.
        only_waits = front.base == board.tip and front.codes == {"checks-pending"}
        only_waits = only_waits or "ancestor-open" in front.codes
        wake = not (only_waits or _may_land(board, front))
        line.test(number, board.tip, waits_for, timedelta(minutes=minutes), wake=wake)
    overdue = row.deadline is not None and row.deadline <= now()
    if _may_land(board, front):
        return _land(board, front, overdue)
    if overdue:
        # Without news to come, as when the App was down before it could restack, only time helps.
        expects_news = not front.codes.isdisjoint({REAPPROVAL, "checks-pending", "gate-pending"})
        line.set_aside(front, stuck.timed_out(waits_for, front.blockers), again=not expects_news)
        return True
    _poll(board, MIN_POLL_SECONDS)
    return False


def enqueue_all(board: Board) -> None:
    """Into GitHub's own queue, which orders and tests them itself."""
    repo = board.line.repo
    for change in sorted(board.enqueuing, key=lambda change: change.in_line.urgent is None):
        is_ready = change.in_line.fits and change.codes <= {"stopped"}
        if is_ready and not _try_merge(board, change):
            with repo.store.write() as db:
                repo.wake_change(db, change.number)
                repo.wake_line(db, poll_pause(now() - change.updated_at, RECHECK_SECONDS))


def _may_land(board: Board, change: ChangeRecord) -> bool:
    return change.codes <= {"turn", "stopped"} and change.in_line.fits == board.tip


def _land(board: Board, change: ChangeRecord, overdue: bool) -> bool:
    line = board.line
    if (pause := retry_pause(line.repo, change)) > 0:
        with line.repo.store.write() as db:
            line.repo.wake_line(db, pause)
        return False
    if _try_merge(board, change):
        return line.row.state != "merging"
    if overdue:
        line.set_aside(change, stuck.UNCONFIRMED, again=True)
        return True
    with line.repo.store.write() as db:
        line.repo.wake_change(db, change.number)
    _poll(board, RECHECK_SECONDS)
    return False


def _try_merge(board: Board, change: ChangeRecord) -> bool:
    """Whether it came as far as the merge."""
    line, repo = board.line, board.line.repo
    # Its job stores a verdict before it writes the checks, which GitHub would find wanting.
    required = rules_of(repo, line.target).rules.check_names.intersection(OWN_CHECKS)
    if retry_pause(repo, change) > 0 or not all(has_passed(repo, change.head, n) for n in required):
        return False
    # The turn comes first, or a hold that is set while the merge waits for it would be missed.
    with repo.github.turn_to_merge():
        ready = last_look(repo, change, line.target)
        # Its place was planned for this tip.
        if ready and (ready.merge.tip == board.tip or change.in_line.enqueues):
            merge(line, ready)
        return ready is not None


def _poll(board: Board, at_least: float) -> None:
    state, repo = board.line.row, board.line.repo
    pause = poll_pause(now() - (state.since or now()), at_least)
    left = (state.deadline - now()).total_seconds() if state.deadline else pause
    with repo.store.write() as db:
        repo.wake_line(db, max(0, min(pause, left)))
        if state.front is not None:
            repo.wake_change(db, state.front, max(pause, MIN_POLL_SECONDS))
