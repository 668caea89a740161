import re
from pathlib import Path

import pytest

from policies.config import load_policy
from policies.paths.diffs import FileChange
from policies.paths.rules import (
    PathSet,
    Radius,
    RadiusError,
    applies,
    builder_violations,
    touched_rules,
)
from policies.paths.sets import MAX_RADIUS_PATTERNS

POLICY = load_policy(b"""
dockerfile: Dockerfile
hidden: [tests/acceptance/]
components: {watcher: [src/watcher/, tests/watcher/]}
protected:
  - {paths: [docs/], approvers: ["@acme/qa"]}
  - {paths: ["*.lock", docs/decisions/], approvers: [a, b], count: 2}
""")


def changed(*paths):
    return [FileChange(path) for path in paths]


@pytest.mark.parametrize(
    ("pattern", "path", "in_radius", "guarded"),
    [
        ("src", "src", True, True),
        ("src", "src/a/b.py", True, True),
        ("./src/", "src/.env", True, True),
        ("src/", "src", True, True),
        ("src", "src2/a.py", False, False),
        ("src", "SRC/a.py", False, True),
        ("/src/", "lib/src/a.py", False, True),
        ("src/a", "lib/src/a", False, False),
        ("docs/*", "docs/a.md", True, True),
        ("docs/*", "docs/sub/a.md", False, True),
        ("docs/*/", "docs/sub/a.md", True, True),
        ("docs/*/", "docs/a.md", False, True),
        ("*.py", "a/b.py", False, True),
        ("**/*.py", "b.py", True, True),
        ("a/**/b", "a/b", True, True),
        ("a/**/b", "a/x/y/b", True, True),
        ("a/**/b", "a/xb", False, False),
        (".", "any/thing", True, True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True, True),
        ("app/[id]/page.tsx", "app/i/page.tsx", False, False),
        ("a?", "ab", False, False),
        ("src/*", "src/line\nbreak", True, True),
        ("src/a*", "src/a\udcff", True, True),
        ("src", "src\n", False, False),
        ("caf\u00e9/", "cafe\u0301/a", True, True),
        ("*a" * 30 + "b", "ab" + "a" * 250, False, False),
        ("**/a/" * 15 + "b", "b/" + "a/" * 1000 + "c", False, False),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_patterns(pattern, path, in_radius, guarded):
    radius = Radius.parse([pattern])
    assert radius.covers(path) == in_radius
    assert radius.outside(changed(path)) == (() if in_radius else (path,))
    assert PathSet(radius.patterns).covers(path) == guarded


@pytest.mark.parametrize(
    ("pattern", "says"),
    [
        ("../x", "leaves the repository"),
        ("src/../../x", "leaves the repository"),
        ("~/x", "leaves the repository"),
        ("C:\\x", "leaves the repository"),
        ("!src/x", "negation"),
        ("src\\x", "backslash"),
        ("src/{a,b}", "alternatives"),
        ("src/**.py", "stand alone"),
        (" ", "empty"),
        ("*a" * 33, "more than 32 stars"),
    ],
)
def test_refused_patterns(pattern, says):
    with pytest.raises(RadiusError, match=says):
        Radius.parse(["fine/", pattern])


def test_components_work_by_name_and_a_slash_means_the_directory():
    radius = Radius.parse(["watcher", "watcher/"], POLICY.components)
    assert radius.patterns == ("src/watcher/", "tests/watcher/", "watcher/")
    assert radius.unmatched(["src/watcher/a.py", "tests/watcher/b.py"]) == ("watcher/",)


@pytest.mark.parametrize(
    ("inner", "outer", "within"),
    [
        ("src/a", "src/", True),
        ("src", "src/**", True),
        ("src/**/*.py", "src/", True),
        ("src/*/a/**/x", "src/*/", True),
        ("tests/test_a*.py", "tests/*.py", True),
        ("src/", "src/a", False),
        ("src/**/*.py", "src/*.py", False),
        ("docs/sub", "docs/*", False),
        ("src/*", "src/*.py", False),
        ("**", "*", False),
    ],
)
def test_within(inner, outer, within):
    assert Radius.parse([inner]).within(Radius.parse([outer])) == within


def test_the_tree_tells_a_file_from_a_directory():
    radius, node = Radius.parse(["docs/a.md", "docs/sub"]), Radius.parse(["docs/*"])
    assert radius.beyond(node, ["docs/a.md", "docs/sub/b.md"]) == ("docs/sub",)


@pytest.mark.parametrize("pattern", ["docs/new.md/", "docs/n*.md/", "docs/**"])
def test_what_is_written_as_a_directory_is_never_taken_for_a_file(pattern):
    assert not Radius.parse([pattern]).within(Radius.parse(["docs/*.md"]), ["docs/a.md"])


def test_a_radius_has_a_limit():
    paths = [f"src/{number}.py" for number in range(MAX_RADIUS_PATTERNS + 1)]
    assert Radius.parse(paths[1:]).covers("src/1.py")
    with pytest.raises(RadiusError, match="past the limit"):
        Radius.parse(paths)


def test_every_rule_that_matches_is_touched():
    paths = ["docs/decisions/1.md", "a/uv.lock", "Dockerfile", "x/Dockerfile", ".GitHub/x", "a.py"]
    found = touched_rules(POLICY, changed(*paths))
    assert [(touched.rule.approvers, touched.rule.count, touched.paths) for touched in found] == [
        ((), 1, (".GitHub/x", "Dockerfile")),
        (("acme/qa",), 1, ("docs/decisions/1.md",)),
        (("a", "b"), 2, ("a/uv.lock", "docs/decisions/1.md")),
    ]


def test_the_built_in_rule_needs_no_policy():
    (touched,) = touched_rules(None, changed(".github", "CODEOWNERS", "docs/CODEOWNERS", "a"))
    assert touched.rule.role == "maintainer"
    assert touched.paths == (".github", "CODEOWNERS", "docs/CODEOWNERS")


def test_no_radius_opens_workflows_the_policy_or_hidden_paths():
    kinds = {
        ".github": "workflow",
        ".github/Workflows/ci.yml": "workflow",
        ".github/foureyes.yml": "policy",
        "stray.py": "radius",
        "tests/acceptance/test_a.py": "hidden",
    }
    changes = changed(*kinds, "tests/test_b.py", ".github/dependabot.yml")
    found = builder_violations(POLICY, Radius.parse([".github", "tests"]), changes)
    assert {violation.path: violation.kind for violation in found} == kinds


def test_paths_on_a_check():
    assert applies((), [])
    assert applies(("src/",), changed("a", "src/b"))
    assert not applies(("src/",), changed("docs/src/b"))


def test_the_manuals_table_is_true():
    page = (Path(__file__).parents[2] / "docs/policy.md").read_text()
    rows = re.findall(r"\| `(.+)` \| `(.+)` \| (yes|no) \| (yes|no) \|", page)
    assert rows
    for pattern, path, narrowly, widely in rows:
        assert Radius.parse([pattern]).covers(path) == (narrowly == "yes")
        assert PathSet([pattern]).covers(path) == (widely == "yes")
