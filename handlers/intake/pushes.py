"""Pushes as acts: the only record of who put a commit on a branch."""

from forge.parsers import Json, is_bot, login
from handlers.intake.effects import Effects
from ledger.queries import changes_where

BRANCH = "refs/heads/"


def on_push(effects: Effects, payload: Json) -> None:
    repo = effects.repo
    if not payload["ref"].startswith(BRANCH):
        return
    branch = payload["ref"].removeprefix(BRANCH)
    after = _commit(payload["after"])
    if branch == repo.trunk:
        effects.trunk_moved = True
        return
    with repo.store.read() as db:
        owners = changes_where(db, repo.id, branch=branch)
        children = changes_where(db, repo.id, target=branch)
    by_app = login(payload["sender"]).lower() == repo.bot
    if after and (owners or not by_app):
        record_push(effects, payload, _commit(payload["before"]), after, branch=branch)
    live = [row for row in owners if row.state != "landed"]
    for row in live:
        # A person's push is news even if the job has seen its commit: it can release.
        if not (by_app and after and after in (row.head, row.pushing)):
            effects.numbers.add(row.number)
    # A live owner's job tells its children itself.
    if not live or not after:
        effects.numbers.update(row.number for row in children if row.state != "landed")


def record_push(
    effects: Effects,
    payload: Json,
    before: str | None,
    after: str,
    *,
    branch: str | None = None,
    number: int | None = None,
) -> None:
    actor = login(payload["sender"])
    effects.act(
        "push",
        f"push:{branch or number}:{before}:{after}:{actor}",
        actor,
        branch=branch,
        number=number,
        before=before,
        after=after,
        bot=is_bot(payload["sender"]),
    )


def _commit(sha: str) -> str | None:
    return sha if sha.strip("0") else None
