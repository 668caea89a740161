"""`foureyes rules`: the ruleset under which the line goes fastest."""

import json
from pathlib import Path
from typing import Annotated

import typer

from github_app.audit.terminal import refusing_bad_input
from github_app.cli.options import BasePolicyOption


def command(
    app_id: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="ID", help="On the App's settings page. Default: that of the App here."
        ),
    ] = None,
    policy: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Default: this clone's policy, if there is one."),
    ] = None,
    base_policy: BasePolicyOption = None,
) -> None:
    """Print a ruleset for GitHub, as JSON. Import it under Settings, Rules, Rulesets."""
    from github_app.audit.trail import BadInput
    from github_app.ruleset import known_app_id, read_policy, ruleset

    with refusing_bad_input():
        found, app_id = read_policy(policy, base_policy), app_id or known_app_id()
        if app_id is None:
            raise BadInput(
                "The ruleset pins the checks to the App, and its id is not known here."
                " Give --app-id: it is on the App's settings page."
            )
    printed = ruleset(found, app_id)
    typer.echo(json.dumps(printed, indent=2))
    covered = ", ".join(("the default branch", *found.branches))
    typer.echo(f"It covers {covered}. The policy's `branches` names any others.", err=True)
