"""Which jobs of a workflow run on an ordinary pull request."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from policies.workflows.expressions import UNKNOWN, Special, holds
from policies.workflows.files import Fields, listed
from policies.workflows.starts import SOME_BRANCH

Outcome = Literal["success", "skipped"] | None
"""None where only a run can tell."""


_STATUS_FUNCTION = re.compile(r"\b(?:always|success|failure|cancelled)\s*\(", re.I)


def ordinary(event: str, trunk: str) -> Fields:
    """A person's pull request from a branch of the repository: no draft, label or special word."""
    pull, is_push = "github.event.pull_request", event == "push"
    refs = {"push": f"refs/heads/{SOME_BRANCH}", "pull_request": "refs/pull/1/merge"}
    return {
        "github.event_name": event,
        "github.event.action": "" if is_push else "synchronize",
        "github.ref": refs.get(event, f"refs/heads/{trunk}"),
        "github.base_ref": "" if is_push else trunk,
        "github.head_ref": "" if is_push else SOME_BRANCH,
        pull: "" if is_push else "true",
        "github.actor": "someone",
        f"{pull}.user.login": "someone",
        "github.repository": Special.AGREES,
        "github.repository_owner": Special.AGREES,
        "github.event.head_commit.message": "",
        "github.event.repository.fork": "",
        **{f"{pull}.{key}": "" for key in ("draft", "title", "labels.*.name", "head.repo.fork")},
    }


def outcomes(jobs: dict[str, Fields], context: Fields) -> dict[str, Outcome]:
    """If every job that runs passes."""
    needs = {
        key: [n for n in map(str, listed(jobs[key].get("needs"))) if n in jobs] for key in jobs
    }
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError:
        return dict.fromkeys(jobs)
    found: dict[str, Outcome] = {}
    for key in order:
        runs = _runs(jobs[key], {need: found[need] for need in needs[key]}, context)
        found[key] = None if runs is None else "success" if runs else "skipped"
    return found


def _runs(job: Fields, before: dict[str, Outcome], context: Fields) -> bool | None:
    results = set(before.values())
    success = "false" if results - {"success", None} else UNKNOWN if None in results else "true"
    known = {
        "always()": "true",
        "cancelled()": "false",
        "failure()": "false",
        "success()": success,
        **{f"needs.{need.lower()}.result": result or UNKNOWN for need, result in before.items()},
    }
    condition = job.get("if") or "true"
    verdicts = {holds(condition, context | known)}
    if not _STATUS_FUNCTION.search(str(condition)):
        verdicts.add(holds("success()", known))
    return False if False in verdicts else None if None in verdicts else True
