"""A node that has a brief to work from."""

from dataclasses import dataclass
from functools import cached_property

from policies.config import Policy
from policies.config.budget import Budget, Limits, narrow
from policies.issues.briefs import Brief, Instruction, Task
from policies.model.records import AttemptRecord
from policies.paths.rules import Radius
from policies.rules.attempts import DEMANDS, Epoch
from policies.text.patterns import PatternError, clean_pattern


@dataclass(frozen=True, kw_only=True)
class Node:
    brief: Brief
    policy: Policy
    epoch: Epoch
    instructions: tuple[Instruction, ...]
    # Those of this generation, oldest first.
    attempts: tuple[AttemptRecord, ...]
    operator_budget: Budget
    inherited_budget: Budget
    # The manifests that a person has allowed to change, and their lock files.
    locked_paths: tuple[str, ...] = ()
    # The requests for changes whose reviewer has approved since.
    withdrawn: frozenset[int] = frozenset()

    def radius(self, task: Task) -> Radius:
        return Radius.parse(self.declared(task), self.policy.components)

    def declared(self, task: Task) -> tuple[str, ...]:
        """The radius as typed, then the paths that were allowed, and the documentation's."""
        own = self.own_radius(task) if self.locked_paths else Radius(())
        more = (path for path in self.locked_paths if not own.covers(path))
        allowed = (f"/{path}" for path in more if _names_itself(path))
        return (*task.radius, *allowed, *self._documentation(task))

    def _documentation(self, task: Task) -> tuple[str, ...]:
        document = self.policy.document if task is self.brief.whole else None
        return tuple(f"/{one}" for one in document.paths) if document else ()

    def builders_radius(self, task: Task) -> Radius:
        """Once people have asked for changes, those may be to the documentation."""
        more = self._documentation(task) if self.demands else ()
        return Radius.parse((*task.radius, *more), self.policy.components)

    @property
    def demands(self) -> list[Instruction]:
        return [one for one in self.instructions if one.name in DEMANDS]

    def own_radius(self, task: Task) -> Radius:
        return Radius.parse(task.radius, self.policy.components)

    @cached_property
    def radii(self) -> dict[int, Radius]:
        return {task.issue.number: self.radius(task) for task in self.brief.tasks}

    def limits(self, task: Task) -> Limits:
        budgets = (self.inherited_budget, self.brief.whole.budget, task.budget)
        return narrow(self.operator_budget, self.policy.budget, *budgets)

    def attempts_of(self, issue: int) -> list[AttemptRecord]:
        return [attempt for attempt in self.attempts if attempt.issue == issue]


def _names_itself(path: str) -> bool:
    """Whether, as a pattern, it is no more than the path."""
    try:
        return "*" not in path and clean_pattern(path) == path
    except PatternError:
        return False
