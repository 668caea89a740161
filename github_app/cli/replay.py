"""`foureyes replay`."""

from typing import Annotated

import typer

from github_app.audit.terminal import show


def command(
    pull: Annotated[str, typer.Argument(metavar="PR", help="12, or OWNER/NAME#12.")],
    network: Annotated[
        bool, typer.Option("--network", help="Also run tests that use a network or a secret.")
    ] = False,
    verifier: Annotated[
        bool,
        typer.Option("--verifier", help="Also ask the reviewing agent again. It spends tokens."),
    ] = False,
) -> None:
    """Run a merged pull request's tests again. Exit 0 the same, 1 different, 2 not possible."""
    from forge.errors import GitHubError
    from forge.git import GitError
    from github_app.own_containers import own_sandbox
    from github_app.settings import SettingsError, load_settings
    from github_app.wiring import build_services
    from handlers.run.context import Lost
    from handlers.run.replay import NoReplay, find_landing, replay
    from sandbox.errors import EngineDown

    verdicts = []
    try:
        settings = load_settings()
        repo, runs = find_landing(build_services(settings), pull)
        for one in replay(repo, own_sandbox(settings), runs, network=network, verifier=verifier):
            verdicts.append(one.verdict)
            typer.echo(f"{one.verdict:<9} {one.gate}")
            show(f"{'':<9} {line}" for line in one.details)
    except (SettingsError, NoReplay, GitHubError, GitError, EngineDown, Lost) as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from None
    if "DIFFERENT" in verdicts:
        raise typer.Exit(1)
    raise typer.Exit(0 if "same" in verdicts and "UNKNOWN" not in verdicts else 2)
