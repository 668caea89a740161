"""`foureyes audit`: keys, verification, the report, export and redaction."""

import getpass
import json
import sys
from contextlib import closing
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from github_app.audit.terminal import refusing_bad_input, show

command = typer.Typer(
    no_args_is_help=True, help="Check, report, export or redact the record of what was merged."
)

KeyOption = Annotated[
    list[Path], Option(metavar="FILE", help="What `foureyes audit key` printed. Repeatable.")
]
SinceOption = Annotated[
    str | None,
    Option(
        metavar="REF",
        help="Check commits after this. Default: the one that added the policy.",
    ),
]
BaseOption = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="A base policy that the evidence has only by hash. Repeatable."),
]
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


class ReportFormat(StrEnum):
    HTML = "html"
    CSV = "csv"
    JSON = "json"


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
    key: KeyOption,
    since: SinceOption = None,
    branch: BranchOption = None,
    trunk: TrunkOption = None,
    evidence: EvidenceOption = None,
    base_policy: BaseOption = None,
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
    from github_app.audit.findings import exception_as_json, in_lines
    from github_app.audit.store import existing_store, is_at_hand, journal_faults
    from github_app.audit.trail import AuditFinding, Trail, load_keys
    from github_app.base_file import read_base
    from github_app.settings import load_settings

    entries = None
    with refusing_bad_input():
        keys, trail = load_keys(key), Trail(Path.cwd(), trunk, evidence, branch)
        report = verification.verify(trail, keys, since, list(map(read_base, base_policy or ())))
        if store or (store is None and is_at_hand(load_settings(), keys)):
            signed = report.statements
            with existing_store() as opened:
                entries, faults = journal_faults(opened, keys, signed.heads, signed.keyids)
            if faults:
                report.findings.append(AuditFinding(None, None, "journal", tuple(faults)))
    if as_json:
        result = {
            "ok": not report.findings,
            "trunk": trail.trunk.sha,
            "branch": trail.target.sha,
            "since": report.since,
            "commits": len(report.checked),
            "landings": len(report.landings),
            "merged_by_others": report.merged_by_others,
            "journal_entries": entries,
            "findings": [asdict(finding) for finding in report.findings],
            "exceptions": list(map(exception_as_json, report.exceptions)),
        }
        typer.echo(json.dumps(result, indent=2))
    else:
        show(in_lines(trail, report, entries))
    raise typer.Exit(1 if report.findings else 0)


@command.command()
def report(
    key: KeyOption,
    first: Annotated[str, Option("--from", metavar="DATE", help="The first day, as 2026-01-01.")],
    last: Annotated[str, Option("--to", metavar="DATE", help="The last day. Days are in UTC.")],
    form: Annotated[
        ReportFormat, Option("--format", case_sensitive=False, help="HTML is for printing.")
    ] = ReportFormat.HTML,
    sample: Annotated[
        int | None, Option(min=1, metavar="N", help="List only this many of the changes.")
    ] = None,
    seed: Annotated[
        str | None, Option(metavar="TEXT", help="The auditor's. It decides the sample.")
    ] = None,
    since: SinceOption = None,
    branch: BranchOption = None,
    trunk: TrunkOption = None,
    evidence: EvidenceOption = None,
    base_policy: BaseOption = None,
) -> None:
    """Print a period's changes for an auditor, with approvals, exceptions and controls.

    Needs only this clone and the public key. Exit 0 even with findings, 2 on bad input.
    """
    from github_app.audit.report import Asked, read_date, write_report
    from github_app.audit.trail import load_keys
    from github_app.base_file import read_base

    with refusing_bad_input():
        period = read_date(first, "--from"), read_date(last, "--to")
        bases = list(map(read_base, base_policy or ()))
        asked = Asked(*period, form.value, trunk, evidence, branch, since, bases, sample, seed)
        typer.echo(write_report(Path.cwd(), load_keys(key), asked), nl=False)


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
