"""The report's parts, as the plain values that all three formats show. None is "not recorded"."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from securesystemslib.signer import Key

from forge.git import Commit
from github_app.audit.findings import each_once
from github_app.audit.report.asked import Asked
from github_app.audit.report.authors import authors_of
from github_app.audit.report.controls import controls_in_force
from github_app.audit.report.exceptions import exceptions_of
from github_app.audit.statements import Landed
from github_app.audit.trail import AuditFinding, Trail
from github_app.audit.verify import Report
from policies.audit.periods import arrivals, sample

Part = dict[str, Any]

NO_STATEMENT = "no statement"
# A commit that two statements name counts as the later of these.
OUTCOMES = ("verified", "observed", "mismatch", NO_STATEMENT)


def report_parts(trail: Trail, report: Report, keys: Sequence[Key], asked: Asked) -> Part:
    times = dict(zip((c.sha for c in report.history), _arrivals(report), strict=True))
    within = [commit for commit in report.history if asked.place(times[commit.sha]) == "within"]
    findings = each_once(report)
    changes = list(_changes(report, within, times, findings, authors_of(trail.git, within)))
    drawn = sample((row["commit"] for row in changes), asked.sample or 0, asked.seed or "")
    places = {sha: asked.place(time) for sha, time in times.items()}

    def is_within(one: AuditFinding) -> bool:
        """One that has no place in time belongs to every period."""
        at = report.dated.get((one.commit, one.title)) or times.get(one.commit or "")
        return at is None or asked.place(at) == "within"

    return {
        "header": _header(trail, report, keys, asked, within, changes),
        "findings": [{**asdict(one), "in_period": is_within(one)} for one in findings],
        "reconciliation": _reconciliation(report, places, within, len(changes)),
        "controls": controls_in_force(trail, report, times, asked),
        "exceptions": exceptions_of(report, findings, times, asked),
        "sample": {"size": asked.sample, "seed": asked.seed} if asked.sample else None,
        "changes": [row for row in changes if not asked.sample or row["commit"] in drawn],
    }


def _arrivals(report: Report) -> list[datetime]:
    # A push's time is that of its last commit. Those below it may have come long before.
    pushes = (one.raised for one in report.exceptions if one.raised.by and one.raised.commits)
    signed = {one.commit: one.happened_at for one in pushes}
    for one in report.statements.landed:
        signed |= dict.fromkeys(one.landing.commits, one.landing.landed_at)
    return arrivals(report.history, {sha: time.astimezone(UTC) for sha, time in signed.items()})


def _header(
    trail: Trail,
    report: Report,
    keys: Sequence[Key],
    asked: Asked,
    within: Sequence[Commit],
    changes: Sequence[Part],
) -> Part:
    names = [(one.signed_at, one.repository) for one in report.records.valid.values()]
    landings = (one.landing for one in report.statements.landed)
    names += [(one.signed_at, one.change.repository) for one in landings]
    return {
        "repository": max(names)[1] if names else None,
        "branch": trail.branch_name,
        "from": asked.first,
        "to": asked.last,
        "first_commit": within[0].sha if within else None,
        "last_commit": within[-1].sha if within else None,
        "tip": trail.target.sha,
        "evidence_tip": trail.evidence.sha if trail.evidence else None,
        "checked_after": report.since,
        "signed_by_versions": sorted({row["app_version"] for row in changes} - {None}),
        "reported_by_version": version("foureyes"),
        "keys": sorted({key.keyid for key in keys}),
    }


def _reconciliation(
    report: Report, places: Mapping[str, str], within: Sequence[Commit], changes: int
) -> Part:
    landings = (one.landing for one in report.statements.landed)
    ranked = sorted(landings, key=lambda one: OUTCOMES.index(one.outcome))
    outcomes: dict[str, str] = {sha: one.outcome for one in ranked for sha in one.commits}
    counts = Counter(outcomes.get(commit.sha, NO_STATEMENT) for commit in within)
    placed = Counter(places.values())
    span = "..".join([*within[0].parents[:1], within[-1].sha]) if within else None
    return {
        **{outcome.replace(" ", "_"): counts[outcome] for outcome in OUTCOMES},
        "in_period": len(within),
        "before": placed["before"],
        "after": placed["after"],
        "on_branch": len(report.history),
        "changes": changes,
        "count_with": span and f"git rev-list --first-parent --count {span}",
    }


def _changes(
    report: Report,
    within: Sequence[Commit],
    times: Mapping[str, datetime],
    findings: Sequence[AuditFinding],
    authors: Mapping[str, list[str]],
) -> Iterator[Part]:
    ending: dict[str, list[Landed]] = {}
    for one in report.statements.landed:
        ending.setdefault(one.landing.commit, []).append(one)
    covered = {sha for one in report.statements.landed for sha in one.landing.commits}
    raised = (one.raised for one in report.exceptions)
    rewrites = {(one.commit, one.faults) for one in raised if not one.commits}
    # The commit that a branch was wound back to did nothing wrong.
    own = (one for one in findings if (one.commit, one.faults) not in rewrites)
    faults = {(one.commit, one.pull): one.faults for one in own}
    accepted = {sha for one in report.accepted for sha in one.raised.commits}
    pushers = {sha: one.raised.by for one in report.exceptions for sha in one.raised.commits}
    for commit in within:
        sha = commit.sha
        rows = [_stated(one) for one in ending.get(sha, ())]
        for row in rows or ([] if sha in covered else [_unstated(commit, pushers.get(sha))]):
            found = faults.get((sha, row["pull"])) or faults.get((sha, None), ())
            written = (name for one in reversed(row["commits"]) for name in authors.get(one, ()))
            result = "accepted exception" if sha in accepted else "no finding"
            result = result if sha in report.checked else "not checked"
            yield {
                "commit": sha,
                "at": times[sha],
                "authors": tuple(dict.fromkeys(written)),
                **row,
                "result": "finding" if found else result,
                "faults": found,
            }


def _stated(landed: Landed) -> Part:
    landing, change = landed.landing, landed.landing.change
    return {
        "title": change.title,
        "commits": landing.commits,
        "outcome": landing.outcome,
        "pull": change.pull,
        "issue": change.node,
        "change_type": landing.change_type,
        "requested_by": change.requested_by,
        "pushed_by": change.pushed_by,
        "merged_by": landing.merged_by or (None if landing.outcome == "observed" else "the App"),
        "approvals": change.approvals,
        "checks": landed.checks,
        "app_version": landing.app_version,
    }


def _unstated(commit: Commit, pusher: str | None) -> Part:
    return {
        "title": commit.message.partition("\n")[0],
        "commits": (commit.sha,),
        "outcome": NO_STATEMENT,
        **dict.fromkeys(("pull", "issue", "change_type", "requested_by")),
        "pushed_by": (pusher,) if pusher else None,
        **dict.fromkeys(("merged_by", "approvals", "checks", "app_version")),
    }
