"""Following each target's first parents, for commits that came or went with no statement."""

from collections.abc import Sequence
from itertools import takewhile

from sqlalchemy import func, select

from handlers.audit.publish import FINISHED
from handlers.audit.standing import commits_stated_only_on_github
from handlers.exceptions.raising import is_at_hand, raise_exception, raised_for, raised_on
from handlers.exceptions.rewrites import find_rewrites
from handlers.outputs import CLOCK_SLACK
from handlers.repository import Repository
from ledger.audit import Evidence, Watched
from ledger.base import now
from ledger.line import Landing
from ledger.work import Change
from policies.audit.pushes import (
    PATIENCE,
    Push,
    Wait,
    due_pushes,
    first_watched,
    last_moves,
    pushes_of,
)
from policies.config import POLICY_PATH
from policies.evidence.signing import read_statement
from policies.evidence.statement import STATEMENT_FILE
from policies.rules.branches import is_target

LOOK_AGAIN_SECONDS = 30
PAGE, MAX_ACTIVITIES = 100, 5000
SHAS_PER_QUERY = 500


def watch_targets(repo: Repository) -> None:
    trunk = repo.tip(repo.trunk)
    if trunk is None:
        return
    file = repo.policy_at(trunk)
    with repo.store.read() as db:
        rows = {one.lands_on: one for one in db.scalars(select(Watched).filter_by(repo=repo.id))}
    # The push that deletes the policy is an exception too.
    if not file.exists and not ("" in rows and _had_a_policy(repo, rows[""].commit)):
        return
    for branch in (name for name in repo.branches if is_target(name, repo.trunk, file.policy)):
        lands_on, tip = "" if branch == repo.trunk else branch, repo.branches[branch]
        row = rows.get(lands_on)
        if row is None or row.commit != tip or row.is_in_doubt:
            repo.git.fetch(tip)
            if row is None:
                start = _start(repo, branch, tip, trunk)
                row = Watched(repo=repo.id, lands_on=lands_on, commit=start, is_in_doubt=True)
            _follow(repo, row, tip, trunk)
        if row.commit == tip and not row.waiting_since:
            find_rewrites(repo, row)


def _had_a_policy(repo: Repository, commit: str) -> bool:
    return not is_at_hand(repo, commit) or repo.policy_at(commit).exists


def _start(repo: Repository, branch: str, tip: str, trunk: str) -> str:
    git = repo.git
    if branch == repo.trunk:
        return next(reversed(git.touching(tip, POLICY_PATH)), tip)
    fork = git.fork_point(tip, trunk)
    if fork == tip:
        return tip
    own = [fork, *(git.since(fork, tip) or ())]
    return first_watched(own, repo.github.branch_activity(branch, PAGE), now())


def _follow(repo: Repository, row: Watched, tip: str, trunk: str) -> None:
    branch = row.lands_on or repo.trunk
    start, added, removed = _moves(repo, row, tip, trunk)
    on, off = last_moves(raised_on(repo, row.lands_on) if added or removed else ())
    # A statement covers a commit's landing, and not its return once it was taken off.
    bare = (set(added) - _stated(repo, row.lands_on, added) - on) | off.intersection(added)
    removed = [sha for sha in removed if sha not in off]
    wait = Wait(row.waiting_for, now() - (row.waiting_since or now()))
    # The App's own merge is on the branch a moment before it is on record, and costs no request.
    ours = wait.still(added, _awaited(repo, row.lands_on, start, added)) & bare if bare else set()
    settled = list(takewhile(lambda sha: sha not in ours, added))
    bare.intersection_update(settled)
    bare -= commits_stated_only_on_github(repo, row.lands_on) - off if bare else set()
    pushes = _pushes(repo, branch, start, added, bare, removed)
    due, settled = due_pushes(pushes, settled, wait, repo.since - CLOCK_SLACK)
    found = [raised_for(repo, branch, tip, push) for push in due]
    is_held = any(push.removed for push in pushes) and not any(push.removed for push in due)
    if not is_held:
        row.commit, row.is_in_doubt = (settled[-1] if settled else start), False
    if row.commit == tip and not is_held:
        row.waiting_for = row.waiting_since = None
    elif row.waiting_for not in (tip, *added[len(settled) :]):
        row.waiting_for, row.waiting_since = tip, now()
    with repo.store.write() as db:
        for one in found:
            title = repo.git.commit(one.commit).message.partition("\n")[0]
            raise_exception(repo, db, one, title if one.commits else f"{branch} was wound back")
        db.merge(row)
        if row.waiting_since:
            waited = (now() - row.waiting_since).total_seconds()
            repo.wake_trunk(db, max(LOOK_AGAIN_SECONDS, waited / 4))


def _moves(
    repo: Repository, row: Watched, tip: str, trunk: str
) -> tuple[str, list[str], list[str]]:
    """The last commit that stayed; what came after it, oldest first; and what is gone."""
    git, old = repo.git, row.commit
    is_known = is_at_hand(repo, old)
    if is_known and not row.is_in_doubt and (added := git.since(old, tip)) is not None:
        return old, added, []
    chain = git.touching(tip)
    on_it, branch = set(chain), row.lands_on or repo.trunk
    start = git.fork_point(tip, old) if is_known else _start(repo, branch, tip, trunk)
    gone = [sha for sha in (git.touching(old) if is_known else [old]) if sha not in on_it]
    query = select(Landing.commit).filter_by(repo=repo.id, lands_on=row.lands_on)
    with repo.store.read() as db:
        signed = db.scalars(query.join(Evidence, Evidence.landing == Landing.id))
        gone += [sha for sha in signed if sha and sha not in on_it]
    return start, chain[: chain.index(start)][::-1], list(dict.fromkeys(gone))


def _stated(repo: Repository, lands_on: str, commits: Sequence[str]) -> set[str]:
    query = select(Evidence.files).join(Landing, Evidence.landing == Landing.id)
    query = query.where(Landing.repo == repo.id, Landing.lands_on == lands_on)
    stated: set[str] = set()
    with repo.store.read() as db:
        for at in range(0, len(commits), SHAS_PER_QUERY):
            among = Landing.commit.in_(commits[at : at + SHAS_PER_QUERY])
            for files in db.scalars(query.where(among)):
                stated.update(read_statement(files[STATEMENT_FILE].encode(), None).commits)
    return stated


def _awaited(repo: Repository, lands_on: str, start: str, added: Sequence[str]) -> set[str]:
    """Commits that may be those of a merge which the App is making, or has yet to record."""
    here = {"repo": repo.id, "lands_on": lands_on}
    recent = func.coalesce(Landing.ended_at, Landing.created_at) > now() - PATIENCE
    unsigned = ~select(Evidence.landing).where(Evidence.landing == Landing.id).exists()
    under_way = (Landing.state == "intended") | (Landing.state.in_(FINISHED) & recent & unsigned)
    recorded = select(Landing.number).filter_by(repo=repo.id).where(Landing.state != "refused")
    merged = (Change.state == "landed") & Change.needs_landing & Change.number.not_in(recorded)
    unrecorded = (Change.state == "open") | merged
    with repo.store.read() as db:
        bases = set(db.scalars(select(Landing.trunk).filter_by(**here).where(under_way)))
        # GitHub takes a push of a pull request's head, or of a merge of it, for its merge.
        heads = set(db.scalars(select(Change.head).filter_by(**here).where(unrecorded)))
    after = dict(zip([start, *added], added, strict=False))
    awaited = {after[sha] for sha in bases if sha in after}
    for at, commit in enumerate(repo.git.commits(added) if heads else ()):
        if not heads.isdisjoint((commit.sha, *commit.parents[1:])):
            awaited.update(added[: at + 1])
    return awaited


def _pushes(
    repo: Repository,
    branch: str,
    start: str,
    added: Sequence[str],
    bare: set[str],
    removed: Sequence[str],
) -> list[Push]:
    if not bare and not removed:
        return []
    log = repo.github.branch_activity(branch, min(PAGE + 2 * len(added), MAX_ACTIVITIES))
    return pushes_of(start, added, bare, removed, log)
