"""The job `trunk:REPO`: a new policy re-judges what is open, and each landing gets its evidence."""

from handlers.audit import publish_evidence
from handlers.repository import Repository
from ledger.queries import live_changes
from ledger.work import Trunk
from policies.config import POLICY_PATH


def follow_trunk(repo: Repository) -> None:
    tip = repo.tip(repo.trunk)
    if tip is None:
        return
    with repo.store.read() as db:
        last = db.get(Trunk, repo.id)
    if last is None or last.commit != tip:
        before = (
            repo.git.entry(last.commit, POLICY_PATH) if last and repo.git.has(last.commit) else None
        )
        policy = repo.git.entry(tip, POLICY_PATH)
        # Without a policy we keep no rows, so the first one must ask GitHub what is open.
        unseen = repo.github.pulls() if policy and not before else []
        digest = found.digest if (found := repo.policy_at(tip).policy) else None
        with repo.store.write() as db:
            db.merge(Trunk(repo=repo.id, commit=tip))
            if policy != before:
                repo.record(db, "policy_changed", {"commit": tip, "policy": digest})
                known = {change.number for change in live_changes(db, repo.id)}
                for number in known | {pull.number for pull in unseen}:
                    repo.wake_change(db, number)
    publish_evidence(repo)
