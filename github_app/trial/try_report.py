"""What `foureyes try` prints."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from forge.git import Git
from github_app.plain_text import plain_text
from github_app.trial.people import Issue
from github_app.trial.stage import Stage
from github_app.trial.try_inputs import Copy
from ledger.work import Attempt, Change, Head, Run
from policies.text.excerpts import end_of

SHOWN_OUTPUT_BYTES = 2000
DOERS = {
    "build": "Builder",
    "lock": "Lock file",
    "unit": "Tests",
    "base": "Tests without the change",
    "verify": "Verifier",
    "plan": "Planner",
    "oracle": "Oracle",
}
MARKS = {"success": "ok", "failure": "FAIL"}


@dataclass(frozen=True)
class TryReport:
    ready: bool
    text: str


def harmless(text: str) -> str:
    """An agent's words must not steer the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def opening(root: Path, copy: Copy) -> str:
    also = f", with the uncommitted {', '.join(copy.uncommitted)}" if copy.uncommitted else ""
    return (
        f"Trying a copy of {root} at {copy.of[:10]}{also}.\n"
        "GitHub is simulated; the App, its containers and your agents are real."
    )


def events(runs: Sequence[Run], attempts: Sequence[Attempt]) -> list[str]:
    """A line for all that has happened so far, in order."""
    timed = [(a.ended_at, f"#{a.issue} attempt {a.number} {a.state}: {a.why}") for a in attempts]
    for run in runs:
        attempt = f" attempt {run.attempt}" if run.attempt else f" run {run.id}"
        name = f"#{run.issue}{attempt}: {DOERS.get(run.purpose, run.purpose)}"
        used = f", {run.tokens:,} tokens" if run.tokens else ""
        timed.append(
            (run.created_at if run.note and not run.started_at else None, f"{name}: {run.note}")
        )
        timed.append((run.started_at, f"{name} started"))
        timed.append((run.ended_at, f"{name} {run.result.get('outcome', run.state)}{used}"))
    return [line for _, line in sorted((at, line) for at, line in timed if at)]


def obstacle(run: Run) -> str | None:
    """Why a run could not be made, where that is no agent's doing."""
    if run.result.get("outcome") == "unfit":
        output = end_of(run.result.get("output", ""), SHOWN_OUTPUT_BYTES)
        return f"{run.result['reason']}\n{output}".strip()
    return run.note if run.state == "lost" else None


def said(issue: Issue) -> str:
    return plain_text(_comment(issue))


def _comment(issue: Issue) -> str:
    """The App's last comment, without its markers and links to a dashboard that will be gone."""
    unseen = r"<!--.*?-->\n?|\[[^\]]*\]\(http://127\.0\.0\.1:[^)]*\)"
    return re.sub(unseen, "", "".join(issue.app_comments[-1:]), flags=re.DOTALL).strip()


def awaits_approval(stage: Stage, issue: Issue) -> bool:
    with stage.store.read() as db:
        node = db.get(Change, (issue.repo.id, issue.number))
    return node is not None and node.state == "planning"


def cost(runs: Sequence[Run], currency: str) -> str:
    tokens = Counter[str]()
    for run in runs:
        tokens[run.role] += run.tokens
    if not tokens.total():
        return "Cost: no tokens."
    shares = ", ".join(f"{role} {count:,}" for role, count in tokens.items() if count)
    counted = f"Cost: {tokens.total():,} tokens ({shares})"
    if any(run.tokens and run.money is None for run in runs):
        return f"{counted}. Give each model a price in FOUREYES_PRICES to see money."
    return f"{counted}, {currency}{sum(run.money or 0 for run in runs):.2f}."


def report(stage: Stage, issue: Issue, runs: Sequence[Run], currency: str) -> TryReport:
    with stage.store.read() as db:
        built = select(Head).filter_by(number=issue.number).where(Head.origin != "seen")
        head = db.scalars(built.order_by(Head.id.desc())).first()
        attempts = list(db.scalars(select(Attempt).order_by(Attempt.id.desc())))
    mirror = Path(stage.env["FOUREYES_DATA_DIR"], "mirrors", f"{issue.repo.id}.git")
    if head:
        parts = [Git(mirror).patch(head.base, head.commit), _checks(issue), _verdict(runs)]
        ending = "Ready for review. Your CI has not run, nor tests that need a person's go-ahead."
    else:
        # A plan that waits was shown when its approval was asked for.
        parts = _setback(mirror, attempts) or (
            [] if awaits_approval(stage, issue) else [said(issue)]
        )
        ending = "Not ready: no pull request would be opened. Mend the cause above, and try again."
    parts += [*_remarks(issue), cost(runs, currency), ending]
    return TryReport(head is not None, "\n\n".join(part.rstrip("\n") for part in parts if part))


def _setback(mirror: Path, newest_first: Sequence[Attempt]) -> list[str]:
    parts = []
    if (made := next((a for a in newest_first if a.commit), None)) and made.commit:
        parts.append(f"Attempt {made.number} made this, which was not accepted:")
        parts.append(Git(mirror).patch(made.onto, made.commit))
    if last := next((a for a in newest_first if a.why), None):
        parts.append(f"Attempt {last.number} {last.state}: {last.why}")
        parts.append(end_of(last.evidence, SHOWN_OUTPUT_BYTES))
    return parts


def _remarks(issue: Issue) -> list[str]:
    """The warnings of the status comment, each with its list."""
    warning = r"^(?:No file on|The policy's `rules`).*\n\n(?:- .*\n?)+"
    return [plain_text(one) for one in re.findall(warning, _comment(issue), re.M)]


def _verdict(runs: Sequence[Run]) -> str:
    reports = [run.result.get("report") or {} for run in runs if run.purpose == "verify"]
    return f"The Verifier said: {reports[-1].get('reason', '')}" if reports else ""


def _checks(issue: Issue) -> str:
    """The simulated CI runs nothing, so its checks are left out."""
    pull = issue.pull
    if pull is None:
        return (
            "It passed the App's own checks. With this policy it is pushed only after a person"
            " comments `/foureyes ci` on the issue."
        )
    return "\n".join(
        f"{MARKS.get(check.conclusion or '', 'waits'):<6}{name}: {check.title}"
        for name, check in sorted(pull.checks.items())
        if name.startswith("foureyes/")
    )
