"""Reviews as acts, each with the commit that it was given on."""

from forge.errors import Forbidden, NotFound
from forge.parsers import Json, parse_pull, parse_review
from handlers.branch_rules import rules_of
from handlers.intake.effects import Effects
from handlers.repository import Repository
from ledger.queries import change_for
from policies.issues.text import IssueError, declared_radius, visible_text
from policies.messages import conversation
from policies.model.github import Pull, Review, ReviewComment
from policies.paths.sets import PathSet

VERDICTS = ("APPROVED", "CHANGES_REQUESTED")
_RETARGETING = ("base_ref_changed", "automatic_base_change_succeeded", "base_ref_force_pushed")


def on_review(effects: Effects, payload: Json) -> None:
    pull, review = parse_pull(payload["pull_request"]), parse_review(payload["review"])
    if payload["action"] == "submitted" and review.state in VERDICTS:
        _record(effects, pull, review)
    if (
        payload["action"] == "dismissed"
        or review.state in VERDICTS
        or _may_block(effects.repo, pull)
    ):
        effects.numbers.add(pull.number)


def on_thread(effects: Effects, payload: Json) -> None:
    effects.numbers.add(payload["pull_request"]["number"])


def recover_reviews(effects: Effects, number: int) -> None:
    github = effects.repo.github
    found = [review for review in github.reviews(number) if review.state in VERDICTS]
    recorded = effects.recorded(*(review_key(review.id) for review in found))
    if missed := [review for review in found if review_key(review.id) not in recorded]:
        pull = github.pull(number)
        for review in missed:
            if review.state != "APPROVED" or _undisturbed(effects.repo, pull, review):
                _record(effects, pull, review)
                effects.numbers.add(number)


def review_key(review_id: int) -> str:
    return f"review:{review_id}"


def radius_of(description: str) -> list[str] | None:
    """One that cannot be read promised the reviewer nothing."""
    try:
        lines = declared_radius(description)
    except IssueError:
        return None
    return None if lines is None else list(lines)


def _may_block(repo: Repository, pull: Pull) -> bool:
    """A review that only comments may open a conversation, of which GitHub sends no other word."""
    with repo.store.read() as db:
        row = change_for(db, repo.id, pull.number)
    return row is not None and rules_of(repo, row.lands_on or repo.trunk).rules.resolved_threads


def _undisturbed(repo: Repository, pull: Pull, review: Review) -> bool:
    """Whether what GitHub lists now is sure to be what the webhook would have said."""
    given = review.submitted_at
    if given is None or pull.head_repo is None:
        return False
    home = repo.services.github.repo(repo.installation, pull.head_repo)
    try:
        activity = home.branch_activity(pull.head_ref)
    except (NotFound, Forbidden):  # A private fork.
        return False
    if pull.merged_at:
        # GitHub often deletes the branch, which no longer changes the pull request.
        ended = pull.merged_at
        activity = [one for one in activity if one.kind != "branch_deletion" or one.at < ended]
    # An edit matters for the blast radius, and a node's is not read from its description.
    is_node = pull.author.lower() == repo.bot
    edited = None if is_node else repo.github.last_edited_at(pull.number)
    return (
        any(push.after == review.commit_id and push.at <= given for push in activity)
        and all(push.kind == "push" for push in activity if push.at > given)
        # After a force-push GitHub can list a review against the new head.
        and not any(push.kind == "force_push" and push.at == given for push in activity)
        and (edited is None or edited < given)
        and not any(
            event.event in _RETARGETING and event.created_at >= given
            for event in repo.github.issue_events(pull.number)
        )
    )


def _record(effects: Effects, pull: Pull, review: Review) -> None:
    if effects.recorded(review_key(review.id)):
        return
    repo = effects.repo
    demands = (
        review.state == "CHANGES_REQUESTED"
        and not review.is_bot
        and pull.author.lower() == repo.bot
        and repo.permission(review.author.lower()).can_write
    )
    threads = _threads(repo, pull, review) if demands else {}
    effects.act(
        "review",
        review_key(review.id),
        review.author,
        review.submitted_at,
        number=pull.number,
        id=review.id,
        state=review.state.lower(),
        commit=review.commit_id,
        target=pull.base_ref,
        target_tip=pull.base_sha,
        radius=radius_of(pull.body),
        counts=demands,
        text="\n\n".join([visible_text(review.body), *threads.values()]).strip() if demands else "",
        paths=sorted({first.path for first in threads}),
        threads=[[first.id, first.path] for first in threads],
    )


def _threads(repo: Repository, pull: Pull, review: Review) -> dict[ReviewComment, str]:
    """Those of this review, and this reviewer's earlier ones that are open. Each as text."""
    every = repo.github.review_comments(pull.number)
    firsts = {one.id: one for one in every if one.thread == one.id}
    # Only the reviewer's own words reach an agent.
    own = [one for one in every if one.author == review.author and one.thread in firsts]
    wanted = {one.thread for one in own if one.review == review.id}
    if earlier := {one.thread for one in own} - wanted:
        wanted |= earlier - repo.github.resolved_threads(pull.number)
    tip = repo.tip(repo.trunk) if wanted else None
    policy = repo.policy_at(tip).policy if tip else None
    return {
        firsts[id]: conversation.thread(
            firsts[id],
            [one for one in own if one.thread == id],
            is_hidden=policy is None or PathSet(policy.hidden).covers(firsts[id].path),
        )
        for id in sorted(wanted)
    }
