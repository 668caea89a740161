"""A node's status comment, and what its work has cost."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from policies.messages.markdown import cell, code, listing, plural
from policies.rules.blockers import Work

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
    attempts: tuple[AttemptSummary, ...]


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


def cost_and_history(
    issues: Sequence[IssueSummary], by_role: Mapping[str, RoleSpend], currency: str
) -> str:
    roles = (f"{role}: {_cost(spend, currency)}" for role, spend in by_role.items())
    total = _cost(_sum(by_role.values()), currency)
    return f"**Cost:** {total}\n\n{listing(roles)}\n\n{_attempts(issues, None)}"


def _attempts(issues: Sequence[IssueSummary], currency: str | None) -> str:
    """With no currency, it has no column of costs."""
    rows = [
        f"| #{issue.number} | {attempt.number} | {_STATES.get(attempt.state, attempt.state)}"
        f"{': ' + cell(attempt.why[:MAX_CELL_CHARACTERS]) if attempt.why else ''}"
        f" |{'' if currency is None else f' {_cost(attempt.spend, currency)} |'}"
        for issue in issues
        for attempt in issue.attempts
    ]
    head = ["| Issue | Attempt | Outcome | Cost |", "|---|---|---|---|"]
    head = [head[0].removesuffix(" Cost |"), "|---|---|---|"] if currency is None else head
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
