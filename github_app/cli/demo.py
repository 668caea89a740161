"""`foureyes demo`."""

import signal
from typing import Annotated

import typer

INTERRUPTED = 130


def command(
    full: Annotated[
        bool, typer.Option("--full", help="Also show a plan, several agents and integration tests.")
    ] = False,
    stay: Annotated[bool, typer.Option("--stay", help="Leave the dashboard open after.")] = False,
) -> None:
    """Watch issues become merged pull requests. GitHub is simulated; Docker is needed.

    Exit 0 only if the default branch ends up right; 2 if the demo could not run.
    """
    from rich.console import Console

    from github_app.trial.demo.show import show
    from github_app.trial.stage import StageError
    from sandbox.errors import EngineDown, Unfit

    console = Console(highlight=False, markup=False, soft_wrap=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that containers are removed
    try:
        is_right = show(console, full=full, stay=stay)
    except (EngineDown, Unfit, StageError) as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
    raise typer.Exit(0 if is_right else 1)
