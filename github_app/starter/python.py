"""A Python repository: its dependencies, and where its code and tests are."""

import re
import tomllib
from typing import Any

from github_app.starter.project import Project, Tree, UnreadableProject, typical_test

DEFAULT_MINOR = 12
# It passes the usual linters, whose complaint would be mistaken for the test failing.
CANARY = 'def test_canary() -> None:\n    raise AssertionError("canary")\n'
TEST_GROUPS = ("test", "tests", "testing", "dev")

_REQUIREMENTS = re.compile(r"(?:[\w-]*(?:requirements|constraints)[\w-]*|requirements/[\w-]+)\.txt")
_WANTED = {"requirements", "base", "common", "txt", *TEST_GROUPS}
_TEST = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py")


def python_project(tree: Tree) -> Project | None:
    lists = sorted(filter(_REQUIREMENTS.fullmatch, tree.paths))
    tests = [path for path in tree.paths if _TEST.fullmatch(path)]
    packaged = {"pyproject.toml", "setup.py"} & tree.paths
    if not packaged and not lists and (not tests or "package.json" in tree.paths):
        return None
    if not tests and "package.json" in tree.paths:
        return None  # Python only for its tools
    try:
        pyproject = tomllib.loads(tree.text("pyproject.toml"))
    except tomllib.TOMLDecodeError as error:
        raise UnreadableProject("pyproject.toml", error) from None
    project, tools = pyproject.get("project", {}), pyproject.get("tool", {})
    declared = bool(project) and "dependencies" not in project.get("dynamic", ())
    # Only the build backend can say what such a project needs, and it must see the whole tree.
    computed = not declared and bool(project or "poetry" in tools or "setup.py" in tree.paths)
    searched = tools.get("pytest", {}).get("ini_options", {}).get("testpaths", ())
    roots = tuple(searched.split() if isinstance(searched, str) else searched)
    test = typical_test([path for path in tests if path.startswith(roots)] or tests)
    folder = f"{test.parent}/".removeprefix("./") if test else "tests/"
    name = re.sub(r"[\W_]+", "[-_.]", str(project.get("name", "")))
    in_src = any(path.startswith("src/") and path.endswith(".py") for path in tree.paths)
    return Project(
        language="Python",
        base=f"python:3.{_minor(tree, project)}-slim-bookworm",
        template="python",
        unit="python -m pytest -q",
        canary_path=f"{folder}test_foureyes_canary.py",
        canary=CANARY,
        manifests=(*(["pyproject.toml"] if declared else []), *lists),
        details={
            "declared": declared,
            "computed": computed,
            "groups": TEST_GROUPS,
            "name": name,
            "extras": _for_tests(project.get("optional-dependencies", {}), name),
            "included": _for_tests(pyproject.get("dependency-groups", {}), name),
            "lists": lists,
            "wanted": [path for path in lists if set(re.split(r"[-_./]", path)) <= _WANTED],
            "code": ["/repo/src", "/repo"] if in_src else ["/repo"],
        },
    )


def _for_tests(groups: dict[str, list[Any]], name: str) -> list[str]:
    """The groups that tests need, and those that they bring in, as `project[extra]` does."""
    wanted = [group for group in TEST_GROUPS if group in groups]
    for group in wanted:
        for item in groups[group]:
            if isinstance(item, dict):
                more = list(item.values())
            else:
                own = re.match(rf"{name} *\[(.*?)\]", item, re.I)
                more = re.findall(r"[\w.-]+", own[1]) if own else []
            wanted += [other for other in more if other in groups and other not in wanted]
    return wanted


def _minor(tree: Tree, project: dict[str, Any]) -> int:
    """The image needs 3.11 or later, to read pyproject.toml."""
    if pinned := re.match(r"3\.(\d+)", tree.text(".python-version")):
        return max(11, int(pinned[1]))
    wanted = str(project.get("requires-python", ""))
    least = re.search(r"[>~=]=\s*3\.(\d+)", wanted)
    below = re.search(r"<\s*3\.(\d+)", wanted)
    minor = max(DEFAULT_MINOR, int(least[1])) if least else DEFAULT_MINOR
    return max(11, min(minor, int(below[1]) - 1)) if below else minor
