"""The versions of the controls that were in force in a period."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from difflib import unified_diff
from itertools import groupby
from typing import Any

from github_app.audit.report.asked import Asked
from github_app.audit.trail import Trail
from github_app.audit.verify import Report
from policies.config import POLICY_PATH
from policies.evidence.controls import Control, Rules
from policies.evidence.records import SignedRecord
from policies.paths.codeowners import PLACES

Version = dict[str, Any]


def controls_in_force(
    trail: Trail, report: Report, times: Mapping[str, datetime], asked: Asked
) -> list[Version]:
    """Git has every version of a file. Of the base policy and the rules, only the App can tell."""
    target = {one.landing.change.branch for one in report.landings} | {trail.branch_name}
    seen = [
        (record, record.body)
        for record in _in_order(report.records.valid)
        if isinstance(record.body, Control)
        and record.body.branch in (None, *target)
        # The rules of a branch's earlier name end where those of its present one begin.
        and (record.body.version or record.body.branch in (None, trail.branch_name))
    ]
    versions = list(_of_files(trail, report, times, seen))
    in_git = {one["commit"] for one in versions}
    versions += [
        _of_record(record, body)
        for record, body in seen
        if body.control != "policy" or body.commit not in in_git
    ]
    versions.sort(key=lambda one: (one["control"], one["from"]))
    found = []
    for _, group in groupby(versions, key=lambda one: one["control"]):
        same = list(group)
        ends = [*(one["from"] for one in same[1:]), None]
        for before, one, until in zip([None, *same], same, ends, strict=False):
            ended = until and asked.place(until) == "before"
            if not ended and asked.place(one["from"]) != "after":
                found.append({**one, "until": until, "lines": _lines(one, before)})
    return found


def _in_order(records: Mapping[str, SignedRecord]) -> list[SignedRecord]:
    return [records[key] for key in sorted(records, key=lambda key: (records[key].signed_at, key))]


def _of_files(
    trail: Trail,
    report: Report,
    times: Mapping[str, datetime],
    seen: list[tuple[SignedRecord, Control]],
) -> Iterator[Version]:
    git = trail.git
    landings = {sha: one.landing for one in report.statements.landed for sha in one.landing.commits}
    pushers = {sha: one.raised.by for one in report.exceptions for sha in one.raised.commits}
    records = {body.commit: (one, body) for one, body in seen if body.control == "policy"}
    # The trunk has the policy of every target, and each target has its own owners.
    for name, tip, paths in (
        ("policy", trail.trunk.sha, (POLICY_PATH,)),
        ("CODEOWNERS", trail.target.sha, PLACES),
    ):
        for commit in git.commits(git.touching(tip, *paths)[::-1]):
            sha, landing = commit.sha, landings.get(commit.sha)
            entry = next(filter(None, (git.entry(sha, path) for path in paths)), None)
            record, body = records.get(sha, (None, None)) if name == "policy" else (None, None)
            asked_by = ", ".join(landing.change.requested_by) if landing else pushers.get(sha)
            text = git.read(sha, POLICY_PATH) if name == "policy" else None
            yield {
                "control": name,
                "version": entry.blob if entry else None,
                "from": times.get(sha) or (body and body.changed_at) or commit.committed_at,
                "seen_at": record.signed_at if record else None,
                "changed_by": asked_by
                or (body and body.changed_by)
                or f"{commit.author.name} (git's author)",
                "commit": sha,
                "pull": landing.change.pull if landing else None,
                "text": text.decode(errors="replace") if text else None,
                "rules": None,
            }


def _of_record(record: SignedRecord, body: Control) -> Version:
    return {
        "control": body.control,
        "version": body.version,
        "from": min(body.changed_at or record.signed_at, record.signed_at),
        "seen_at": record.signed_at,
        "changed_by": body.changed_by,
        "commit": body.commit,
        "pull": None,
        "text": "\n".join(_rules(body.rules)) if body.rules else body.text,
        "rules": body.rules,
    }


def _lines(one: Version, before: Version | None) -> list[str]:
    """What differs from the version before."""

    def whole(version: Version) -> list[str]:
        return (version["text"] or "").splitlines()

    if before is None or not whole(before):
        return []
    changed = list(unified_diff(whole(before), whole(one), n=1, lineterm=""))[2:]
    return [line for line in changed if not line.startswith("@@")] if whole(one) else []


def _rules(rules: Rules) -> list[str]:
    lines = [f"Not known: {rules.unreadable}"] if rules.unreadable else []
    for one in rules.rulesets:
        lines += [f"{one.name}:", *(f"  {rule}" for rule in one.rules)]
        bypass = "not recorded" if one.bypass is None else ", ".join(one.bypass) or "nobody"
        withheld = f" (kept from the public; digest {one.withheld[:12]})" if one.withheld else ""
        lines.append(f"  May be bypassed by: {bypass}{withheld}")
    return lines or ["No rules."]
