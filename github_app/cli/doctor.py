"""`foureyes doctor`."""

from typing import Annotated

import typer

from github_app.audit.terminal import show

COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def command(
    repo: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Look at this repository only.")
    ] = None,
    drill: Annotated[
        bool, typer.Option("--drill", help="Run misbehaving agents, to show that controls hold.")
    ] = False,
    image: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The drill's image. Default: those of the policies."),
    ] = None,
    tests: Annotated[bool, typer.Option(help="Run the unit tests on each default branch.")] = True,
) -> None:
    """Check the set-up, and say how to mend each fault. Exit 1 if there is one."""
    from github_app.doctor.rounds import check_up, run_drill
    from policies.messages.markdown import plural

    if image and not drill:
        raise typer.BadParameter("it is only for --drill", param_hint="--image")
    levels = []
    for title, findings in run_drill(repo, image) if drill else check_up(repo, tests=tests):
        typer.secho(title, bold=True)
        for finding in findings:
            levels.append(finding.level)
            typer.secho(f"  {finding.level:<6}", fg=COLOURS[finding.level], nl=False)
            first, *rest = f"{finding.text}\n{finding.remedy}".rstrip().expandtabs().split("\n")
            show([first, *(f"{'':<8}{line}" for line in rest)])
    faults, warnings = levels.count("FAIL"), levels.count("warn")
    typer.echo(f"\n{plural(faults, 'fault')}, {plural(warnings, 'warning')}.")
    raise typer.Exit(1 if faults else 0)
