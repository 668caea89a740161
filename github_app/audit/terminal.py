"""Printing evidence, which is full of other people's text."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import typer


def show(lines: Iterable[str], *, err: bool = False) -> None:
    """No text can move the cursor or start a line of its own."""
    for line in lines:
        typer.echo("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), err=err)


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    from forge.git import GitError
    from github_app.audit.trail import BadInput
    from github_app.settings import SettingsError

    try:
        yield
    except (BadInput, GitError, SettingsError) as error:
        show(str(error).split("\n"), err=True)
        raise typer.Exit(2) from None
