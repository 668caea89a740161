"""Which language a repository is in, and so how it is installed and tested."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from github_app.starter.hints import Hints
from github_app.starter.languages.go import go_project
from github_app.starter.languages.java import java_project
from github_app.starter.languages.node import node_project
from github_app.starter.languages.python import is_manifest, python_project
from github_app.starter.languages.rust import rust_project
from github_app.starter.project import Project, Remark, Tree, UnreadableProject
from github_app.starter.recipes import Recipe, recipes

UNKNOWN = Project(language=None, base="debian:bookworm-slim", template="other")


@dataclass(frozen=True)
class _Language:
    read: Callable[[Tree, Sequence[Recipe], Hints], Project]
    is_manifest: Callable[[str], bool]
    suffixes: tuple[str, ...]


_SCRIPTS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx", ".vue", ".svelte")
_PYTHON = _Language(python_project, is_manifest, (".py",))
_LANGUAGES = (
    _Language(go_project, lambda path: path in ("go.mod", "go.work"), (".go",)),
    _Language(java_project, lambda path: path == "pom.xml", (".java", ".kt")),
    _Language(node_project, lambda path: path == "package.json", _SCRIPTS),
    _PYTHON,
    _Language(rust_project, lambda path: path == "Cargo.toml", (".rs",)),
)


def read_project(tree: Tree, hints: Hints) -> Project:
    """Of the languages with a manifest at the root, the one with the most files."""
    own = tree.own()
    named = {one: path for one in _LANGUAGES for path in own if one.is_manifest(path)}
    if not named:
        has_tests = any(path.endswith(".py") and "test" in path for path in own)
        return _PYTHON.read(tree, recipes(tree), hints) if has_tests else UNKNOWN
    chosen = max(named, key=lambda one: sum(path.endswith(one.suffixes) for path in own))
    found = recipes(tree)
    try:
        project = chosen.read(tree, found, hints)
    except (TypeError, AttributeError) as error:
        why = f"it, or a file that it names, has a value of the wrong type ({error})"
        raise UnreadableProject(named[chosen], why) from None
    text = f"is not used: most files are {project.language}'s. Add what the tests need of it"
    others = (Remark(path, text) for one, path in named.items() if one is not chosen)
    return replace(project, remarks=(*project.remarks, *others))
