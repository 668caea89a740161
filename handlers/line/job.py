"""One pass over a repository's lines."""

from sqlalchemy import select

from handlers.line.board import Board
from handlers.line.candidates import run_only
from handlers.line.front import enqueue_all, follow_front
from handlers.line.landings import follow_landings, observe_merges
from handlers.line.places import store_places
from handlers.line.results import follow_candidates, next_look, reject
from handlers.line.state import LineState
from handlers.line.stops import follow_stop
from handlers.line.tidying import tidy
from handlers.repository import Repository
from ledger.base import now
from ledger.line import Line
from ledger.work import Change

# A line that has not come to rest by then goes on in a new pass, so that the others get a turn.
MAX_STEPS = 50
# A candidate whose checks have passed has only the App's own tests, or its time limit, to wait for.
MIN_PAUSE_SECONDS = 10


def run_line(repo: Repository) -> None:
    follow_landings(repo)
    observe_merges(repo)
    waiting = select(Change.lands_on).filter_by(repo=repo.id, state="open")
    with repo.store.read() as db:
        targets = set(db.scalars(select(Line.lands_on).filter_by(repo=repo.id)))
        targets.update(db.scalars(waiting.where(Change.eligible_at.is_not(None))))
    for lands_on in sorted(targets):
        _run(LineState(repo, lands_on))
    tidy(repo)


def _run(line: LineState) -> None:
    was_stopped = line.row.state == "stopped"
    if was_stopped:
        follow_stop(line)
    if all(line.row.state != "merging" and _step(line) for _ in range(MAX_STEPS)):
        with line.repo.store.write() as db:
            line.repo.wake_line(db)
    if line.row.state == "stopped" and (not was_stopped or line.row.stop_issue is None):
        follow_stop(line)


def _step(line: LineState) -> bool:
    """True if there may be more to do at once."""
    board = Board.read(line)
    if board is None:
        return False
    if not follow_candidates(board):
        return True
    plan = board.plan()
    if plan.rejected and reject(board, plan.rejected):
        return True
    line.memory = plan.memory
    # A landing comes first, so that candidates are made on the tip that CI will merge them with.
    if follow_front(board, plan.front) or not run_only(board, plan.runs):
        return True
    store_places(board, plan)
    enqueue_all(board)
    looks = [next_look(row) for row in board.candidates if row.state == "running"]
    if looks:
        with line.repo.store.write() as db:
            line.repo.wake_line(db, max(MIN_PAUSE_SECONDS, (min(looks) - now()).total_seconds()))
    return False
