"""The description of a node's pull request. What the App measured is apart from what agents say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from policies.messages.blockers import named
from policies.messages.markdown import cell, details, fit, listing, prose, quoted
from policies.messages.trials import RED_GREEN
from policies.runs.red_green import RedGreen
from policies.runs.verdicts import Finding, Verdict
from policies.text.excerpts import start_of

MAX_PART_BYTES = 15_000
MAX_TASK_BYTES = 400
MAX_CELL_BYTES = 300
MAX_REASON_BYTES = 600
_MARKS: dict[RedGreen, str] = {"red": "✅"}
_OUTDATED = (
    "⚠️ A person has pushed to this too. The results below are about the agent's last commit,"
    " and the checks are about the latest."
)
_DOCUMENTED = {
    "strayed": "The agent that updates the documentation changed other files, so that was dropped.",
    "unfinished": "The agent that updates the documentation did not finish.",
    "dropped": "The tests failed with an agent's update of the documentation, so that was dropped.",
    "unchanged": "The agent that updates the documentation changed nothing.",
}


@dataclass(frozen=True, kw_only=True)
class IssueResult:
    number: int
    title: str
    text: str
    summary: str
    # The commands that passed.
    tests: Sequence[str]
    own_tests: RedGreen
    criteria: Sequence[str]
    # By the agent's title.
    verdicts: Mapping[str, Verdict]
    screenshots: str | None


@dataclass(frozen=True, kw_only=True)
class Risks:
    edited_tests: Sequence[str]
    protected: Sequence[str]
    dependencies: Sequence[str]
    # Nothing below is known of what they pushed.
    has_a_persons_work: bool
    # What another agent wrote after the verdicts, or why there is none.
    documentation: Sequence[str] | str


def task_part(closes: Sequence[int], issues: Sequence[IssueResult]) -> str:
    parts = [" ".join(f"Closes #{number}." for number in closes)]
    for issue in issues:
        asked = " ".join(issue.text.partition("\n\n")[0].split())
        asked = "" if asked.startswith("#") else f" {cell(start_of(asked, MAX_TASK_BYTES))}"
        parts.append(f"**Asked in #{issue.number}: {cell(issue.title)}.**{asked}")
        if issue.summary:
            parts += ["The coding agent that wrote it says:", quoted(issue.summary)]
    return fit("\n\n".join(parts), MAX_PART_BYTES)


def evidence_part(
    issues: Sequence[IssueResult], risks: Risks, commit: str | None, *, was_inspected: bool
) -> str:
    first = {
        "Existing tests, or their settings, were edited or deleted": risks.edited_tests,
        "Protected paths": risks.protected,
        "Dependencies": risks.dependencies,
    }
    remarks = []
    if isinstance(risks.documentation, str):
        remarks = [f"⚠️ {said}" for said in filter(None, [_DOCUMENTED.get(risks.documentation)])]
    else:
        first["Documentation, which no other agent has judged"] = risks.documentation
    look = listing(f"{what}: {named(paths)}" for what, paths in first.items() if paths)
    several = len(issues) > 1
    measured = [line for issue in issues for line in _measured(issue, several)]
    judged = [text for issue in issues for text in _judged(issue, several)]
    judged += ["The Verifier also approved it after looking at the real system."] * was_inspected
    parts = [
        *[_OUTDATED] * risks.has_a_persons_work,
        *(["**Look first at**", look] if look else []),
        # A part that a person has edited is no longer renewed, so it says what it is about.
        "**Measured by Foureyes**" + (f" on {commit[:7]}" if commit else ""),
        listing([*measured, *remarks], 60),
        *(
            ["**Said by agents that could not change the code**", *judged]
            if judged
            else ["No other agent judged this."]
        ),
    ]
    return fit("\n\n".join(parts), 2 * MAX_PART_BYTES)


def approval_part(
    *,
    stacked_on: int | None,
    holds_ci: bool,
    radius: Sequence[str],
    dropped: Sequence[str],
    history: str,
    link: str | None,
) -> str:
    after = f" and #{stacked_on}, on which it is stacked, has merged" if stacked_on else ""
    ci = " CI runs its code only after that approval, or `/foureyes ci`." * holds_ci
    folded = [f"**It could change only** {named(radius)}"]
    folded += [f"Left out as ignored, or as a tool's leftovers: {named(dropped)}"] * bool(dropped)
    parts = [
        f"**Approving merges it**, once the required checks pass{after}.{ci} Requesting changes"
        " sends your comments to the agent, and `/foureyes ask TEXT` gets an answer.",
        details("Scope, cost and history", fit("\n\n".join([*folded, history]), MAX_PART_BYTES)),
        link and f"[Transcripts and evidence]({link})",
    ]
    return "\n\n".join(filter(None, parts))


def _measured(issue: IssueResult, several: bool) -> list[str]:
    whose = f"#{issue.number}: " * several
    ran = f"✅ {whose}Passed in a fresh container: {named(issue.tests)}"
    return [
        ran if issue.tests else f"⚠️ {whose}No test is named for this change.",
        f"{_MARKS.get(issue.own_tests, '⚠️')} {whose}{RED_GREEN[issue.own_tests]}",
    ]


def _judged(issue: IssueResult, several: bool) -> list[str]:
    whose, parts = f" #{issue.number}" * several, []
    if issue.criteria:
        judges = issue.verdicts or {"Verdict": Verdict("none", "")}
        rows = [[f"Acceptance{whose}", *judges], ["---"] * (1 + len(judges))]
        for number, criterion in enumerate(issue.criteria, 1):
            found = (
                next((one for one in verdict.findings if one.number == number), None)
                for verdict in judges.values()
            )
            rows.append([cell(start_of(criterion, MAX_CELL_BYTES)), *map(_finding, found)])
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    reasons = {agent: " ".join(one.reason.split()) for agent, one in issue.verdicts.items()}
    lines = [
        f"The {agent} approved{whose}: {prose(start_of(reason, MAX_REASON_BYTES))}"
        for agent, reason in reasons.items()
    ]
    lines += [f"[The Tester's screenshots]({issue.screenshots})"] * bool(issue.screenshots)
    return parts + [listing(lines)] * bool(lines)


def _finding(found: Finding | None) -> str:
    if found is None:
        return "⚠️ No verdict"
    return f"{'✅' if found.met else '❌'} {cell(start_of(found.evidence, MAX_CELL_BYTES))}"
