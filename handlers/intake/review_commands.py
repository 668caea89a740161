"""Commands in a review's text or line comments. Only those that change nothing are followed."""

from forge.parsers import Json, parse_pull, parse_review
from handlers.intake import reviews
from handlers.intake.effects import Effects
from policies.text.commands import in_a_review


def on_review(effects: Effects, payload: Json) -> None:
    reviews.on_review(effects, payload)
    pull, review = parse_pull(payload["pull_request"]), parse_review(payload["review"])
    if payload["action"] != "submitted" or review.is_bot:
        return
    repo, found = effects.repo, {f"review:{review.id}:command": in_a_review(review.body)}
    # Reading line comments costs a request, which people's own pull requests are spared.
    if review.state == "COMMENTED" and pull.author.lower() == repo.bot:
        own = (one for one in repo.github.review_comments(pull.number) if one.review == review.id)
        found |= {
            f"line:{one.id}:command": in_a_review(one.body, one.path, one.line) for one in own
        }
    for key, command in found.items():
        if command and not effects.recorded(key):
            counts = repo.permission(review.author.lower()).can_write
            effects.act(
                "command",
                key,
                review.author,
                review.submitted_at,
                number=pull.number,
                name=command.name,
                argument=command.argument if counts else "",
                counts=counts,
            )
            effects.numbers.update([pull.number] * counts)
