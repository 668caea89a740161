"""The report as HTML, CSV and JSON."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, date, datetime
from itertools import chain

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel

from github_app.audit.export import spreadsheet_cell
from github_app.audit.report.parts import Part
from github_app.audit.statements import Check
from policies.evidence.facts import ApprovalFact, PersonFact

NOT_RECORDED = "not recorded"
CSV_COLUMNS = (
    *("part", "commit", "at", "pull", "title", "detail", "result", "outcome", "change_type"),
    *("issue", "authors", "requested_by", "pushed_by", "merged_by", "approvers", "approvals"),
    *("checks", "commits", "app_version", "by", "until", "explained_by", "explained_at"),
    *("explanation", "accepted_by", "accepted_at", "seconds_to_explain", "seconds_to_accept"),
)
CAUSES = {
    "merge": "Merged around the gates",
    "push": "Pushed with no pull request",
    "force-push": "The branch was rewritten",
    "mismatch": "Another tree landed than was tested",
    None: "Not announced by the App",
}


def as_json(parts: Part) -> bytes:
    def plain(value: BaseModel | Check | date) -> object:
        if isinstance(value, Check):
            return {name: getattr(value, name) for name in Check.__slots__}
        return vars(value) if isinstance(value, BaseModel) else _stamp(value)

    # In pieces, which take a small part of the memory that `dumps` needs with an indent.
    pieces = json.JSONEncoder(indent=2, default=plain).iterencode(parts)
    return _encoded(chain(pieces, "\n"))


def as_html(parts: Part) -> bytes:
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"said": _said, "person": _person, "took": _took}
    pages.filters |= {"check": _check}
    return _encoded(pages.get_template("report.html").generate(parts, causes=CAUSES))


def as_csv(parts: Part) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, CSV_COLUMNS, extrasaction="ignore", quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for row in _csv_rows(parts):
        writer.writerow({name: spreadsheet_cell(_said(value)) for name, value in row.items()})
    # Excel reads a file without the mark in the machine's own code page.
    return text.getvalue().encode("utf-8-sig", "replace")


WRITERS: dict[str, Callable[[Part], bytes]] = {"html": as_html, "csv": as_csv, "json": as_json}


def _csv_rows(parts: Part) -> Iterator[Part]:
    for name, value in parts["header"].items():
        yield {"part": "header", "title": name, "detail": value}
    for one in parts["findings"]:
        result = "finding" if one["in_period"] else "finding outside the period"
        yield {**_known(one), "part": "finding", "detail": one["faults"], "result": result}
    for part in ("reconciliation", "sample"):
        for name, value in _known(parts[part] or {}).items():
            yield {"part": part, "title": name, "detail": value}
    for one in parts["controls"]:
        ended = "no longer read" if one["control"] == "rules" else "removed"
        detail = [one["version"] or ended, *one["lines"]]
        detail += [one["text"]] if one["rules"] else []
        named = {"title": one["control"], "at": one["from"], "by": one["changed_by"]}
        yield {**_known(one), **named, "part": "control", "detail": detail}
    for one in parts["exceptions"]:
        row = {**_known(one), "part": "exception", "title": CAUSES[one["cause"]]}
        row |= {"by": one["by"], "result": one["state"]}
        gone = (f"#{c['pull']} {c['title']} ({c['commit']})" for c in one["unlanded"])
        row["detail"] = [*one["faults"], *gone]
        for said in one["explanations"][-1:]:
            row |= {"explained_by": _person(said.by), "explained_at": said.at}
            row["explanation"] = said.reason
        if accepted := one["acceptance"]:
            row |= {"accepted_by": _person(accepted.by), "accepted_at": accepted.at}
        yield row
    for one in parts["changes"]:
        row = {**one, "part": "change", "detail": one["faults"]}
        row |= {"pull": one["pull"] or "", "issue": one["issue"] or "", "approvers": None}
        if one["approvals"] is not None:
            row["approvers"] = [approval.login for approval in one["approvals"]]
            row["approvals"] = list(map(_approval, one["approvals"]))
            row["checks"] = [
                f"{_check(check)} {check.url or ''}".strip() for check in one["checks"]
            ]
        yield row


def _known(values: Part) -> Part:
    return {name: value for name, value in values.items() if value is not None}


def _encoded(pieces: Iterable[str]) -> bytes:
    output = io.BytesIO()
    output.writelines(piece.encode(errors="replace") for piece in pieces)
    return output.getvalue()


def _stamp(moment: date) -> str:
    if isinstance(moment, datetime):
        return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return moment.isoformat()


def _said(value: object) -> str:
    if isinstance(value, list | tuple):
        return "\n".join(map(_said, value))
    if isinstance(value, date):
        return _stamp(value).replace("T", " ").removesuffix("Z")
    return NOT_RECORDED if value is None else str(value)


def _person(who: PersonFact) -> str:
    if who.id is None:
        return f"{who.login} (name and id {NOT_RECORDED})"
    return f"{who.login} ({f'{who.name}, ' if who.name else ''}id {who.id})"


def _approval(one: ApprovalFact) -> str:
    own = ", their own change" if one.self_approval else ""
    when = f"time {_said(one.at)}, review {_said(one.review)}"
    return f"{_person(one)}, of {one.commit[:12]}{own}, {when}"


def _check(one: Check) -> str:
    if one.state == "absent":
        return f"{one.name}: absent"
    if one.producer is None and one.finished_at is None:
        return f"{one.name}: {one.state} (details {NOT_RECORDED})"
    commit = one.commit and one.commit[:12]
    return (
        f"{one.name}: {one.state} (by {_said(one.producer)}, on {_said(commit)},"
        f" finished {_said(one.finished_at)}, re-runs {_said(one.reruns)})"
    )


def _took(seconds: int) -> str:
    days, minutes = divmod(seconds // 60, 24 * 60)
    parts = ((days, "d"), (minutes // 60, "h"), (minutes % 60, "min"))
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or f"{seconds} s"
