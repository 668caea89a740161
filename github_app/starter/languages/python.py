"""A Python repository: its installer, its dependencies, and where its code is."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from github_app.starter.hints import Hints
from github_app.starter.languages.python_installers import TEST_GROUPS, Asked, installer
from github_app.starter.languages.python_tests import python_tests
from github_app.starter.project import Project, Remark, Tree, beside, table
from github_app.starter.recipes import Recipe
from github_app.starter.shell import values
from github_app.starter.tasks import tox_settings

DEFAULT_MINOR = 12
# Editable, so it is the tree that runs; and under /repo, which is all that a judge's tree keeps.
_INSTALL = (
    "uv pip install --quiet --no-config --no-sources --no-deps --no-index"
    " --find-links /opt/wheels --prefix .venv"
)
_WHOLE_TREE = (
    "is the only list of dependencies, and needs the code to run, so each commit rebuilds the"
    " image. List them under [project] in pyproject.toml to spare that"
)


def is_manifest(path: str) -> bool:
    return bool(
        re.fullmatch(r"pyproject\.toml|setup\.py|requirements(?:[\w-]*|/[\w-]+)\.txt", path)
    )


def python_project(tree: Tree, recipes: Sequence[Recipe], hints: Hints) -> Project:
    pyproject, tests = tree.toml("pyproject.toml"), python_tests(tree, recipes)
    tox = tox_settings(tree)[1]
    words = [word for command in tests.job for word in command]
    words += [word for line in tox.get("deps", ()) for word in re.sub("^-r", "-r ", line).split()]
    in_brackets = re.findall(r"(?:^| )\.\[([\w, -]+)\]", " ".join(words))
    extras = [*values(words, "--extra", "--extras", "-E"), *in_brackets, *tox.get("extras", ())]
    groups = [*values(words, "--group", "--with"), *tox.get("dependency_groups", ())]
    asked = Asked(
        extras=[*TEST_GROUPS, *re.findall(r"[\w.-]+", " ".join(extras))],
        groups=[*TEST_GROUPS, *groups],
        all_extras="--all-extras" in words,
        lists=tree.having(*values(words, "-r", "--requirement")),
        packages=[one for one in tox.get("deps", ()) if re.fullmatch(r"\w[\w.<>=~!, \[\]-]*", one)],
    )
    chosen = installer(tree, pyproject, asked)
    manifests = ["pyproject.toml", *(beside("", one, "pyproject.toml") for one in chosen.members)]
    packages = [path for path in manifests if _is_package(tree, path)]
    folders = [beside(path, ".") for path in packages]
    roots = [beside("", folder, end) for folder in (".", *chosen.members) for end in ("src", ".")]
    code = [one for one in roots if not one.endswith("src") or tree.under(one)]
    editable = [word for folder in folders for word in ("-e", f"./{folder}".removesuffix("/."))]
    return Project(
        language="Python",
        base=f"python:3.{_minor(tree, pyproject, hints)}",
        template="python",
        unit=tests.command,
        unit_from=tests.source,
        setup=f"{_INSTALL} {shlex.join(editable)}" if packages else None,
        lock=chosen.lock,
        canary_path=tests.canary_path,
        canary=tests.canary,
        manifests=tuple(tree.having(*manifests, *chosen.files)),
        details={
            "installer": chosen,
            "packages": packages,
            "names": list(filter(None, (_name(tree.toml(path)) for path in packages))),
            "code": [beside("/repo/", folder) for folder in code],
        },
        remarks=(Remark("setup.py", _WHOLE_TREE),) if chosen.needs_the_tree else (),
    )


def _name(pyproject: dict[str, Any]) -> str:
    name = table(pyproject, "project").get("name") or table(pyproject, "tool", "poetry").get("name")
    return str(name) if re.fullmatch(r"\w[\w.-]*", str(name or "")) else ""


def _is_package(tree: Tree, path: str) -> bool:
    pyproject = tree.toml(path)
    tools = table(pyproject, "tool")
    if False in (table(tools, "uv").get("package"), table(tools, "poetry").get("package-mode")):
        return False
    if beside(path, "setup.py") in tree.paths or "build-system" in pyproject:
        return True
    # With no backend named, setuptools is one, but only where it can tell what the package is.
    name = _name(pyproject).lower().replace("-", "_")
    found = name and tree.under(beside(path, "src", name), beside(path, name))
    return bool(found) and "project" in pyproject and "uv.lock" not in tree.paths


def _minor(tree: Tree, pyproject: dict[str, Any], hints: Hints) -> int:
    """The image needs 3.11 or later, to read pyproject.toml."""
    for text in (tree.text(".python-version"), hints.versions.get("python", "")):
        if pinned := re.match(r"3\.(\d+)", text):
            return max(11, int(pinned[1]))
    of_poetry = table(pyproject, "tool", "poetry", "dependencies").get("python", "")
    wanted = str(table(pyproject, "project").get("requires-python", of_poetry))
    if only := re.match(r"(?:==|~(?!=)|~=(?=\s*3\.\d+\.))\s*3\.(\d+)", wanted):
        return max(11, int(only[1]))
    least = re.search(r"(?:[>~]=|\^)\s*3\.(\d+)", wanted)
    below = re.search(r"<\s*3\.(\d+)", wanted)
    minor = max(DEFAULT_MINOR, int(least[1])) if least else DEFAULT_MINOR
    return max(11, min(minor, int(below[1]) - 1)) if below else minor
