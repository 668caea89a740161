"""How uv, Poetry or pip installs what a project and its tests need, without the project."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from github_app.starter.project import NO_LOCK_FILE, Tree, beside, table

TEST_GROUPS = ("test", "tests", "testing", "dev")

_NAME = re.compile(r"\w[\w.-]*", re.A)
_LIST = re.compile(r"(?:[\w-]*(?:requirements|constraints)[\w-]*|requirements/[\w-]+)\.txt")
_WANTED = {"requirements", "base", "common", "txt", *TEST_GROUPS}


@dataclass(frozen=True)
class Asked:
    """By the project's CI or by convention. Some of the groups and extras may not exist."""

    extras: Sequence[str]
    groups: Sequence[str]
    all_extras: bool
    lists: Sequence[str]
    packages: Sequence[str]


@dataclass(frozen=True)
class Installer:
    lock: str
    files: Sequence[str]
    install: str | None = None  # pip's takes several steps, which its template makes of `pip`
    tools: Sequence[str] = ("uv",)
    members: Sequence[str] = ()  # the folders of the repository's other packages
    needs_the_tree: bool = False
    pip: Mapping[str, Any] = field(default_factory=dict)


def installer(tree: Tree, pyproject: dict[str, Any], asked: Asked) -> Installer:
    if "uv.lock" in tree.paths:
        return _uv(tree, pyproject, asked)
    if "poetry.lock" in tree.paths or table(pyproject, "tool", "poetry"):
        return _poetry(tree, pyproject, asked)
    return _pip(tree, pyproject, asked)


def _among(wanted: Iterable[str], declared: Mapping[str, Any]) -> list[str]:
    return [name for name in dict.fromkeys(wanted) if name in declared and _NAME.fullmatch(name)]


def _extras(declared: Mapping[str, Any], asked: Asked) -> list[str]:
    return _among(declared if asked.all_extras else asked.extras, declared)


def _uv(tree: Tree, pyproject: dict[str, Any], asked: Asked) -> Installer:
    local = {
        str(one.get("name")): str(folder)
        for one in tree.toml("uv.lock").get("package", ())
        for kind, folder in table(one, "source").items()
        if kind in ("editable", "directory", "virtual") and folder != "."
    }
    settings = table(pyproject, "tool", "uv")
    words = ["uv", "sync", "--frozen", "--inexact", "--compile-bytecode", "--no-install-workspace"]
    words += ["--all-packages"] if "workspace" in settings else []
    words += [f"--no-install-package={name}" for name in _among(local, local)]
    groups = _among(asked.groups, table(pyproject, "dependency-groups"))
    words += ["--no-default-groups"] if groups and "default-groups" in settings else []
    words += [f"--group={name}" for name in groups]
    extras = _extras(table(pyproject, "project", "optional-dependencies"), asked)
    words += [f"--extra={name}" for name in extras]
    version = str(settings.get("required-version", ""))
    version = version if re.fullmatch(r"[\d.<>=~!,* ]+", version) else ""
    tool = f"uv=={version}" if version[:1].isdecimal() else f"uv{version}"
    files = ["uv.lock", "uv.toml"]
    return Installer("uv lock", files, shlex.join(words), [tool], sorted(local.values()))


def _poetry(tree: Tree, pyproject: dict[str, Any], asked: Asked) -> Installer:
    settings, locked = table(pyproject, "tool", "poetry"), "poetry.lock" in tree.paths
    words = ["poetry", "install", "--no-interaction", "--compile", "--no-root", "--no-directory"]
    optional = {name: one for name, one in table(settings, "group").items() if "optional" in one}
    words += [f"--with={name}" for name in _among(asked.groups, optional)]
    declared = table(settings, "extras") | table(pyproject, "project", "optional-dependencies")
    words += [f"--extras={name}" for name in _extras(declared, asked)]
    # Another release would write the lock file in its own form. Before 1.5 it needs the code.
    wrote = re.search(r"by Poetry (2\.\d+|1\.[5-8])\.\d", tree.text("poetry.lock")[:200])
    version = wrote[1] if wrote else "2"
    lock = "poetry lock --no-update" if version.startswith("1.") else "poetry lock"
    sources = (table(one, "source") for one in tree.toml("poetry.lock").get("package", ()))
    members = [str(one.get("url")) for one in sources if one.get("type") == "directory"]
    return Installer(
        lock if locked else NO_LOCK_FILE,
        ["poetry.lock"],
        shlex.join(words),
        ["uv", f"poetry=={version}.*"],
        members,
    )


def _pip(tree: Tree, pyproject: dict[str, Any], asked: Asked) -> Installer:
    project = table(pyproject, "project")
    dynamic = table(pyproject, "tool", "setuptools", "dynamic", "dependencies").get("file", [])
    usual = (path for path in sorted(tree.paths) if _LIST.fullmatch(path))
    wanted = tree.having(
        *([dynamic] if isinstance(dynamic, str) else dynamic),
        *(path for path in usual if set(re.split(r"[-_./]", path)) <= _WANTED),
        *asked.lists,
    )
    lists = list(wanted)
    for path in lists:
        named = re.findall(
            r"^(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", tree.text(path), re.M
        )
        lists += [one for one in tree.having(*(beside(path, n) for n in named)) if one not in lists]
    compiled = {path: f"{path[:-4]}.in" for path in lists if f"{path[:-4]}.in" in tree.paths}
    locks = (
        shlex.join([*_compiler(tree.text(path)), "--quiet", f"--output-file={path}", source])
        for path, source in compiled.items()
    )
    declared = bool(project) and "dependencies" not in project.get("dynamic", ())
    in_cfg = not declared and bool(re.search("install_requires|extras_req", tree.text("setup.cfg")))
    name = re.sub(r"[\W_]+", "[-_.]", str(project.get("name", "")))
    extras = table(project, "optional-dependencies")
    groups = table(pyproject, "dependency-groups")
    return Installer(
        " && ".join(locks) or NO_LOCK_FILE,
        [*lists, *compiled.values(), *["setup.cfg"] * in_cfg],
        needs_the_tree=not declared
        and bool(re.search("install_requires|extras_require", tree.text("setup.py"))),
        pip={
            "declared": declared,
            "in_cfg": in_cfg,
            "name": name,
            "asked": _among(asked.extras, dict.fromkeys(asked.extras)),
            "extras": _with_included(_extras(extras, asked), extras, name),
            "groups": _with_included(_among(asked.groups, groups), groups, name),
            "lists": lists,
            "wanted": wanted,
            "packages": asked.packages,
        },
    )


def _compiler(written: str) -> list[str]:
    """The program that its header names."""
    hashes = ["--generate-hashes"] if "--hash=" in written else []
    if "uv pip compile" in written:
        return ["uv", "pip", "compile", *hashes, *["--universal"] * ("--universal" in written)]
    return ["uv", "tool", "run", "--from=pip-tools", "pip-compile", *hashes]


def _with_included(wanted: list[str], groups: dict[str, Any], name: str) -> list[str]:
    """And those that they bring in, as `project[extra]` does."""
    for group in wanted:
        for item in groups[group]:
            if isinstance(item, dict):
                more = list(item.values())
            else:
                own = re.match(rf"{name} *\[(.*?)\]", item, re.I)
                more = re.findall(r"[\w.-]+", own[1]) if own else []
            wanted += [other for other in _among(more, groups) if other not in wanted]
    return wanted
