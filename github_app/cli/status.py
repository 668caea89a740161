"""`foureyes status`."""

import json
import re
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from ledger.work import Change

NOTHING_OPEN = "Nothing is open. Open a pull request, or label an issue `foureyes:build`."
_SUBJECT = re.compile(r"(?:([\w.-]+/[\w.-]+)(?:#|/(?:pull|issues)/|$))?#?(\d{1,12})?/?")


def command(
    subject: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OWNER/NAME] [NUMBER]", help="By default, all that is open."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say why pull requests have not merged, and who can act. Run it where the App runs."""
    from github_app.audit.store import existing_store
    from github_app.audit.trail import BadInput
    from github_app.trial.try_report import harmless

    try:
        name, number = _read(subject or [])
        with existing_store() as store, store.read() as db:
            found = _changes(db, name, number)
    except BadInput as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(2) from None
    if as_json:
        fields = ("number", "pull", "title", "state", "head", "blockers")
        rows = [{"repository": repo} | {f: getattr(c, f) for f in fields} for repo, c in found]
        typer.echo(json.dumps(rows, indent=2))
    else:
        typer.echo(harmless("\n\n".join(_text(*one) for one in found)) or NOTHING_OPEN)


def _read(words: list[str]) -> tuple[str | None, int | None]:
    from github_app.audit.trail import BadInput

    typed = re.sub(r"^https?://[^/]+/", "", "#".join(word.lstrip("#") for word in words))
    if not (found := _SUBJECT.fullmatch(typed)):
        raise BadInput(f"Cannot read {' '.join(words)!r}. Write 12, OWNER/NAME or OWNER/NAME#12.")
    return found[1], int(found[2]) if found[2] else None


def _changes(db: "Session", name: str | None, number: int | None) -> list[tuple[str, "Change"]]:
    from sqlalchemy import select

    from github_app.audit.trail import BadInput
    from ledger.queries import change_for, live_changes
    from ledger.work import Repo

    served = db.scalars(select(Repo).filter_by(active=True).order_by(Repo.full_name))
    repos = [repo for repo in served if name is None or repo.full_name.lower() == name.lower()]
    if name and not repos:
        raise BadInput(
            f"The App does not work on {name}. Check the name, or install the App there."
        )
    if number is None:
        return [(repo.full_name, c) for repo in repos for c in live_changes(db, repo.id)]
    found = [(repo.full_name, c) for repo in repos if (c := change_for(db, repo.id, number))]
    if not found:
        raise BadInput(
            f"The App knows of no pull request or labelled issue #{number}."
            " Leave the number out to list those that are open."
        )
    return found


def _text(repository: str, change: "Change") -> str:
    from github_app.plain_text import plain_text
    from policies.messages.blockers import status

    pull = f" (pull request #{change.pull})" if change.pull not in (None, change.number) else ""
    heading = f"{repository}#{change.number}{pull} [{change.state}] {change.title}"
    return f"{heading}\n{plain_text(status(change.state, change.blockers, change.target))}"
