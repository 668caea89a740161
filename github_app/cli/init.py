"""`foureyes init`: a first policy, issue form and agent image for the repository at hand."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from github_app.audit.terminal import show

if TYPE_CHECKING:
    from github_app.clone import Clone
    from github_app.starter import Starter


NO_AGENT = "none"


def command(
    agent: Annotated[
        str, typer.Option(help="A preset, such as codex; none for only path checks and the line.")
    ] = "claude-code",
    model: Annotated[str | None, typer.Option(help="The model that the agent calls.")] = None,
    solo: Annotated[
        bool | None,
        typer.Option("--solo/--team", help="Whether one person works alone. Asked if left out."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
    build: Annotated[
        bool, typer.Option(help="Build the image, and run the tests in it on what is committed.")
    ] = True,
) -> None:
    """Write a policy, an issue form and a Dockerfile here.

    Exit 1 if the image does not build or the tests fail in it. Run it again once that is mended.
    """
    from forge.git import GitError
    from github_app.clone import Clone
    from github_app.starter import starter
    from github_app.starter.project import Tree, UnreadableProject
    from policies.config import POLICY_PATH
    from sandbox.presets import PRESETS

    if agent not in (*PRESETS, NO_AGENT):
        raise typer.BadParameter(f"choose {', '.join(PRESETS)} or {NO_AGENT}", param_hint="--agent")
    try:
        clone = Clone(Path.cwd())
        keeps_policy = (clone.root / POLICY_PATH).exists() and not force
        trunk = (clone.trunk() or "main").removeprefix("origin/")
        made = starter(
            Tree(clone.root, frozenset(clone.files()), trunk),
            agent=None if agent == NO_AGENT else agent,
            model=model,
            solo=not keeps_policy and (_works_alone() if solo is None else solo),
        )
        for name, text in made.files.items():
            _write(clone.root, name, text, force=force)
    except (GitError, UnreadableProject, OSError) as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(2) from None
    if keeps_policy and made.carried.files:
        typer.echo(f"Nothing was carried over from {' or '.join(made.carried.files)}.")
    if not keeps_policy:
        for title, remarks in (
            ("Left out of `required_checks`:", made.checks.left_out),
            ("To look at:", (*made.checks.warnings, *made.project.remarks)),
            ("Not carried over, or stricter here:", made.carried.left_out),
            ("WEAKER: these stopped a merge there, and do not here.", made.carried.weaker),
        ):
            show(["", title, *(f"  {one.about} {one.text}." for one in remarks)] * bool(remarks))
    is_broken = build and agent != NO_AGENT and _fails(clone, made)
    if not keeps_policy:
        steps = _next_steps(made, agent)
        show(["", "Next:", *(f"  {n}. {step}" for n, step in enumerate(steps, 1))])
    raise typer.Exit(1 if is_broken else 0)


def _fails(clone: "Clone", made: "Starter") -> bool:
    from github_app.starter.rehearsal import rehearse

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that containers are removed
    outcome = rehearse(clone, made.project, lambda text: show(text.expandtabs().split("\n")))
    show(outcome.text.expandtabs().split("\n"))
    return outcome.failed


def _works_alone() -> bool:
    try:
        return typer.confirm("Does one person work alone here, and so approve their own changes?")
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        typer.echo("\nNo answer, so a second person must approve. --solo changes that.")
        return False


def _write(root: Path, name: str, text: str, *, force: bool) -> None:
    path = root / name
    if path.exists() and not force:
        typer.echo(f"kept   {name} (--force replaces it)")
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
    typer.echo(f"wrote  {name}")


def _next_steps(made: "Starter", agent: str) -> list[str]:
    project, builds = made.project, agent != NO_AGENT
    steps = []
    if builds and project.unit:
        source = f", from {project.unit_from}" if project.unit_from else ""
        command = f"the {project.language} test command, `{project.unit}`{source}"
        steps.append(f"Check the model and {command}.")
    elif builds:
        steps.append("No known manifest is at the root: follow the first two files' comments.")
    if builds and project.unit and not project.canary_path:
        steps.append("Set `tests.canary`: it is not clear where the test command finds its tests.")
    if made.checks.sufficient:
        names = ", ".join(check["workflow"] for check in made.checks.required)
        steps.append(f"Check `required_checks`, taken from your workflows: {names}.")
    elif (made.checks.has_ci or made.carried.required_checks) and not made.carried.names_tests:
        steps.append("List your tests' checks under `required_checks`, unless branch rules do.")
    if made.carried.files:
        steps.append(f"Compare the policy with {' and '.join(made.carried.files)}.")
    if builds:
        steps.append("Commit the files, and rehearse with `foureyes try --repo . --issue FILE`.")
    steps.append("Merge into the default branch, and install the App on the repository.")
    if builds:
        steps.append("Open an issue with a blast radius, and label it foureyes:build.")
    return steps
