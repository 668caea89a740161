"""The entry point. A command's module loads only when it is asked for, so each starts quickly."""

import sys
from importlib import import_module
from typing import Annotated

import typer

# Each module holds `command`: a function, or a Typer for a group of commands.
COMMANDS = {
    "serve": "github_app.cli.serve",
    "init": "github_app.cli.init",
    "doctor": "github_app.cli.doctor",
    "rules": "github_app.cli.rules",
    "check": "github_app.cli.check",
    "try": "github_app.cli.try_issue",
    "status": "github_app.cli.status",
    "why": "github_app.cli.why",
    "replay": "github_app.cli.replay",
    "audit": "github_app.cli.audit",
    "simulate": "github_app.cli.simulate",
    "demo": "github_app.cli.demo",
}


def _print_version(asked: bool) -> None:
    if asked:
        # Loaded here, since no other command should pay for it.
        from importlib.metadata import version

        typer.echo(f"foureyes {version('foureyes')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_print_version)
    ] = False,
) -> None:
    """Coding agents under separation of duties, as a GitHub App."""


def main() -> None:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # locals can hold keys
        rich_markup_mode=None,  # Rich's help gives every switch the type `<bool>`
    )
    app.callback()(_options)
    first = "".join(sys.argv[1:2])
    wanted = [first] if first in COMMANDS else [] if first == "--version" else COMMANDS
    for name in wanted:
        command = import_module(COMMANDS[name]).command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    app(prog_name="foureyes")
