"""Reviews, their line comments, and requests for them."""

import re
from dataclasses import replace

from simulator.api.pulls import READ, WRITE
from simulator.behaviour import issues, pulls
from simulator.http.messages import Reply
from simulator.http.routing import Call, T, field, first, route
from simulator.state.accounts import Account, Team
from simulator.state.refusals import Json, Refusal
from simulator.state.repos import Review, ReviewComment
from simulator.views import accounts
from simulator.views import issues as views

STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def _unprocessable(why: str) -> Refusal:
    return Refusal(422, "Unprocessable Entity", errors=[why])


def _visible(call: Call) -> list[Review]:
    viewer = call.actor if call.caller else None
    return [review for review in call.pull.reviews if review.submitted_at or review.user is viewer]


def _named(call: Call) -> Review:
    return first(review for review in _visible(call) if review.id == call.id)


def _check_verdict(call: Call, event: str, has_text: bool) -> None:
    if event != "COMMENT" and call.actor is call.pull.user:
        verb = "approve" if event == "APPROVE" else "request changes on"
        raise _unprocessable(f"Review Can not {verb} your own pull request")
    if event != "APPROVE" and not has_text:
        raise _unprocessable("Review You need to leave a comment indicating the requested changes.")


def _submit(call: Call, review: Review, event: str) -> None:
    pull, reviewer = call.pull, call.actor
    review.state, review.submitted_at = STATES[event], call.world.now()
    pull.requested_reviewers = [one for one in pull.requested_reviewers if one is not reviewer]
    pull.requested_teams = [
        team for team in pull.requested_teams if reviewer not in team.everyone()
    ]
    pulls.announce_review(call.world, pull, review, "submitted", reviewer)
    for comment in pull.review_comments:
        if comment.review is review:
            shown = {"comment": views.review_comment(pull, comment)}
            shown["pull_request"] = views.simple_pull(pull)
            call.announce("pull_request_review_comment", "created", pull, **shown)


@route("POST ~/pulls/{#number}/reviews", WRITE, "read")
def create_review(call: Call) -> Reply:
    world, pull, git = call.world, call.pull, call.repo.git
    event, body = call.choice("event", STATES, None), call.field("body", str, "")
    comments = call.field("comments", list, [])
    issues.check_text("PullRequestReview", "body", body)
    sha = call.commit(call.field("commit_id", str, pull.head_sha))
    if event:
        _check_verdict(call, event, bool(body or comments))
    changed = {change.path for change in views.changes(pull)} if comments else set()
    if any(
        field(one, "path", str) not in changed or not field(one, "body", str) for one in comments
    ):
        raise _unprocessable("Path could not be resolved")
    saw = git.merge_base(pull.base_sha, sha), git.commit(sha).tree
    hunks = [_hunk(call, saw[0] or pull.base_sha, sha, one) for one in comments]
    review = Review(world.next_id(), call.actor, "PENDING", body, sha, None, saw)
    pull.reviews.append(review)
    for one, hunk in zip(comments, hunks, strict=True):
        place = one["path"], one.get("line", one.get("position"))
        comment = ReviewComment(world.next_id(), review, *place, one["body"], world.now())
        comment.start_line, comment.hunk = one.get("start_line"), hunk
        pull.review_comments.append(comment)
    if event:
        _submit(call, review, event)
    return Reply(200, views.review(pull, review))


def _hunk(call: Call, base: str, head: str, comment: Json) -> str:
    """The hunk of the diff that holds the comment's line, down to that line."""
    if "line" not in comment:
        return ""
    hunk, number = [], 0
    for line in call.repo.git.ask("diff", base, head, "--", comment["path"]).split("\n"):
        if found := re.match(r"@@ -\S+ \+(\d+)", line):
            hunk, number = [line], int(found[1]) - 1
        elif hunk and line:
            hunk.append(line)
            number += line[0] in " +"
            if line[0] in " +" and number == comment["line"]:
                return "\n".join(hunk)
    raise _unprocessable("Line could not be resolved")


@route("POST ~/pulls/{#number}/comments/{#id}/replies", WRITE, "read")
def reply_to_comment(call: Call) -> Reply:
    """A reply is a review of its own, which only comments."""
    world, pull = call.world, call.pull
    to = first(one for one in pull.review_comments if one.id == call.id)
    to, body = to.in_reply_to or to, call.field("body", str)
    review = replace(to.review, id=world.next_id(), user=call.actor, body="")
    comment = replace(to, id=world.next_id(), review=review, body=body, created_at=world.now())
    comment.in_reply_to, comment.is_resolved = to, False
    pull.reviews.append(review)
    pull.review_comments.append(comment)
    _submit(call, review, "COMMENT")
    return Reply(201, views.review_comment(pull, comment))


@route("POST ~/pulls/{#number}/reviews/{#id}/events", WRITE, "read")
def submit_review(call: Call) -> Reply:
    review, event = _named(call), call.choice("event", STATES)
    if review.submitted_at:
        raise _unprocessable("Can only submit pending reviews")
    review.body = call.field("body", str, review.body)
    commented = any(comment.review is review for comment in call.pull.review_comments)
    _check_verdict(call, event, bool(review.body) or commented)
    _submit(call, review, event)
    return Reply(200, views.review(call.pull, review))


@route("GET ~/pulls/{#number}/reviews", READ)
def list_reviews(call: Call) -> Reply:
    return call.page(_visible(call), lambda review: views.review(call.pull, review))


@route("GET ~/pulls/{#number}/reviews/{#id}", READ)
def get_review(call: Call) -> Json:
    return views.review(call.pull, _named(call))


@route("PUT ~/pulls/{#number}/reviews/{#id}/dismissals", WRITE)
def dismiss_review(call: Call) -> Json:
    review, message = _named(call), call.field("message", str)
    if review.state not in ("APPROVED", "CHANGES_REQUESTED"):
        raise _unprocessable(f"Can not dismiss a {review.state.lower()} pull request review")
    pulls.dismiss(call.world, call.pull, review, call.actor, message)
    return views.review(call.pull, review)


@route("GET ~/pulls/{#number}/comments", READ)
@route("GET ~/pulls/{#number}/reviews/{#id}/comments", READ)
def list_review_comments(call: Call) -> Reply:
    reviews = [_named(call)] if "id" in call.params else _visible(call)
    listed = [comment for comment in call.pull.review_comments if comment.review in reviews]
    return call.page(listed, lambda comment: views.review_comment(call.pull, comment))


@route("GET ~/pulls/{#number}/requested_reviewers", READ)
def list_requested(call: Call) -> Json:
    shown = views.simple_pull(call.pull)
    return {"users": shown["requested_reviewers"], "teams": shown["requested_teams"]}


def _asked(call: Call) -> list[Account | Team]:
    repo = call.repo
    granted = repo.owner.members | {repo.owner.login: "admin"} | repo.collaborators
    people = [call.world.account(login) for login in call.field("reviewers", list, [])]
    teams = [repo.owner.teams.get(slug.lower()) for slug in call.field("team_reviewers", list, [])]
    if call.pull.user in people:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if not all(teams) or not all(p and granted.get(p.login, "none") != "none" for p in people):
        raise Refusal(
            422,
            "Reviews may only be requested from collaborators. One or more of the users or teams "
            f"you specified is not a collaborator of the {repo.full_name} repository.",
        )
    if teams and not call.token.grants("members", "read"):
        raise Refusal(422, "Validation Failed", errors=["Could not resolve to a node"])
    return [*filter(None, people), *filter(None, teams)]


@route("POST ~/pulls/{#number}/requested_reviewers", WRITE, "triage")
@route("DELETE ~/pulls/{#number}/requested_reviewers", WRITE, "triage")
def request_reviews(call: Call) -> Json:
    pull, adding = call.pull, call.request.method == "POST"
    action = "review_requested" if adding else "review_request_removed"
    for one in _asked(call):
        if isinstance(one, Team):
            changed = _set_member(pull.requested_teams, one, adding)
            who = {"requested_team": accounts.team(one)}
        else:
            changed = _set_member(pull.requested_reviewers, one, adding)
            who = {"requested_reviewer": accounts.user(one)}
        if changed:
            requester = accounts.user(call.actor)
            issues.log(call.world, pull, action, call.actor, review_requester=requester, **who)
            issues.announce(call.world, pull, action, call.actor, **who)
    return views.simple_pull(pull)


def _set_member(listed: list[T], one: T, wanted: bool) -> bool:
    if (one in listed) == wanted:
        return False
    (listed.append if wanted else listed.remove)(one)
    return True
