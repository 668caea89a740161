"""A few seeded histories. `python -m benchmarks.histories` plays hundreds."""

import ast
from pathlib import Path

import pytest

from tests.histories.machine import history
from tests.histories.playing import play


@pytest.mark.parametrize("seed", range(3))
def test_a_random_history_keeps_the_promises_and_lands_what_is_ready(stage, seed):
    steps = history(seed)

    assert play(stage, steps).faults == [], steps


def test_the_oracle_judges_the_merges_and_ci_runs_of_a_mixed_stack(stage):
    steps = [
        ("begin", "squash", None, False),
        ("open", "node", None, True, None, False),
        ("open", "shared", "last", True, "reviewer", True),
        ("push", 1, "own", "developer", False),
    ]

    outcome = play(stage, steps)

    assert outcome.faults == []
    assert outcome.counts["merges"] == 2
    assert outcome.counts["agent_runs"] > 0


# Each with the number of merges that the App must make, so that none passes by standing still.
BRANCHES_AND_MOVES = {
    "pull requests run in every direction": (
        2,
        ("open", "vault", None, True, None, False),
        ("join", "trunk", 0, "reviewer2", True),
        ("open", "own", "side", True, "reviewer", True),
        ("join", "side", "trunk", "reviewer", False),
    ),
    "an edit follows its file, and a deletion conflicts with the move": (
        1,
        ("open", "shared", None, True, "reviewer2", False, "fork"),
        ("open", "delete", None, True, "reviewer2", False),
        ("move_trunk", "rename"),
    ),
    "a file is added to a directory that has moved": (
        1,
        ("open", "add-to-lib", None, True, "reviewer2", False),
        ("open", "lib", None, True, "reviewer2", False, "maintainer"),
        ("hold", 1),
        ("move_trunk", "move-lib"),
    ),
    "an unreleased node's branch has a second pull request": (
        1,
        ("open", "node", None, True, None, False),
        ("join", 0, "side", None, False),
    ),
    "a branch on an unreleased node has a second pull request": (
        1,
        ("open", "node", None, True, None, False),
        ("open", "own", "last", True, None, False),
        ("rework", "reviewer"),
        ("join", 1, "side", None, False),
    ),
    "a change undoes the one ahead, behind a flaky run": (
        3,
        ("open", "left", None, True, "reviewer", False),
        ("open", "own", None, True, "reviewer", False),
        ("open", "undo", "last", True, "reviewer", False),
        ("move_trunk", "shared"),
        ("mishap", "failure"),
        ("ask", 0, "developer"),
    ),
    "a parent's branch has a second pull request": (
        2,
        ("open", "own", None, True, "reviewer", False),
        ("open", "own", "last", True, "reviewer", False),
        ("join", 0, "side", None, False),
    ),
}


@pytest.mark.parametrize("name", BRANCHES_AND_MOVES)
def test_the_promises_hold_where(stage, name):
    merges, *steps = BRANCHES_AND_MOVES[name]

    outcome = play(stage, [("begin", "squash", None, False), *steps])

    assert (outcome.faults, outcome.counts["merges"]) == ([], merges)


@pytest.mark.parametrize("module", ["oracle", "witness", "waiting", "trees"])
def test_the_oracle_shares_no_code_with_the_app(module):
    nodes = list(ast.walk(ast.parse(Path(__file__).with_name(f"{module}.py").read_text())))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}

    own = {"tests.histories.trees", "tests.histories.witness"}
    assert imported <= {"os", "re", "subprocess", "collections", "itertools", *own}
