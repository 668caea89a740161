"""The script that runs a Node project's tests, and where it finds them."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from github_app.starter.project import Tree, typical_test
from github_app.starter.recipes import Recipe
from github_app.starter.shell import Words, is_literal, without_variables

CANARY = 'throw new Error("canary");\n'

_TEST = re.compile(r".*?(?P<suffix>[._-](?:test|spec)\.[cm]?[jt]sx?)")
_IN_TEST_FOLDER = re.compile(r"(?:.*/)?(?:tests?|__tests__)/[^/]+?(?P<suffix>\.[cm]?[jt]sx?)")
_RUNNER = re.compile(r"\b(?:jest|vitest|mocha|ava|tape?|jasmine|uvu|borp)\b(?![-.])|--test\b")
_NEEDS_MORE = re.compile(r"e2e|browser|integration|watch|playwright|cypress|karma|bench")
_BUILDS = re.compile(r"build|compile|codegen|generate|(?:[\w-]+:)?prepare")
_EVERYWHERE = {"-r", "--recursive", "--workspaces"}


@dataclass(frozen=True)
class NodeTests:
    command: str
    source: str | None
    canary_path: str | None


@dataclass(frozen=True)
class _Call:
    """Of a script, or of a dependency's program."""

    name: str
    arguments: Words = ()
    everywhere: Words = ()


def node_tests(
    tree: Tree, program: str, scripts: Mapping[str, str], recipes: Sequence[Recipe]
) -> NodeTests:
    source, calls = _chosen(scripts, recipes)
    if not calls:
        return NodeTests("node --test", None, _canary_path(tree))
    # Installing would have built it, and here no install sees the code.
    if re.search(r"\bbuild\b", scripts.get("prepare", "")) and len(calls) == 1:
        calls.insert(0, _Call("prepare"))
    text = _all_of(calls[-1], scripts)
    words = (word.strip("\"'").removeprefix("./") for word in text.split())
    names_a_test = any(
        word in tree.paths and "test" in word and not re.search("config|setup|json", word)
        for word in words
    )
    # A script that names its files would never run the canary, and every attempt would fail.
    finds_tests = calls[-1].everywhere or (_RUNNER.search(text) and not names_a_test)
    command = " && ".join(_written(call, program, scripts) for call in calls)
    return NodeTests(command, source, _canary_path(tree) if finds_tests else None)


def _chosen(scripts: Mapping[str, str], recipes: Sequence[Recipe]) -> tuple[str, list[_Call]]:
    """The tests come last, after what their job builds first."""
    for recipe in recipes:
        before: list[_Call] = []
        for call in filter(None, map(_call, recipe.commands)):
            is_known = call.name in scripts or call.everywhere
            runs_tests = _RUNNER.search(_all_of(call, scripts)) or (
                call.name == "test" and is_known
            )
            if runs_tests and not _NEEDS_MORE.search(call.name):
                return recipe.path, [*before, call]
            if is_known and _BUILDS.fullmatch(call.name):
                before.append(call)
    has_script = "no test specified" not in scripts.get("test", "no test specified")
    return "package.json", [_Call("test")] if has_script else []


def _call(command: Words) -> _Call | None:
    program, *words = without_variables(command)[1] or ("",)
    everywhere = tuple(word for word in words if word in _EVERYWHERE)
    words = [one for one in words if one not in {*_EVERYWHERE, "--", "--if-present", "--silent"}]
    words = words[1:] if words[:1] in (["run"], ["run-script"], ["exec"]) else words
    if program not in ("npm", "npx", "pnpm", "yarn", "nr") or not words:
        return None
    if not re.fullmatch(r"\w[\w:.-]*", words[0]):
        return None
    # An option whose value is unknown cannot be told from its neighbours.
    arguments = words[1:] if all(map(is_literal, words)) else []
    wanted = (one for one in arguments if not one.startswith(("--coverage", "--shard")))
    return _Call(words[0], tuple(wanted), everywhere)


def _all_of(call: _Call, scripts: Mapping[str, str]) -> str:
    """Its text, with that of every script that it names."""
    if call.name not in scripts:
        return " ".join([call.name, *call.arguments]) if _RUNNER.fullmatch(call.name) else ""
    names = [call.name]
    for name in names:
        words = re.findall(r"(?:run|run-[sp]|npm|yarn)[ :]+(?:run )?([\w:.-]+)", scripts[name])
        names += [word for word in words if word in scripts and word not in names]
    return " ".join([*(scripts[name] for name in names), *call.arguments])


def _written(call: _Call, program: str, scripts: Mapping[str, str]) -> str:
    if call.name not in scripts and not call.everywhere:
        start = {"npm": ["npx"], "pnpm": ["pnpm", "exec"], "yarn": ["yarn", "run"]}[program]
        return shlex.join([*start, call.name, *call.arguments])
    run = [] if call.name == "test" and not call.everywhere else ["run"]
    dashes = ["--"] if program == "npm" and call.arguments else []
    return shlex.join([program, *run, *call.everywhere, call.name, *dashes, *call.arguments])


def _canary_path(tree: Tree) -> str:
    paths = tree.own()
    for kind in (_TEST, _IN_TEST_FOLDER):
        test = typical_test(filter(kind.fullmatch, paths))
        if test and (named := kind.fullmatch(str(test))):
            return str(test.with_name(f"foureyes-canary{named['suffix']}"))
    return "test/foureyes-canary.test.js"
