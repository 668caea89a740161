"""A snapshot as things stood when someone else merged. The App may look much later.

GitHub's times are whole seconds. What was done in the merge's own second came before it, unless
the ids of events say otherwise.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from policies.issues.briefs import HOLD_LABEL, URGENT_LABEL
from policies.model import questions as q
from policies.model.acts import Acts, AnyAct, CommandAct, LabelAct, ReviewAct
from policies.model.github import Activity, Deployment, IssueEvent, Pull, Review
from policies.model.records import ChangeRecord
from policies.model.snapshot import Snapshot, lower
from policies.rules.earlier_checks import as_they_stood, may_have_changed

_GATING_LABELS = (HOLD_LABEL, URGENT_LABEL)


def as_at_the_merge(s: Snapshot, pull: Pull) -> tuple[Snapshot, Pull, bool]:
    """Also gives its pull request, and whether that has the description that it had then."""
    if pull.merged_at is None:
        return s, pull, True
    past = _Past(s, pull.number, pull.merged_at)
    # A node's blast radius is not read from its description.
    body = pull.body if s.change.is_node else s.ask(q.DescriptionAt(pull.number, past.at))
    titles = (e.was for e in past.events_since(pull.number) if e.event == "renamed" and e.was)
    pull = replace(
        pull,
        title=next(titles, pull.title),
        body=pull.body if body is None else body,
        labels=past.labels(pull.number, pull.labels),
    )
    issue = s.issue and replace(s.issue, labels=past.labels(s.issue.number, s.issue.labels))
    runs = tuple(run for run in s.runs if not past.is_later(run.ended_at))
    then = replace(s, pull=pull, issue=issue, acts=past.acts(), runs=runs, answers=past)
    return then, pull, body is not None


@dataclass(frozen=True, eq=False)
class _Past(Mapping[q.Question[object], object]):
    """The answers of that moment, made from those of the present as they are asked for."""

    s: Snapshot
    pull: int
    at: datetime

    def __iter__(self) -> Iterator[q.Question[object]]:
        return iter(self.s.answers)

    def __len__(self) -> int:
        return len(self.s.answers)

    def __getitem__(self, question: q.Question[object]) -> object:
        ask = self.s.ask
        match question:
            case q.ReviewsOf(number):
                return self._reviews(number)
            case q.ChecksOn(commit):
                present = ask(question)
                if not may_have_changed(present, self.at):
                    return present
                return as_they_stood(ask(q.EveryCheckOn(commit)), self.at)
            case q.FreezeInForce():
                return ask(q.FreezeInForce(self.at))
            case q.UnresolvedThreads(number):
                return ask(q.UnresolvedThreads(number, self.at))
            case q.DeploymentsOf():
                return list(map(self._deployment, ask(question)))
            case q.Descendants():
                return list(map(self._descendant, ask(question)))
            case q.ActivityOn():
                pushes = ask(question)
                return pushes and list(filter(self._came_before, pushes))
        return ask(question)

    def is_later(self, time: datetime | None) -> bool:
        return time is not None and time.replace(microsecond=0) > self.at

    def events_since(self, number: int) -> list[IssueEvent]:
        return [event for event in self.s.ask(q.EventsOf(number)) if self._follows(event)]

    def labels(self, number: int, present: tuple[str, ...]) -> tuple[str, ...]:
        labels = lower(present)
        for event in reversed(self.events_since(number)):
            if event.event == "labeled":
                labels.discard(event.lower_label)
            elif event.event == "unlabeled":
                labels.add(event.lower_label)
        return tuple(sorted(labels))

    def acts(self) -> Acts:
        """Holds and urgency follow GitHub's list, since their webhooks may be yet to come."""
        numbers = [one.number for one in (self.s.issue, self.s.pull) if one]
        listed = [
            (self._labelling(number, event), self._follows(event))
            for number in numbers
            for event in self.s.ask(q.EventsOf(number))
            if event.event.endswith("labeled") and event.lower_label in _GATING_LABELS
        ]
        known = {act.key for act, _ in listed}
        acts = [act for act in self.s.acts.all if act.key not in known and self._was_done(act)]
        acts += [act for act, follows in listed if not follows]
        return Acts(tuple(sorted(acts, key=lambda act: act.at)))

    @cached_property
    def _merge_event(self) -> int | None:
        return next((e.id for e in self.s.ask(q.EventsOf(self.pull)) if e.event == "merged"), None)

    def _follows(self, event: IssueEvent) -> bool:
        return (event.created_at, event.id) > (self.at, self._merge_event or event.id)

    def _was_done(self, act: AnyAct) -> bool:
        """A push or a button bears only the time at which we heard of it. An order stays."""
        is_timed = (
            isinstance(act, ReviewAct)
            or (isinstance(act, CommandAct) and act.comment is not None)
            or (isinstance(act, LabelAct) and act.label in _GATING_LABELS)
        )
        return not (is_timed and self.is_later(act.at))

    def _labelling(self, number: int, event: IssueEvent) -> LabelAct:
        actor, added = event.actor.lower(), event.event == "labeled"
        for act in self.s.acts.labellings(number, [event.lower_label]):
            if (act.actor, act.added, act.at) == (actor, added, event.created_at):
                return act
        permission = None if event.is_bot else self.s.ask(q.PermissionOf(actor))
        return LabelAct(
            id=0,
            key="",
            actor=actor,
            at=event.created_at,
            received_at=self.s.now,
            number=number,
            label=event.lower_label,
            added=added,
            counts=bool(permission and permission.can_write),
            by_maintainer=bool(permission and permission.can_maintain),
            by_bot=event.is_bot,
            order=None,
            doubtful=(),
            foreign=(),
        )

    def _reviews(self, number: int) -> list[Review]:
        dismissals = (e for e in self.events_since(number) if e.event == "review_dismissed")
        states = {event.review: event.was.upper() for event in dismissals if event.was}
        return [
            replace(review, state=states.get(review.id, review.state))
            for review in self.s.ask(q.ReviewsOf(number))
            if not self.is_later(review.submitted_at)
        ]

    def _deployment(self, one: Deployment) -> Deployment:
        if one.succeeded_at is None:
            return one
        return replace(one, state="pending" if self.is_later(one.succeeded_at) else "success")

    def _descendant(self, one: ChangeRecord) -> ChangeRecord:
        """One that was made urgent only afterwards took nothing through a freeze."""
        numbers = {one.number, one.pull or one.number} if one.in_line.urgent else set()
        firsts = (
            next((e.event for e in self.events_since(n) if e.lower_label == URGENT_LABEL), None)
            for n in numbers
        )
        return replace(one, entry={**one.entry, "urgent": None}) if "labeled" in firsts else one

    def _came_before(self, push: Activity) -> bool:
        """A branch is often deleted in the second in which it was merged."""
        return push.at < self.at if push.kind == "branch_deletion" else not self.is_later(push.at)
