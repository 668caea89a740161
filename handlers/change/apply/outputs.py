"""Writing a decision's outputs, in order."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import assert_never

from forge.errors import Forbidden, NotFound, Unprocessable
from handlers.check_runs import publish_check
from handlers.intake.recovery import ask_to_recover
from handlers.outputs import Outputs
from handlers.repository import Repository
from policies.model import outputs as o


def write_outputs(repo: Repository, number: int, wanted: Iterable[o.AnyOutput]) -> None:
    written, github = Outputs(repo, number), repo.github
    for output in wanted:
        match output:
            case o.Post(where, key, body, version):
                written.comment(where, key, body, version)
            case o.Respond(where, act, answer, comment):
                react = partial(_react, repo, comment)
                written.once(
                    f"heard:{act}", partial(written.notice, where, act, answer) if answer else react
                )
            case o.ReplyInThread():
                written.once(output.key, partial(_reply, repo, written.mark(output.key), output))
            case o.PostReview():
                written.once(output.key, partial(_review, repo, written, output))
            case o.PublishCheck(head, report, reruns):
                publish_check(repo, number, head, report, reruns)
            case o.Describe(pull, body):
                written.once(o.DESCRIPTION, partial(github.edit_pull, pull, body=body), body)
            case o.RequestReviews(pull, occasion, names):
                written.request_reviews(pull, occasion, names)
            case o.SetLabel(issue, label, present):
                with suppress(NotFound, Forbidden):  # As for a comment, the work must go on.
                    (github.add_label if present else github.remove_label)(issue, label)
            case o.CloseIssue(issue):
                with suppress(NotFound, Forbidden):
                    github.close_issue(issue)
            case o.Recover(where, what, occasion):
                with repo.store.write() as db:
                    ask_to_recover(repo, db, where, what, occasion)
            case o.Wake(other):
                with repo.store.write() as db:
                    repo.wake_change(db, other)
            case _:
                assert_never(output)


def _react(repo: Repository, comment: int | None) -> None:
    if comment:
        with suppress(NotFound, Forbidden):
            repo.github.react(comment, "+1")


def _reply(repo: Repository, mark: str, reply: o.ReplyInThread) -> None:
    ours = (
        one for one in repo.github.review_comments(reply.pull) if one.author.lower() == repo.bot
    )
    # It may have been posted just before a crash. Its thread may be gone.
    if not any(mark in one.body for one in ours):
        with suppress(NotFound, Forbidden, Unprocessable):
            repo.github.reply_in_thread(reply.pull, reply.thread, f"{reply.body}\n\n{mark}")


def _review(repo: Repository, written: Outputs, review: o.PostReview) -> None:
    mark, github = written.mark(review.key), repo.github
    ours = (one for one in github.reviews(review.pull) if one.author.lower() == repo.bot)
    if any(mark in one.body for one in ours):
        return
    try:
        github.comment_on_lines(
            review.pull, review.commit, f"{review.body}\n\n{mark}", review.comments
        )
    except (NotFound, Forbidden, Unprocessable):
        written.notice(review.pull, review.key, review.in_one)
