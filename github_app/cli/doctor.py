"""`foureyes doctor`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from github_app.audit.terminal import refusing_bad_input, show

if TYPE_CHECKING:
    from github_app.doctor.finding import Finding

COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}
DIRECTORY = Path("foureyes-rehearsal")
WAIT_MINUTES = 30
LONGEST_WAIT_MINUTES = 24 * 60
EXIT_CODES = {"Passed": 0, "Interrupted": 130}


def command(
    repo: Annotated[
        str | None, Option(metavar="OWNER/NAME", help="Look at this repository only.")
    ] = None,
    drill: Annotated[
        bool, Option("--drill", help="Run misbehaving agents, to show that controls hold.")
    ] = False,
    image: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="For --drill (default: the policies' images) or --live (default: Debian).",
        ),
    ] = None,
    tests: Annotated[bool, Option(help="Run the unit tests on each default branch.")] = True,
    live: Annotated[
        str | None,
        Option(metavar="OWNER/NAME", help="Rehearse the running App on this scratch repository."),
    ] = None,
    reviewer: Annotated[
        str | None, Option(metavar="LOGIN", help="For the first --live: who will approve.")
    ] = None,
    solo: Annotated[
        bool, Option("--solo", help="For the first --live: the reviewer sets the labels too.")
    ] = False,
    directory: Annotated[
        Path | None,
        Option("--dir", metavar="PATH", help=f"For the files of --live. Default: {DIRECTORY}."),
    ] = None,
    wait: Annotated[
        float | None,
        Option(metavar="MINUTES", help=f"For each step of --live. Default: {WAIT_MINUTES}."),
    ] = None,
) -> None:
    """Check the set-up, and say how to mend each fault. Exit 1 if there is one."""
    if live is not None:
        _refuse("it does not go with --live", repo=repo, drill=drill, no_tests=not tests)
        minutes = WAIT_MINUTES if wait is None else wait
        raise typer.Exit(_rehearse(live, reviewer, solo, image, directory or DIRECTORY, minutes))
    _refuse("it is only for --live", reviewer=reviewer, solo=solo, dir=directory, wait=wait)
    _refuse("it is only for --drill and --live", image=not drill and image)

    from github_app.doctor.rounds import check_up, run_drill
    from policies.messages.markdown import plural

    levels = []
    for title, findings in run_drill(repo, image) if drill else check_up(repo, tests=tests):
        typer.secho(title, bold=True)
        for finding in findings:
            levels.append(finding.level)
            _tell(finding)
    faults, warnings = levels.count("FAIL"), levels.count("warn")
    typer.echo(f"\n{plural(faults, 'fault')}, {plural(warnings, 'warning')}.")
    raise typer.Exit(1 if faults else 0)


def _rehearse(
    name: str, reviewer: str | None, solo: bool, image: str | None, directory: Path, minutes: float
) -> int:
    login = reviewer and reviewer.removeprefix("@").lower()
    _refuse("name a repository as OWNER/NAME", live=not re.fullmatch(r"[\w.-]+/[\w.-]+", name))
    _refuse("give one person's login", reviewer=login and not re.fullmatch(r"\w[\w-]*", login))
    _refuse("name an image", image=image and not re.fullmatch(r"\w[\w./:@-]*", image))
    in_range = 0 < minutes <= LONGEST_WAIT_MINUTES
    _refuse(f"give more than 0 minutes, and at most {LONGEST_WAIT_MINUTES}", wait=not in_range)

    from github_app.doctor.live.preparation import Wishes
    from github_app.doctor.live.rehearsal import rehearse
    from github_app.logs import configure_logs

    def say(text: str) -> None:
        show(text.split("\n"))

    configure_logs("warning")
    with refusing_bad_input():
        wishes = Wishes(login, solo, image)
        record = rehearse(name, wishes, directory.absolute(), minutes, say, _tell)
    if record.outcome == "Passed":
        say("".join(f"\n{question}\n  {answer}" for question, answer in record.answers()))
    say(f"\n{record.outcome}. The record is {record.path}")
    return EXIT_CODES.get(record.outcome, 1)


def _refuse(why: str, **faulty: object) -> None:
    for name, is_faulty in faulty.items():
        if is_faulty:
            raise typer.BadParameter(why, param_hint=f"--{name.replace('_', '-')}")


def _tell(finding: "Finding") -> None:
    typer.secho(f"  {finding.level:<6}", fg=COLOURS[finding.level], nl=False)
    first, *rest = f"{finding.text}\n{finding.remedy}".rstrip().expandtabs().split("\n")
    show([first, *(f"{'':<8}{line}" for line in rest)])
