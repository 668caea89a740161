"""Asking GitHub for a merge. It is recorded first, and pinned to the head that was judged."""

from sqlalchemy import select

from forge.errors import GitHubError, RateLimited, Unavailable
from handlers.line.landings import follow_landing, refuse, verify
from handlers.line.last_look import Ready
from handlers.line.state import LineState
from handlers.repository import Repository
from ledger.base import now
from ledger.line import Landing
from policies.model.records import ChangeRecord
from policies.rules.line import seconds_before_retry


def merge(line: LineState, ready: Ready) -> None:
    repo, facts, message = line.repo, ready.merge.facts, ready.message
    tip, enqueues = ready.merge.tip, ready.change.in_line.enqueues
    landing = Landing(
        repo=repo.id,
        number=ready.change.number,
        pull=facts.pull,
        lands_on=line.row.lands_on,
        head=facts.head,
        trunk=tip,
        tree=ready.merge.tree,
        method=ready.merge.method,
        route=ready.merge.route,
        facts=facts.model_dump(mode="json"),
    )
    # Nothing guards the base in GitHub's merge, so look at it as late as can be.
    repo.look_again()
    tips = repo.branches.get(line.target), repo.branches.get(repo.trunk)
    if not enqueues and tips != (tip, facts.policy_commit):
        return
    line.row.state = line.row.state if enqueues else "merging"
    with repo.store.write() as db:
        db.add(landing)
        db.merge(line.row)
        data = {"head": facts.head, "trunk": tip, "tree": landing.tree, "inputs": facts}
        repo.record(db, "landing_intended", data, node=facts.node, pull=facts.pull)
    try:
        commit = _request(repo, landing, message)
    except Unavailable:
        follow_landing(line, landing)
    except RateLimited as limit:
        refuse(line, landing, str(limit), transient=True)
        raise
    except GitHubError as refusal:
        follow_landing(line, landing, refusal)
    else:
        verify(line, landing, commit, repo.bot) if commit else follow_landing(line, landing)


def retry_pause(repo: Repository, change: ChangeRecord) -> float:
    """Seconds still to wait since GitHub last refused this head."""
    query = select(Landing.ended_at).filter_by(repo=repo.id, pull=change.pull, head=change.head)
    with repo.store.read() as db:
        times = [at for at in db.scalars(query.filter_by(state="refused")) if at]
    waited = (now() - max(times)).total_seconds() if times else 0
    return seconds_before_retry(len(times)) - waited


def _request(repo: Repository, landing: Landing, message: tuple[str, str]) -> str | None:
    """The landed commit, or None if GitHub will merge later."""
    asked = (landing.pull, landing.head, landing.method, *message)
    if landing.route == "direct":
        return repo.github.merge(*asked)
    action = "merge_queue" if landing.route == "queue" else "direct_merge"
    answer = repo.github.merge_async(*asked, action)
    if answer.status == "failed":
        raise GitHubError(405, answer.message)
    landing.ticket = answer.uuid or answer.status
    with repo.store.write() as db:
        db.merge(landing)
    return None
