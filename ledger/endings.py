"""How each change ended, in rows narrow enough to search and plot a year of them at once."""

from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import Index, delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from ledger.base import Base
from ledger.line import Landing
from ledger.work import Change
from policies.model.records import ENDED

# On a target: by the App, as tested or not; by someone else, through the gates or around them; or
# not compared yet. Then: merged where or when the App judges nothing; and never merged.
Outcome = Literal["landed", "mismatch", "by-hand", "around", "unchecked", "elsewhere", "closed"]
ON_A_TARGET: tuple[Outcome, ...] = ("landed", "mismatch", "by-hand", "around", "unchecked")


class Ending(Base):
    """By the change's job and the line's. It follows from the change's row and its landing."""

    __tablename__ = "endings"
    __table_args__ = (
        Index("endings_by_time", "at", "repo", "number", "outcome", "is_node"),
        Index("endings_by_day", "day", "is_node", "repo", "seconds"),
    )
    repo: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    pull: Mapped[int | None]
    is_node: Mapped[bool]
    outcome: Mapped[str]
    at: Mapped[datetime]
    # The ordinal of its date in UTC, by which a plot groups a year without sorting it.
    day: Mapped[int]
    # How long it took to reach a target.
    seconds: Mapped[int | None]
    # The branch that it was merged into, and the change whose branch that was.
    target: Mapped[str | None]
    parent: Mapped[int | None]
    commit: Mapped[str | None]
    merged_by: Mapped[str | None]
    asked_by: Mapped[list[str]]
    approved_by: Mapped[list[str]]
    failed_gates: Mapped[list[str]]
    title: Mapped[str]
    # What a search looks in, and the logins between spaces. Both are case-folded here, since
    # neither database folds more than ASCII everywhere.
    words: Mapped[str]
    people: Mapped[str]


def note_ending(db: Session, change: Change) -> None:
    own = {"repo": change.repo, "number": change.number}
    if change.state not in ENDED:
        db.execute(delete(Ending).filter_by(**own))
        return
    landings = select(Landing).filter_by(repo=change.repo, pull=change.pull)
    done = landings.where(Landing.commit.is_not(None), Landing.state != "refused")
    landing = db.scalar(done.order_by(Landing.id.desc()).limit(1))
    db.merge(Ending(**ending_of(change, landing if change.state == "landed" else None)))


def ending_of(change: Any, landing: Any) -> dict[str, Any]:
    """Its columns, from rows of `changes` and `landings`."""
    facts, outcome = (landing or change).facts, _outcome(change, landing)
    at = change.merged_at or (landing and landing.ended_at) or change.updated_at
    timed = outcome in ON_A_TARGET and change.began_at
    asked_by = list(facts.get("requested_by") or change.notes.get("asked_by", ()))
    approved_by = [approval["login"] for approval in facts.get("approvals", ())]
    commit, merged_by = (landing.commit, landing.merged_by) if landing else (None, None)
    people = dict.fromkeys(filter(None, (*asked_by, *approved_by, merged_by)))
    words = (change.title, change.branch, change.target, commit, *people)
    return {
        "repo": change.repo,
        "number": change.number,
        "pull": change.pull,
        "is_node": change.is_node,
        "outcome": outcome,
        "at": at,
        "day": at.astimezone(UTC).toordinal(),
        "seconds": max(0, int((at - change.began_at).total_seconds())) if timed else None,
        "target": change.target,
        "parent": change.parent,
        "commit": commit,
        "merged_by": merged_by,
        "asked_by": asked_by,
        "approved_by": approved_by,
        "failed_gates": list(facts.get("failed_gates", ())) if outcome == "around" else [],
        "title": change.title,
        "words": " ".join(filter(None, words)).casefold(),
        "people": f" {' '.join(people)} ".casefold(),
    }


def _outcome(change: Any, landing: Any) -> Outcome:
    if change.state != "landed":
        return "closed"
    if landing is None:
        return "unchecked" if change.needs_landing else "elsewhere"
    if landing.state == "observed":
        return "around" if landing.facts.get("failed_gates") else "by-hand"
    return "landed" if landing.state == "verified" else "mismatch"
