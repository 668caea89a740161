"""What `decide` gives back."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from policies.evidence.facts import LandingFacts
from policies.model.outputs import AnyOutput
from policies.model.records import ChangeRecord, HeadRecord
from policies.model.snapshot import Snapshot
from policies.model.steps import Step
from policies.rules.blockers import Blocker
from policies.runs.answers import WantedRun

# What a part of the decision can ask for. A time is one at which to look again.
Effect = AnyOutput | WantedRun | datetime


@dataclass(frozen=True)
class Merge:
    """How the line is to land a pull request that nothing blocks."""

    method: str
    route: Literal["direct", "async", "queue"]
    facts: LandingFacts
    # The target's tip, and the tree that the merge must put on it.
    tip: str
    tree: str


@dataclass(frozen=True, kw_only=True)
class Decision:
    # The change as it is to be stored, with its state. None where nothing is stored.
    change: ChangeRecord | None
    new_heads: tuple[HeadRecord, ...] = ()
    # With a step there is nothing below: the job takes it, reads again, and decides again.
    step: Step | None = None
    blockers: tuple[Blocker, ...] = ()
    runs: tuple[WantedRun, ...] = ()
    outputs: tuple[AnyOutput, ...] = ()
    wake_at: datetime | None = None
    merge: Merge | None = None


def take(s: Snapshot, step: Step) -> Decision:
    return Decision(change=s.change, new_heads=_new_heads(s), step=step)


def conclude(
    s: Snapshot,
    effects: Iterable[Effect] = (),
    *,
    blockers: tuple[Blocker, ...] = (),
    merge: Merge | None = None,
    store: bool = True,
) -> Decision:
    effects = list(effects)
    runs = tuple(effect for effect in effects if isinstance(effect, WantedRun))
    times = [effect for effect in effects if isinstance(effect, datetime)]
    return Decision(
        change=s.change if store else None,
        new_heads=_new_heads(s),
        blockers=blockers,
        runs=runs,
        outputs=tuple(e for e in effects if not isinstance(e, WantedRun | datetime)),
        wake_at=min([*times, *(run.not_before for run in runs if run.not_before)], default=None),
        merge=merge,
    )


def _new_heads(s: Snapshot) -> tuple[HeadRecord, ...]:
    return tuple(head for head in s.heads.all if head.id is None)
