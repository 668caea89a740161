"""A Rust repository: its crates, and the features that its tests turn on."""

import re
import shlex
from collections.abc import Sequence

from github_app.starter.hints import Hints
from github_app.starter.project import NO_LOCK_FILE, Project, Tree, beside, table
from github_app.starter.recipes import Recipe
from github_app.starter.shell import options, without_variables

CANARY = '#[test]\nfn canary() {\n    panic!("canary");\n}\n'
SETTINGS = ("rust-toolchain.toml", "rust-toolchain", ".cargo/config.toml", ".cargo/config")
# In a copy, so that the empty targets that Cargo insists on are not left in /repo.
LOCK = (
    "cp -R . /tmp/crates && cd /tmp/crates && empty-targets"
    " && CARGO_HOME=/tmp/cargo CARGO_NET_OFFLINE=false cargo update --workspace"
    " && cp Cargo.lock /repo/"
)
# Each leaves out the tests folder, where the canary goes, or needs another toolchain.
_PARTIAL = re.compile(r"\+nightly.*|-Z.*|-p|--(?:no-run|doc|lib|bins?|test|target|package)(?:=.*)?")
_FLAGS = ("--workspace", "--all", "--all-features", "--no-default-features", "--all-targets")


def rust_project(tree: Tree, recipes: Sequence[Recipe], hints: Hints) -> Project:
    root, locked = tree.toml("Cargo.toml"), "Cargo.lock" in tree.paths
    crates = _crates(tree)
    source, flags = _flags(recipes)
    pinned = re.search(r"\b1\.\d+(?:\.\d+)?\b", "".join(map(tree.text, SETTINGS[:2])))
    setup = "cp -Rp /deps/target /tmp/" + ("" if locked else " && cp /deps/Cargo.lock .")
    members = table(root, "workspace").get("default-members") or []
    tested = [*tree.having(*(f"{one}/Cargo.toml" for one in members)), *crates]
    packages = ((path, table(tree.toml(path), "package")) for path in tested)
    crate, package = next((one for one in packages if one[1]), ("", {}))
    finds_tests = package and package.get("autotests", True)
    return Project(
        language="Rust",
        base=f"rust:{pinned[0] if pinned else hints.versions.get('rust', '1')}",
        template="rust",
        unit=shlex.join(["cargo", "test", *flags]),
        unit_from=source,
        setup=setup,
        lock=LOCK if locked else NO_LOCK_FILE,
        # What it compiles is kept in /tmp, which counts as memory.
        budget={"memory": "8GB", "disk": "4GB"},
        canary_path=beside(crate, "tests/foureyes_canary.rs") if finds_tests else None,
        canary=CANARY,
        manifests=(*crates, *tree.having("Cargo.lock", *SETTINGS)),
        details={"locked": locked, "flags": shlex.join(one for one in flags if one != _FLAGS[-1])},
    )


def _crates(tree: Tree) -> list[str]:
    """The workspace's members, and all that those reach by a path."""
    manifests = sorted(path for path in tree.paths if path.endswith("/Cargo.toml"))
    members = table(tree.toml("Cargo.toml"), "workspace").get("members", ())
    found = ["Cargo.toml"]
    for member in members:
        pattern = re.escape(beside("", str(member), "Cargo.toml")).replace(r"\*", "[^/]*")
        found += [path for path in manifests if re.fullmatch(pattern, path) and path not in found]
    for path in found:
        folders = re.findall(r"""\bpath\s*=\s*["']([^"']+)""", tree.text(path))
        reached = tree.having(*(beside(path, folder, "Cargo.toml") for folder in folders))
        found += [one for one in reached if one not in found]
    return found


def _flags(recipes: Sequence[Recipe]) -> tuple[str | None, list[str]]:
    for recipe in recipes:
        for command in recipe.commands:
            program, *words = without_variables(command)[1] or ("",)
            action = next((word for word in words if not word.startswith("+")), "")
            is_test = program == "cargo" and action in ("test", "nextest")
            if is_test and not any(map(_PARTIAL.fullmatch, words)):
                return recipe.path, options(words, _FLAGS, ("--features", "-F", "--exclude"))
    return None, []
