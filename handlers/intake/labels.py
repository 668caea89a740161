"""Labels as acts. Each is keyed by GitHub's own record of it, so it counts once."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from sqlalchemy import select

from forge.parsers import Json, login, parse_issue
from handlers.intake.effects import Effects
from handlers.repository import Repository
from ledger.audit import THREAD_ENDED, AuditException
from ledger.line import Line
from ledger.queries import change_for
from policies.issues.briefs import (
    HOLD_LABEL,
    ORDER_LABELS,
    PEOPLES_LABELS,
    FrozenIssue,
)
from policies.issues.text import visible_text
from policies.model.github import Issue, IssueEvent
from policies.text.visible import is_invisible

# An issue's time of update and its event's time are each rounded to a second.
SAME_MOMENT = timedelta(seconds=2)


def on_issue(effects: Effects, payload: Json) -> None:
    issue = parse_issue(payload["issue"])
    if on_label(effects, payload, issue.number, issue):
        return
    if payload["action"] in ("closed", "reopened", "deleted", "transferred"):
        with effects.repo.store.read() as db:
            stops = set(db.scalars(select(Line.stop_issue).filter_by(repo=effects.repo.id)))
            if change_for(db, effects.repo.id, issue.number):
                effects.numbers.add(issue.number)
            own = select(AuditException.state).filter_by(repo=effects.repo.id, thread=issue.number)
            exception = db.scalar(own)
        effects.line_concerned = issue.number in stops
        if exception not in (None, "accepted") and payload["action"] != "reopened":
            action, who = payload["action"], login(payload["sender"])
            key = f"{action}:{issue.number}:{effects.received_at.isoformat()}"
            effects.act(THREAD_ENDED, key, who, number=issue.number, action=action)
            effects.trunk_concerned = True


def on_label(effects: Effects, payload: Json, number: int, seen: Issue | None) -> bool:
    """`seen` is the issue as the webhook has it, or None for a pull request."""
    action = payload["action"]
    if action not in ("labeled", "unlabeled"):
        return False
    label = str((payload.get("label") or {}).get("name")).lower()
    if label not in PEOPLES_LABELS:
        return True
    effects.numbers.add(number)
    events = effects.repo.github.issue_events(number)
    wanted = (action, label, login(payload["sender"]))
    matching = [
        event
        for event in events
        if (event.event, event.lower_label, event.actor) == wanted
        and (seen is None or abs(event.created_at - seen.updated_at) <= SAME_MOMENT)
    ]
    recorded = effects.recorded(*map(label_key, matching))
    new = [event for event in matching if label_key(event) not in recorded]
    if seen is None or label not in ORDER_LABELS:
        for event in new:
            _record(effects, number, event, events, None)
    elif new:
        # Of two labellings in one moment, the text that still stands is the later one's.
        current = effects.repo.github.issue(number)
        event = new[-1] if _frozen(current) == _frozen(seen) else new[0]
        _record(effects, number, event, events, current, seen)
    return True


def recover_labels(effects: Effects, number: int) -> None:
    events = effects.repo.github.issue_events(number)
    missed = deciding_events(events)
    recorded = effects.recorded(*map(label_key, missed))
    for event in missed:
        if label_key(event) not in recorded:
            ordered = event.lower_label in ORDER_LABELS
            issue = effects.repo.github.issue(number) if ordered else None
            _record(effects, number, event, events, None if issue and issue.is_pull else issue)
            effects.numbers.add(number)


def deciding_events(events: Sequence[IssueEvent]) -> list[IssueEvent]:
    """The last for each label; and every hold, since one outlasts its removal by a triager."""
    ours = [e for e in events if e.event.endswith("labeled") and e.lower_label in PEOPLES_LABELS]
    last = {event.lower_label: event for event in ours}
    return [e for e in ours if e is last[e.lower_label] or e.lower_label == HOLD_LABEL]


def label_key(event: IssueEvent) -> str:
    return f"label:{event.id}"


def _record(
    effects: Effects,
    number: int,
    event: IssueEvent,
    events: Sequence[IssueEvent],
    current: Issue | None,
    seen: Issue | None = None,
) -> None:
    counts = not event.is_bot and effects.repo.permission(event.actor.lower()).can_write
    data: dict[str, Any] = {"label": event.lower_label, "counts": counts, "bot": event.is_bot}
    data["maintainer"] = counts and effects.repo.permission(event.actor.lower()).can_maintain
    if current and counts and event.event == "labeled":
        data |= _freeze(effects.repo, event, events, current, seen)
    data["event"] = event.id
    effects.act(event.event, label_key(event), event.actor, event.created_at, number=number, **data)


def _freeze(
    repo: Repository,
    event: IssueEvent,
    events: Sequence[IssueEvent],
    current: Issue,
    seen: Issue | None,
) -> dict[str, Any]:
    """The text that the labeller saw, and the issues for which we cannot be sure of it."""
    later = [other for other in events if other.id > event.id]
    doubtful = []
    # A webhook is made a moment after its event, and may have caught an edit too.
    if not seen or _frozen(seen) == _frozen(current):
        edited = repo.github.last_edited_at(current.number)
        tied = not seen and edited == event.created_at
        if tied or (edited and edited > event.created_at) or _has(later, "renamed"):
            doubtful.append(current.number)
    elif seen.updated_at > event.created_at:
        # GitHub dates only the last edit, which hides when an earlier one was made.
        doubtful.append(current.number)
    subs = [sub for sub in repo.github.sub_issues(current.number) if sub.state == "open"]
    foreign = [sub for sub in subs if sub.repository.lower() != repo.name.lower()]
    own = [sub for sub in subs if sub not in foreign]
    if _has(later, "sub_issue_added", "sub_issue_removed"):
        doubtful.append(current.number)
    for sub in own:
        # Read after its text, so that an edit in between is seen.
        edited = repo.github.last_edited_at(sub.number)
        since = [e for e in repo.github.issue_events(sub.number) if e.id > event.id]
        if (
            (edited and edited >= event.created_at)
            or sub.created_at > event.created_at
            or _has(since, "renamed", "parent_issue_added", "reopened")
        ):
            doubtful.append(sub.number)
    return {
        "issue": asdict(_frozen(seen or current)),
        "sub_issues": [asdict(_frozen(sub)) for sub in own],
        "doubtful": sorted(set(doubtful)),
        "foreign": [f"{sub.repository}#{sub.number}" for sub in foreign],
    }


def _frozen(issue: Issue) -> FrozenIssue:
    title = "".join(character for character in issue.title if not is_invisible(character))
    return FrozenIssue(issue.number, title, visible_text(issue.body))


def _has(events: Sequence[IssueEvent], *kinds: str) -> bool:
    return any(event.event in kinds for event in events)
