"""`foureyes try`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from github_app.cli.options import BasePolicyOption

INTERRUPTED = 130


def command(
    issue: Annotated[
        Path, typer.Option(metavar="FILE", help="The issue's text. A first `# line` is its title.")
    ],
    repo: Annotated[Path, typer.Option(metavar="PATH", help="A clone. It is only read.")] = Path(),
    approve_plan: Annotated[
        bool, typer.Option("--approve-plan", help="If the issue is planned first, do not ask.")
    ] = False,
    base_policy: BasePolicyOption = None,
) -> None:
    """Try your agent on an issue, in a copy of a repository. GitHub is simulated.

    Exit 0 if the change is ready for review, 1 if it is not, 2 if it could not be tried.
    """
    from forge.git import GitError
    from github_app.audit.trail import BadInput
    from github_app.base_file import read_base
    from github_app.trial.stage import StageError
    from github_app.trial.try_inputs import CannotTry
    from github_app.trial.try_issue import try_issue
    from github_app.trial.try_report import harmless

    def tell(text: str) -> None:
        typer.echo(harmless(text), err=True)

    def approves() -> bool:
        return approve_plan or (sys.stdin.isatty() and typer.confirm("Build this plan?", err=True))

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that containers are removed
    try:
        report = try_issue(
            repo, issue, tell, approves, read_base(base_policy) if base_policy else None
        )
    except (BadInput, CannotTry, GitError, StageError) as error:
        tell(str(error))
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        tell("Stopped. Your repository is unchanged.")
        raise typer.Exit(INTERRUPTED) from None
    typer.echo(harmless(report.text))
    raise typer.Exit(0 if report.ready else 1)
