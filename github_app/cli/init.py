"""`foureyes init`: a first policy, issue form and agent image for the repository at hand."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from github_app.audit.terminal import show

if TYPE_CHECKING:
    from github_app.starter import Starter


class PresetName(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    MINI_SWE_AGENT = "mini-swe-agent"
    NONE = "none"


def command(
    agent: Annotated[
        PresetName, typer.Option(help="The agent program; none for only path checks and the line.")
    ] = PresetName.CLAUDE_CODE,
    model: Annotated[str | None, typer.Option(help="The model that the agent calls.")] = None,
    solo: Annotated[
        bool | None,
        typer.Option("--solo/--team", help="Whether one person works alone. Asked if left out."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write a policy, an issue form and a Dockerfile for the repository you are in."""
    from forge.git import GitError
    from github_app.clone import Clone
    from github_app.starter import starter
    from github_app.starter.project import Tree, UnreadableProject
    from policies.config import POLICY_PATH

    try:
        clone = Clone(Path.cwd())
        keeps_policy = (clone.root / POLICY_PATH).exists() and not force
        trunk = (clone.trunk() or "main").removeprefix("origin/")
        made = starter(
            Tree(clone.root, frozenset(clone.files()), trunk),
            agent=None if agent is PresetName.NONE else agent.value,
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
            ("To look at:", made.checks.warnings),
            ("Not carried over, or stricter here:", made.carried.left_out),
            ("WEAKER: these stopped a merge there, and do not here.", made.carried.weaker),
        ):
            show(["", title, *(f"  {one.about} {one.text}." for one in remarks)] * bool(remarks))
        steps = _next_steps(made, agent)
        typer.echo("\nNext:\n" + "\n".join(f"  {n}. {step}" for n, step in enumerate(steps, 1)))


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


def _next_steps(made: "Starter", agent: PresetName) -> list[str]:
    project, builds = made.project, agent is not PresetName.NONE
    steps = []
    if builds and project.unit:
        steps.append(f"Check the model and the {project.language} test command, `{project.unit}`.")
    elif builds:
        steps.append("This is neither Python nor Node: follow the comments in the first two files.")
    if builds and project.unit and not project.canary_path:
        steps.append("Set `tests.canary`: it is not clear where your test script finds its tests.")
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
