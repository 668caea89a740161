"""Findings for a person, who needs each once. The JSON has every source's word."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from github_app.audit.trail import FETCH_EVIDENCE, AuditFinding, Trail
from github_app.audit.verify import NO_EVIDENCE, Report
from policies.audit.courses import Course
from policies.evidence.faults import distinct_faults
from policies.evidence.statement import AUDIT_BRANCH
from policies.messages.markdown import plural


def each_once(report: Report) -> list[AuditFinding]:
    """A refused statement is listed under the commit that it leaves without evidence."""
    bare = {one.commit for one in report.findings if one.faults == (NO_EVIDENCE,)}
    refused = {commit: one for commit, one in report.statements.refused.items() if commit in bare}
    listed = set(refused.values())
    found = []
    for finding in report.findings:
        if file := refused.get(finding.commit or ""):
            why = f"Its evidence, {file.title}, does not count. {' '.join(file.faults)}"
            found.append(replace(finding, faults=(why,)))
        elif finding not in listed:
            found.append(replace(finding, faults=distinct_faults(finding.faults)))
    return found


def in_lines(trail: Trail, report: Report, journal_entries: int | None) -> Iterator[str]:
    findings = each_once(report)
    for one in report.accepted:
        yield from _accepted(one)
    unaccepted = (one for one in report.exceptions if not one.acceptance)
    waiting = {sha: one for one in unaccepted for sha in (one.raised.commit, *one.raised.commits)}
    for finding in findings:
        yield _headline("FAIL ", finding.commit, finding.pull, finding.title)
        yield from (f"        {fault}" for fault in finding.faults)
        if course := waiting.get(finding.commit or ""):
            step = "accept" if course.explanations else "explain REASON"
            yield f"        Its exception waits for `/foureyes {step}`."
    if findings or report.accepted:
        yield ""
    if not trail.evidence:
        yield f"This clone has no {AUDIT_BRANCH}. If origin has one, run `{FETCH_EVIDENCE}`."
    others = f", {report.merged_by_others} merged by others" if report.merged_by_others else ""
    accepted = f", {plural(len(report.accepted), 'accepted exception')}" if report.accepted else ""
    commits = plural(len(report.checked), "commit")
    entries = "not checked" if journal_entries is None else plural(journal_entries, "entry")
    yield f"Branch:    {trail.target.name}, {commits} after {report.since[:12]}"
    yield f"Evidence:  {plural(len(report.landings), 'signed pull request')}{others}{accepted}"
    yield f"Journal:   {entries}"
    if findings:
        yield f"{plural(len(findings), 'finding')}. If this clone is behind, run `git fetch`."
        yield "Close an exception on its pull request or issue. Put back a file that was altered."
    else:
        yield "All holds."


def exception_as_json(course: Course) -> dict[str, Any]:
    return {
        **course.raised.model_dump(mode="json", exclude={"kind"}),
        "state": course.state,
        "explanations": [one.model_dump(mode="json") for one in course.explanations],
        "acceptance": course.acceptance and course.acceptance.model_dump(mode="json"),
    }


def _accepted(course: Course) -> Iterator[str]:
    raised, said, accepted = course.raised, course.explanations[-1], course.acceptance
    assert accepted is not None
    by = f"by {accepted.by.login} on {accepted.at:%Y-%m-%d}"
    yield _headline("ACCEPTED ", raised.commit, raised.pull, by)
    yield f"        {said.by.login} explained: {' '.join(said.reason.split())}"


def _headline(word: str, commit: str | None, pull: int | None, title: str) -> str:
    return " ".join(filter(None, [word, (commit or "")[:12], f"#{pull}" if pull else "", title]))
