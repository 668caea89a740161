"""Which pushes put commits that have no statement on a target, or took landed ones off it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import takewhile

from policies.evidence.records import Raised
from policies.model.github import Activity

# How long a merge may wait for its statement, and a push for its place in GitHub's list.
PATIENCE = timedelta(hours=2)
PATIENCE_WITH_THE_LIST = timedelta(minutes=10)
# More at once are the past, which the App is seeing for the first time. Each person's are joined.
MAX_PUSHES_APART = 10
# What was pushed to a branch longer before it became a target is not the App's business.
BEFORE_A_TARGET = timedelta(days=1)
_MERGES = ("pr_merge", "merge_queue_merge")


@dataclass(frozen=True)
class Push:
    # None where GitHub does not list it.
    activity: Activity | None
    # Newest first.
    commits: tuple[str, ...]
    removed: tuple[str, ...] = ()
    # Who pushed the same commits at other times.
    others: tuple[str, ...] = ()

    @property
    def by(self) -> str | None:
        return self.activity.actor if self.activity else None

    @property
    def is_a_merge(self) -> bool:
        return self.activity is not None and self.activity.kind in _MERGES


@dataclass(frozen=True)
class Wait:
    """The tip at which commits began to wait for their statements, and for how long they have."""

    tip: str | None
    length: timedelta

    def still(
        self, added: Sequence[str], waiting: Collection[str], patience: timedelta = PATIENCE
    ) -> set[str]:
        """Patience runs out only with those that were there at the start."""
        is_over = self.length > patience and self.tip in added
        return set(added[added.index(self.tip or "") + 1 :] if is_over else added) & {*waiting}


def last_moves(earlier: Iterable[Raised]) -> tuple[set[str], set[str]]:
    """The commits that a target's exceptions, oldest first, last put on it, and last took off."""
    on: set[str] = set()
    off: set[str] = set()
    for one in earlier:
        # A landing can be judged after it was taken off.
        off.difference_update(() if one.statement else one.commits)
        off.update(one.removed)
        on.update(one.commits)
    return on - off, off


def pushes_of(
    start: str,
    added: Sequence[str],
    bare: Collection[str],
    removed: Sequence[str],
    log: Sequence[Activity],
) -> list[Push]:
    """Oldest first, as `added` is, which follows `start`. GitHub's `log` is newest first."""
    place = {sha: at for at, sha in enumerate(added)}
    brought: dict[str, Activity] = {}
    # The same commits may have come, and gone, before the branch was last at `start`.
    for one in reversed(list(takewhile(lambda one: one.after != start, log))):
        if one.after in place:
            for sha in added[place.get(one.before or "", -1) + 1 : place[one.after] + 1]:
                brought.setdefault(sha, one)
    groups: dict[Activity | None, list[str]] = {}
    rewrite = next((one for one in log if one.before in removed), None)
    if removed:
        groups[rewrite] = []
    for sha in (sha for sha in added if sha in bare):
        groups.setdefault(brought.get(sha), []).append(sha)
    pushers: dict[str | None, set[str]] = defaultdict(set)
    for one in (one for one in log if one.kind not in _MERGES):
        pushers[one.after].add(one.actor)
    return [
        Push(
            one,
            tuple(reversed(commits)),
            tuple(removed) if one == rewrite else (),
            tuple(sorted({who for sha in commits for who in pushers[sha]})),
        )
        for one, commits in groups.items()
    ]


def due_pushes(
    pushes: Sequence[Push], added: Sequence[str], wait: Wait, installed: datetime
) -> tuple[list[Push], list[str]]:
    """Those that are exceptions by now, and as much of `added` as needs no further look."""
    unlisted = [push for push in pushes if push.activity is None]
    merges = [p for p in pushes if p.activity and p.is_a_merge and p.activity.at >= installed]
    waiting = wait.still(added, [sha for push in merges for sha in push.commits])
    waiting |= wait.still(added, [s for p in unlisted for s in p.commits], PATIENCE_WITH_THE_LIST)
    settled = list(takewhile(lambda sha: sha not in waiting, added))
    later = set(added[len(settled) :])
    due = [push for push in pushes if later.isdisjoint(push.commits)]
    if wait.length <= PATIENCE_WITH_THE_LIST and any(push.removed for push in unlisted):
        return [], []
    # A push is raised whole, so none of one that waits may be left behind.
    left = {sha for push in pushes if not later.isdisjoint(push.commits) for sha in push.commits}
    return _joined(due), list(takewhile(lambda sha: sha not in left, settled))


def _joined(pushes: Sequence[Push]) -> list[Push]:
    if len(pushes) <= MAX_PUSHES_APART:
        return list(pushes)
    own: dict[str | None, Push] = {}
    for push in pushes:
        earlier = own.get(push.by, Push(None, ()))
        activity = push.activity and replace(push.activity, kind="push")
        own[push.by] = Push(
            activity,
            push.commits + earlier.commits,
            push.removed + earlier.removed,
            push.others + earlier.others,
        )
    return list(own.values())


def first_watched(own: Sequence[str], log: Sequence[Activity], now: datetime) -> str:
    """Of a new target's first parents, from where it left the trunk to its tip."""
    recent = [one for one in log if now - one.at < BEFORE_A_TARGET]
    if not recent:
        return own[-1]
    return recent[-1].before if recent[-1].before and recent[-1].before in own else own[0]
