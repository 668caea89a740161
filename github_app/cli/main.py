"""The entry point. A command's module loads only when it is asked for, so each starts quickly."""

import sys
from importlib import import_module

import typer

# Each module holds `command`: a function, or a Typer for a group of commands.
COMMANDS = {
    "serve": "github_app.cli.serve",
    "init": "github_app.cli.init",
    "doctor": "github_app.cli.doctor",
    "check": "github_app.cli.check",
    "try": "github_app.cli.try_issue",
    "status": "github_app.cli.status",
    "why": "github_app.cli.why",
    "replay": "github_app.cli.replay",
    "audit": "github_app.cli.audit",
    "simulate": "github_app.cli.simulate",
    "demo": "github_app.cli.demo",
}


def main() -> None:
    # Locals can hold keys, so tracebacks stay plain.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Coding agents under separation of duties, as a GitHub App.")(lambda: None)
    asked = [name for name in sys.argv[1:2] if name in COMMANDS]
    for name in asked or COMMANDS:
        command = import_module(COMMANDS[name]).command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    app(prog_name="foureyes")
