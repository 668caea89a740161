"""Following the candidates that are running, and what a failure then means for its change."""

from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import select

from handlers.change.read.github import checks_on
from handlers.line.board import Board
from handlers.line.candidates import end
from ledger.base import now
from ledger.line import Candidate
from ledger.queries import check_hints
from policies.landing.stale_runs import merges_alike
from policies.line.plan import Spot
from policies.line.results import (
    START_PATIENCE,
    Verdict,
    judge_candidate,
    names_of,
)
from policies.line.starts import skips_for_all
from policies.messages import line as words
from policies.model.line import UNDER_WAY, Entry
from policies.reports import gate_check
from policies.rules.check_news import is_decisive, may_settle_a_run
from policies.rules.line import poll_pause

# Candidates are also polled, ever less often, in case the last word of their checks is lost.
MIN_POLL_SECONDS = 10
CANCELLATIONS_TOLERATED = 2
# So many are searched for a check's having passed on any.
CANDIDATES_RECALLED = 200
# GitHub's clock is not ours.
CLOCK_SLACK = timedelta(minutes=1)


def follow_candidates(board: Board) -> bool:
    """False if that has changed who is in the line, or how it goes."""
    lapses = {e.commit: e.names for c in board.changes.values() if (e := c.in_line.lapse)}
    for row in board.candidates:
        if row.state == "passed" and row.commit in lapses:
            row.checks = row.checks | dict.fromkeys(lapses[row.commit], "failed")
            end(board, row, "failed", "lapsed")
    running = [row for row in board.candidates if row.state == "running" and board.changes]
    return all(_follow(board, row) for row in running)


def next_look(row: Candidate) -> datetime:
    pause = poll_pause(row.looked_at - row.created_at, MIN_POLL_SECONDS)
    return row.looked_at + timedelta(seconds=pause)


def reject(board: Board, spot: Spot) -> bool:
    """Its tree has failed too often on the tip itself. False while it is too early to say why."""
    line, change = board.line, board.changes[spot.number]
    tries = [one for one in board.tries(spot) if one.state == "failed" and not one.is_spent]
    last = tries[-1]
    failed = [name for name, state in last.checks.items() if state == "failed"]
    earlier = select(Candidate.checks).filter_by(repo=line.repo.id).order_by(Candidate.id.desc())
    with line.repo.store.read() as db:
        known = list(db.scalars(earlier.limit(CANDIDATES_RECALLED)))
    passed = {name for checks in known for name, state in checks.items() if state == "passed"}
    # A check of titles or sign-offs that nobody has marked as such fails on every candidate.
    only_here = last.verdict == "failed" and all(
        change.checks.get(name) == "passed" and name not in passed for name in failed
    )
    if only_here and any(one.state in UNDER_WAY for one in board.candidates):
        return False
    with line.repo.store.write() as db:
        for one in tries:
            one.is_spent = True
            db.merge(one)
    if only_here:
        line.send_alone(change, failed)
        return True
    reason = words.rejected(line.target, failed, len(tries), last.commit or "", last.pull)
    retry = sum(one.state == "failed" for one in board.tries(spot)) - 1
    found = {"candidate": last.commit, "tip": last.tip, "failed": failed, "retry": retry}
    line.set_aside(change, reason, again=False, **found)
    return True


def _follow(board: Board, row: Candidate) -> bool:
    verdict = _look(board, row) if row.branch and _is_worth_a_look(board, row) else None
    if row.state != "running":
        return True
    if verdict and verdict.state in ("cancelled", "skipped", "unexplained", "silent"):
        return _without_result(board, row, verdict)
    change = board.changes.get(row.number)
    gates = change.in_line.gates if change else None
    gates = gates if gates and gates.commit == row.commit else None
    has_gates = not row.is_scout and (change is None or change.in_line.has_gates)
    ci_passed = row.verdict == "passed" or row.branch is None
    if gates and gates.state == "failed":
        row.checks = row.checks | {gate_check(gates.name): "failed"}
    if row.verdict == "failed" or (gates and gates.state == "failed"):
        end(board, row, "failed")
    elif ci_passed and (not has_gates or (gates and gates.state == "passed")):
        end(board, row, "passed")
    elif now() - row.created_at >= timedelta(minutes=board.policy.line.check_timeout_minutes):
        return _timed_out(
            board, row, is_undeployed=bool(ci_passed and gates and gates.state == "waiting")
        )
    return True


def _is_worth_a_look(board: Board, row: Candidate) -> bool:
    if row.verdict == "passed":
        return False
    with board.line.repo.store.read() as db:
        hints = check_hints(db, row.repo, row.commit or "")
    news = [hint for hint in hints if hint.at >= row.looked_at]
    if news and is_decisive(row.checks, {hint.name: hint.state for hint in hints}):
        return True
    if any(may_settle_a_run(row.checks, hint.name, hint.state) for hint in news):
        return True
    is_in_doubt = not row.has_begun and not _is_as_built(board, row, board.tip)
    return is_in_doubt or row.verdict == "unsure" or next_look(row) <= now()


def _look(board: Board, row: Candidate) -> Verdict:
    repo, required = board.line.repo, board.required(row.tip, row.tree)
    change = board.changes.get(row.number)
    # One whose change has left is about to be dropped, and must come to no verdict on its skips.
    entry = change.in_line if change else Entry(has_runs=True)
    alike = partial(skips_for_all, board.git, required, row.tip, row.tree)
    row.looked_at = now()
    for_others: set[str] = set()
    if change and change.base and change.head and board.git.has(change.base, change.head):
        own = board.required(change.base, board.git.tree(change.head))
        for_others = {one.name for one in required} - {one.name for one in own}
    verdict = judge_candidate(required, checks_on(repo, row.commit or ""), entry, alike, for_others)
    is_whole = "missing" not in verdict.checks.values() or verdict.state == "failed"
    if not row.has_begun:
        # Read after its checks, or a run could have begun on a tip that we have not seen.
        tip = repo.git.branches().get(board.line.target)
        if (
            not _is_as_built(board, row, tip)
            or (is_whole and _was_rewritten(board, row))
            or (
                verdict.state == "silent"
                and tip
                and board.git.merge_trees(row.tip, row.tree, tip).conflicts
            )
        ):
            end(board, row, "dropped", "outrun")
        row.has_begun = is_whole
    if verdict.state == "silent" and row.required != names_of(required) and row.state == "running":
        end(board, row, "dropped", "outrun")
    row.verdict, row.checks = verdict.state, verdict.checks
    row.required = names_of(one for one in required if one.name not in verdict.partly_run)
    with repo.store.write() as db:
        db.merge(row)
    return verdict


def _is_as_built(board: Board, row: Candidate, tip: str | None) -> bool:
    """Whether its commit, merged with its target as CI does, is still its own tree."""
    return tip is not None and merges_alike(board.git, row.tip, row.commit or "", tip)


def _was_rewritten(board: Board, row: Candidate) -> bool:
    """A target that was pushed away and back looks as if it had never moved."""
    git, pushes = board.git, board.line.repo.github.force_pushes(board.line.target)
    recent = [push for push in pushes if push.at >= row.created_at - CLOCK_SLACK]
    activity = board.line.repo.github.branch_activity(row.branch or "") if recent else []
    own = next(((one.at, one.id) for one in activity if one.after == row.commit), None)
    return any(
        not (push.before and git.has(push.before) and _is_as_built(board, row, push.before))
        for push in recent
        if own is None or (push.at, push.id) > own
    )


def _without_result(board: Board, row: Candidate, verdict: Verdict) -> bool:
    if verdict.state == "silent" and now() - row.created_at < _start_patience(board):
        return True
    end(board, row, "dropped", verdict.state)
    if verdict.state == "unexplained":
        board.line.send_alone(board.changes[row.number], ())
        return False
    alike = sum((one.tree, one.reason) == (row.tree, "cancelled") for one in board.candidates)
    if verdict.state == "cancelled" and alike <= CANCELLATIONS_TOLERATED:
        return True
    reason = {
        "cancelled": words.cancelled(verdict.names),
        "skipped": words.skipped(verdict.names, board.policy.line.draft),
    }.get(verdict.state) or words.never_started(verdict.names)
    board.line.fall_back(board.policy, reason, board.changes.get(row.number))
    return False


def _start_patience(board: Board) -> timedelta:
    return min(START_PATIENCE, timedelta(minutes=board.policy.line.check_timeout_minutes))


def _timed_out(board: Board, row: Candidate, *, is_undeployed: bool) -> bool:
    """Only the first in the line can be told that the wait is its own."""
    change = board.changes.get(row.number)
    if row.is_scout:
        row.is_spent = True
        end(board, row, "failed", "timed-out")
    elif is_undeployed:
        end(board, row, "dropped", "timed-out")
        board.line.fall_back(board.policy, words.not_deployed(), change)
        return False
    elif change and board.put(board.tree, row.number) == row.tree:
        end(board, row, "dropped", "timed-out")
        reason = words.timed_out(board.policy.line.check_timeout_minutes)
        # Once may be CI's own trouble. One that hangs each time must not keep coming back.
        is_first = str(row.number) not in board.line.row.set_aside
        board.line.set_aside(change, reason, again=is_first)
        return False
    return True
