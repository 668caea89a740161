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
from policies.model.questions import Question, TrunkRules, Unread
from policies.model.records import (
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
    line: LineRecord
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
    def rules(self) -> BranchRules:
        return self.ask(TrunkRules())[0]

    @property
    def rules_error(self) -> str | None:
        return self.ask(TrunkRules())[1]

    def changing(self, **columns: Unpack[Columns]) -> Self:
        if all(getattr(self.change, name) == value for name, value in columns.items()):
            return self
        return replace(self, change=replace(self.change, **columns))

    def with_head(self, commit: str, base: str, target: str, origin: Origin) -> Self:
        parent = self.change.parent if target != self.repo.trunk else None
        head = HeadRecord(
            id=None,
            commit=commit,
            base=base,
            target=target,
            parent=parent,
            origin=origin,
            at=self.now,
        )
        return replace(self, heads=Heads((*self.heads.all, head)))


def lower(labels: Iterable[str]) -> set[str]:
    return {label.lower() for label in labels}
