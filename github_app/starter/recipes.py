"""How a project says that its tests are run: its CI's jobs, and then its task runner."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from github_app.starter.project import Tree, table
from github_app.starter.shell import Words, commands_in
from github_app.starter.tasks import FILES, expanded, tox_settings
from policies.workflows.files import Fields, local_path, read_fields, read_workflows, steps_of
from policies.workflows.starts import PULL_EVENTS

# These need more than a closed container has, or run the tests in an unusual way.
_SPECIAL = re.compile(
    r"integration|e2e|browser|bench|fuzz|miri|nightly|wasm|release|publish|deploy|docs|example"
    r"|windows|macos|minimal|msrv|sanitiz|copilot|codeql",
    re.I,
)


@dataclass(frozen=True)
class Recipe:
    path: str
    commands: tuple[Words, ...]


def recipes(tree: Tree) -> list[Recipe]:
    """The likeliest first."""
    jobs = [
        (workflow, key, job)
        for workflow in read_workflows(tree.paths, tree.text).values()
        for key, job in (workflow.jobs or {}).items()
        if workflow.starts_on((*PULL_EVENTS, "push", "workflow_call"))
        and not _SPECIAL.search(f"{workflow.path} {key} {job.get('runs-on')}")
        and _is_at_the_root(table(job, "defaults", "run"))
    ]
    jobs.sort(key=lambda one: (not one[0].starts_on(PULL_EVENTS), "test" not in one[1].lower()))
    found = [Recipe(workflow.path, tuple(_commands(tree, job))) for workflow, _, job in jobs]
    path, tox = tox_settings(tree)
    found.append(Recipe(path, tuple(commands_in("\n".join(tox.get("commands", ()))))))
    for program, names in FILES.items():
        for path in tree.having(*names)[:1]:
            found.append(Recipe(path, tuple(expanded(tree, (program, "test")))))
    return found


def _commands(tree: Tree, job: Fields) -> Iterator[Words]:
    for step in steps_of(job):
        steps = [step]
        if folder := local_path(step.get("uses")):
            text = tree.text(f"{folder}/action.yml") or tree.text(f"{folder}/action.yaml")
            steps = steps_of(table(read_fields(text), "runs"))
        for one in filter(_is_at_the_root, steps):
            for words in commands_in(str(one.get("run", ""))):
                yield from expanded(tree, words)


def _is_at_the_root(step: Fields) -> bool:
    return step.get("working-directory", ".") in (".", "./")
