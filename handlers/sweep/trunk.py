"""The job `trunk:REPO`: a new policy or new owners re-judge what is open; evidence; exceptions."""

from handlers.audit import push_evidence, sign_landings
from handlers.audit.controls import record_controls
from handlers.backlog import judge_again
from handlers.exceptions.commands import follow_commands
from handlers.exceptions.landings import judge_landings
from handlers.exceptions.targets import watch_targets
from handlers.exceptions.threads import announce_exceptions, keep_issues_open, post_replies
from handlers.repository import Repository
from ledger.queries import live_changes
from ledger.work import Trunk
from policies.config import POLICY_PATH
from policies.issues.briefs import MERGE_LABEL
from policies.model.snapshot import lower
from policies.paths.codeowners import PLACES
from policies.paths.diffs import Entry


def follow_trunk(repo: Repository) -> None:
    tip = repo.tip(repo.trunk)
    if tip is None:
        return
    with repo.store.read() as db:
        last = db.get(Trunk, repo.id)
    base = repo.base.version if repo.base else None
    if last is None or (last.commit, last.base_policy) != (tip, base):
        _follow(repo, last, Trunk(repo=repo.id, commit=tip, base_policy=base))
    record_controls(repo)
    sign_landings(repo)
    try:
        judge_landings(repo)
        watch_targets(repo)
        follow_commands(repo)
    finally:
        # Evidence waits for nothing else, and nobody is told of what is not on the branch yet.
        push_evidence(repo)
    keep_issues_open(repo)
    # A thread hears that one exception is closed before it hears of the next.
    post_replies(repo)
    announce_exceptions(repo)


def _follow(repo: Repository, last: Trunk | None, now: Trunk) -> None:
    git, tip, file = repo.git, now.commit, repo.policy_at(now.commit)
    old = last.commit if last and git.has(last.commit) else None
    before = (git.entry(old, POLICY_PATH) if old else None, last.base_policy if last else None)
    is_new = before != (git.entry(tip, POLICY_PATH), now.base_policy)
    was_in_force = old is not None and any(before)
    displaced = _displaced(repo, old, tip) if old and was_in_force and old != tip else []
    is_outdated = is_new or bool(old and was_in_force and _owners(repo, old) != _owners(repo, tip))
    # Without a policy we keep no rows, so only GitHub can say what is open.
    pulls = repo.github.pulls() if is_outdated and file.exists else []
    with repo.store.write() as db:
        db.merge(now)
        if is_new:
            digest = file.policy.digest if file.policy else None
            repo.record(db, "policy_changed", {"commit": tip, "policy": digest})
        if is_outdated:
            judge_again(repo, db, {pull.number: pull.updated_at for pull in pulls})
        asked = (pull.number for pull in pulls if MERGE_LABEL in lower(pull.labels))
        for number in (*displaced, *asked):
            repo.wake_change(db, number)
        if repo.is_the_base:
            repo.services.jobs.wake(db, "base")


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
