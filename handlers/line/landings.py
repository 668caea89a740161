"""What came of a merge: verified, mismatched, refused, or made by someone else."""

from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from forge.errors import GitHubError, NotFound
from handlers.branch_rules import rules_of
from handlers.change.read.github import landed_commit
from handlers.change.read.graph import MirrorGraph
from handlers.change.read.records import frozen, read_heads
from handlers.line.hands import with_every_hand
from handlers.line.state import LineState
from handlers.repository import Repository
from ledger.base import now
from ledger.endings import note_ending
from ledger.line import Landing
from ledger.work import Act, Change
from policies.landing.endings import trunk_before
from policies.messages import stuck
from policies.model.github import Pull
from policies.model.records import DEQUEUED, ENQUEUED, ChangeRecord, for_lack_of_approval
from policies.rules.line import is_transient, lasts_until_a_change, poll_pause

# A request that got no answer may still be under way at GitHub.
IN_FLIGHT = timedelta(seconds=1)
QUEUE_PATIENCE = timedelta(hours=24)
QUEUE_POLL_SECONDS = 10
MAX_QUICK_TRIES = 7


def follow_landings(repo: Repository) -> None:
    with repo.store.read() as db:
        intended = list(db.scalars(select(Landing).filter_by(repo=repo.id, state="intended")))
    for landing in intended:
        if (pause := _seconds_before_a_look(repo, landing)) > 0:
            with repo.store.write() as db:
                repo.wake_line(db, pause)
        else:
            follow_landing(LineState(repo, landing.lands_on), landing)


def _seconds_before_a_look(repo: Repository, landing: Landing) -> float:
    """GitHub's queue may hold many, and each landing wakes the line."""
    if landing.ticket != ENQUEUED or landing.looked_at is None:
        return 0
    left = select(Act.id).filter_by(repo=repo.id, number=landing.pull, kind="dequeued")
    with repo.store.read() as db:
        change = db.get_one(Change, (repo.id, landing.number))
        has_left = db.scalar(left.where(Act.received_at >= landing.looked_at).limit(1))
    if has_left or change.state != "open" or change.head != landing.head:
        return 0
    pause = poll_pause(landing.looked_at - landing.created_at, QUEUE_POLL_SECONDS)
    return pause - (now() - landing.looked_at).total_seconds()


def follow_landing(line: LineState, landing: Landing, refusal: GitHubError | None = None) -> None:
    """Looks before anything is repeated."""
    repo, age, landing.looked_at = line.repo, now() - landing.created_at, now()
    failure = _failure(repo, landing) if landing.ticket else None
    pull = repo.github.pull(landing.pull)
    if pull.merged:
        _merged(line, landing, pull)
    elif refusal:
        refuse(
            line,
            landing,
            refusal.message,
            transient=is_transient(refusal.status, refusal.message),
        )
    elif pull.state != "open" or (
        landing.ticket and repo.git.fetch_pull(pull.number) != landing.head
    ):
        refuse(line, landing, "The pull request was closed or pushed to.", transient=True)
    elif failure or age > QUEUE_PATIENCE:
        message = failure or "GitHub never finished the merge."
        refuse(line, landing, message, transient=is_transient(405, message))
    elif landing.ticket is None and age > IN_FLIGHT:
        refuse(line, landing, "GitHub gave no answer, and has not merged it.", transient=True)
    else:
        with repo.store.write() as db:
            db.merge(landing)
            soonest = QUEUE_POLL_SECONDS if landing.ticket == ENQUEUED else 0.5
            repo.wake_line(db, poll_pause(age, soonest))


def verify(line: LineState, landing: Landing, commit: str, merged_by: str | None) -> None:
    repo, git = line.repo, MirrorGraph(line.repo.git, line.repo)
    repo.look_again()
    tip, trunk = repo.tip(line.target), repo.tip(repo.trunk)
    policy = repo.policy_at(trunk).policy if trunk else None
    with repo.store.read() as db:
        queued = read_heads(db, repo.id, landing.number).latest("queued")
    tested = {landing.tree, git.tree(queued.commit)} if queued else {landing.tree}
    as_tested = git.tree(commit) in tested and tip is not None and git.is_ancestor(commit, tip)
    landing.commit, landing.merged_by = commit, merged_by
    if not as_tested:
        landing.facts = with_every_hand(repo, landing.facts)
    if as_tested and landing.route == "queue":
        landing.tree, landing.trunk = git.tree(commit), trunk_before(git, commit, landing.head)
    with repo.store.write() as db:
        _end(repo, db, landing, "verified" if as_tested else "mismatch")
        if as_tested:
            line.landed(db, landing.number, policy)
        else:
            line.stop(db)


def refuse(line: LineState, landing: Landing, reason: str, *, transient: bool) -> None:
    """A transient refusal is tried again soon, some times over. Any other gives up the front."""
    repo = line.repo
    landing.reason, landing.tidied = reason, True
    if (line.row.state, line.row.front) == ("merging", landing.number):
        line.row.state = "testing"
    tries = select(func.count()).select_from(Landing).filter_by(repo=repo.id, pull=landing.pull)
    with repo.store.write() as db:
        _end(repo, db, landing, "refused")
        db.merge(line.row)
        change = frozen(ChangeRecord, db.get_one(Change, (repo.id, landing.number)))
        tried = db.scalar(tries.filter_by(head=landing.head)) or 0
    repo.look_again()
    # In GitHub's queue the target moves as a matter of course.
    outrun = repo.branches.get(line.target) != landing.trunk and not change.in_line.enqueues
    moved = outrun or change.head != landing.head
    # The change's own job asks its approvers again, and it keeps the front meanwhile.
    reapproval = (
        for_lack_of_approval(reason, landing.ticket)
        and rules_of(repo, line.target).rules.last_push_approval
    )
    allowed = MAX_QUICK_TRIES if transient or reapproval else 1
    if change.eligible_at and not moved and tried >= allowed and landing.ticket != DEQUEUED:
        line.set_aside(change, stuck.merge_refused(reason), again=not lasts_until_a_change(reason))


def observe_merges(repo: Repository) -> None:
    known = select(Landing.number).filter_by(repo=repo.id).where(Landing.state != "refused")
    query = select(Change).filter_by(repo=repo.id, state="landed", needs_landing=True)
    with repo.store.read() as db:
        unrecorded = list(db.scalars(query.where(Change.number.not_in(known))))
    for change in unrecorded:
        _observe(repo, change, repo.github.pull(change.pull or 0))


def _observe(repo: Repository, change: Change, pull: Pull) -> None:
    query = select(Landing).filter_by(repo=repo.id, pull=pull.number, head=pull.head_sha)
    with repo.store.read() as db:
        given_up = db.scalar(query.order_by(Landing.id.desc()).limit(1))
    commit = landed_commit(repo, pull.number)
    if given_up and (pull.merged_by or "").lower() == repo.bot:
        # It went through after all, later than we waited.
        given_up.tidied, given_up.reason = False, ""
        verify(LineState(repo, given_up.lands_on), given_up, commit, repo.bot)
        return
    before = trunk_before(MirrorGraph(repo.git, repo), commit, pull.head_sha, change.base)
    landing = Landing(
        repo=repo.id,
        number=change.number,
        pull=pull.number,
        lands_on="" if pull.base_ref == repo.trunk else pull.base_ref,
        head=pull.head_sha,
        trunk=before,
        tree=repo.git.tree(pull.head_sha),
        method="unknown",
        commit=commit,
        merged_by=pull.merged_by,
        facts=with_every_hand(repo, change.facts, pull),
        # The App may hear of it much later.
        created_at=pull.merged_at or now(),
    )
    with repo.store.write() as db:
        _end(repo, db, landing, "observed")


def _merged(line: LineState, landing: Landing, pull: Pull) -> None:
    repo = line.repo
    ours = (pull.merged_by or "").lower() == repo.bot or landing.route == "queue"
    if ours and pull.head_sha == landing.head:
        verify(line, landing, landed_commit(repo, pull.number), pull.merged_by)
        return
    landing.reason, landing.tidied = "Someone else merged it first.", True
    with repo.store.write() as db:
        _end(repo, db, landing, "refused")
        line.release(db, landing.number)


def _failure(repo: Repository, landing: Landing) -> str | None:
    """Why a merge that GitHub accepted will not happen, if it will not."""
    if landing.ticket == ENQUEUED:
        return _left_the_queue(repo, landing)
    try:
        answer = repo.github.merge_async_status(landing.pull, landing.ticket or "")
    except NotFound:
        return "GitHub no longer knows of the merge."
    if answer.status == ENQUEUED:
        landing.ticket = ENQUEUED
        with repo.store.write() as db:
            db.merge(landing)
    return (answer.message or "The merge failed.") if answer.status == "failed" else None


def _left_the_queue(repo: Repository, landing: Landing) -> str | None:
    """GitHub's list says whether, even if the webhook was lost. Only the webhook says why."""
    events = repo.github.issue_events(landing.pull)
    last = [event for event in events if event.event.endswith("_merge_queue")][-1:]
    if not any(event.event.startswith("removed") for event in last):
        return None
    if not last[0].is_bot:
        landing.ticket = DEQUEUED
        return f"{last[0].actor} took it out of the merge queue."
    query = select(Act).filter_by(repo=repo.id, number=landing.pull, kind="dequeued")
    with repo.store.read() as db:
        act = db.scalar(query.where(Act.received_at > landing.created_at))
    reason = act.data["reason"].lower().replace("_", " ") if act else "no reason given"
    return None if reason in ("merge", "already merged") else f"It left the merge queue: {reason}"


def _end(repo: Repository, db: Session, landing: Landing, state: str) -> None:
    landing.state, landing.ended_at = state, now()
    db.merge(landing)
    names = ("head", "trunk", "tree", "commit", "merged_by", "reason")
    data = {name: getattr(landing, name) for name in names}
    data["failed_gates"] = landing.facts.get("failed_gates", [])
    repo.record(db, f"landing_{state}", data, node=landing.facts.get("node"), pull=landing.pull)
    repo.wake_change(db, landing.number)
    if state != "refused":
        note_ending(db, db.get_one(Change, (repo.id, landing.number)))
        repo.wake_trunk(db)
