import json
import random
from pathlib import Path

import pytest

from policies.paths.codeowners import MAX_BYTES, CodeOwners, find_codeowners, owned_paths

CASES = Path(__file__).parents[3] / "shared" / "codeowners" / "patterns.json"


def owners(text, path):
    rule = CodeOwners(text.encode()).rules_for([path]).get(path)
    return rule and rule.owners


@pytest.mark.skipif(not CASES.is_file(), reason="no published cases")
def test_the_published_cases():
    wrong = [
        (case["pattern"], path)
        for case in json.loads(CASES.read_text())
        for path, matches in case["paths"].items()
        if bool(owners(f"{case['pattern']} @a", path)) != matches
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("text", "path", "found"),
    [
        ("* @a\n*.js @b", "src/x.js", ("b",)),
        ("*.js @b\n* @a", "src/x.js", ("a",)),
        ("/src/x.js @b\n/src/ @a", "src/x.js", ("a",)),
        ("/apps/ @a\n/apps/github", "apps/github/x", ()),
        ("/docs/ @a", "Docs/x", None),
        ("docs/* @a", "docs/api/x", None),
        ("** @a", "x", ("a",)),
        ("/**/**/x @a", "x", ("a",)),
        ("\ufeff* @A\t@Acme/QA  D@Ex.com # @c\r\n", "x", ("a", "acme/qa", "d@ex.com")),
        ("# Owners\r* @a\r", "x", ("a",)),
        ("  # * @a\n\n", "x", None),
        ("user\\ guide/ @a", "docs/user guide/x", ("a",)),
        ("a#b @a", "a#b", ("a",)),
        ("app/[id]/*.tsx @a", "app/[id]/page.tsx", ("a",)),
        ("[id]* @a", "[id].tsx", ("a",)),
        ("* @a\n!x @b", "x", ("a",)),
        ("* @a\nx b", "x", ("a",)),
        ("* @a\nx @b, @c", "x", ("a",)),
        ("*a" * 40 + "*b @a", "a" * 250, None),
    ],
)  # fmt: skip
def test_who_owns_a_path(text, path, found):
    assert owners(text, path) == found


def test_lines_that_github_skips_are_named():
    file = CodeOwners(b"# Owners\n!x @a\n\\#x @a\nx nobody\n/ @a\n***/x @a\nx @a\n")

    assert [one.line for one in file.skipped] == [2, 3, 4, 5, 6]


def test_a_file_over_githubs_limit_owns_nothing():
    file = CodeOwners(b"* @a\n" + b"#" * MAX_BYTES)

    assert (file.rules_for(["x"]), len(file.skipped)) == ({}, 1)


def test_the_first_place_decides_even_if_it_is_empty():
    files = {"CODEOWNERS": b"* @root", "docs/CODEOWNERS": b"* @docs"}

    assert find_codeowners(files.get).rules[0].owners == ("root",)
    assert find_codeowners((files | {".github/CODEOWNERS": b""}).get).rules == []


def test_paths_with_the_same_owners_need_one_approval():
    file = CodeOwners(b"a @x @y\nb @y @x\nc @x\nd\n")

    found = [(one.rule.approvers, one.paths) for one in owned_paths(file, "abcde")]
    assert found == [(("x", "y"), ("a", "b")), (("x",), ("c",))]


@pytest.mark.parametrize("seed", range(20))
def test_a_whole_file_gives_the_last_line_that_matches_alone(seed):
    dice = random.Random(seed)

    def joined(names):
        return "/".join(dice.choices(names, k=dice.randint(1, 4)))

    segments = ["a", "b", "ab", "*", "**", "a*", "*b", "?", "*a*"]
    ends = ["", "/"]
    lines = [f"{dice.choice(ends)}{joined(segments)}{dice.choice(ends)} @o{n}" for n in range(12)]
    paths = [joined(["a", "b", "ab", "ba", "c"]) for _ in range(40)]

    found = CodeOwners("\n".join(lines).encode()).rules_for(paths)

    for path in paths:
        alone = [one for line in lines if (one := owners(line, path))]
        assert ([found[path].owners] if path in found else []) == alone[-1:]
