"""One change and all around it, as `read` found them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self, TypeVar, Unpack, cast

from policies.config.file import PolicyFile
from policies.config.operator import Operator
from policies.model.acts import Acts
from policies.model.github import Issue, Pull
from policies.model.heads import Heads
from policies.model.questions import Question, TargetRules, Unread
from policies.model.records import (
    IDLE,
    AttemptRecord,
    ChangeRecord,
    Columns,
    ContextRecord,
    HeadRecord,
    LineRecord,
    Origin,
    RunRecord,
)
from policies.model.steps import Refusal, Step
from policies.rules.branch_rules import BranchRules
from policies.rules.branches import is_target

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class RepoFacts:
    name: str
    # The default branch's name.
    trunk: str
    # The App's login, in lower case.
    bot: str
    # When the App began to serve it.
    since: datetime
    operator: Operator

    def link(self, *parts: object) -> str | None:
        """To the dashboard, if people can reach it."""
        home = self.operator.public_url
        return home and "/".join([home.rstrip("/"), "r", self.name, *map(str, parts)])


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    now: datetime
    repo: RepoFacts
    # Each branch's tip, and the trunk's policy.
    branches: Mapping[str, str]
    policy_file: PolicyFile
    # A node's issue, unless that is gone; and the pull request, once there is one.
    issue: Issue | None
    pull: Pull | None
    # Deciding works on copies in which this and `heads` are brought up to date.
    change: ChangeRecord
    is_new: bool
    acts: Acts
    heads: Heads
    # By `lands_on`.
    lines: Mapping[str, LineRecord]
    # A node's, oldest first.
    attempts: tuple[AttemptRecord, ...]
    runs: tuple[RunRecord, ...]
    contexts: tuple[ContextRecord, ...]
    # The digest of each output, by key.
    written: Mapping[str, str | None]
    answers: Mapping[Question[object], object]
    # The steps that this pass has taken, each with its refusal if it had one.
    taken: tuple[tuple[Step, Refusal | None], ...]

    def ask(self, question: Question[T]) -> T:
        if question not in self.answers:
            raise Unread(question)
        return cast(T, self.answers[question])

    def refusal_of(self, step: Step) -> Refusal | None:
        return next((refusal for taken, refusal in self.taken if taken == step), None)

    @property
    def trunk_tip(self) -> str:
        return self.branches[self.repo.trunk]

    @property
    def target(self) -> str:
        """The branch that the change is to land on in the end."""
        return self.change.lands_on if self.change.lands_on in self.branches else self.repo.trunk

    @property
    def target_tip(self) -> str:
        return self.branches[self.target]

    @property
    def line(self) -> LineRecord:
        return self.lines.get(self.change.lands_on, IDLE)

    def is_target(self, branch: str) -> bool:
        return is_target(branch, self.repo.trunk, self.policy_file.policy)

    def landing_on(self, target: str) -> Self:
        """The trunk is stored as the empty name, so that renaming it changes nothing."""
        return self.changing(lands_on="" if target == self.repo.trunk else target)

    @property
    def rules(self) -> BranchRules:
        return self.ask(TargetRules(self.target))[0]

    @property
    def rules_error(self) -> str | None:
        return self.ask(TargetRules(self.target))[1]

    def changing(self, **columns: Unpack[Columns]) -> Self:
        if all(getattr(self.change, name) == value for name, value in columns.items()):
            return self
        return replace(self, change=replace(self.change, **columns))

    def with_head(self, commit: str, base: str, target: str, origin: Origin) -> Self:
        parent = self.change.parent if target != self.target else None
        head = HeadRecord(
            id=None,
            commit=commit,
            base=base,
            target=target,
            lands_on=self.change.lands_on,
            parent=parent,
            origin=origin,
            at=self.now,
        )
        return replace(self, heads=Heads((*self.heads.all, head)))


def lower(labels: Iterable[str]) -> set[str]:
    return {label.lower() for label in labels}
