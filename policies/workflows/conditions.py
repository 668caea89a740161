"""Whether the workflows behind some checks may do less for a draft, or for a stacked change."""

import re
from collections.abc import Collection
from itertools import islice

from policies.workflows.files import Fields, Workflow, Workflows, local_path
from policies.workflows.filters import lets_through
from policies.workflows.names import all_checks
from policies.workflows.starts import MAX_NAMES, may_be

_DRAFT = re.compile(r"pull_request\.draft|\bisDraft\b")
_BASE = re.compile(r"base_ref|pull_request\.base\.ref|baseRefName", re.I)
# What a condition may name, and still come out the same for every pull request into one target.
_IMPERSONAL = re.compile(
    r"'[^']*'|\w+\(|\b(?:true|false|null)\b|\bneeds\.[\w*-]+\.result\b|\bvars\.\w+"
    r"|\bgithub\.(?:event_name|ref|ref_name|ref_type|base_ref|repository|repository_owner)\b",
    re.I,
)


def heeding_drafts(checks: Collection[str], workflows: Workflows) -> list[str]:
    """Those that may do less for a draft, and still skip no job."""
    return [
        workflow.path
        for workflow in behind(checks, workflows)
        if any(_DRAFT.search(repr(job | {"if": None})) for job in _jobs(workflow))
    ]


def heeds_the_base(checks: Collection[str], workflows: Workflows, base: str) -> bool:
    """Whether a pull request into `base` may be tested less than one into its target."""
    return any(
        _BASE.search(repr(workflow.jobs))
        or lets_through(workflow.triggers.get("pull_request", {}), "branches", [base]) is not True
        for workflow in behind(checks, workflows)
    )


def skips_alike(checks: Collection[str], workflows: Workflows) -> bool:
    """Whether a job that is skipped for one pull request into a target is skipped for all."""

    def is_alike(job: Fields) -> bool:
        is_in_sight = "uses" not in job or local_path(job["uses"]) is not None
        return is_in_sight and not re.search(r"\w", _IMPERSONAL.sub("", str(job.get("if", ""))))

    found = behind(checks, workflows)
    return bool(found) and all(one.jobs and all(map(is_alike, _jobs(one))) for one in found)


def behind(checks: Collection[str], workflows: Workflows) -> list[Workflow]:
    def reports(workflow: Workflow) -> bool:
        names = islice(all_checks(workflow, workflows), MAX_NAMES)
        return workflow.path in checks or any(
            may_be(one.name, check) for one in names for check in checks
        )

    return [one for one in workflows.values() if one.starts_on(["workflow_call"]) or reports(one)]


def _jobs(workflow: Workflow) -> list[Fields]:
    return list((workflow.jobs or {}).values())
