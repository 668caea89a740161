"""Trees are strings here: the letters of the changes in them, in order. `a` is change 1."""

import random

import pytest

from policies.line.plan import Entrant, Memory, Result, plan_line

PASSED, RUNNING, OWN = Result("passed"), Result("running"), Result("own")
FAILED, FAILED_TWICE = Result(None, 1), Result(None, 2)
A, B, C, D = (Entrant(number) for number in (1, 2, 3, 4))


def letter(number):
    return chr(ord("a") + number - 1)


def plan(entrants, results=None, chain=(), suspects=None, tip="", clash=(), slots=5, retries=1):
    def put(tree, number):
        if any(letter(number) == one and other in tree for one, other in clash):
            return None
        return "".join(sorted({*tree, letter(number)}))

    def result(spot):
        return (results or {}).get(spot.tree, Result())

    memory = Memory(chain, suspects or {})
    return plan_line(entrants, tip, memory, put, result, slots=slots, retries=retries)


def stack(*numbers, **more):
    return [
        Entrant(n, parent, **more) for parent, n in zip((None, *numbers), numbers, strict=False)
    ]


# Each with the trees that are to run, and the front.
CASES = {
    "each is tested on top of those before it": (plan([A, B, C]), ["a", "ab", "abc"], None),
    "slots cap the runs": (plan([A, B, C], slots=2), ["a", "ab"], None),
    "a pass frees its slot": (plan([A, B, C], {"ab": PASSED}, slots=2), ["a", "abc"], None),
    "the first lands once its own tree has passed": (plan([A, B], {"a": PASSED}), ["ab"], 1),
    "a later pass lands nothing": (plan([A, B], {"ab": PASSED}), ["a"], None),
    "a head's own run takes no slot": (plan([A, B], {"a": OWN}, slots=1), ["ab"], 1),
    "a parent goes before its child": (plan([Entrant(1, 2), B]), ["b", "ab"], None),
    "a child waits for an absent parent": (plan([Entrant(1, 9), B]), ["b"], None),
    "those that have started keep their order": (plan([A, B], chain=[2]), ["b", "ab"], None),
    "what has passed goes first": (plan([A, Entrant(2, history="passed")]), ["b", "ab"], None),
    "so does a head that serves": (plan([A, Entrant(2, stands_on="")], {"b": PASSED}), ["ab"], 2),
    "a failed scout's go last": (plan([Entrant(1, history="doubted"), B]), ["b", "ab"], None),
    "urgent goes before those that have started": (
        plan([A, B, Entrant(3, 2, urgent=True)], chain=[1, 2]), ["b", "bc", "abc"], None
    ),
    "those behind a suspect are tested without it": (
        plan([A, B, C], {"ab": FAILED}, [1, 2, 3]), ["a", "ac"], None
    ),
    "a suspect's descendants wait": (plan(stack(1, 2), {"a": FAILED}, [1, 2]), ["a"], None),
    "a suspect is run again once the one before has passed": (
        plan([A, B], {"a": PASSED, "ab": FAILED}, [1, 2]), ["ab"], 1
    ),
    "nothing lands while a suspect is run on the tip": (
        plan([A, B], {"a": FAILED, "b": PASSED}, [2], {1: ""}), ["a"], None
    ),
    "but what is urgent does": (
        plan([A, Entrant(2, urgent=True)], {"a": FAILED, "b": PASSED}, [2], {1: ""}), ["a"], 2
    ),
    "a later pass has a failure run again in place": (
        plan([A, B], {"a": FAILED, "ab": PASSED}, [1, 2]), ["a"], None
    ),
    "suspicion goes with the candidate before it": (
        plan([B], {"ab": FAILED}, [1], {2: "a"}), ["b"], None
    ),
    "one that is tested alone has nothing behind it": (plan([Entrant(1, alone=True), B]), [], 1),
    "and waits for those before it": (plan([A, Entrant(2, alone=True), C]), ["a"], None),
    "and for no later one": (plan([Entrant(1, alone=True), Entrant(2, history="passed")]), [], 1),
    "as a child it holds nobody up": (plan([A, Entrant(2, 1, alone=True), C]), ["a", "ac"], None),
    "a spare slot scouts a large stack": (
        plan([A, *stack(2, 3, 4)]), ["a", "ab", "abc", "abcd", "bcd"], None
    ),
    "unless its candidates tell as much": (plan(stack(1, 2, 3)), ["a", "ab", "abc"], None),
}  # fmt: skip


@pytest.mark.parametrize(("found", "runs", "front"), CASES.values(), ids=CASES)
def test_what_runs_and_what_lands(found, runs, front):
    assert ([spot.tree for spot in found.runs], found.front, found.rejected) == (runs, front, None)


@pytest.mark.parametrize(
    ("found", "leaves"),
    [
        (plan([A], {"a": FAILED_TWICE}, [1]), True),
        (plan([A], {"a": FAILED}, [1], retries=0), True),
        (plan([A], {"a": FAILED_TWICE}, [1], retries=2), False),
        (plan([A, B], {"a": FAILED_TWICE, "ab": PASSED}, [1, 2]), True),
        (plan([A, B], {"a": RUNNING, "ab": FAILED_TWICE}, [1, 2]), False),
        (plan([B], {"ab": FAILED_TWICE}, [1], {2: "a"}, tip="a"), True),
    ],
)
def test_a_change_leaves_only_when_it_has_failed_too_often_on_the_tip(found, leaves):
    assert (found.rejected is not None) == leaves


def test_a_conflict_names_the_change_ahead_or_else_the_tip():
    found = plan([A, B, C, D], tip="z", clash=[("c", "a"), ("d", "z")])

    assert (found.conflicts, found.memory.chain) == ({3: 1, 4: None}, [1, 2])


def test_a_large_stack_brings_at_most_ten_untried_changes_into_the_chain():
    untried, proven = stack(*range(1, 21)), stack(*range(1, 21), history="passed")

    assert [len(plan(one, slots=20).chain) for one in (untried, proven)] == [10, 20]


@pytest.mark.parametrize("seed", range(40))
def test_every_sound_change_lands_as_a_tree_that_passed(seed):
    """With bad changes, a pair that fails only together, and flaky runs."""
    dice, slots = random.Random(seed), 1 + seed % 6
    parents = {n: n - 1 if n > 1 and dice.random() < 0.5 else None for n in range(1, 13)}
    bad, *pair = dice.sample("abcdefghijkl", 3)
    results, running, flaked, left, tip, found = {}, set(), set(), "", "", plan([])
    for _ in range(500):
        entrants = [
            Entrant(n, parent if parent and letter(parent) not in tip else None)
            for n, parent in parents.items()
            if letter(n) not in tip + left
        ]
        known = {
            t: r._replace(state=r.state or ("running" if t in running else None))
            for t, r in results.items()
        }
        known = dict.fromkeys(running, RUNNING) | known
        found = plan(entrants, known, found.memory.chain, found.memory.suspects, tip, slots=slots)
        running = {spot.tree for spot in found.runs}
        assert len(running) <= slots
        if found.rejected:
            assert bad in found.rejected.tree or set(pair) <= set(found.rejected.tree)
            left += letter(found.rejected.number)
        elif found.front:
            assert results[found.chain[0].tree].state == "passed"
            tip = found.chain[0].tree
        elif running:
            running.remove(tree := dice.choice(sorted(running)))
            flakes = tree not in flaked and dice.random() < 0.15
            flaked.add(tree)
            fails = flakes or bad in tree or set(pair) <= set(tree)
            results[tree] = (
                Result(None, results.get(tree, Result()).failures + 1) if fails else PASSED
            )
        else:
            break

    assert bad not in tip and not set(pair) <= set(tip)
    assert found.order == [] and not running
