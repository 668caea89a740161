"""Required checks that will not start, because their workflows' filters leave a change out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from policies.workflows.files import ON_THE_BRANCH, Fields, Workflow, Workflows
from policies.workflows.filters import lets_through
from policies.workflows.names import Name, all_checks

# Of one commit. With more, no check is declared filtered out.
MAX_NAMES = 5000


@dataclass(frozen=True)
class Proposal:
    """A pull request, as filters see it."""

    target: str
    paths: Collection[str]
    # None for a fork, whose pushes start nothing here.
    branch: str | None
    # All that a push of its branch can have changed, or a restack will. None if not known.
    pushed_paths: Collection[str] | None
    # Its last commit tells `push` and `pull_request` workflows to skip it.
    skipped: bool = False


def filtered_out(
    checks: Collection[str], versions: Sequence[Workflows], proposal: Proposal
) -> set[str]:
    """Those that a workflow names, and that none may start in any version of the workflows."""
    named: set[str] = set()
    possible: set[str] = set()
    for workflows in versions:
        if any(workflow.jobs is None for workflow in workflows.values()):
            return set()
        reported = (
            (path, check.name)
            for path, workflow in workflows.items()
            for check in all_checks(workflow, workflows)
        )
        names = list(islice(reported, MAX_NAMES + 1))
        if len(names) > MAX_NAMES:
            return set()
        fitting = [(path, name, c) for path, name in names for c in checks if may_be(name, c)]
        starts = {path: _may_start(workflows[path], proposal) for path in {f[0] for f in fitting}}
        possible |= {check for path, _, check in fitting if starts[path]}
        named |= {check for path, name, check in fitting if name.start and _is_ci(workflows[path])}
    return named - possible


def push_starts(filters: Fields, branch: str) -> bool | None:
    """By its branch alone. A trigger that names only tags starts on no branch."""
    kinds = {key.removesuffix("-ignore") for key in filters}
    only_tags = "tags" in kinds and "branches" not in kinds
    return not only_tags and lets_through(filters, "branches", [branch])


def may_be(name: Name, check: str) -> bool:
    """A matrix or a call that is skipped reports under its bare name."""
    return name.may_be(check) or name.start.startswith((f"{check} (", f"{check} / "))


def _is_ci(workflow: Workflow) -> bool:
    return workflow.starts_on(("push", "pull_request", "pull_request_target"))


def _may_start(workflow: Workflow, proposal: Proposal) -> bool:
    obeying = ("push", "pull_request") if proposal.skipped else ()
    triggers = {event: on for event, on in workflow.triggers.items() if event not in obeying}
    for event in triggers.keys() & {"pull_request", "pull_request_target"}:
        on_target = lets_through(triggers[event], "branches", [proposal.target])
        if False not in (on_target, lets_through(triggers[event], "paths", proposal.paths)):
            return True
    if "push" in triggers and proposal.branch is not None:
        pushed = proposal.pushed_paths
        on_paths = None if pushed is None else lets_through(triggers["push"], "paths", pushed)
        if False not in (push_starts(triggers["push"], proposal.branch), on_paths):
            return True
    return workflow.starts_on(ON_THE_BRANCH)
