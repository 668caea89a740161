"""`foureyes simulate`."""

import signal
import threading
from pathlib import Path
from typing import Annotated, NoReturn

import typer

REPORT_SECONDS = 0.5


def command(
    directory: Annotated[
        Path,
        typer.Option(
            "--dir", file_okay=False, metavar="PATH", help="Where world.json and all data go."
        ),
    ],
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, metavar="PORT", help="The simulator's port; 0 picks a free one."
        ),
    ] = 0,
    app_port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, metavar="PORT", help="The port for `foureyes serve`; likewise."
        ),
    ] = 0,
) -> None:
    """Serve a simulated GitHub on this machine. Run `foureyes serve` against it."""
    from github_app.trial.simulate import Simulation

    # The simulator's state is in memory, so the App's data from an earlier run would not match it.
    if used := [name for name in ("world.json", "github", "data") if (directory / name).exists()]:
        _stop(f"{directory} already holds {', '.join(used)}. Give --dir a new or empty directory.")
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    try:
        simulation = Simulation(directory, port, app_port)
    except OSError as error:
        _stop(f"The simulator could not start ({error}). Check --dir and --port.")
    with simulation:
        typer.echo(f"A simulated GitHub is at {simulation.url}. Ctrl-C stops it.")
        typer.echo(f"Tokens, and the settings for `foureyes serve`: {simulation.write_world()}")
        while not stopping.wait(REPORT_SECONDS):
            while simulation.crashes:
                typer.echo(simulation.crashes.pop(0), err=True)


def _stop(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(2)
