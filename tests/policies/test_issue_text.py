import subprocess
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policies.config.budget import Budget
from policies.issues.text import IssueError, IssueText, declared_radius, parse_issue, render_issue

PATHS = ("src/pkg/__init__.py", "**/tests/**", "app/[id]/*.tsx")
CLEAN = f"""Rename the thing.

### Blast radius
{chr(10).join(PATHS)}
### Stacked on
#12
### Acceptance
pytest -q tests/test_*.py
### Contract
`scan()` returns a list.
### Budget
minutes: 10
"""
MEANT = IssueText(
    "Rename the thing.",
    PATHS,
    12,
    "pytest -q tests/test_*.py",
    "`scan()` returns a list.",
    Budget(minutes=10),
)
NAMES = ("Blast radius", "Stacked on", "Acceptance", "Contract", "Budget")


def parse(text):
    return parse_issue(text, "acme/app")


def test_the_clean_form():
    assert parse(CLEAN) == MEANT


@pytest.mark.parametrize(
    "form",
    [
        "# {}",
        "###### {} ######",
        "###{}",
        "## {}:",
        "## **{}**",
        "## \U0001f3af {} (required)",
        "**{}**",
        "**{}:**",
        "__{}__:",
        "\n**{}**\n",
        "\n{}\n---",
        "\n{}\n===",
        "{}:",
        "<h3>{}</h3>",
        "  ###  {}\u00a0 ",
    ],
)
@pytest.mark.parametrize("case", [str, str.upper, str.title])
def test_headings_as_typed(form, case):
    text = CLEAN
    for name in NAMES:
        text = text.replace(f"### {name}", form.format(case(name)))
    assert parse(text) == parse(text.replace("\n", "\r\n")) == MEANT


@pytest.mark.parametrize(
    "typed",
    [
        "- {}\n- {}\n- {}",
        "* `{}`\n\n* `{}`\n\n* `{}`",
        "1. {}\n2. {}\n   + {}",
        "- [ ] {}\n- [x] {}\n- [X] `{}`",
        "{}, {},{}",
        "`{}`, `{}` and `{}`.",
        "`{}`, {}, `{}`",
        "{} {} {}",
        "```\n{}\n# a note\n{}\n{}\n```",
        "```text\n{}, {}\n{}\n```",
        "\n    {}\n    {}\n    {}",
        "{}  \n\n{}\n\n{}\n\n---",
        "- {} (new)\n- `{}` - the tests\n- {}  # pages",
        "<!-- one to a line -->\n{}\n{}\u200b\n\u201c{}\u201d",
        "> {}\n> {}\n> {}",
        "{}<br>{}<br/>{}",
    ],
)
def test_paths_as_typed(typed):
    assert parse(CLEAN.replace("\n".join(PATHS), typed.format(*PATHS))) == MEANT


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("**Blast radius:** src/, docs/", ("src/", "docs/")),
        ("Blast radius: `My Files/`", ("My Files/",)),
        ("### Blast radius: **", ("**",)),
        ("### Blast radius\n**", ("**",)),
        ("### Blast radius\n*", ("*",)),
        ("### Blast radius\n__pycache__\nMakefile\n---", ("__pycache__", "Makefile")),
        ("### Blast radius\ndocs/user guide/a.md", ("docs/user guide/a.md",)),
        ("### Blast radius\nsrc/\\_\\_init\\_\\_.py\nsrc/\\*.py", ("src/__init__.py", "src/*.py")),
        ("### Blast radius\n[src/a.py](https://example.com/a)", ("src/a.py",)),
        ("### Blast radius\nbudget\ncontract", ("budget", "contract")),
        ("### Blast radius\napp/(shop)/a.ts", ("app/(shop)/a.ts",)),
        ("### Blast radius\n\n_No response_", None),
        ("### Blast radius\n\n```text\n\n```", None),
        ("```\n### Blast radius\n**\n```", None),
        ("> ### Blast radius\n> **", None),
        ("<!--\n### Blast radius\n**\n-->\n### Blast radius\na/", ("a/",)),
    ],
)
def test_radius(line, paths):
    assert parse(line).radius == declared_radius(line) == paths


@pytest.mark.parametrize(
    "after",
    [
        "Do not touch secrets/, please.",
        "`other/a.py` shows how it is done.",
        "Leave these alone:\n- secrets/",
        "## Notes\nsecrets/",
        "**Out of scope**\n- secrets/",
        "Thanks!",
    ],
)
def test_text_after_the_radius_is_the_task_and_never_widens_it(after):
    assert parse(f"### Blast radius\nsrc/\n\n{after}") == IssueText(after, ("src/",))


@pytest.mark.parametrize(
    "typed",
    [
        "12",
        "`#12`",
        "- #12 (the parser)",
        "Acme/App#12",
        "GH-12",
        "https://github.com/acme/app/issues/12#issuecomment-5",
        "[#12](https://github.com/acme/app/pull/12)",
    ],
)
def test_parents_as_typed(typed):
    assert parse(CLEAN.replace("#12", typed)) == MEANT


@pytest.mark.parametrize("line", ["Stacked on #12", "**Stacked on** #12", "## Stacked on: #12"])
def test_a_parent_on_one_line(line):
    assert parse(f"{line}\n\nSee #9 too.") == IssueText("See #9 too.", stacked_on=12)


@pytest.mark.parametrize("typed", ["`{}`", "- {}", "$ {}", "```sh\n{}\n```", "Run `{}`."])
def test_commands_as_typed(typed):
    assert parse(CLEAN.replace(MEANT.acceptance, typed.format(MEANT.acceptance))) == MEANT


@pytest.mark.parametrize(
    "lines", ["false\ntrue", "- `true && false`\n- `true`", "```\n# a\nfalse\ntrue | cat\n```"]
)
def test_every_line_of_an_acceptance_command_must_pass(lines):
    for text, passes in ((lines, False), (lines.replace("false", "true"), True)):
        script = parse(f"### Acceptance\n{text}").acceptance
        assert (subprocess.run(["sh", "-c", script]).returncode == 0) == passes


@pytest.mark.parametrize(
    "typed",
    [
        "- Minutes = 10\n- **tokens**: 500k",
        "minutes: 10, tokens: 500,000",
        "{minutes: 10, tokens: 500000}",
        "```yaml\nminutes: 600s  # short\ntokens: 500_000\n```",
        "10 minutes, 500k tokens",
    ],
)
def test_budgets_as_typed(typed):
    assert parse(f"### Budget\n{typed}").budget == Budget(minutes=10, tokens=500_000)


def test_the_form_with_its_empty_fields():
    empty = "".join(f"### {name}\n\n_No response_\n\n" for name in NAMES)
    assert parse(f"### Task\n\nDo it.\n\n{empty}") == IssueText("Do it.")


def test_other_headings_stay_where_they_are():
    issue = parse("## Acceptance criteria\nIt works.\n## Contract\nA\n### Errors\nB\n## Why\nC")
    assert issue.task == "## Acceptance criteria\nIt works.\n\n## Why\nC"
    assert issue.contract == "A\n### Errors\nB"


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("### Blast radius\n../etc", "Blast radius: `../etc` leaves the repository"),
        ("### Blast radius\neverything under src", "is not a path"),
        ("### Blast radius\n`src/` except `src/db/`", "makes an exception"),
        ("### Blast radius\nsrc/\n- not src/db/", "makes an exception"),
        ("### Blast radius\nsrc/{a,b}.py", "alternatives"),
        ("### Blast radius\nsrc\\*.py", "backslash"),
        ("### Blast radius\na\n### Blast radius\nb", "more than one Blast radius section"),
        ("### Blast raduis\na", "Did you mean `Blast radius`?"),
        ("### Stacked on\nother/repo#12", "another repository"),
        ("### Stacked on\n#12\n#13", "more than one parent"),
        ("### Stacked on\nthe parser", "is not an issue"),
        ("### Stacked on\n#" + "9" * 5000, "is not an issue"),
        ("### Acceptance\n" + "".join(f"- It has {n}\n" for n in range(31)), "more than 30"),
        ("### Budget\nminuts: 10", "Did you mean `minutes`?"),
        ("### Budget\nminutes: soon", "`minutes: soon` must be a number of minutes"),
        ("### Budget\nminutes: 1\nminutes: 2", "given twice"),
        ("x" * 70_000, "longer than 65,536"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes_name_their_cause(text, says):
    with pytest.raises(IssueError) as raised:
        parse(text)
    (message,) = raised.value.messages
    assert says in message


def test_a_pull_request_is_read_for_its_radius_alone():
    assert declared_radius("### Budget\nlots\n### Blast radius\na/\n\nFixes #3") == ("a/",)
    assert declared_radius(None) is None
    with pytest.raises(IssueError, match="Did you mean"):
        declared_radius("### Blast radious\na/")


PIECES = ["### Blast radius", "**Budget**", "Stacked on #3", "```", "````", "~~~", "<!--", "-->"]
PIECES += ["\n", "\n\n", "**", " ", "\t", "word", "@a", "_No response_", "none", "---", "![a](b)"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=10).map(lambda parts: "".join(parts).strip())


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, TEXTS)
def test_an_agents_text_comes_back_whole_and_adds_no_section(task, contract):
    issue = replace(MEANT, task=task, contract=contract or None)
    assert parse(rendered(issue)) == issue


def test_odd_values_come_back():
    budget = Budget(minutes=1.125, memory="1536MB", tokens=1, cpus=0.5)
    issue = IssueText("a", ("a b/", "none", "**", "x`y", "not"), None, "set -e\na\nb", None, budget)
    assert parse(rendered(issue)) == issue
    assert parse(render_issue("a", ["none"])).radius == ("none",)


def test_a_path_cannot_add_a_section():
    with pytest.raises(IssueError):
        render_issue("a", ["a/`\n### Budget\nminutes: 1"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(NAMES), TEXTS)
def test_any_text_gives_an_issue_or_messages(name, text):
    try:
        assert isinstance(parse(f"### {name}\n{text}").task, str)
    except IssueError as error:
        assert error.messages


TARGETS = [
    "### Target\nrelease/1.2",
    "### Target\r\n\r\n`release/1.2`\r\n",
    "## Target branch: release/1.2",
    "**Target:** refs/heads/release/1.2",
    "### TARGET\n- the release/1.2 branch.",
    "### Target\n```text\nrelease/1.2\n```",
]


@pytest.mark.parametrize("typed", TARGETS)
def test_a_target_is_read_however_it_is_typed(typed):
    assert parse_issue(f"Do it.\n\n{typed}", "acme/shop") == IssueText(
        "Do it.", target="release/1.2"
    )


@pytest.mark.parametrize("text", ["_No response_", "Pages load in under a second."])
def test_a_target_that_is_empty_or_a_sentence_names_no_branch(text):
    said = parse_issue(f"Do it.\n\n### Target\n{text}", "acme/shop")

    assert said.target is None
    assert (text in said.task) == text.endswith(".")


@pytest.mark.parametrize("typed", ["stable, main", "stable and main", "- stable\n- main"])
def test_two_targets_are_a_mistake(typed):
    with pytest.raises(IssueError, match="more than one branch"):
        parse_issue(f"### Target\n{typed}", "acme/shop")


@pytest.mark.parametrize(
    ("text", "radius"),
    [
        ("Only the nightly export. Nothing else reads this table.", None),
        ("small, and undone by a revert", None),
        ("It does not touch logins.", None),
        ("| What could break | Way back |\n|---|---|\n| Logins | Revert |", None),
        ("src/\n\nNothing else is at risk.", ("src/",)),
        ("*", ("*",)),
    ],
)
def test_in_a_description_a_remark_on_risk_declares_nothing(text, radius):
    assert declared_radius(f"## Blast radius\n{text}\n") == radius


def test_a_sentence_that_names_a_path_is_still_refused_in_a_description():
    with pytest.raises(IssueError):
        declared_radius("## Blast radius\nOnly things under src/export change.\n")


def rendered(issue):
    return render_issue(**{key: value for key, value in vars(issue).items() if key != "criteria"})
