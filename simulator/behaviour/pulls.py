"""The life of a pull request, and how it follows its two branches."""

import re

from simulator.behaviour import issues, refs
from simulator.behaviour.rules import rules_on
from simulator.state.accounts import Account
from simulator.state.git import ZERO
from simulator.state.refusals import Refusal, invalid
from simulator.state.repos import Pull, Repo, Review
from simulator.state.world import Event, World
from simulator.views import issues as views

CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"
    r"(?:(?:https?://[^/\s]+/)?([\w.-]+/[\w.-]+)(?:#|/issues/)|#|GH-)(\d+)\b",
    re.IGNORECASE,
)
# Keywords in code and in HTML comments close nothing.
INERT = re.compile(r"^(`{3,}|~{3,}).*?^\1|(`+)[^\n]*?\2|<!--.*?-->", re.DOTALL | re.MULTILINE)


def check_branches(repo: Repo, base: str, head_repo: Repo, head: str) -> tuple[str, str]:
    """The two tips, if a pull request may be opened between these branches."""
    base_sha, head_sha = repo.tip(base), head_repo.tip(head)
    if not base_sha or not head_sha:
        field = "head" if base_sha else "base"
        raise invalid("PullRequest", field, f"The {field} branch was not found", "invalid")
    if any((p.head_repo, p.head_ref, p.base_ref) == (head_repo, head, base) for p in repo.pulls()):
        message = f"A pull request already exists for {head_repo.owner.login}:{head}."
        raise invalid("PullRequest", "head", message)
    common = repo.git.merge_base(base_sha, head_sha)
    if common is None:
        message = f"The {head} branch has no history in common with {base}"
        raise invalid("PullRequest", "base", message)
    if common == head_sha:
        raise invalid("PullRequest", "base", f"No commits between {base} and {head}")
    return base_sha, head_sha


def reopen(world: World, pull: Pull, by: Account) -> None:
    if pull.state == "open":
        return
    if pull.merged_at:
        raise invalid("PullRequest", "state", "state cannot be changed. It has been merged.")
    for repo, branch in ((pull.repo, pull.base_ref), (pull.head_repo, pull.head_ref)):
        if not repo.tip(branch):
            message = f"state cannot be changed. The {branch} branch has been deleted."
            raise invalid("PullRequest", "state", message)
    base, head = check_branches(pull.repo, pull.base_ref, pull.head_repo, pull.head_ref)
    if not pull.repo.git.contains(head, pull.head_sha):
        why = f"The {pull.head_ref} branch was force-pushed or recreated."
        raise invalid("PullRequest", "state", f"state cannot be changed. {why}")
    pull.base_sha, pull.head_sha = base, head
    refs.store(pull.repo, f"refs/pull/{pull.number}/head", head)
    issues.reopen(world, pull, by)


def retarget(
    world: World, pull: Pull, base: str, by: Account, keep_approvals: bool = False
) -> None:
    before = {"ref": {"from": pull.base_ref}, "sha": {"from": pull.base_sha}}
    pull.base_ref, pull.base_sha = base, pull.repo.refs[f"refs/heads/{base}"]
    issues.log(world, pull, "base_ref_changed", by)
    if keep_approvals:
        _carry_reviews(pull)
    for review in _stale_approvals(pull, every=pull.repo.quirks.retargeting_dismisses):
        review.state = "DISMISSED"  # GitHub sends no event for this
    issues.announce(world, pull, "edited", by, changes={"base": before})


def announce_review(world: World, pull: Pull, review: Review, action: str, by: Account) -> None:
    pull.updated_at = world.now()
    shown = views.review(pull, review) | {"state": review.state.lower()}
    payload = {"review": shown | {"body": review.body or None}}
    payload["pull_request"] = views.simple_pull(pull)
    world.announce(Event("pull_request_review", action, pull.repo, by, payload, pull))


def dismiss(world: World, pull: Pull, review: Review, by: Account, message: str | None) -> None:
    was = {"review_id": review.id, "state": review.state.lower(), "dismissal_message": message}
    review.state = "DISMISSED"
    issues.log(world, pull, "review_dismissed", by, dismissed_review=was)
    announce_review(world, pull, review, "dismissed", by)


def _stale_approvals(pull: Pull, every: bool = False) -> list[Review]:
    rules = rules_on(pull.repo, pull.ruled_by)
    if not rules.any("pull_request", "dismiss_stale_reviews_on_push"):
        return []
    approvals = [review for review in pull.reviews if review.state == "APPROVED"]
    return [review for review in approvals if every or review.saw != pull.fingerprint]


def _carry_reviews(pull: Pull) -> None:
    for review in pull.reviews:
        review.saw = pull.fingerprint


def take_head(
    world: World, pull: Pull, new: str, by: Account, keep_approvals: bool = False
) -> None:
    """Follows a push to the head branch."""
    repo, old, seen = pull.repo, pull.head_sha, pull.fingerprint
    pull.previous_head_sha, pull.head_sha = old, new
    pull.base_sha = repo.tip(pull.base_ref) or pull.base_sha
    refs.store(repo, f"refs/pull/{pull.number}/head", new)
    if keep_approvals:
        _carry_reviews(pull)
    elif pull.fingerprint != seen:
        pull.last_pusher = by
    if not repo.git.contains(new, old):
        issues.log(world, pull, "head_ref_force_pushed", by, commit_id=new)
        if repo.quirks.rewrite_review_commits:
            for review in pull.reviews:
                review.commit_id = new if review.state == "APPROVED" else review.commit_id
    issues.announce(world, pull, "synchronize", by, before=old, after=new)
    for review in _stale_approvals(pull):
        dismiss(world, pull, review, by, None)
    if pull.merge_base == new:
        issues.close(world, pull, by)  # nothing is left to merge


def mark_merged(world: World, pull: Pull, sha: str, by: Account) -> None:
    """Call before the base moves, or the move would be taken for a merge by push."""
    pull.merged_at, pull.merged_by, pull.merge_commit_sha = world.now(), by, sha
    pull.repo.merged.append(pull)
    issues.log(world, pull, "merged", by, commit_id=sha)


def finish_merge(world: World, pull: Pull, by: Account) -> None:
    repo = pull.repo
    issues.close(world, pull, by)
    if pull.base_ref == repo.default_branch:
        _close_named(world, repo, INERT.sub(" ", pull.body or ""), by)
    if repo.settings["delete_branch_on_merge"] and pull.head_repo is repo:
        try:
            delete_merged_branch(world, pull, by)
        except Refusal:
            return  # a protected or default branch stays


def delete_merged_branch(world: World, pull: Pull, by: Account) -> None:
    """Auto-delete and the "Delete branch" button retarget children. Git and the API close them."""
    repo, branch = pull.repo, pull.head_ref
    in_use = any(p.head_repo is repo and p.head_ref == branch for p in repo.pulls())
    if in_use or branch == repo.default_branch or "deletion" in rules_on(repo, branch):
        raise Refusal(422, "Cannot delete this branch")
    for child in repo.pulls():
        if child.base_ref == branch:
            retarget(world, child, pull.base_ref, by)
    refs.move(world, repo, f"refs/heads/{branch}", ZERO, by)


def _close_named(world: World, repo: Repo, text: str, by: Account) -> None:
    for name, number in CLOSING.findall(text):
        issue = repo.issues.get(int(number))
        if issue and name.lower() in ("", repo.full_name.lower()) and not isinstance(issue, Pull):
            issues.close(world, issue, by)


def follow_push(world: World, event: Event) -> None:
    repo, push, by = event.repo, event.subject, event.sender
    if event.name != "push" or repo is None or push.branch is None:
        return
    for pull in repo.pulls() + (repo.parent.pulls() if repo.parent else []):
        if pull.merged_at or pull.closed_at:
            continue
        is_head = pull.head_repo is repo and pull.head_ref == push.branch
        is_base = pull.repo is repo and pull.base_ref == push.branch
        if push.new == ZERO and (is_head or is_base):
            issues.log(world, pull, "head_ref_deleted" if is_head else "base_ref_deleted", by)
            issues.close(world, pull, by)
        elif is_head and pull.head_sha != push.new:
            take_head(world, pull, push.new, by)
        elif is_base and any(c["id"] == pull.head_sha for c in event.payload["commits"]):
            mark_merged(world, pull, push.new, by)
            finish_merge(world, pull, by)
    if push.branch == repo.default_branch:
        for commit in event.payload["commits"]:
            _close_named(world, repo, commit["message"], by)
