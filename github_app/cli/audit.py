"""`foureyes audit`: keys, verification, export and redaction."""

import getpass
import json
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from github_app.audit.terminal import refusing_bad_input, show

if TYPE_CHECKING:
    from github_app.audit.trail import Trail
    from github_app.audit.verify import Report

command = typer.Typer(
    no_args_is_help=True, help="Check, export or redact the record of what was merged."
)

TrunkOption = Annotated[
    str | None, Option(metavar="REF", help="The default branch, if it is not origin's.")
]
BranchOption = Annotated[
    str | None, Option(metavar="NAME", help="Follow this branch, not the default branch.")
]
EvidenceOption = Annotated[
    str | None,
    Option(metavar="REF", help="The branch with the signed evidence. Default: foureyes/audit."),
]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]
ByOption = Annotated[str | None, Option(metavar="NAME", help="Who does this. Default: your user.")]


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


@command.callback()
def keep_logs_off_standard_output() -> None:
    from github_app.logs import configure_logs

    configure_logs("warning")


@command.command()
def key(
    rotate: Annotated[bool, Option("--rotate", help="Sign with a new key from now on.")] = False,
    by: ByOption = None,
) -> None:
    """Print the public keys that `audit verify` needs, oldest first."""
    from sqlalchemy import select

    from github_app.settings import load_settings
    from github_app.wiring import github_app, open_store
    from handlers.audit.keys import current_signer, new_signer
    from ledger.audit import SigningKey

    with refusing_bad_input():
        settings = load_settings()
        app, store = github_app(settings), open_store(settings)
    with closing(app), closing(store), store.write() as db:
        signer = (new_signer if rotate else current_signer)(db, app, by or getpass.getuser())
        rows = db.scalars(select(SigningKey).order_by(SigningKey.id)).all()
    for row in rows:
        state = "current" if row.keyid == signer.key.keyid else "earlier"
        typer.echo(f"# {state} key {row.keyid}, made {row.created_at:%Y-%m-%d}")
        typer.echo(row.public_pem, nl=False)


@command.command()
def verify(
    key: Annotated[
        list[Path], Option(metavar="FILE", help="What `foureyes audit key` printed. Repeatable.")
    ],
    since: Annotated[
        str | None,
        Option(
            metavar="REF",
            help="Check commits after this. Default: after the one that added the policy.",
        ),
    ] = None,
    branch: BranchOption = None,
    trunk: TrunkOption = None,
    evidence: EvidenceOption = None,
    base_policy: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="A base policy that the evidence has only by hash. Repeatable."
        ),
    ] = None,
    store: Annotated[
        bool | None,
        Option(
            "--store/--no-store",
            help="Check the journal in the App's database too. Default: if it is here.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check that each commit was merged by the rules.

    Compares this clone's default branch with the evidence that the App signed.
    Exit 0 if all holds, 1 if not, 2 on bad input.
    """
    from github_app.audit import verify as verification
    from github_app.audit.store import existing_store, is_at_hand, journal_faults
    from github_app.audit.trail import Trail, load_keys
    from github_app.base_file import read_base
    from github_app.settings import load_settings

    entries = None
    with refusing_bad_input():
        keys, trail = load_keys(key), Trail(Path.cwd(), trunk, evidence, branch)
        report = verification.verify(trail, keys, since, list(map(read_base, base_policy or ())))
        if store or (store is None and is_at_hand(load_settings(), keys)):
            with existing_store() as opened:
                entries, faults = journal_faults(opened, keys, report.heads, report.keyids)
            if faults:
                report.findings.append(
                    verification.AuditFinding(None, None, "journal", tuple(faults))
                )
    if as_json:
        result = {
            "ok": not report.findings,
            "trunk": trail.trunk.sha,
            "branch": trail.target.sha,
            "since": report.since,
            "commits": report.commits,
            "landings": report.landings,
            "merged_by_others": report.merged_by_others,
            "journal_entries": entries,
            "findings": [asdict(finding) for finding in report.findings],
        }
        typer.echo(json.dumps(result, indent=2))
    else:
        show(_report_lines(trail, report, entries))
    raise typer.Exit(1 if report.findings else 0)


def _report_lines(trail: "Trail", report: "Report", entries: int | None) -> Iterator[str]:
    from github_app.audit.findings import each_once
    from policies.messages.markdown import plural

    findings = each_once(report)
    for finding in findings:
        pull = f"#{finding.pull}" if finding.pull else ""
        yield " ".join(filter(None, ["FAIL ", (finding.commit or "")[:12], pull, finding.title]))
        yield from (f"        {fault}" for fault in finding.faults)
    if findings:
        yield ""
    if not trail.evidence:
        yield "This clone has no foureyes/audit. If origin has one, fetch it."
    others = f", {report.merged_by_others} merged by others" if report.merged_by_others else ""
    commits = plural(report.commits, "commit")
    yield f"Branch:    {trail.target.name}, {commits} after {report.since[:12]}"
    yield f"Evidence:  {plural(report.landings, 'signed pull request')}{others}"
    yield f"Journal:   {'not checked' if entries is None else plural(entries, 'entry')}"
    if findings:
        yield f"{plural(len(findings), 'finding')}. If this clone is behind, run `git fetch`."
        yield "Otherwise review each. To check only what came after one, give --since COMMIT."
    else:
        yield "All holds."


@command.command()
def export(
    form: Annotated[
        Format, Option("--format", case_sensitive=False, help="JSON Lines or CSV.")
    ] = Format.JSONL,
    repo: Annotated[str | None, Option(metavar="OWNER/NAME", help="Default: all.")] = None,
    number: Annotated[
        int | None, Option(min=1, max=2**31, metavar="N", help="One issue or pull request.")
    ] = None,
) -> None:
    """Print the journal of all that the App did, oldest entry first."""
    from github_app.audit.export import rows, write_csv, write_json_lines
    from github_app.audit.store import existing_store

    with refusing_bad_input(), existing_store() as store, store.read() as db:
        (write_csv if form == Format.CSV else write_json_lines)(rows(db, repo, number), sys.stdout)


@command.command()
def redact(
    reason: Annotated[str, Option(metavar="TEXT", help="Why. It is recorded.")],
    hashes: Annotated[
        list[str] | None,
        Argument(metavar="[HASH]...", help="Stored texts, from `bodies` in `audit export`."),
    ] = None,
    text: Annotated[
        bool, Option("--text", help="Remove whatever holds the text on standard input.")
    ] = False,
    by: ByOption = None,
) -> None:
    """Remove stored texts from the journal for good. Their hashes stay, with who did it and why."""
    from github_app.audit.redact import redact_bodies, redact_text
    from github_app.audit.store import existing_store
    from github_app.audit.trail import BadInput
    from policies.messages.markdown import plural

    actor = by or getpass.getuser()
    with refusing_bad_input(), existing_store() as store:
        if text == bool(hashes) or not reason.strip():
            raise BadInput("Give a --reason, and either the hashes of bodies or --text.")
        if hashes:
            done = redact_bodies(store, hashes, actor, reason)
        else:  # Not an argument, which the shell's history would keep.
            typed = getpass.getpass("Text to remove: ") if sys.stdin.isatty() else sys.stdin.read()
            done = redact_text(store, typed.strip(), actor, reason)
    show(f"Redacted {key}" for key in done.hashes)
    masked = plural(done.masked_rows, "row")
    show([f"Removed {plural(len(done.hashes), 'body')}, and masked the text in {masked}."])
    show(f"Still in {plural(count, 'row')} of the table {name}." for name, count in done.remaining)
    raise typer.Exit(1 if done.remaining else 0)
