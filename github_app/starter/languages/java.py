"""A Maven repository: its modules, its JDK, and the profiles of its tests."""

import re
import shlex
from collections.abc import Sequence
from xml.etree import ElementTree

from github_app.starter.hints import Hints
from github_app.starter.project import (
    NO_LOCK_FILE,
    Project,
    Tree,
    UnreadableProject,
    beside,
    typical_test,
)
from github_app.starter.recipes import Recipe
from github_app.starter.shell import options, without_variables

JDKS = (8, 11, 17, 21, 25)
DEFAULT_JDK = 17
SETTINGS = (".mvn/maven.config", ".mvn/jvm.config", ".mvn/extensions.xml")
# By the import that shows which framework a test uses: its annotation, and the modifier it needs.
FRAMEWORKS = {
    "org.junit.jupiter": ("org.junit.jupiter.api.Test", ""),
    "org.testng": ("org.testng.annotations.Test", "public "),
    "org.junit": ("org.junit.Test", "public "),
}
CANARY = """\
{head}import {annotation};

{public}class FoureyesCanaryTest {{
    @Test
    {public}void testCanary() {{
        throw new AssertionError("canary");
    }}
}}
"""
_BASE = re.compile(r"^\$\{[\w.]*basedir\}/")
_SWITCH = re.compile(r"(?:.*/)?src/(?:conf|site/resources)/profile\.[\w-]+")
_LEVELS = ("release", "source", "java.version", "maven.compiler.release", "maven.compiler.source")


def java_project(tree: Tree, recipes: Sequence[Recipe], hints: Hints) -> Project:
    poms, sources, levels = ["pom.xml"], set(), [0]
    # Files that turn a profile on by being there. A parent from a registry cannot be read here, but
    # Apache Commons' and those modelled on it name them in one way.
    switches = list(filter(_SWITCH.fullmatch, tree.own()))
    for path in poms:
        pom = _read(tree, path)
        named = [*_texts(pom, "module"), *_texts(pom, "relativePath")]
        near = tree.having(*(beside(path, one, end) for one in named for end in ("pom.xml", "")))
        poms += [one for one in near if one not in poms]
        looked_for = (_BASE.sub("", one) for one in _texts(pom, "exists") + _texts(pom, "missing"))
        switches += tree.having(*(beside(path, one) for one in looked_for))
        level = (re.match(r"(?:1\.)?(\d+)", text) for tag in _LEVELS for text in _texts(pom, tag))
        levels += [int(one[1]) for one in level if one]
        if _texts(pom, "packaging")[:1] != ["pom"]:
            for kind, tag in (("main", "sourceDirectory"), ("test", "testSourceDirectory")):
                own = _BASE.sub("", "".join(_texts(pom, tag)[:1]))
                folder = own if re.fullmatch(r"\w[\w/-]*", own) else f"src/{kind}/java"
                sources.add((beside(path, folder), kind))
    hinted = re.match(
        r"(?:1\.)?(\d+)", hints.versions.get("java", "") or tree.text(".java-version")
    )
    least = int(hinted[1]) if hinted else max(DEFAULT_JDK, *levels)
    source, flags = _flags(recipes)
    folders = [folder for folder, kind in sources if kind == "test"]
    canary_path, canary = _canary(tree, tree.under(*folders))
    return Project(
        language="Java",
        base=f"maven:3-eclipse-temurin-{next((one for one in JDKS if one >= least), least)}",
        template="java",
        unit=shlex.join(["mvn", "--batch-mode", "--offline", *flags, "test"]),
        unit_from=source,
        lock=NO_LOCK_FILE,
        canary_path=canary_path,
        canary=canary,
        manifests=tuple(tree.having(*poms, *SETTINGS, *switches)),
        details={"sources": sorted(sources), "flags": shlex.join(flags)},
    )


def _read(tree: Tree, path: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(tree.text(path))
    except ElementTree.ParseError as error:
        raise UnreadableProject(path, error) from None


def _texts(pom: ElementTree.Element, tag: str) -> list[str]:
    return [one.text.strip() for one in pom.iterfind(f".//{{*}}{tag}") if one.text]


def _flags(recipes: Sequence[Recipe]) -> tuple[str | None, list[str]]:
    for recipe in recipes:
        for command in recipe.commands:
            program, *words = without_variables(command)[1] or ("",)
            skips = any(
                re.fullmatch(r"-D(?:skipTests|maven\.test\.skip)(?:=true)?", w) for w in words
            )
            tests = {"test", "verify", "package", "install"} & set(words)
            if program in ("mvn", "./mvnw") and tests and not skips:
                joined = [word for word in words if re.fullmatch(r"-P[\w,!-]+", word)]
                return recipe.path, options(words, joined, ("-P", "--activate-profiles"))
    return None, []


def _canary(tree: Tree, paths: Sequence[str]) -> tuple[str | None, str]:
    """With its neighbour's licence and package, so that it fails as a test and not at a check."""
    tests = [path for path in paths if re.search(r"Tests?\.java$", path)]
    test = typical_test(path for path in tests if "@Test" in tree.text(path))
    text = tree.text(str(test))
    framework = next((found for name, found in FRAMEWORKS.items() if name in text), None)
    if test is None or framework is None:
        return None, ""
    head = re.match(r".*?^package [\w.]+;", text, re.M | re.S)
    canary = CANARY.format(
        head=f"{head[0]}\n\n" if head else "", annotation=framework[0], public=framework[1]
    )
    return str(test.with_name("FoureyesCanaryTest.java")), canary
