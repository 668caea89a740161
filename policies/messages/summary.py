"""A node's status comment, and the description of its pull request."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from policies.messages.blockers import named
from policies.messages.markdown import cell, code, details, fit, listing, plural, prose
from policies.rules.blockers import Work

MAX_DESCRIPTION_BYTES = 60_000
MAX_CELL_CHARACTERS = 300
_STATES = {
    "build": "building",
    "radius": "checking the radius",
    "gate1": "testing",
    "verify": "verifying",
    "superseded": "stopped",
}


@dataclass(frozen=True)
class RoleSpend:
    tokens: int = 0
    money: float | None = None
    seconds: int = 0


@dataclass(frozen=True)
class AttemptSummary:
    number: int
    state: str
    why: str
    # What it was told to put right, where that was not its own last attempt.
    cause: str
    spend: RoleSpend


@dataclass(frozen=True)
class IssueSummary:
    number: int
    title: str
    radius: tuple[str, ...]
    attempts: tuple[AttemptSummary, ...]
    # Of the accepted attempt: the commands that passed, the Verifier's reason, and dropped files.
    tests: tuple[str, ...]
    verdict: str
    dropped: tuple[str, ...]
    spend: RoleSpend


def status(
    work: Work | None,
    pull: int | None,
    stacked_on: int | None,
    issues: Sequence[IssueSummary],
    remarks: str,
    currency: str,
    link: str | None,
) -> str:
    if work is None:
        after = f", after #{stacked_on}" if stacked_on else ""
        headline = f"**Ready for review in #{pull}.** Approving it lands it{after}."
    else:
        headline = f"**{work.state.capitalize()}.** {work.reason}" + (
            f" See #{pull}." if pull else ""
        )
    parts = (headline, remarks, _attempts(issues, currency), link and f"[Watch the work]({link})")
    return "\n\n".join(filter(None, parts))


def sub_status(node: int, issue: IssueSummary, currency: str) -> str:
    return f"**This is being built as a part of #{node}.**\n\n{_attempts([issue], currency)}"


def landed(pull: int, branch: str) -> str:
    return f"**Landed** on {code(branch)} with #{pull}."


def description(
    *,
    node: int,
    issues: Sequence[IssueSummary],
    radius: Sequence[str],
    edited_tests: Sequence[str],
    stacked_on: int | None,
    by_role: Mapping[str, RoleSpend],
    currency: str,
    ci: str,
    has_verifier: bool,
    link: str | None,
) -> str:
    numbers = dict.fromkeys([node, *(issue.number for issue in issues)])
    after = f" and #{stacked_on}, on which it is stacked, has landed" if stacked_on else ""
    held = " CI waits for that approval, or for `/foureyes ci`." if ci == "on-approval" else ""
    parts = [
        " ".join(f"Closes #{number}." for number in numbers),
        f"A coding agent wrote this. **Approving lands it**, once the required checks pass{after}."
        f"{held} Requesting changes sends your words to the Builder.",
        f"### Blast radius\n\n{listing(map(code, radius), 50)}",
    ]
    if edited_tests:
        parts.append(f"### Existing tests were edited\n\n{listing(map(code, edited_tests))}")
    parts.append("### Results")
    parts += [_result(issue, has_verifier, len(issues) > 1, currency) for issue in issues]
    roles = [f"{role}: {_cost(spend, currency)}" for role, spend in by_role.items()]
    total = _cost(_sum(by_role.values()), currency)
    parts.append(f"### Cost\n\n{total} ({'; '.join(roles)})")
    parts.append(details("Attempts", _attempts(issues, currency)))
    if link:
        parts.append(f"[Transcripts and evidence]({link})")
    return fit("\n\n".join(parts), MAX_DESCRIPTION_BYTES)


def _result(issue: IssueSummary, has_verifier: bool, one_of_many: bool, currency: str) -> str:
    lines = [f"Scope: {named(issue.radius)}"] if one_of_many else []
    lines.append(
        f"Passed: {named(issue.tests)}" if issue.tests else "No test is named for this change."
    )
    approved = f"The Verifier approved: {prose(' '.join(issue.verdict.split()))}"
    lines.append(approved if has_verifier and issue.verdict else "No Verifier judged this.")
    if issue.dropped:
        lines.append(f"Left out as ignored, or as a tool's leftovers: {named(issue.dropped)}")
    cost = f"{plural(len(issue.attempts), 'attempt')}, {_cost(issue.spend, currency)}"
    return f"**#{issue.number} {cell(issue.title)}** ({cost})\n\n{listing(lines)}"


def _attempts(issues: Sequence[IssueSummary], currency: str) -> str:
    rows = [
        f"| #{issue.number} | {attempt.number} | {_STATES.get(attempt.state, attempt.state)}"
        f"{': ' + cell(attempt.why[:MAX_CELL_CHARACTERS]) if attempt.why else ''}"
        f" | {_cost(attempt.spend, currency)} |"
        for issue in issues
        for attempt in issue.attempts
    ]
    head = ["| Issue | Attempt | Outcome | Cost |", "|---|---|---|---|"]
    causes = listing(
        f"Attempt {attempt.number} of #{issue.number} answers this:"
        f" {cell(attempt.cause[:MAX_CELL_CHARACTERS])}"
        for issue in issues
        for attempt in issue.attempts
        if attempt.cause
    )
    return "\n".join([*head, *rows, "", causes]).strip() if rows else ""


def _sum(spends: Iterable[RoleSpend]) -> RoleSpend:
    every = list(spends)
    priced = [spend.money for spend in every if spend.money is not None]
    seconds = sum(spend.seconds for spend in every)
    return RoleSpend(sum(spend.tokens for spend in every), sum(priced) if priced else None, seconds)


def _cost(spend: RoleSpend, currency: str) -> str:
    money = [] if spend.money is None else [f"{currency}{spend.money:,.2f}"]
    return ", ".join([plural(spend.tokens, "token"), *money, f"{spend.seconds:,} s"])
