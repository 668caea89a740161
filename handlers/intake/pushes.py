"""Pushes as acts: the only record of who put a commit on a branch."""

from collections.abc import Sequence

from sqlalchemy import select

from forge.parsers import Json, is_bot, login
from handlers.intake.effects import Effects
from ledger.audit import FORCE_PUSH, Watched
from ledger.line import Line
from ledger.queries import change_for, changes_where, codes
from ledger.work import Act, Change
from policies.model.github import Pull

BRANCH = "refs/heads/"


def on_push(effects: Effects, payload: Json) -> None:
    repo = effects.repo
    if not payload["ref"].startswith(BRANCH):
        return
    branch = payload["ref"].removeprefix(BRANCH)
    after = _commit(payload["after"])
    if payload.get("forced") and after:
        _record_rewrite(effects, payload, branch)
    if branch == repo.trunk:
        effects.trunk_moved = True
        return
    with repo.store.read() as db:
        is_target = db.get(Line, (repo.id, branch)) is not None
        effects.trunk_concerned |= db.get(Watched, (repo.id, branch)) is not None
        owners = changes_where(db, repo.id, branch=branch)
        children = changes_where(db, repo.id, target=branch)
    by_app = login(payload["sender"]).lower() == repo.bot
    live = [row for row in owners if row.state != "landed"]
    woken = [row.number for row in live if _is_news(row, after, by_app=by_app)]
    effects.numbers.update(woken)
    if after and (owners or not by_app):
        record_push(effects, payload, _commit(payload["before"]), after, branch=branch, woken=woken)
    effects.line_concerned |= is_target
    # A live owner's job tells its children itself, and a line those that are in it.
    if not live or not after:
        waiting = (row for row in children if not (after and is_target and row.eligible_at))
        effects.numbers.update(row.number for row in waiting if row.state != "landed")


def _record_rewrite(effects: Effects, payload: Json, branch: str) -> None:
    """Of a target. Git alone would not show what came and went between two looks."""
    repo, actor = effects.repo, login(payload["sender"])
    with repo.store.read() as db:
        is_watched = db.get(Watched, (repo.id, "" if branch == repo.trunk else branch)) is not None
    if is_watched:
        moved = {"before": payload["before"], "after": payload["after"]}
        key = f"forced:{_key(branch, moved['before'], moved['after'], actor)}"
        effects.act(FORCE_PUSH, key, actor, target=branch, **moved)


def record_push(
    effects: Effects,
    payload: Json,
    before: str | None,
    after: str,
    *,
    branch: str | None = None,
    number: int | None = None,
    woken: Sequence[int] = (),
) -> None:
    actor = login(payload["sender"])
    effects.act(
        "push",
        _key(branch or number, before, after, actor),
        actor,
        branch=branch,
        number=number,
        before=before,
        after=after,
        bot=is_bot(payload["sender"]),
        woken=list(woken),
    )


def repeats_a_push(effects: Effects, payload: Json, pull: Pull) -> bool:
    """GitHub tells of a push twice, and a second pass would double its cost in requests."""
    if payload["action"] != "synchronize" or pull.is_fork:
        return False
    key = _key(pull.head_ref, payload["before"], payload["after"], login(payload["sender"]))
    with effects.repo.store.read() as db:
        act = db.scalar(select(Act).filter_by(repo=effects.repo.id, key=key))
        row = change_for(db, effects.repo.id, pull.number)
    return act is not None and row is not None and row.number in act.data["woken"]


def _is_news(row: Change, after: str | None, *, by_app: bool) -> bool:
    if after is None:
        return True
    if by_app:
        return after not in (row.head, row.pushing)
    # Even if the job has seen the commit, who pushed it can release a node or settle a doubt.
    return row.is_node or after != row.head or "pushers-unknown" in codes(row)


def _key(where: str | int | None, before: str | None, after: str, actor: str) -> str:
    return f"push:{where}:{before}:{after}:{actor}"


def _commit(sha: str) -> str | None:
    return sha if sha.strip("0") else None
