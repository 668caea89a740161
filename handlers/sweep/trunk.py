"""The job `trunk:REPO`: a new policy or new owners re-judge what is open; landings get evidence."""

from handlers.audit import publish_evidence
from handlers.repository import Repository
from ledger.queries import live_changes
from ledger.work import Trunk
from policies.config import POLICY_PATH
from policies.paths.codeowners import PLACES
from policies.paths.diffs import Entry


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
        displaced = _displaced(repo, last.commit, tip) if last and before else []
        new_owners = last and before and _owners(repo, last.commit) != _owners(repo, tip)
        with repo.store.write() as db:
            db.merge(Trunk(repo=repo.id, commit=tip))
            for number in displaced:
                repo.wake_change(db, number)
            if policy != before:
                repo.record(db, "policy_changed", {"commit": tip, "policy": digest})
            if policy != before or new_owners:
                known = {change.number for change in live_changes(db, repo.id)}
                for number in known | {pull.number for pull in unseen}:
                    repo.wake_change(db, number)
    publish_evidence(repo)


def _owners(repo: Repository, commit: str) -> list[Entry | None]:
    return [repo.git.entry(commit, path) for path in PLACES]


def _displaced(repo: Repository, old: str, new: str) -> list[int]:
    """Changes to a file that the trunk has moved or deleted. Their checks no longer hold."""
    git = repo.git
    gone = {change.path for change in git.changes(old, new) if change.deleted}
    with repo.store.read() as db:
        changes = [one for one in live_changes(db, repo.id) if not one.lands_on] if gone else []

    def touches(base: str, head: str) -> bool:
        known = git.has(base) and git.has(head)
        return not known or any(change.path in gone for change in git.changes(base, head))

    return [c.number for c in changes if c.base and c.head and touches(c.base, c.head)]
