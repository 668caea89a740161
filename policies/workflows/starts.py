"""Which workflows a change starts, and which required checks their filters leave out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from policies.config import POLICY_PATH
from policies.text.wildcards import fits
from policies.workflows.files import ON_THE_BRANCH, Fields, Workflow, Workflows, is_workflow, listed
from policies.workflows.filters import lets_through
from policies.workflows.names import Name, all_checks

# Of one commit. With more, no check is declared filtered out.
MAX_NAMES = 5000
PULL_EVENTS = ("pull_request", "pull_request_target")
SOME_BRANCH = "some-topic"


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
    named = set(filter(is_workflow, checks))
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
        fitting += [(path, Name((path,)), path) for path in workflows.keys() & checks]
        starts = {path: _may_start(workflows[path], proposal) for path in {f[0] for f in fitting}}
        possible |= {check for path, _, check in fitting if starts[path]}
        named |= {check for path, name, check in fitting if name.start and _is_ci(workflows[path])}
    return named - possible


def awaited_events(
    versions: Sequence[Workflow], target: str, paths: Collection[str], branch: str | None = None
) -> tuple[str, ...] | None:
    """The events that surely start it. None if its filters leave the change out.

    One version that starts is enough, so no change can filter itself out. Nor is a file that is
    missing, or that no change starts, taken to be filtered. A fork's change has no `branch`.
    """
    found = [
        events for one in versions if (events := _events(one, target, paths, branch)) is not None
    ]
    # Where the policy names a file that is not there, it must still be possible to mend that.
    if not found and (versions or set(paths) == {POLICY_PATH}):
        return None
    return tuple(
        event for event in ("push", *PULL_EVENTS) if found and all(event in one for one in found)
    )


def filters_pushes(workflows: Workflows) -> bool:
    pushes = (one.triggers.get("push", {}) for one in workflows.values())
    return any(key.startswith("paths") for filters in pushes for key in filters)


def on_every_head(filters: Fields) -> bool:
    types = listed(filters.get("types"))
    return not types or ("opened" in types and "synchronize" in types)


def push_starts(filters: Fields, branch: str) -> bool | None:
    """By its branch alone. A trigger that names only tags starts on no branch."""
    kinds = {key.removesuffix("-ignore") for key in filters}
    only_tags = "tags" in kinds and "branches" not in kinds
    return not only_tags and lets_through(filters, "branches", [branch])


def may_be(name: Name, check: str) -> bool:
    """A matrix or a call that is skipped reports under its bare name."""
    before, star, _ = check.partition("*")
    if star and name.exact is None:
        return name.start.startswith(before) or before.startswith(name.start)
    if star and fits(check, name.exact or ""):
        return True
    return name.may_be(check) or name.start.startswith((f"{check} (", f"{check} / "))


def _events(
    workflow: Workflow, target: str, paths: Collection[str], branch: str | None
) -> list[str] | None:
    triggers, push = workflow.triggers, workflow.triggers.get("push")
    if workflow.jobs is None or not _is_ci(workflow):
        return []
    passes = {
        event: {lets_through(on, "branches", [target]), lets_through(on, "paths", paths)}
        for event, on in triggers.items()
        if event in PULL_EVENTS
    }
    # Beside a trigger for pull requests, one for pushes is mostly meant for the trunk alone.
    is_pushed = push is not None and (not passes or push_starts(push, SOME_BRANCH) is not False)
    by_push = is_pushed and lets_through(push or {}, "paths", paths) is not False
    if not by_push and all(False in verdicts for verdicts in passes.values()):
        return None
    sure = [event for event in passes if passes[event] == {True} and on_every_head(triggers[event])]
    # Many run their tests for the push, and skip them for the pull request.
    if push is not None and branch and push_starts(push, branch):
        sure += ["push"] * bool(lets_through(push, "paths", paths))
    return sure


def _is_ci(workflow: Workflow) -> bool:
    return workflow.starts_on(("push", *PULL_EVENTS))


def _may_start(workflow: Workflow, proposal: Proposal) -> bool:
    obeying = ("push", "pull_request") if proposal.skipped else ()
    triggers = {event: on for event, on in workflow.triggers.items() if event not in obeying}
    for event in triggers.keys() & PULL_EVENTS:
        on_target = lets_through(triggers[event], "branches", [proposal.target])
        if False not in (on_target, lets_through(triggers[event], "paths", proposal.paths)):
            return True
    if "push" in triggers and proposal.branch is not None:
        pushed = proposal.pushed_paths
        on_paths = None if pushed is None else lets_through(triggers["push"], "paths", pushed)
        if False not in (push_starts(triggers["push"], proposal.branch), on_paths):
            return True
    return workflow.starts_on(ON_THE_BRANCH)
