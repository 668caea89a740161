import random

import pytest

from policies.issues.text import parse_issue
from policies.runs.requests import RunResult
from policies.runs.verdicts import read_verdict


def parse(text):
    return parse_issue(f"Do it.\n### Acceptance\n{text}", "acme/app")


@pytest.mark.parametrize("mark", ["", "- ", "- [ ] ", "1. "])
@pytest.mark.parametrize(
    "words",
    [
        "the new file exists",
        "docs mention it",
        "All tests pass",
        "make the button blue",
        "新文件存在",
        "API 返回 200",
        "`double(2)` returns 4",
        "The `--force` flag skips the question",
        "**Fast:** under a second",
        "login works",
        "make sure tests pass",
        "test coverage stays above 90%",
        "supports --verbose flag",
        "CLI accepts --json",
        "response time < 200ms",
        "foo() returns None",
        "exit code 2 on bad input",
        "git history stays clean",
        "naturalsize(0) == '0 Bytes'",
    ],
)
def test_words_are_criteria_and_never_commands(mark, words):
    said = parse(f"{mark}{words}\n")

    assert (said.acceptance, said.criteria) == (None, (words,))


@pytest.mark.parametrize("mark", ["", "- ", "- [ ] "])
@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "npm run lint",
        "./check.sh all",
        "pytest -k 'not slow'",
        "grep -q 文件 README.md",
        "mytool --check src",
        "CI=1 cargo test",
        "test -f src/a",
        "curl -s localhost | grep works",
    ],
)
def test_commands_stay_commands(mark, command):
    said = parse(f"{mark}{command}\n")

    assert (said.acceptance, said.criteria) == (command, ())


@pytest.mark.parametrize("typed", ["``pytest -q`", "`pytest -q``", "`` pytest -q ``"])
def test_backticks_need_not_match(typed):
    assert parse(f"- {typed}\n").acceptance == "pytest -q"


def test_no_mixture_of_marks_raises_anything_but_a_message():
    chance = random.Random(1)
    pieces = ["`", "``", "```", " ", "\n", "- ", "[ ] ", "run ", "a", "'", "\xa0", "\t", "(", "$ "]
    for _ in range(2000):
        said = parse("".join(chance.choices(pieces, k=chance.randint(1, 9))))
        assert all(said.criteria)


def test_thanks_are_no_criterion():
    said = parse("- It is blue\n\nThanks! cc @admin\n")

    assert (said.acceptance, said.criteria) == (None, ("It is blue",))


def test_the_two_can_be_mixed():
    said = parse("Done when:\n- `pytest -q` passes\n- A long name\n  is cut short\n")

    assert (said.acceptance, said.criteria) == ("pytest -q", ("A long name is cut short",))


def test_under_acceptance_criteria_nothing_is_a_command():
    text = "Do it.\n## Acceptance criteria\n- make test\n```\nexample\n```\n## Notes\n- More"
    said = parse_issue(text, "acme/app")

    assert (said.acceptance, said.criteria) == (None, ("make test",))


@pytest.mark.parametrize(
    ("criteria", "outcome"),
    [
        ([{"number": n, "met": True, "evidence": "Seen."} for n in (1, "2")], "approve"),
        ([{"number": 1, "met": True, "evidence": "Seen."}] * 2, "none"),
        ([{"number": n, "met": True} for n in (1, 2)], "none"),
        ([{"number": n, "met": "yes", "evidence": "Seen."} for n in (1, 2)], "none"),
        ([{"number": 1, "met": False}], "reject"),
        ("all met", "none"),
    ],
)
def test_an_approval_needs_evidence_for_every_criterion(criteria, outcome):
    report = {"outcome": "approve", "criteria": criteria}

    assert (
        read_verdict(RunResult(outcome="finished", exit_code=0, report=report), 2).outcome
        == outcome
    )
