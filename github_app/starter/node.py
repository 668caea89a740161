"""A Node repository: its package manager, workspaces and tests."""

import json
import re

from github_app.starter.project import Project, Tree, UnreadableProject, typical_test

DEFAULT_MAJOR = "22"

# The project's own install scripts need its code, which is not in the image.
_INSTALLS = {
    "pnpm-lock.yaml": "corepack pnpm install --frozen-lockfile --ignore-scripts",
    "yarn.lock": "yarn install --frozen-lockfile --ignore-scripts",
    "package-lock.json": "npm ci --ignore-scripts && npm rebuild",
    "package.json": "npm install --ignore-scripts && npm rebuild",
}
_TEST = re.compile(r".*?(?P<suffix>[._-](?:test|spec)\.[cm]?[jt]sx?)")
_IN_TEST_FOLDER = re.compile(r"(?:.*/)?(?:tests?|__tests__)/[^/]+?(?P<suffix>\.[cm]?[jt]sx?)")
_FINDS_TESTS = re.compile(r"\b(?:jest|vitest|mocha|ava|tap|jasmine)\b|--test\b")
# Links, not copies: they take no room, and tools can still write their caches beside them.
_LINK = (
    "mkdir -p node_modules && find /deps/node_modules -mindepth 1 -maxdepth 1"
    " -exec ln -sf -t node_modules {} +"
)
# A workspace's link to its sibling is relative, and must lead to the code in /repo.
_COPY = "cp -dR /deps/. ."


def node_project(tree: Tree) -> Project | None:
    if "package.json" not in tree.paths:
        return None
    try:
        package = dict(json.loads(tree.text("package.json")))
        script = str(dict(package.get("scripts") or {}).get("test", ""))
    except (ValueError, TypeError) as error:
        raise UnreadableProject("package.json", error) from None
    if "no test specified" in script:
        script = ""
    lock = next(name for name in _INSTALLS if name in tree.paths)
    manifests = {"package.json", lock} | ({"pnpm-workspace.yaml"} & tree.paths)
    workspaces = "workspaces" in package or "pnpm-workspace.yaml" in tree.paths
    own = [path for path in tree.paths if "node_modules/" not in path]
    if workspaces:
        manifests |= {path for path in own if path.endswith("/package.json")}
    major = re.match(r"v?(\d+)", tree.text(".nvmrc") or tree.text(".node-version"))
    return Project(
        language="Node",
        base=f"node:{major[1] if major else DEFAULT_MAJOR}-bookworm-slim",
        template="node",
        unit="npm test" if script else "node --test",
        setup=_COPY if workspaces else _LINK,
        # A script that names its files would never run the canary, and every attempt would fail.
        canary_path=_canary_path(own) if _finds_tests(script, tree) else None,
        canary='throw new Error("canary");\n',
        manifests=tuple(sorted(manifests)),
        details={"install": _INSTALLS[lock]},
    )


def _finds_tests(script: str, tree: Tree) -> bool:
    words = (word.removeprefix("./") for word in script.split())
    names_a_test = any(word in tree.paths and "test" in word for word in words)
    return not script or (bool(_FINDS_TESTS.search(script)) and not names_a_test)


def _canary_path(paths: list[str]) -> str:
    for kind in (_TEST, _IN_TEST_FOLDER):
        test = typical_test(filter(kind.fullmatch, paths))
        if test and (named := kind.fullmatch(str(test))):
            return str(test.with_name(f"foureyes-canary{named['suffix']}"))
    return "test/foureyes-canary.test.js"
