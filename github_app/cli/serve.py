"""`foureyes serve`."""

import typer


def command() -> None:
    """Run the App. With no credentials, print a link that registers one with GitHub."""
    from github_app.service import serve
    from github_app.settings import SettingsError

    try:
        serve()
    except SettingsError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from None
