"""The page for developers says what the parser does."""

import re
from pathlib import Path

from policies.config.budget import Budget
from policies.issues.text import MAX_BODY_CHARACTERS, IssueText, declared_radius, parse_issue
from policies.paths.sets import MAX_RADIUS_PATTERNS
from policies.runs.context import CONTRACT_LIMIT
from policies.runs.verdicts import MAX_DIFF_BYTES
from policies.text.commands import COMMANDS
from policies.text.patterns import MAX_PATTERN_CHARACTERS, MAX_STARS

PAGE = (Path(__file__).parents[2] / "docs/developers.md").read_text()


def test_its_examples_are_read_as_it_says():
    full, loose, description = re.findall(r"```markdown\n(.*?)```", PAGE, re.S)
    criterion = "A moved file keeps its first arrival time"

    assert parse_issue(full, "acme/app") == IssueText(
        "A renamed file is reported as new. Report it as a rename.\n\n- " + criterion,
        ("src/watcher/", "tests/watcher/test_*.py"),
        12,
        "pytest -q tests/acceptance/test_rename.py",
        "`Watcher.scan()` returns a list of `Arrival`.",
        Budget(minutes=10, attempts=2),
        criteria=(criterion,),
    )
    assert parse_issue(loose, "acme/app") == IssueText(
        "Report renames.", ("src/watcher/", "docs/user guide.md"), 12
    )
    assert declared_radius(description) == ("src/report/",)


def test_it_names_every_command_and_the_limits_in_force():
    assert set(re.findall(r"^\| `/foureyes (\w+)", PAGE, re.M)) == set(COMMANDS)
    for limit in (
        f"| {MAX_BODY_CHARACTERS:,} characters |",
        f"| {MAX_RADIUS_PATTERNS} patterns, each of {MAX_PATTERN_CHARACTERS:,} characters",
        f" and {MAX_STARS} stars |",
        f"| {CONTRACT_LIMIT:,} bytes |",
        f"| {MAX_DIFF_BYTES:,} bytes |",
    ):
        assert limit in PAGE
