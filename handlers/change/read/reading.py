"""What one pass has read of a change: GitHub once, and the store after each step."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from sqlalchemy import select

from forge.errors import NotFound
from forge.parsers import BOT_SUFFIX
from handlers.change.read import records
from handlers.change.read.github import ask_github, others_only
from handlers.change.read.graph import MirrorGraph
from handlers.change.read.store import ask_store
from handlers.repository import Repository
from ledger.base import now
from ledger.line import Candidate, Port
from ledger.queries import change_for, changes_where
from policies.issues.briefs import node_branch
from policies.landing.advice import ROLE_OF
from policies.landing.replies import replies_on_a_candidate
from policies.model.github import IssueEvent, Overview
from policies.model.graph import Graph
from policies.model.outputs import AnyOutput, Wake
from policies.model.questions import (
    AddressesOf,
    ChecksOn,
    OfStore,
    Question,
    ReviewsOf,
    TimelineOf,
    Unread,
)
from policies.model.records import IDLE, ChangeRecord
from policies.model.snapshot import Snapshot
from policies.model.steps import OpenPull, PushCommits, Refusal, ReopenPull, Retarget, Step, Taken

T = TypeVar("T")


class Reading:
    def __init__(
        self, repo: Repository, change: ChangeRecord, found: Overview | None, started: datetime
    ) -> None:
        self.started = started
        self._repo, self._blank = repo, change
        self._git = MirrorGraph(repo.git, repo)
        self._branches = dict(repo.branches)
        self._issue = _or_none(repo.github.issue, change.number) if change.is_node else None
        if change.is_node and (number := self._nodes_pull()):
            found = _overview(repo, number, change)
        self._pull = found.pull if found else None
        self._acts = records.read_acts(repo, self._with_pull(change))
        self._answers = _answers_in(repo, found) if found else {}
        self._taken: list[tuple[Step, Refusal | None]] = []
        self.refresh()

    @classmethod
    def begin(
        cls, repo: Repository, number: int, *, to_merge: bool = False
    ) -> "Reading | Sequence[AnyOutput]":
        """Where there is no change to read, what is to be done about this number instead."""
        started, stored = now(), records.stored_change(repo, number)
        if stored is None and (instead := _without_reading(repo, number)) is not None:
            return instead
        if repo.tip(repo.trunk) is None:
            return []
        is_node = stored is not None and stored.is_node
        found = (
            None if is_node else _or_none(lambda n: _overview(repo, n, stored, to_merge), number)
        )
        pull = found.pull if found else None
        # Even with no node on record, an agent's work is never taken for a person's.
        if pull and stored is None and not pull.is_fork and pull.author.lower() == repo.bot:
            with repo.store.read() as db:
                nodes = changes_where(db, repo.id, branch=pull.head_ref, is_node=True)
                port = db.scalar(select(Port.act).filter_by(repo=repo.id, branch=pull.head_ref))
            if port is None:
                return [Wake(node.number) for node in nodes]
        branch = node_branch(number) if pull is None else None if pull.is_fork else pull.head_ref
        change = stored or records.new_change(repo, number, pull is None, branch)
        return cls(repo, change, found, started)

    def evaluate(self, rule: Callable[[Snapshot, Graph], T]) -> T:
        """What a pure function makes of the snapshot, once that has all that it asks for."""
        while True:
            try:
                return rule(
                    replace(self._snapshot, now=now(), answers=dict(self._answers)), self._git
                )
            except Unread as unread:
                ask = ask_store if isinstance(unread.question, OfStore) else ask_github
                self._answers[unread.question] = ask(self._repo, unread.question)

    def has_taken(self, step: Step) -> bool:
        return any(step == taken for taken, _ in self._taken)

    def follow(self, step: Step, taken: Taken) -> None:
        """Takes in what a step has changed, without asking GitHub what we know already."""
        self._taken.append((step, taken.refusal))
        self._pull = taken.pull or self._pull
        self._branches |= taken.tips
        if taken.pull and isinstance(step, OpenPull):
            self._answers[ReviewsOf(taken.pull.number)] = []
        elif self._pull and isinstance(step, PushCommits | Retarget) and self._dismisses():
            self._answers.pop(ReviewsOf(self._pull.number), None)
        if self._pull and isinstance(step, Retarget | ReopenPull):
            known = self._answers.pop(timeline := TimelineOf(self._pull.number), None)
            if isinstance(step, Retarget) and taken.pull and isinstance(known, list):
                at, bot = taken.pull.updated_at, self._repo.bot
                move = IssueEvent(0, "base_ref_changed", bot, True, None, None, at)
                self._answers[timeline] = [*known, move]
        if isinstance(step, PushCommits):
            # Nothing can have reported yet, and whatever does will wake us.
            self._answers |= {ChecksOn(tip): [] for tip in taken.tips.values()}
        self.refresh()

    def refresh(self) -> None:
        """Reads the store again."""
        repo, number = self._repo, self._blank.number
        self._answers = {q: a for q, a in self._answers.items() if not isinstance(q, OfStore)}
        stored = records.stored_change(repo, number)
        change = self._with_pull(stored or self._blank)
        has_runs = change.is_node or self._acts.commands(*ROLE_OF)
        with repo.store.read() as db:
            self._snapshot = Snapshot(
                now=now(),
                repo=repo.facts,
                branches=dict(self._branches),
                policy_file=repo.policy_at(self._branches[repo.trunk]),
                issue=self._issue,
                pull=self._pull,
                change=change,
                is_new=stored is None,
                acts=self._acts,
                heads=records.read_heads(db, repo.id, number),
                lines=records.read_lines(db, repo.id),
                attempts=records.read_attempts(db, repo.id, number) if change.is_node else (),
                runs=records.read_runs(db, repo.id, number) if has_runs else (),
                contexts=records.read_contexts(db, repo.id, number) if change.is_node else (),
                written=records.read_written(db, repo.id, number),
                answers={},
                taken=tuple(self._taken),
            )

    def _dismisses(self) -> bool:
        return self.evaluate(lambda s, _: s.rules.dismiss_stale_approvals)

    def _with_pull(self, change: ChangeRecord) -> ChangeRecord:
        return replace(change, pull=self._pull.number) if self._pull else change

    def _nodes_pull(self) -> int | None:
        repo, number, branch = self._repo, self._blank.pull, self._blank.branch
        if number is None and branch in self._branches:
            # It may have been opened just before a crash.
            listed = repo.github.pulls("all", head=branch)
            number = max((p.number for p in listed if p.author.lower() == repo.bot), default=None)
        return number


def _without_reading(repo: Repository, number: int) -> Sequence[AnyOutput] | None:
    """For a node's pull request, and for a candidate's."""
    with repo.store.read() as db:
        owner = change_for(db, repo.id, number)
        candidate = db.scalar(select(Candidate.id).filter_by(repo=repo.id, pull=number).limit(1))
    if candidate:
        acts = records.read_acts(repo, records.new_change(repo, number, False, None))
        return list(replies_on_a_candidate(number, acts))
    return [Wake(owner.number)] if owner and owner.pull == number else None


def _overview(
    repo: Repository, number: int, stored: ChangeRecord | None, to_merge: bool = False
) -> Overview:
    """With the checks of the commit that its tree passed on, if that is likely to be another."""
    if stored is None:
        return repo.github.overview(number)
    with repo.store.read() as db:
        place = records.read_lines(db, repo.id).get(stored.lands_on, IDLE).place_of(stored.number)
    own = stored.in_line.own_runs
    earlier = own.commit if own and own.commit != stored.head else None
    return repo.github.overview(
        number, place.commit if place and place.pull else earlier, to_merge=to_merge
    )


def _answers_in(repo: Repository, found: Overview) -> dict[Question[object], object]:
    number = found.pull.number
    answers: dict[Question[object], object] = {
        ReviewsOf(number): found.reviews,
        TimelineOf(number): found.events,
        **{ChecksOn(commit): others_only(repo, its) for commit, its in found.checks.items()},
    }
    opener = found.pull.author
    # GraphQL names no account for a bot's commits.
    if found.authors is not None and not opener.endswith(BOT_SUFFIX):
        own = {address for login, address in found.authors if login == opener}
        answers[AddressesOf(number, opener)] = own
    return {question: answer for question, answer in answers.items() if answer is not None}


def _or_none(read: Callable[[int], T], number: int) -> T | None:
    try:
        return read(number)
    except NotFound:
        return None
