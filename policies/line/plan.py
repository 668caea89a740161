"""Which trees to test, and which change lands or leaves next. docs/line.md has the rules."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal, NamedTuple

# A stack of this many is likely to hold a bad change, so it is tried alone on a spare slot, and
# may bring no more than so many changes that never passed into the chain.
LARGE_STACK = 3
MAX_UNTRIED = 10

History = Literal["passed", "untried", "doubted"]
_RANK = {"passed": 0, "untried": 1, "doubted": 2}


class Entrant(NamedTuple):
    number: int
    # None once that has landed.
    parent: int | None = None
    urgent: bool = False
    # It is tested on its own pull request, at the front, with nothing behind it.
    alone: bool = False
    # It was in a tree that passed; or only in a scout's, which failed.
    history: History = "untried"
    # The tree on which its own head serves as its candidate.
    stands_on: str | None = None


class Spot(NamedTuple):
    """A tree to test: the tip with `members`, of which the last was put onto the tree `onto`."""

    members: tuple[int, ...]
    onto: str
    tree: str
    # It only steers the order.
    is_scout: bool = False

    @property
    def number(self) -> int:
        return self.members[-1]


class Result(NamedTuple):
    # `own` is running on the change's own head, which takes none of the line's slots.
    state: Literal["passed", "running", "own"] | None = None
    failures: int = 0

    @property
    def has_failed(self) -> bool:
        return self.failures > 0 and self.state != "passed"


@dataclass(frozen=True)
class Memory:
    """What one plan hands on to the next."""

    chain: Sequence[int] = ()
    # By number, the tree on which each failed.
    suspects: Mapping[int, str] = field(default_factory=dict)
    scouts: Sequence[Spot] = ()


@dataclass(frozen=True)
class Plan:
    memory: Memory
    # Every entrant that can have a place, as it would be given one.
    order: Sequence[int] = ()
    chain: Sequence[Spot] = ()
    suspects: Sequence[Spot] = ()
    # Each run that should be going. Any other is dropped.
    runs: Sequence[Spot] = ()
    # Whose own pull request the line now waits for or merges.
    front: int | None = None
    # It failed too often on the tip itself, and leaves.
    rejected: Spot | None = None
    # By number, the change ahead that it must wait for. None if it does not fit on the tip.
    conflicts: Mapping[int, int | None] = field(default_factory=dict)


# The tree that a change makes of a tree. None if the two conflict.
Put = Callable[[str, int], str | None]


def plan_line(
    entrants: Sequence[Entrant],
    tip: str,
    memory: Memory,
    put: Put,
    result: Callable[[Spot], Result],
    *,
    slots: int,
    retries: int,
) -> Plan:
    """`entrants` are in the order of their arrival, and `tip` is the target's tree."""
    return _Planner(_in_order(entrants), tip, put, result, slots, retries).plan(memory)


def _in_order(entrants: Sequence[Entrant]) -> dict[int, Entrant]:
    """Ancestors first, with their descendants' urgency. One whose parent is absent is left out."""
    by_number = {entrant.number: entrant for entrant in entrants}
    for entrant in entrants:
        parent = by_number.get(entrant.parent or 0) if entrant.urgent else None
        while parent and not parent.urgent:
            by_number[parent.number] = parent._replace(urgent=True)
            parent = by_number.get(parent.parent or 0)
    ordered: dict[int, Entrant] = {}
    children: dict[int, list[Entrant]] = defaultdict(list)
    for entrant in _by_priority(list(by_number.values())):
        if entrant.parent is not None and entrant.parent not in ordered:
            children[entrant.parent].append(entrant)
            continue
        freed = [entrant]
        for one in freed:
            ordered[one.number] = one
            freed += children.pop(one.number, ())
    return ordered


def _by_priority(entrants: Sequence[Entrant]) -> list[Entrant]:
    """One that is tested alone keeps its turn, or those with a better history would starve it."""
    turns = accumulate(int(entrant.alone) for entrant in entrants)
    ranks = {
        entrant: (not entrant.urgent, turn, not entrant.alone, _RANK[entrant.history])
        for entrant, turn in zip(entrants, turns, strict=True)
    }
    return sorted(entrants, key=ranks.__getitem__)


class _Planner:
    def __init__(
        self,
        entrants: Mapping[int, Entrant],
        tip: str,
        put: Put,
        result: Callable[[Spot], Result],
        slots: int,
        retries: int,
    ) -> None:
        self.entrants, self.tip, self.put, self.result = entrants, tip, put, result
        self.slots, self.retries = slots, retries
        self.chain: list[Spot] = []
        self.suspects: dict[int, Spot] = {}
        self.conflicts: dict[int, int | None] = {}
        self.scouts: list[Spot] = []
        # The first that must be tested alone. Nothing is put behind it.
        self.alone: int | None = None
        self.stacks: dict[int, list[int]] = {}
        for number, parent, *_ in entrants.values():
            self.stacks[number] = self.stacks[parent] if parent else []
            self.stacks[number].append(number)

    def plan(self, memory: Memory) -> Plan:
        self.scouts = [scout for scout in memory.scouts if self._is_worth_finishing(scout)]
        self._keep(memory)
        self._cut()
        while not self._fill():
            self._cut()
        self._scout()
        on_tip = [spot for spot in self.suspects.values() if spot.onto == self.tip]
        spent = (spot for spot in on_tip if self.result(spot).failures > self.retries)
        front = None if self._holds_back(on_tip) else self._front()
        # What is running stays, so that no finished part of a run is thrown away for a slot.
        runs = sorted(self._wanted(), key=lambda spot: self.result(spot).state != "running")
        return Plan(
            memory=Memory(
                [spot.number for spot in self.chain] or ([front] if front else []),
                {number: spot.onto for number, spot in self.suspects.items()},
                self.scouts,
            ),
            order=list(self.entrants),
            chain=self.chain,
            suspects=list(self.suspects.values()),
            runs=runs[: self.slots],
            front=front,
            rejected=next(spent, None),
            conflicts=self.conflicts,
        )

    @property
    def top(self) -> str:
        return self.chain[-1].tree if self.chain else self.tip

    @property
    def members(self) -> tuple[int, ...]:
        return self.chain[-1].members if self.chain else ()

    def _keep(self, memory: Memory) -> None:
        """Only an urgent change reorders those that have a place."""
        urgent = [number for number, entrant in self.entrants.items() if entrant.urgent]
        placed = [number for number in memory.chain if number in self.entrants]
        first = [number for number in (*placed, *urgent) if number in urgent]
        for number in dict.fromkeys([*first, *placed]):
            if number not in memory.suspects and (spot := self._next(self.entrants[number])):
                self.chain.append(spot)
        under = {self.tip: (), **{spot.tree: spot.members for spot in self.chain}}
        for number, onto in memory.suspects.items():
            entrant = self.entrants.get(number)
            if entrant and not entrant.alone and onto in under and (tree := self.put(onto, number)):
                spot = Spot((*under[onto], number), onto, tree)
                if entrant.parent in (None, *spot.members) and self.result(spot).has_failed:
                    self.suspects[number] = spot

    def _cut(self) -> None:
        """The first that failed becomes a suspect, unless a later pass makes that look flaky."""
        results = [self.result(spot) for spot in self.chain]
        for at, (spot, result) in enumerate(zip(self.chain, results, strict=True)):
            if not result.has_failed:
                continue
            passed_later = any(later.state == "passed" for later in results[at + 1 :])
            if result.failures > self.retries or not passed_later:
                self.suspects[spot.number] = spot
                del self.chain[at:]
                break
        trees = {self.tip, *(spot.tree for spot in self.chain)}
        self.suspects = {n: spot for n, spot in self.suspects.items() if spot.onto in trees}

    def _fill(self) -> bool:
        """False if it came upon a tree that has failed before."""
        wanted = {spot.tree for spot in self._wanted()}
        ready = {entrant.stands_on: entrant for entrant in reversed([*self.entrants.values()])}
        for entrant in self.entrants.values():
            # One whose own head serves at this very place costs no run, so it goes first.
            while not entrant.urgent and (own := ready.pop(self.top, None)):
                if not own.alone and (spot := self._next(own)):
                    self.chain.append(spot)
            if len(wanted) >= self.slots and not self.scouts:
                break
            if spot := self._next(entrant):
                result = self.result(spot)
                needs_a_slot = result == Result() and spot.tree not in wanted
                if needs_a_slot and (len(wanted) >= self.slots or self._is_too_risky(spot)):
                    continue
                self.chain.append(spot)
                if result.has_failed:
                    return False
                wanted.update([spot.tree] if result.state in (None, "running") else ())
        return True

    def _next(self, entrant: Entrant) -> Spot | None:
        """Its spot at the end of the chain, if it can have that."""
        number, members = entrant.number, self.members
        if self.alone or number in members or number in self.suspects:
            return None
        if entrant.alone:
            self.alone = number if entrant.parent is None else None
            return None
        if entrant.parent is not None and entrant.parent not in members:
            return None
        tree = self.put(self.top, number)
        # A tree that the chain has already would make a candidate with nothing to test.
        if tree is None or tree == self.tip or any(tree == spot.tree for spot in self.chain):
            self.conflicts[number] = self._in_the_way(entrant)
            return None
        self.conflicts.pop(number, None)
        return Spot((*members, number), self.top, tree)

    def _in_the_way(self, entrant: Entrant) -> int | None:
        below = [(None, self.tip)] if entrant.parent is None else []
        after = [(s.number, s.tree) for s in self.chain if entrant.parent in (None, *s.members)]
        for number, tree in (*below, *after):
            if self.put(tree, entrant.number) in (None, tree):
                return number
        return self.chain[-1].number if self.chain else None

    def _is_too_risky(self, spot: Spot) -> bool:
        is_large = len(self.stacks[spot.number]) >= LARGE_STACK
        return is_large and len(self._untried(spot.members)) > MAX_UNTRIED

    def _untried(self, numbers: Sequence[int]) -> list[int]:
        return [n for n in numbers if n in self.entrants and self.entrants[n].history != "passed"]

    def _wanted(self) -> list[Spot]:
        """A suspect is run again once the tree below it has passed."""
        results = {spot.tree: self.result(spot) for spot in self.chain}
        again = [
            spot
            for spot in self.suspects.values()
            if spot.onto == self.tip or results[spot.onto].state == "passed"
            if self.result(spot).failures <= self.retries
        ]
        unknown = (spot for spot in self.chain if results[spot.tree].state in (None, "running"))
        wanted = {spot.tree: spot for spot in (*again, *unknown)}
        return [*wanted.values(), *(scout for scout in self.scouts if scout.tree not in wanted)]

    def _is_worth_finishing(self, scout: Spot) -> bool:
        """Its last member leaves the line with any other that does."""
        is_running = self.result(scout).state == "running" and scout.number in self.entrants
        return is_running and bool(self._untried(scout.members))

    def _scout(self) -> None:
        spare = self.slots - len(self._wanted())
        seen = {number for scout in self.scouts for number in scout.members}
        for number, entrant in self.entrants.items() if not self.alone else ():
            stack = self.stacks[number]
            if spare <= 0:
                return
            if number in seen or entrant.history != "untried" or len(stack) < LARGE_STACK:
                continue
            seen.update(stack)
            if self._is_worth_scouting(stack) and (scout := self._alone_on_the_tip(stack)):
                self.scouts.append(scout)
                spare -= 1

    def _is_worth_scouting(self, stack: Sequence[int]) -> bool:
        """Not if a candidate tells as much: one that holds it, and nothing else that is untried."""
        if any(number in self.suspects or self.entrants[number].alone for number in stack):
            return False
        whole = next((spot for spot in self.chain if set(stack) <= set(spot.members)), None)
        return whole is None or not set(self._untried(whole.members)) <= set(stack)

    def _alone_on_the_tip(self, stack: Sequence[int]) -> Spot | None:
        tree: str | None = self.tip
        for number in stack:
            tree = None if tree is None else self.put(tree, number)
        if tree is None or tree == self.tip or any(tree == spot.tree for spot in self._wanted()):
            return None
        scout = Spot(tuple(stack), self.tip, tree, is_scout=True)
        return scout if self.result(scout) == Result() else None

    def _holds_back(self, suspects: Sequence[Spot]) -> bool:
        """A landing would move the tip from under a suspect, whose retry would then say nothing."""
        first = self.chain[0].number if self.chain else self.alone
        is_urgent = first is not None and self.entrants[first].urgent
        return any(self.entrants[spot.number].urgent or not is_urgent for spot in suspects)

    def _front(self) -> int | None:
        if not self.chain:
            return self.alone
        first = self.chain[0]
        return first.number if self.result(first).state in ("passed", "own") else None
