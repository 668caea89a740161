"""A Go repository: its modules, and the flags of its tests."""

import re
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from github_app.starter.hints import Hints
from github_app.starter.project import Project, Tree, beside
from github_app.starter.recipes import Recipe
from github_app.starter.shell import options, without_variables

# A later Go builds an earlier module as that version would.
DEFAULT_MINOR = 26
CANARY = """\
package {package}

import "testing"

func TestFoureyesCanary(t *testing.T) {{
\tt.Fatal("canary")
}}
"""


def go_project(tree: Tree, recipes: Sequence[Recipe], hints: Hints) -> Project:
    modules = tree.having("go.work", "go.mod")
    for path in modules:
        local = re.findall(r"(?:^|\s)(\.\.?(?:/\S*)?)(?=\s|$)", tree.text(path))
        found = tree.having(*(beside(path, folder, "go.mod") for folder in local))
        modules += [one for one in found if one not in modules]
    sums = tree.having("go.work.sum", *(beside(path, "go.sum") for path in modules))
    text = "\n".join(map(tree.text, modules))
    needed = [int(minor) for minor in re.findall(r"^(?:go |toolchain go)1\.(\d+)", text, re.M)]
    hinted = re.match(r"1\.(\d+)", hints.versions.get("go", ""))
    minor = max([int(hinted[1]) if hinted else DEFAULT_MINOR, *needed])
    source, flags = _flags(recipes)
    in_workspace = "go.work" in modules
    folders = [str(PurePosixPath(path).parent) for path in modules if path != "go.work"]
    packages = [f"./{one}/...".replace("././", "./") for one in folders] if in_workspace else []
    vendored = "vendor/modules.txt" in tree.paths
    test = _typical(tree, folders if in_workspace else ["."])
    package = re.search(r"^package (\w+)", tree.text(str(test)), re.M)
    return Project(
        language="Go",
        base=f"golang:1.{minor}",
        template="go",
        unit=shlex.join(["go", "test", *flags, *(packages or ["./..."])]),
        unit_from=source,
        setup='mkdir -p "$HOME/.cache" && cp -R /opt/go-build "$HOME/.cache/"',
        # `go mod tidy` would drop every module, since it sees no code that imports one. And a
        # vendored module is more than a lock file.
        lock=None if vendored else "GOPATH=/tmp/go GOMODCACHE=/tmp/go/mod go mod download all",
        canary_path=str(test.with_name("foureyes_canary_test.go")) if test and package else None,
        canary=CANARY.format(package=package[1]) if package else "",
        manifests=() if vendored else (*modules, *sums),
        details={"race": "-race" in flags},
    )


def _flags(recipes: Sequence[Recipe]) -> tuple[str | None, list[str]]:
    for recipe in recipes:
        for command in recipe.commands:
            words = without_variables(command)[1]
            is_test = words[1:2] == ("test",) and words[0] in ("go", "richgo")
            is_special = any(re.match(r"--?(?:bench|fuzz|run|c$)", word) for word in words)
            if (is_test or words[:1] == ("gotestsum",)) and not is_special:
                valued = ("-tags", "-timeout", "-p", "-skip", "-vet")
                return recipe.path, options(words, ("-race", "-short"), valued)
    return None, []


def _typical(tree: Tree, tested: Sequence[str]) -> PurePosixPath | None:
    """A file of a package that is always built, in a module that is tested."""

    def is_tested(path: PurePosixPath) -> bool:
        module = next((one for one in path.parents if str(one / "go.mod") in tree.paths), None)
        return str(module) in tested and not any(part[0] in "._" for part in path.parts)

    files = (PurePosixPath(path) for path in tree.own() if path.endswith(".go"))
    ranked = sorted(files, key=lambda one: (not one.stem.endswith("_test"), len(one.parts)))
    plain = (one for one in ranked if is_tested(one) and "//go:build" not in tree.text(str(one)))
    return next(plain, None)
