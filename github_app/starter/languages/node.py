"""A Node repository: its package manager and workspaces."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from github_app.starter.hints import Hints
from github_app.starter.languages.node_tests import CANARY, node_tests
from github_app.starter.project import NO_LOCK_FILE, Project, Tree, beside, table
from github_app.starter.recipes import Recipe
from policies.workflows.files import listed, read_fields

DEFAULT_MAJOR = 22
LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
}
SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs", "pnpm-workspace.yaml")
FOLDERS = ("patches", ".yarn/patches", ".yarn/releases", ".yarn/plugins")
# By the version of the lock file's format, where package.json names none.
_PNPM = {"5": "7", "6": "8"}
_YARN = {"4": "2", "5": "3", "6": "3"}
# Links, not copies: they take no room, and tools can still write their caches beside them.
_LINK = (
    "mkdir -p node_modules && find /deps/node_modules -mindepth 1 -maxdepth 1"
    " -exec ln -sf -t node_modules {} +"
)
# A workspace's link to its sibling is relative, and must lead to the code in /repo.
_COPY = "cp -dR /deps/. ."


@dataclass(frozen=True)
class _Installer:
    install: str
    lock: str
    package: str | None = None  # which has it, unless Node does


def node_project(tree: Tree, recipes: Sequence[Recipe], hints: Hints) -> Project:
    package = tree.json("package.json")
    named = re.match(r"(npm|pnpm|yarn)@(\d[\w.-]*)", str(package.get("packageManager")))
    locks = [one for one in tree.having(*LOCK_FILES) if not named or LOCK_FILES[one] == named[1]]
    program = named[1] if named else LOCK_FILES[locks[0]] if locks else "npm"
    lock_text = tree.text(locks[0]) if locks else ""
    installer = _installer(program, named[2] if named else None, lock_text)
    is_berry = "cli-dist" in (installer.package or "")
    members = _members(tree, package)
    manifests = ["package.json", *members, *locks[:1], *tree.having(*SETTINGS)]
    manifests += [*tree.under(*FOLDERS), *_archives(tree, ["package.json", *members])]
    scripts = {name: str(text) for name, text in table(package, "scripts").items()}
    tests = node_tests(tree, program, scripts, recipes)
    copied = bool(members) or is_berry
    return Project(
        language="Node",
        base=f"node:{_major(tree, package, hints)}",
        template="node",
        unit=tests.command,
        unit_from=tests.source,
        setup=_COPY if copied else _LINK,
        lock=installer.lock if locks else NO_LOCK_FILE,
        budget={"disk": "4GB"} if members else {},
        canary_path=tests.canary_path,
        canary=CANARY,
        manifests=tuple(dict.fromkeys(manifests)),
        details={
            "installer": installer,
            "program": program,
            "is_berry": is_berry,
            "folder": "/repo" if copied else "/deps",
            "patches": any(
                "patch-package" in scripts.get(n, "") for n in ("postinstall", "prepare")
            ),
        },
    )


def _installer(program: str, version: str | None, lock_text: str) -> _Installer:
    if program == "npm":
        return _Installer(
            "npm ci" if lock_text else "npm install --no-package-lock",
            "npm install --package-lock-only --ignore-scripts",
            version and f"npm@{version}",
        )
    if program == "pnpm":
        form = re.search(r"lockfileVersion: '?(\d+)", lock_text)
        return _Installer(
            "pnpm install " + ("--frozen-lockfile" if lock_text else "--no-lockfile"),
            "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
            f"pnpm@{version or _PNPM.get(form[1] if form else '', '10')}",
        )
    form = re.search(r"^__metadata:\s+version: (\d+)", lock_text, re.M)
    version = version or (_YARN.get(form[1], "4") if form else "1")
    if version.split(".")[0] == "1":
        return _Installer(
            "yarn install " + ("--frozen-lockfile" if lock_text else "--no-lockfile"),
            _in_a_copy("yarn install --ignore-scripts"),
            f"yarn@{version}",
        )
    only = "--skip-builds" if version.startswith("2") else "--mode=update-lockfile"
    return _Installer(
        "yarn install " + ("--immutable" if lock_text else "--no-immutable"),
        _in_a_copy(f"YARN_GLOBAL_FOLDER=/tmp/yarn yarn install --no-immutable {only}"),
        f"@yarnpkg/cli-dist@{version}",
    )


def _in_a_copy(command: str) -> str:
    """Yarn writes more than its lock file."""
    return f"cp -R . /tmp/project && cd /tmp/project && {command} && cp yarn.lock /repo/"


def _members(tree: Tree, package: dict[str, Any]) -> list[str]:
    """The manifests of the workspaces, and of the folders that are named as dependencies."""
    written = table(package, "workspaces").get("packages") or package.get("workspaces")
    of_pnpm = table(read_fields(tree.text("pnpm-workspace.yaml"))).get("packages")
    patterns = [str(one) for one in listed(of_pnpm or written)]
    patterns += _local(package)

    def fits(path: str, pattern: str) -> bool:
        whole = beside("", pattern.removeprefix("!"), "package.json")
        return fnmatchcase(path, whole) and ("**" in whole or whole.count("/") == path.count("/"))

    return [
        path
        for path in sorted(tree.paths)
        if path.endswith("/package.json") and "node_modules/" not in path
        if (fitting := [one for one in patterns if fits(path, one)])
        and not any(one.startswith("!") for one in fitting)
    ]


def _local(package: dict[str, Any]) -> list[str]:
    wanted = table(package, "dependencies") | table(package, "devDependencies")
    found = (re.fullmatch(r"(?:file|link|portal):(.+)", str(one)) for one in wanted.values())
    return [one[1] for one in found if one]


def _archives(tree: Tree, manifests: Sequence[str]) -> list[str]:
    return tree.having(
        *(beside(path, one) for path in manifests for one in _local(tree.json(path)))
    )


def _major(tree: Tree, package: dict[str, Any], hints: Hints) -> int:
    said = (tree.text(".nvmrc"), tree.text(".node-version"), table(package, "volta").get("node"))
    for text in (*said, hints.versions.get("node")):
        if pinned := re.match(r"v?(\d+)", str(text)):
            return int(pinned[1])
    ranges = str(table(package, "engines").get("node", "")).split("||")
    starts = [(int(one[2]), ">" in one[1]) for r in ranges if (one := re.match(r"(\D*)(\d+)", r))]
    allowed = [max(major, DEFAULT_MAJOR) if is_open else major for major, is_open in starts]
    return min(allowed, key=lambda major: abs(major - DEFAULT_MAJOR), default=DEFAULT_MAJOR)
