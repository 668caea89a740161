"""`foureyes why FILE:LINE`: who decided on a line, and on what basis."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from github_app.audit.terminal import refusing_bad_input, show
from github_app.cli.audit import BranchOption, EvidenceOption, JsonOption, TrunkOption

if TYPE_CHECKING:
    from github_app.audit.why import Origin
    from policies.evidence.statement import RunEvidence

# Compilers and editors add a column, and GitHub's links have #L12.
_PLACE = re.compile(r"(.+?)(?::|#L)([1-9]\d{0,8})(?::\d+)?:?", re.S)


def command(
    place: Annotated[str, typer.Argument(metavar="FILE:LINE", help="Such as src/app.py:12.")],
    key: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Check the signature with these keys.")
    ] = None,
    branch: BranchOption = None,
    trunk: TrunkOption = None,
    evidence: EvidenceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Trace a line to its pull request, issue and approvers."""
    from github_app.audit.trail import BadInput, Trail, load_keys
    from github_app.audit.why import NoEvidence, trace

    with refusing_bad_input():
        found = _PLACE.fullmatch(place)
        if not found:
            raise BadInput(f"{place} names no line. Write FILE:LINE, such as src/app.py:12.")
        file, keys = Path(found[1]), load_keys(key) if key else None
        trail = Trail(file.parent if file.is_file() else Path.cwd(), trunk, evidence, branch)
        try:
            origin = trace(trail, file, int(found[2]), keys)
        except NoEvidence as gap:
            show([str(gap)], err=True)
            raise typer.Exit(1) from None
    if as_json:
        result = {
            "line": origin.text,
            "signature_checked": bool(keys),
            "attempts": [attempt.model_dump() for attempt in origin.attempts],
            "landing": origin.landing.model_dump(),
        }
        typer.echo(json.dumps(result, indent=2, default=datetime.isoformat))
        return
    signature = "good" if keys else "not checked; give --key FILE"
    source = trail.evidence.name if trail.evidence else ""
    facts = [*_facts(origin, source), ("Signature", signature)]
    show([f"{place}  {origin.text}", "", *(f"{name:<14}{value}" for name, value in facts)])


def _facts(origin: "Origin", source: str) -> Iterator[tuple[str, str]]:
    from policies.evidence.faults import recorded_faults
    from policies.evidence.statement import SUMMARY_FILE, folder

    landing, change = origin.landing, origin.landing.change
    files = f"git show {source}:{folder(change.pull)}"
    who = (landing.merged_by or "someone else") if landing.outcome == "observed" else "Foureyes"
    yield "Pull request", f"#{change.pull} {change.title}"
    yield "Landed", f"{landing.commit[:12]}, {landing.landed_at:%Y-%m-%d %H:%M} UTC, by {who}"
    if not change.on_trunk:
        yield "Branch", change.branch or ""
    if change.port:
        yield change.port.capitalize(), f"of #{change.port_of}"
    for retry in change.tested.retries if change.tested else ():
        yield "Retried", f"{', '.join(retry.failed)} failed at first, on {retry.commit[:12]}"
    yield "Requested by", ", ".join(change.requested_by)
    wrote = {attempt.issue for attempt in origin.attempts}
    for issue in change.issues:
        if issue.number in wrote or issue.number == change.node:
            yield "Issue", f"#{issue.number} {issue.title}"
    for attempt in origin.attempts:
        yield "Attempt", f"{attempt.number} of #{attempt.issue}, by {_agent(attempt.builder)}"
    if change.node and not origin.attempts:
        yield "Attempt", "none is recorded as changing this file"
    versions = {attempt.context for attempt in origin.attempts} or {change.context_version}
    for version in sorted(filter(None, versions)):
        yield "Context", f"version {version} ({files}/context-{version}.txt)"
    if change.plan_version:
        yield "Plan", f"version {change.plan_version} ({files}/plan-{change.plan_version}.md)"
    own = [attempt.verifier for attempt in origin.attempts if attempt.verifier]
    for run in own or landing.verdicts:
        yield "Verdict", f"{run.verdict}, by {_agent(run)}: {' '.join(run.reason.split())}"
    for approval in change.approvals:
        note = ", their own work" if approval.self_approval else ""
        yield "Approved by", f"{approval.login} at {approval.commit[:12]}{note}"
    if change.standard_change:
        yield "Standard", f"needed no approval, by the rule {change.standard_change}"
    for fault in recorded_faults(landing):
        yield "Fault", fault
    yield "Summary", f"{files}/{SUMMARY_FILE}"


def _agent(run: "RunEvidence | None") -> str:
    if run is None:
        return "an agent whose run is not recorded"
    return " ".join(filter(None, [run.agent or "command", run.model, f"(run {run.id})"]))
