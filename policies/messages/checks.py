"""The checks `foureyes/stack` and `foureyes/ready`, and the checks of a node's own gates."""

from collections.abc import Callable, Sequence

from policies.config import PolicyError
from policies.config.file import BaseError
from policies.messages.blockers import status, stored
from policies.messages.markdown import block, code, fit, listing, plural, prose
from policies.messages.policy import broken_policy
from policies.messages.protected import flawed_approvals
from policies.reports import (
    GATE_CHECKS,
    MAX_SUMMARY_BYTES,
    READY,
    STACK,
    Button,
    CheckReport,
    Conclusion,
)
from policies.rules.approvals import Reviews
from policies.rules.blockers import LINE, PLACE, TRANSIENT, Blocker
from policies.runs.gates import Gate, failure_output

RELEASE = Button("ci", "Run CI", "Let CI run this commit, with secrets")
RETRY = Button("retry", "Retry", "Start again with fresh attempts")
ABORT = Button("abort", "Abort", "Stop the agent's work on this issue")

STALE = "It also holds work that is not its own and has not landed"

_UNDER_WAY = {"checks-pending", "gate-pending"}
_FAILED = {"checks-failed", "gate-failed", "conflict", "outside-radius", "contract", "set-aside"}
_ABSENT = {
    "unit": "The policy and the issue name no test for this change",
    "verifier": "The policy says `verifier: none`",
    "integration": "The policy has no `tests.integration`",
}
Link = Callable[..., str | None]


def stack_report(blockers: Sequence[Blocker], *, stale: bool) -> CheckReport:
    by_code = {blocker.code: blocker for blocker in blockers}
    conclusion: Conclusion = "success"
    title = "No ancestor is waiting to land"
    if closed := by_code.get("ancestor-closed"):
        conclusion, title = "failure", f"#{closed.count} was closed without landing"
    elif merged := by_code.get("ancestor-elsewhere"):
        conclusion, title = "failure", f"#{merged.count} was merged into another branch"
    elif "target-merged" in by_code:
        conclusion, title = "action_required", "Its target has been merged already"
    elif parent := by_code.get("ancestor-open"):
        conclusion, title = "action_required", f"Waiting for #{parent.count} to land"
    elif stale:
        conclusion = "action_required"
        title = STALE
    return CheckReport(STACK, conclusion, title, f"`{READY}` says why this has not merged.")


def ready_report(
    blockers: Sequence[Blocker],
    reviews: Reviews,
    *,
    is_node: bool,
    stale: bool,
    tested: bool,
    suspect: bool,
) -> CheckReport:
    """Without `tested`, its head's checks may have run on another tree."""
    by_code = {blocker.code: blocker for blocker in blockers}
    conclusion: Conclusion | None = "action_required"
    if found := by_code.keys() - PLACE:
        title = f"Not ready: {plural(len(found), 'thing')} in its way"
        conclusion = None if found <= _UNDER_WAY else "failure" if found & _FAILED else conclusion
    elif stale:
        title = STALE
    elif suspect:
        title = "It failed on a candidate, and must pass on another"
        conclusion = conclusion if "not-asked" in by_code else None
    elif not tested:
        title = "Its checks may have run on another target, or on a draft"
    else:
        conclusion = "success"
        title = "Ready, once it is labelled" if "not-asked" in by_code else "Ready to land"
    buttons = []
    if is_node and "unreleased" in by_code:
        buttons.append(RELEASE)
    if is_node and (work := next((blocker.work for blocker in blockers if blocker.work), None)):
        buttons.append(ABORT if work.state in ("building", "planning") else RETRY)
    elif by_code.keys() & {"gate-failed", "set-aside", "stuck"}:
        buttons.append(RETRY)
    summary = _why_not(blockers) + f"\n\n{flawed_approvals(reviews)}".rstrip()
    summary = fit(summary, MAX_SUMMARY_BYTES)
    return CheckReport(READY, conclusion, title, summary, (), tuple(buttons))


def queue_report(name: str, blockers: Sequence[Blocker], *, asked: bool) -> CheckReport:
    """In GitHub's queue these checks are the App's last word. The queue itself waits for CI."""
    if asked or name == READY:
        found = [b for b in blockers if b.code not in LINE]
    else:
        found = [b for b in blockers if b.code.startswith("ancestor")]
    if not found:
        return CheckReport(name, "success", "It may land", "Nothing is in its way.")
    waiting = all(blocker.code in TRANSIENT for blocker in found)
    summary = fit(_why_not(found), MAX_SUMMARY_BYTES)
    return CheckReport(name, None if waiting else "failure", "It may not land yet", summary)


def gate_reports(gates: Sequence[Gate], link: Link) -> list[CheckReport]:
    return [_gate(gate, link) for gate in gates if gate.name in GATE_CHECKS]


def not_applicable(name: str) -> CheckReport:
    summary = "GitHub requires this check, but it is not applicable to this pull request."
    return CheckReport(name, "success", "Not applicable", summary)


def policy_is_broken(name: str, error: PolicyError) -> CheckReport:
    whose = "base policy" if isinstance(error, BaseError) else "policy on the default branch"
    title = f"The {whose} is broken"
    return CheckReport(name, "failure", title, fit(broken_policy(error), MAX_SUMMARY_BYTES))


def _why_not(blockers: Sequence[Blocker]) -> str:
    return status("open", stored(blockers))


def _gate(gate: Gate, link: Link) -> CheckReport:
    name = GATE_CHECKS[gate.name]
    if gate.state == "absent":
        return CheckReport(name, "success", "Not applicable", f"{_ABSENT[gate.name]}.")
    if gate.needs_release:
        summary = "They have a network and secrets, so they wait for an approval or `/foureyes ci`."
        return CheckReport(name, "action_required", "Waiting for a person", summary, (), (RELEASE,))
    if gate.state in ("waiting", "running"):
        title = "Running" if gate.state == "running" else "Waiting"
        return CheckReport(name, None, title, prose(gate.note) or "There is no result yet.")
    parts = [prose(gate.note)]
    if result := gate.result:
        parts.append(
            listing(f"{code(r.command)}: exit code {r.exit_code}" for r in result.commands)
        )
        inputs = (result.tree, result.image, result.policy)
        parts.append("Tree {}, image {}, policy {}.".format(*map(code, inputs)))
    parts += [f"[Run {run}]({url})" for run in gate.runs if (url := link("runs", run))]
    if output := failure_output(gate.result):
        parts.append(block(output))
    summary = fit("\n\n".join(filter(None, parts)) or "It passed.", MAX_SUMMARY_BYTES)
    if gate.state == "passed":
        title = "Approved" if gate.name == "verifier" else "Passed"
        return CheckReport(name, "success", title, summary)
    title = (
        "No result"
        if gate.state == "unfit"
        else "Rejected"
        if gate.name == "verifier"
        else "Failed"
    )
    return CheckReport(name, "failure", title, summary, (), (RETRY,))
