"""The command that runs a Python project's tests, and where it finds them."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from github_app.starter.project import Tree, table, typical_test
from github_app.starter.recipes import Recipe
from github_app.starter.shell import Words, is_literal, options, values, without_variables

# It passes the usual linters, whose complaint would be mistaken for the test failing.
CANARY = 'def test_canary() -> None:\n    raise AssertionError("canary")\n'
UNITTEST_CANARY = """\
import unittest


class CanaryTest(unittest.TestCase):
    def test_canary(self) -> None:
        self.fail("canary")
"""

_TEST = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py")
_STARTERS = re.compile(r"python[\d.]*|uvx?|poetry|pdm|hatch|pipenv|coverage|xvfb-run|py\.?test")
# Those that choose tests or judge them. Reports and coverage are for CI.
_FLAGS = ("--doctest-modules", "--strict-markers", "--benchmark-skip", "--benchmark-disable")
_VALUED = ("-m", "-k", "-p", "-W", "-o", "-c", "--ignore", "--deselect", "--import-mode", "--ds")
_NOT_A_TEST = ("--cov", "--cov-config", "--rootdir", *_VALUED)


@dataclass(frozen=True)
class PythonTests:
    command: str
    source: str | None
    canary_path: str
    canary: str
    # All that the same job runs, its installs among them.
    job: tuple[Words, ...]


def python_tests(tree: Tree, recipes: Sequence[Recipe]) -> PythonTests:
    found = ((one, read) for one in recipes for c in one.commands if (read := _runner(tree, c)))
    recipe, (variables, words, roots) = next(found, (None, ([], ["pytest", "-q"], [])))
    settings = table(tree.toml("pyproject.toml"), "tool", "pytest")
    searched = (table(settings, "ini_options") or settings).get("testpaths", ())
    roots = roots or (searched.split() if isinstance(searched, str) else searched)
    starts = tuple(str(root).removeprefix("./") for root in roots)
    tests = list(filter(_TEST.fullmatch, tree.own()))
    test = typical_test([path for path in tests if path.startswith(starts)] or tests)
    folder = f"{test.parent}/".removeprefix("./") if test else "tests/"
    return PythonTests(
        " ".join([*variables, "python -m", shlex.join(words)]),
        recipe.path if recipe else None,
        f"{folder}test_foureyes_canary.py",
        UNITTEST_CANARY if words[0] == "unittest" else CANARY,
        recipe.commands if recipe else (),
    )


def _runner(tree: Tree, command: Words) -> tuple[list[str], list[str], list[str]] | None:
    """The variables, the module with its arguments, and the folders that those name."""
    variables, words = without_variables(command)
    if not words or not _STARTERS.fullmatch(words[0]) or {"install", "add"} & set(words):
        return None
    for at, word in enumerate(words):
        rest = words[at + 1 :]
        if word == "unittest" and all(map(is_literal, rest)):
            return variables, [word, *rest], values(rest, "-s", "--start-directory")
        if word in ("pytest", "py.test") and words[at - 1] not in ("--with", "--group", "--extra"):
            given = zip((word, *rest), rest, strict=False)
            named = [one for before, one in given if before not in _NOT_A_TEST]
            if any(one.endswith(".py") for one in named):
                return None  # A canary would never be among them.
            roots = [one for one in named if tree.under(one.removeprefix("./").rstrip("/"))]
            return variables, ["pytest", "-q", *options(rest, _FLAGS, _VALUED), *roots], roots
    return None
