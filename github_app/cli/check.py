"""`foureyes check`: the App's path verdicts on a local clone."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from github_app.audit.terminal import show
from github_app.cli.options import BasePolicyOption

if TYPE_CHECKING:
    from github_app.cli.check_verdict import CheckVerdict
    from policies.paths.rules import TouchedRule


def command(
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="The base branch. Default: the default branch."),
    ] = None,
    radius: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN",
            help="A path or component that may be changed. Repeatable.",
        ),
    ] = None,
    committed: Annotated[
        bool, typer.Option("--committed", help="Leave out work that is not committed.")
    ] = False,
    base_policy: BasePolicyOption = None,
    show_policy: Annotated[
        bool,
        typer.Option("--show-policy", help="Only print the policy, with each value's source."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the verdict as JSON.")] = False,
) -> None:
    """Check this branch's changed paths as the App would.

    Exit 0 clean, 1 violation, 2 bad input.
    """
    from forge.git import GitError
    from github_app.audit.trail import BadInput
    from github_app.cli.check_verdict import judge, resolved_policy

    try:
        if show_policy:
            typer.echo(resolved_policy(Path.cwd(), base_policy), nl=False)
            return
        verdict = judge(Path.cwd(), base, radius or (), base_policy, committed=committed)
    except (BadInput, GitError) as error:
        if as_json:
            typer.echo(json.dumps({"ok": False, "error": str(error)}, indent=2))
        else:
            show(str(error).split("\n"), err=True)
        raise typer.Exit(2) from None
    if as_json:
        typer.echo(json.dumps({"ok": verdict.ok, **asdict(verdict)}, indent=2))
    else:
        show(_lines(verdict))
    raise typer.Exit(0 if verdict.ok else 1)


def _lines(verdict: "CheckVerdict") -> list[str]:
    from policies.config import POLICY_PATH
    from policies.messages.markdown import plural

    source = f"the policy on {verdict.policy_from}" if verdict.policy_from else "no policy yet"
    lines = [f"{plural(verdict.changed, 'path')} changed since {verdict.base}; {source}."]
    lines += [*(f"note: {note}" for note in verdict.notes), ""]

    def section(name: str, faults: list[str], otherwise: str) -> None:
        lines.append(f"FAIL  {name}" if faults else f"ok    {name}: {otherwise}")
        lines.extend(f"        {fault}" for fault in faults)

    outside = [f"{violation.path} {violation.rule}" for violation in verdict.violations]
    section("blast radius", outside, "all inside" if verdict.radius else "none given (--radius)")
    lines.extend(f"        note: {pattern} matches no file" for pattern in verdict.unmatched)

    guarded = [f"{violation.path} {violation.rule}" for violation in verdict.contracts]
    guarded += [line for touched in verdict.protected for line in _needs(touched)]
    section("protected paths", guarded, "none touched" if verdict.policy_from else "not in force")
    if verdict.perhaps_owned:
        lines.append("        note: if GitHub's rules ask for code owners,")
        lines += [f"        {line}" for one in verdict.perhaps_owned for line in _needs(one)]

    if verdict.policy_changed:
        mistakes = [f"{POLICY_PATH}, {mistake}" for mistake in verdict.policy_mistakes]
        section("proposed policy", mistakes, "no mistakes")
    return lines


def _needs(touched: "TouchedRule") -> list[str]:
    from policies.messages.markdown import plural

    rule = touched.rule
    who = ", ".join(name if "@" in name else f"@{name}" for name in rule.approvers)
    needs = f"needs {plural(rule.count, 'approval')} from {who or 'a maintainer or admin'}"
    source = "CODEOWNERS" if rule.of_owners else ", ".join(rule.paths)
    return [f"{path} {needs} ({source})" for path in touched.paths]
