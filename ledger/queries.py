"""Questions about changes that several jobs ask."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from ledger.work import Act, Attempt, Change, CheckHint
from policies.model.line import Freeze
from policies.model.records import ENDED

# The number under which a freeze and its end are on record.
WHOLE_REPOSITORY = 0
# The branch under which edits of GitHub's rules are.
ANY_BRANCH = ""


def live_changes(db: Session, repo: int) -> list[Change]:
    query = select(Change).filter_by(repo=repo).where(Change.state.not_in(ENDED))
    return list(db.scalars(query.order_by(Change.number)))


def change_for(db: Session, repo: int, number: int) -> Change | None:
    """The change that an issue, a sub-issue or a pull request belongs to."""
    if row := db.get(Change, (repo, number)):
        return row
    if row := db.scalar(select(Change).filter_by(repo=repo, pull=number)):
        return row
    attempts = select(Attempt.node).filter_by(repo=repo, issue=number).order_by(Attempt.id.desc())
    node = db.scalar(attempts.limit(1))
    return None if node is None else db.get(Change, (repo, node))


def changes_where(db: Session, repo: int, **columns: object) -> list[Change]:
    return list(db.scalars(select(Change).filter_by(repo=repo, **columns).order_by(Change.number)))


def ancestors(db: Session, repo: int, parent: int | None) -> list[Change]:
    """From `parent` to the root. A cycle is gone round once."""
    found: dict[int, Change] = {}
    while parent is not None and parent not in found and (row := db.get(Change, (repo, parent))):
        found[parent], parent = row, row.parent
    return list(found.values())


def descendants(db: Session, repo: int, number: int) -> list[Change]:
    found: dict[int, Change] = {}
    level = [number]
    while level:
        rows = db.scalars(select(Change).filter_by(repo=repo).where(Change.parent.in_(level)))
        new = {row.number: row for row in rows if row.number != number and row.number not in found}
        found |= new
        level = list(new)
    return list(found.values())


def stack_of(db: Session, change: Change) -> list[Change]:
    """Every member that has a pull request, each after its parent.

    One that was given up stays while others need it.
    """
    root = ([change, *ancestors(db, change.repo, change.parent)])[-1]
    members = {row.number: row for row in [root, *descendants(db, change.repo, root.number)]}
    members[change.number] = change
    kept = {number for number, row in members.items() if row.state != "aborted"}
    while needed := {members[number].parent for number in kept} & members.keys() - kept:
        kept |= {number for number in needed if number}
    # Numbers alone will not do: a child can be opened before its parent.
    depths: dict[int | None, int] = {}
    for number, row in members.items():  # found level by level
        depths[number] = depths.get(row.parent, 0) + 1
    shown = [row for row in members.values() if row.pull and row.number in kept]
    return sorted(shown, key=lambda row: (depths[row.number], row.number))


def codes(change: Change) -> frozenset[str]:
    return frozenset(blocker["code"] for blocker in change.blockers)


def recorded_acts(db: Session, repo: int, keys: Collection[str]) -> set[str]:
    return set(db.scalars(select(Act.key).filter_by(repo=repo).where(Act.key.in_(keys))))


def check_hints(db: Session, repo: int, head: str) -> list[CheckHint]:
    return list(db.scalars(select(CheckHint).filter_by(repo=repo, head=head)))


def freeze_in_force(db: Session, repo: int, at: datetime | None = None) -> Freeze | None:
    """GitHub's times are whole seconds. Within one, its ids give the order."""
    acts = db.scalars(select(Act).filter_by(repo=repo, number=WHOLE_REPOSITORY))
    given = (act for act in acts if at is None or act.at <= at)
    last = max(given, key=lambda act: (act.at, act.data["event"]), default=None)
    if last is None or last.kind != "freeze":
        return None
    return Freeze(last.actor, last.data["reason"], last.data["where"])
