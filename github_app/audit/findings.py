"""Findings for a person, who needs each once. The JSON has every source's word."""

import re
from dataclasses import replace

from github_app.audit.verify import NO_EVIDENCE, AuditFinding, Report
from policies.evidence.facts import gate_in_words

# A gate that the statement admits to, and the fault that says the same with names and numbers.
_SAID_BETTER = {
    "approvals": r"It had \d+ of the \d+ approvals",
    "protected": "Protected, and changed without",
    "outside-radius": "Changed outside the blast radius",
    "radius-unreadable": "The blast radius cannot be read",
    "contract": r".+ (is a contract|changed, but its `)",
    "gate-failed": r"The \S+ tests did not pass|The Verifier did not approve",
    **dict.fromkeys(("checks-pending", "checks-failed", "checks-filtered"), "The required check "),
}


def each_once(report: Report) -> list[AuditFinding]:
    """A refused statement is listed under the commit that it leaves without evidence."""
    bare = {one.commit for one in report.findings if one.faults == (NO_EVIDENCE,)}
    refused = {commit: one for commit, one in report.refused.items() if commit in bare}
    found = []
    for finding in report.findings:
        if file := refused.get(finding.commit or ""):
            why = f"Its evidence, {file.title}, does not count. {' '.join(file.faults)}"
            found.append(replace(finding, faults=(why,)))
        elif finding not in refused.values():
            found.append(replace(finding, faults=_distinct(finding.faults)))
    return found


def _distinct(faults: tuple[str, ...]) -> tuple[str, ...]:
    repeated = tuple(
        gate_in_words(gate)
        for gate, better in _SAID_BETTER.items()
        if any(re.match(better, fault) for fault in faults)
    )
    return tuple(fault for fault in dict.fromkeys(faults) if not fault.endswith(repeated))
