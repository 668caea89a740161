"""Commands in comments as acts."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import select

from forge.parsers import Json, parse_comment, parse_issue
from handlers.intake.effects import Effects
from handlers.intake.reviews import radius_of
from ledger.audit import THREAD_STATUS, AuditException
from ledger.queries import WHOLE_REPOSITORY, changes_where, codes
from policies.model.github import Comment
from policies.rules.blockers import minds_the_line
from policies.text.commands import FOR_EXCEPTIONS, FREEZES, Command, parse_command

MAX_REASON_CHARACTERS = 500


def on_comment(effects: Effects, payload: Json) -> None:
    if payload["action"] == "created":
        issue = parse_issue(payload["issue"])
        _record(effects, parse_comment(payload["comment"]), issue.body if issue.is_pull else None)


def recover_commands(effects: Effects, number: int) -> None:
    github = effects.repo.github
    found = commanding(github.comments(number))
    recorded = effects.recorded(*map(command_key, found))
    if missed := [comment for comment in found if command_key(comment) not in recorded]:
        issue, edited = github.issue(number), github.last_edited_at(number)
        for comment in missed:
            unchanged = edited is None or edited < comment.created_at
            _record(effects, comment, issue.body if issue.is_pull and unchanged else None)


def commanding(comments: Iterable[Comment]) -> list[Comment]:
    """An edited comment is left out: anyone with write permission may have edited it."""
    return [
        comment
        for comment in comments
        if not comment.is_bot
        and comment.updated_at == comment.created_at
        and parse_command(comment.body)
    ]


def command_key(comment: Comment) -> str:
    return f"comment:{comment.id}"


def _record(effects: Effects, comment: Comment, description: str | None) -> None:
    command = None if comment.is_bot else parse_command(comment.body)
    if command is None or effects.recorded(command_key(comment)):
        return
    permission = effects.repo.permission(comment.author.lower())
    counts = permission.can_write
    radius: dict[str, Any] = {} if description is None else {"radius": radius_of(description)}
    lifts_one = counts and command.name == "unfreeze" and _names_a_branch(effects, command)
    # The trunk's job answers these, and no change has to look.
    kind = _kind_for_an_exception(effects, comment, command) if counts else None
    is_for_an_exception = kind is not None
    effects.act(
        kind or "command",
        command_key(comment),
        comment.author,
        comment.created_at,
        number=comment.issue,
        name=command.name,
        argument=command.argument if counts else "",
        nearest=command.nearest,
        counts=counts,
        maintainer=permission.can_maintain,
        for_one_branch=lifts_one,
        event=comment.id,
        **radius,
    )
    effects.trunk_concerned |= is_for_an_exception
    if counts and not is_for_an_exception:
        effects.numbers.add(comment.issue)
        effects.line_concerned |= command.name == "resume"
    if permission.can_maintain and command.name in FREEZES and not lifts_one:
        _record_freeze(effects, comment, command)


def _kind_for_an_exception(effects: Effects, comment: Comment, command: Command) -> str | None:
    if command.name != "status":
        return command.name if command.name in FOR_EXCEPTIONS else None
    own = {"repo": effects.repo.id, "thread": comment.issue, "has_own_issue": True}
    with effects.repo.store.read() as db:
        return THREAD_STATUS if db.scalar(select(AuditException.id).filter_by(**own)) else None


def _names_a_branch(effects: Effects, command: Command) -> bool:
    """Whoever types that expects the other targets to stay frozen."""
    repo, words = effects.repo, command.argument.replace("`", "").split()
    tip = repo.tip(repo.trunk) if words else None
    policy = repo.policy_at(tip).policy if tip else None
    return bool(policy and policy.branches) and words[0].rstrip(".,:") in repo.branches


def _record_freeze(effects: Effects, comment: Comment, command: Command) -> None:
    said: dict[str, Any] = {
        "reason": command.argument[:MAX_REASON_CHARACTERS],
        "where": comment.issue,
    }
    who = (f"freeze:{comment.id}", comment.author, comment.created_at)
    effects.act(command.name, *who, number=WHOLE_REPOSITORY, event=comment.id, **said)
    with effects.repo.store.read() as db:
        changes = changes_where(db, effects.repo.id, state="open")
    effects.numbers.update(one.number for one in changes if minds_the_line(codes(one)))
