"""The exceptions of a period, and earlier ones that were still open when it began."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from github_app.audit.report.asked import Asked
from github_app.audit.trail import AuditFinding
from github_app.audit.verify import Report
from policies.audit.courses import Course
from policies.evidence.faults import distinct_faults
from policies.evidence.records import Raised

Row = dict[str, Any]


def exceptions_of(
    report: Report,
    findings: Sequence[AuditFinding],
    times: Mapping[str, datetime],
    asked: Asked,
) -> list[Row]:
    def concerns(one: Course) -> bool:
        began = min([one.raised.happened_at, *(times[s] for s in one.raised.commits if s in times)])
        ended = one.acceptance and asked.place(one.acceptance.at) == "before"
        return asked.place(began) != "after" and not ended

    # In place of a clock: when the App last signed anything.
    signed = [one.signed_at for one in report.records.valid.values()]
    signed += [one.landing.signed_at for one in report.statements.landed]
    latest = max(signed, default=min(times.values()))
    lost = {one.landing.commit: one.landing.change for one in report.statements.lost}
    rows = [_row(one, latest, lost) for one in report.exceptions if concerns(one)]
    raised = {sha for one in report.exceptions for sha in (one.raised.commit, *one.raised.commits)}
    for one in findings:
        sha = one.commit or ""
        if sha in times and sha not in raised and asked.place(times[sha]) == "within":
            what = {"commit": sha, "commits": (sha,), "pull": one.pull, "faults": one.faults}
            blank = {"cause": "push", "branch": "", "on_trunk": True, "by": None, "involved": ()}
            found = Raised.model_validate({**what, **blank, "happened_at": times[sha]})
            unannounced = {"cause": None, "raised_at": None}
            rows.append(_row(Course(found, times[sha]), latest, {}) | unannounced)
    return sorted(rows, key=lambda row: (row["at"], row["commit"]))


def _row(course: Course, latest: datetime, lost: Mapping[str, Any]) -> Row:
    one, said, accepted = course.raised, course.explanations, course.acceptance

    def after(moment: datetime) -> int:
        return max(0, int((moment - one.happened_at).total_seconds()))

    return {
        "commit": one.commit,
        "at": one.happened_at,
        "cause": "force-push" if one.removed else one.cause,
        "pull": one.pull,
        "by": one.by,
        "commits": one.commits,
        "removed": one.removed,
        "unlanded": [
            {"commit": sha, "pull": lost[sha].pull, "title": lost[sha].title}
            for sha in one.removed
            if sha in lost
        ],
        "faults": distinct_faults(one.faults),
        "state": course.state,
        "raised_at": course.raised_at,
        "explanations": said,
        "acceptance": accepted,
        "seconds_to_explain": after(said[0].at) if said else None,
        "seconds_to_accept": after(accepted.at) if accepted else None,
        "seconds_open_at_least": None if accepted else after(latest),
    }
