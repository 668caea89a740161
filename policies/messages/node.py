"""What a node says of its work.

Reasons of a node's state, and comments, are Markdown. An attempt's `why` and evidence are plain
text, because they also go to its Builder.
"""

from collections.abc import Collection, Iterable, Sequence

from policies.issues.briefs import Instruction
from policies.messages.markdown import block, code, details, fit, listing, plural, prose
from policies.model.records import AttemptRecord
from policies.paths.contracts import ContractViolation
from policies.paths.rules import Violation
from policies.rules.marker import Cause
from policies.runs.gates import Gate
from policies.runs.verdicts import Verdict

MAX_EVIDENCE_BYTES = 20_000
MAX_DIFF_BYTES = 55_000
MAX_VIOLATIONS = 100
_AGAIN = "Remove the label and set it again"

# Reasons of a node's state.
PLANNING = "A plan comes before any code."
NOT_STARTED = "The work has not started. A comment on the issue says why."
POLICY_UNUSABLE = (
    "The policy on the default branch is missing or has mistakes. The work goes on by itself once"
    " that is mended."
)
ISSUE_CLOSED = "Its issue is closed. Reopen it to go on."
ISSUE_GONE = "Its issue was deleted or transferred. To have the work done, label a new issue."
WAITS_FOR_RELEASE = "The work is ready, and is not pushed until someone says `/foureyes ci`."
WAITS_FOR_ANCESTORS_RELEASE = "CI may run this work. It is pushed once CI may run all below it too."
WAITS_TO_PUSH = "The work is ready. CI is first held back on the pull requests above it."

# Why an attempt, or the whole, did not get through.
CONFLICT = "The work conflicts with what has since gone in beneath it, in these files:"
BASE_CONFLICT = (
    "The base has changed, and the earlier work conflicts with it. These files are now as the base"
    " has them, and their part of the work must be done again:"
)
CONTRACT_BROKEN = "A contract changed without a higher version."
NOTHING_LEFT = "The base already holds all of this work, so there is nothing to propose."
PUSH_REFUSED = "GitHub refused the push of the agent's branch."
PULL_REFUSED = "GitHub refused to open the pull request."
BASE_IS_RED = (
    "The unit tests failed, and they fail without this change too. Merge a fix for them first, or"
    " see whether they can run in the sandbox. If this issue is that fix, a retry goes on with it."
)
ONLY_REPLIED = "The Builder changed nothing, and says why in the review's threads."
LOG_WITHHELD = "Its output is withheld, because it could show hidden tests."

_DOING = {
    "build": "is with its Builder",
    "radius": "is being checked against its blast radius",
    "gate1": "is being tested",
    "verify": "has passed its tests, and is being judged",
}
CHOICES = {
    "escalated": (
        "`/foureyes modify TEXT` tells the Builder what to do differently.",
        "`/foureyes retry` gives it fresh attempts on the latest base, as after landing a"
        " dependency that it needs.",
        f"For more scope or budget, edit the issue. {_AGAIN}: nothing widens by itself.",
        "`/foureyes abort` gives up.",
    ),
    "blocked": (
        "Fix the cause, then say `/foureyes retry`.",
        "`/foureyes modify TEXT` answers the Builder.",
        "`/foureyes abort` gives up.",
    ),
}


def not_text(header: str) -> str:
    return f"Left out, as it is not text: {header.removeprefix('diff --git ')}\n"


def aborted_by(login: str) -> str:
    return f"It was aborted by {code(login)}. `/foureyes retry` starts it again."


def label_removed(label: str) -> str:
    return f"`{label}` was removed. Someone with write permission can set it again."


def not_a_target(branch: str, exists: bool, nearest: str | None) -> str:
    if exists:
        fault = f"the App does not land on {code(branch)}. List it under `branches` in the policy"
    else:
        fault = f"there is no branch {code(branch)}. Name one that the App lands on"
    hint = f" Did you mean {code(nearest)}?" if nearest else ""
    return f"Target: {fault}, or remove the section; then set the label again.{hint}"


def target_differs(branch: str, parent: int, theirs: str) -> str:
    return (
        f"Target: it names {code(branch)}, and is stacked on #{parent}, which lands on"
        f" {code(theirs)}. Remove one of the two sections, and set the label again."
    )


def pull_closed(pull: int) -> str:
    return f"#{pull} was closed without landing. Reopen it to go on."


def edited_since_label(issues: Sequence[int]) -> str:
    return (
        f"**{_numbers(issues)} changed just as the label was set, so nothing has started.**\n\n"
        f"An agent gets only what its labeller saw. Read the text once more. {_AGAIN}."
    )


def foreign_sub_issues(issues: Iterable[str]) -> str:
    return (
        "**Some sub-issues are in another repository, so nothing has started.**\n\n"
        f"{listing(map(code, issues))}\n\nMove or unlink them. {_AGAIN}."
    )


def cycle(numbers: Sequence[int]) -> str:
    path = " → ".join(f"#{number}" for number in numbers)
    return f'"Stacked on" goes round in a cycle: {path}. Take it out of one issue. {_AGAIN}.'


def parent_missing(number: int) -> str:
    return f'It is stacked on #{number}, which does not exist. Mend "Stacked on". {_AGAIN}.'


def parent_unlabelled(number: int) -> str:
    return (
        f"It is stacked on #{number}, which nobody is building. Label that `foureyes:build`, and"
        " this one follows by itself."
    )


def parent_is_fork(number: int) -> str:
    return f"It is stacked on #{number}, whose branch is in a fork. It starts once that lands."


def parent_closed(number: int) -> str:
    return (
        f"It is stacked on #{number}, which was closed or aborted without landing. It goes on if"
        f' that does. Or change "Stacked on". {_AGAIN}.'
    )


def waits_for_parent(number: int) -> str:
    return f"It starts when the pull request of #{number} opens."


def waits_for_prerequisites(numbers: Sequence[int]) -> str:
    return f"It starts when {_numbers(numbers)} has landed."


def gates_wait(parent: int) -> str:
    return f"Its tests wait for the work of #{parent}."


def at_work(issue: int, state: str, note: str = "") -> str:
    return f"#{issue} {_DOING.get(state, 'is being joined to the rest')}. {prose(note)}".strip()


def testing_the_whole(note: str) -> str:
    return f"The merged work is being tested. {prose(note)}".strip()


def documenting(note: str) -> str:
    return f"The documentation is being brought up to date. {prose(note)}".strip()


def tracing(why: str) -> str:
    return f"{prose(why)} The Verifier is tracing it."


def trouble_line(issue: int, why: str) -> str:
    return f"#{issue} waits for a person. {prose(' '.join(why.split()))}"


def trouble(state: str, issue: int, where: int, why: str, evidence: str) -> str:
    subject = "This" if where == issue else f"#{issue}"
    headline = f"{subject} is {state}, and needs a person."
    answer = "" if where == issue else f"Answer on #{issue}:\n\n"
    shown = (
        details("Evidence", fit(block(evidence), MAX_EVIDENCE_BYTES)) if evidence.strip() else ""
    )
    parts = (f"**{headline}**", prose(why), shown, answer + listing(CHOICES[state]))
    return "\n\n".join(filter(None, parts))


def release_wanted(commit: str, diff: str, causes: Sequence[Cause], link: str | None) -> str:
    why = _why_before_push(causes) if causes else "The policy says `ci: before-push`."
    rest = f"[All of the diff]({link})" if link else ""
    return (
        f"**This work is ready, and nothing is pushed until a person has read it.** {why}\n\n"
        f"Read the diff. `/foureyes ci` (or `/foureyes ci {commit[:12]}`) pushes it, and lets CI"
        f" run it with the repository's secrets. {rest}\n\n"
        + fit(block(diff, "diff"), MAX_DIFF_BYTES)
    )


def _why_before_push(causes: Sequence[Cause]) -> str:
    """The causes are all of one kind."""
    names = ", ".join(code(cause.name) for cause in causes[:10])
    if causes[0].kind == "workflow":
        return f"{names} may check this branch out on an event that no commit message can stop."
    sign = {
        "file": f"This repository has {names}",
        "deployments": f"This repository has deployments, such as to {names}",
        "checks": f"This repository has checks from {names}",
        "unreadable": f"The App may not read this repository's {names}",
    }[causes[0].kind]
    return (
        f"{sign}, so a pushed branch may be run despite `[skip ci]`. An admin who knows that it"
        " is not can write `ci: on-approval` in the policy."
    )


def builder_says(reason: str) -> str:
    return f"The Builder says: {reason}"


def verifier_says(verdict: Verdict, agent: str = "Verifier") -> str:
    if verdict.outcome == "none":
        return f"There is no verdict. {verdict.reason}"
    did = "rejected the work" if verdict.outcome == "reject" else "cannot judge the work"
    return f"The {agent} {did}: {verdict.reason}"


def on_its_network(outcome: str) -> str:
    """None of its own words, which may hold what it saw there."""
    did = "turned the change down" if outcome == "reject" else "gave no verdict"
    return f"It looked at the real system, and {did}. Only the App's dashboard shows why."


def nothing_changed(exit_code: int | None, dropped: Sequence[str]) -> str:
    ignored = (
        f" Dropped as ignored, or as a tool's leftovers: {', '.join(dropped[:10])}."
        if dropped
        else ""
    )
    return f"The Builder changed nothing, and exited with code {exit_code}.{ignored}"


def strayed(found: Sequence[Violation]) -> str:
    first = f"{found[0].path} {found[0].rule}"
    return (
        f"{first}, and {len(found) - 1:,} more may not change either." if found[1:] else f"{first}."
    )


def violations(found: Sequence[Violation] | Sequence[ContractViolation]) -> str:
    return "\n".join(f"{v.path} {v.rule}" for v in found[:MAX_VIOLATIONS])


def gate_failed(gate: Gate) -> str:
    what = {
        "unit": "The unit tests",
        "verifier": "The Verifier",
        "integration": "The integration tests",
        "e2e": "The end-to-end tests",
    }
    how = "gave no result" if gate.state == "unfit" else "failed"
    return f"{what[gate.name]} {how}. {gate.note}"


def check_failed(name: str) -> str:
    return f"The required check {name} failed."


def check_passed_after_all(name: str) -> str:
    return f"The required check {name} passed after all."


def traced(reason: str, evidence: str) -> str:
    # Last, because evidence that is too long loses its start.
    return f"{evidence}\n\nThe Verifier traced it: {reason}".strip() if reason else evidence


def ownerless(why: str, owners: Collection[int], breaks_contract: bool) -> str:
    if breaks_contract:
        return f"{why} It breaks a contract."
    if owners:
        return f"{why} The failure spans issues {', '.join(map(str, sorted(owners)))}."
    return f"{why} The failure lies in no issue's blast radius, or could not be traced."


def untraceable(why: str, reason: str) -> str:
    return f"{why} The Verifier could not trace it: {reason}"


def lost_runs_spent(runs: int, tokens: int, last_cause: str) -> str:
    return (
        f"The token budget is spent: {plural(tokens, 'token')} went to {plural(runs, 'run')} that"
        f" gave no result. {last_cause}"
    )


def spent(attempts: int, why: str) -> str:
    return f"The budget of {plural(attempts, 'attempt')} is spent. {why}"


def demands(given: Iterable[Instruction], is_for_a_part: bool = False) -> str:
    shared = ". Other Builders see to comments on files outside your blast radius, so leave those."
    return "\n\n".join(
        f"{i.by} asks for changes to the present work"
        f"{shared if is_for_a_part and i.paths else ':'}\n\n{i.text or '(They gave no details.)'}"
        for i in given
    )


def feedback(asked: str, last: AttemptRecord | None) -> str:
    failed = (
        f"Attempt {last.number} was not accepted. {last.why}\n\n{last.evidence}" if last else ""
    )
    return f"{asked}\n\n{failed}".strip()


def _numbers(numbers: Iterable[int]) -> str:
    return ", ".join(f"#{number}" for number in numbers)
