"""The workflows to require: those that judge every head of a pull request, the tests among them."""

import json
import re
from dataclasses import dataclass
from typing import Any

from github_app.starter.project import Remark, Tree
from policies.config.values import WORKFLOWS
from policies.rules.marker import OTHER_CI_FILES
from policies.workflows.files import Fields, Workflow, Workflows, read_workflows, steps_of
from policies.workflows.filters import lets_through
from policies.workflows.names import JobCheck, all_checks
from policies.workflows.outcomes import Outcome, ordinary, outcomes
from policies.workflows.starts import PULL_EVENTS, SOME_BRANCH, on_every_head, push_starts

_TESTS = re.compile(r"(?<!la)(?<!at)test|\b(?:r?spec|tox|nox|jest|mocha|e2e)\b", re.I)
_ABOUT_THE_PULL = re.compile(
    r"semantic[-_ ](?:pull|pr)|commitlint|conventional[-_ ](?:commit|pr)|(?:pr|request)[-_ ]?title"
    r"|\b(?:dco|cla)\b|signed-off|required-labels|towncrier check|fixup"
    r"|pull_request\.(?:title|body|labels|milestone)",
    re.I,
)
_COMMENT = re.compile(r"(?m)^[ \t]*#.*")
_MIXED = (
    "judges the pull request itself as well as its code, which may fail on the line's candidates."
    " Move that job to a workflow of its own, with `per: pull`"
)


@dataclass(frozen=True)
class FoundChecks:
    has_ci: bool
    # As the policy has them.
    required: tuple[dict[str, Any], ...]
    # If not, `required` could pass while the tests fail, and must not be written as it is.
    sufficient: bool
    left_out: tuple[Remark, ...]
    warnings: tuple[Remark, ...]
    skips_drafts: bool
    # The names of the checks that the required workflows surely report.
    covered: frozenset[str]


@dataclass(frozen=True)
class _Choice:
    workflow: Workflow
    tests: bool = False
    required: dict[str, Any] | None = None
    why_not: str = ""
    is_mixed: bool = False
    skips_drafts: bool = False


def find_checks(tree: Tree) -> FoundChecks:
    workflows = read_workflows(tree.paths, tree.text)
    others = [name for name in OTHER_CI_FILES if any(p.startswith(name) for p in tree.paths)]
    choices = [
        _choose(one, workflows, tree.trunk)
        for one in workflows.values()
        if _is_for_changes(one, tree.trunk)
    ]
    chosen = [one for one in choices if one.required]
    is_unread = bool(others) or any(
        one.workflow.jobs is None and not one.required for one in choices
    )
    # Where nothing looks like tests, any workflow that judges the code may be them.
    holds_the_tests = any(one.tests for one in chosen) or (
        any("per" not in (one.required or {}) for one in chosen)
        and not any(one.tests for one in choices)
    )
    return FoundChecks(
        has_ci=bool(workflows or others),
        required=tuple(one.required for one in choices if one.required),
        sufficient=holds_the_tests and not is_unread,
        left_out=(
            *(Remark(name, "names no checks that can be read from it") for name in others),
            *(Remark(one.workflow.path, one.why_not) for one in choices if one.why_not),
        ),
        warnings=tuple(Remark(one.workflow.path, _MIXED) for one in chosen if one.is_mixed),
        skips_drafts=any(one.skips_drafts for one in chosen),
        covered=frozenset(
            check.name.exact or ""
            for one in chosen
            for check in all_checks(one.workflow, workflows)
        ),
    )


def _is_for_changes(workflow: Workflow, trunk: str) -> bool:
    """Unlike a release on a tag, or a nightly job."""
    push = workflow.triggers.get("push")
    starts = push is not None and any(push_starts(push, name) for name in (trunk, SOME_BRANCH))
    return starts or workflow.starts_on(PULL_EVENTS)


def _choose(workflow: Workflow, workflows: Workflows, trunk: str) -> _Choice:
    if workflow.jobs is None:
        return _Choice(workflow, why_not="cannot be read")
    events, checks = _events(workflow, trunk), list(all_checks(workflow, workflows))
    ways = [(check, _outcomes(check, event, trunk)) for check in checks for event in events]
    running = list({id(check): check for check, way in ways if "skipped" not in way}.values())
    if not running:
        why = "does not run on an ordinary pull request"
        if not events:
            is_near = workflow.starts_on(PULL_EVENTS)
            why = f"starts on {'only some pushes to a' if is_near else 'no'} pull request"
        return _Choice(workflow, any(map(_looks_like_tests, checks)), why_not=why)
    about_the_pull = [check for check in running if _is_about_the_pull(check)]
    of_the_code = [check for check in running if not _is_about_the_pull(check)]
    tests = any(map(_looks_like_tests, of_the_code))
    is_per_pull = bool(about_the_pull) and not tests and len(about_the_pull) >= len(of_the_code)
    if not (tests or about_the_pull):
        if events == ["pull_request_target"]:
            return _Choice(workflow, why_not="runs on the default branch's code")
        if not any(_reads_the_code(check.way[-1].job) for check in running):
            return _Choice(
                workflow, why_not="has no checkout step. Add it if it judges the code even so"
            )
    required: dict[str, Any] = {"workflow": workflow.path.removeprefix(WORKFLOWS)}
    # Another repository's workflow may skip all that it has. Tests must not pass so.
    if not any(
        way == {"success"} and (tests or "uses" not in one.way[-1].job) for one, way in ways
    ):
        required["allow_skipped"] = True
    if is_per_pull:
        return _Choice(workflow, required=required | {"per": "pull"})
    jobs = json.dumps([step.job for check in running for step in check.way])
    return _Choice(
        workflow, tests, required, "", bool(about_the_pull), "pull_request.draft" in jobs
    )


def _events(workflow: Workflow, trunk: str) -> list[str]:
    """Those that start it for each head of a pull request into the trunk, but for its paths."""
    return [
        event
        for event, filters in workflow.triggers.items()
        if (event == "push" and push_starts(filters, SOME_BRANCH))
        or (
            event in PULL_EVENTS
            and on_every_head(filters)
            and lets_through(filters, "branches", [trunk])
        )
    ]


def _outcomes(check: JobCheck, event: str, trunk: str) -> set[Outcome]:
    """Of its job, and of those that call it."""
    return {outcomes(one.jobs, ordinary(event, trunk) | one.context)[one.key] for one in check.way}


def _reads_the_code(job: Fields) -> bool:
    return "uses" in job or any("checkout" in str(step).lower() for step in steps_of(job))


def _words(check: JobCheck) -> list[str]:
    names = [(step.key, step.job.get("name"), step.job.get("uses")) for step in check.way]
    steps = [
        (one.get("name"), one.get("run"), one.get("uses")) for one in steps_of(check.way[-1].job)
    ]
    return [_COMMENT.sub("", str(text)) for texts in names + steps for text in texts if text]


def _looks_like_tests(check: JobCheck) -> bool:
    return any(map(_TESTS.search, _words(check)))


def _is_about_the_pull(check: JobCheck) -> bool:
    """A job that is named for its tests may still read a label, to choose among them."""
    last = check.way[-1]
    name = f"{last.key} {last.job.get('name')}".lower()
    if _TESTS.search(name) or "changelog" in name:
        return not _TESTS.search(name)
    passed_on = [json.dumps([step.get("env"), step.get("with")]) for step in steps_of(last.job)]
    return any(map(_ABOUT_THE_PULL.search, _words(check) + passed_on))
