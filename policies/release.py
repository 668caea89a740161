"""Keeping CI, which has secrets and a network, away from code that nobody has released."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from policies.yaml_document import YamlError, read_yaml

MARKER = "[skip ci]"
MAX_WORKFLOW_VALUES = 100_000
MAX_WORKFLOW_DEPTH = 32

_MARKERS = re.compile(r"\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]", re.I)
# The marker stops only `push` and `pull_request`. These check the branch out by default.
_ON_THE_BRANCH = {"create", "pull_request_review", "pull_request_review_comment"}
# These start on the trunk, and the App's own doings set them off.
_ON_THE_TRUNK = {"pull_request_target", "check_run", "check_suite", "issue_comment", "issues"}
_UNSTOPPED = _ON_THE_BRANCH | _ON_THE_TRUNK
_GIT_COMMAND = re.compile(
    r"\bgh\s+(?:pr\s+checkout|repo\s+clone)\b|\bgit\b.*\b(?:clone|fetch|checkout|switch|pull)\b"
)
_NAMES_A_HEAD = re.compile(r"head|refs/pull|merge_commit|pull_request\.number")
_TRUNK_EXPRESSION = re.compile(r"\$\{\{\s*github\.event\.repository\.default_branch\s*\}\}")
_BASE_EXPRESSION = re.compile(
    r"\$\{\{\s*github\.(?:base_ref|event\.pull_request\.base\.(?:ref|sha))\s*\}\}"
)


@dataclass(frozen=True)
class _Workflow:
    name: str
    triggers: dict[str, Any]
    # None if the file cannot be read.
    steps: list[dict[str, Any]] | None

    def starts_on(self, events: set[str]) -> bool:
        return not events.isdisjoint(self.triggers)


def is_marked(message: str) -> bool:
    return _MARKERS.search(message) is not None


def with_marker(message: str, marked: bool) -> str:
    """In the body, so that titles stay readable."""
    # Taking one out can close up another around it.
    while is_marked(message):
        message = _MARKERS.sub("", message)
    return f"{message.strip()}\n\n{MARKER}" if marked else message.strip()


def exposing_workflows(workflows: Mapping[str, str], trunk: str, stacked: bool) -> list[str]:
    """Those that would check an agent's branch out whatever its commits say.

    The base of a stacked pull request is an agent's branch too.
    """
    read = {path: _read(path, text) for path, text in workflows.items()}
    unstopped = {workflow.name for workflow in read.values() if workflow.starts_on(_UNSTOPPED)}
    return sorted(path for path in read if _exposes(read[path], unstopped, trunk, stacked))


def _read(path: str, text: str) -> _Workflow:
    try:
        data = read_yaml(text, max_values=MAX_WORKFLOW_VALUES, max_depth=MAX_WORKFLOW_DEPTH).data
    except YamlError:
        # GitHub's reader may be more lenient than ours.
        return _Workflow(path, {event: None for event in _UNSTOPPED if event in text}, None)
    fields = _mapping(data)
    triggers = _mapping(fields.get("on")) or dict.fromkeys(_names(fields.get("on")))
    steps = list(_steps(_mapping(fields.get("jobs")).values()))
    return _Workflow(str(fields.get("name") or path), triggers, steps)


def _exposes(workflow: _Workflow, unstopped: set[str], trunk: str, stacked: bool) -> bool:
    follows = _names(_mapping(workflow.triggers.get("workflow_run")).get("workflows"))
    chained = any(fnmatchcase(name, pattern) for name in unstopped for pattern in follows)
    if not chained and not workflow.starts_on(_UNSTOPPED):
        return False
    # On Enterprise Server `pull_request_target` may start on the pull request's base.
    on_base = stacked and "pull_request_target" in workflow.triggers
    by_default = on_base or workflow.starts_on(_ON_THE_BRANCH)
    return workflow.steps is None or any(
        _checks_out(step, trunk, by_default, stacked) for step in workflow.steps
    )


def _steps(jobs: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for job in map(_mapping, jobs):
        if "uses" in job:
            yield {"calls": job["uses"], "with": job.get("with")}
        steps = job.get("steps")
        yield from map(_mapping, steps if isinstance(steps, list) else ())


def _checks_out(step: dict[str, Any], trunk: str, by_default: bool, stacked: bool) -> bool:
    inputs = _mapping(step.get("with"))
    if _GIT_COMMAND.search(str(step.get("run") or "")):
        return True
    if "calls" in step:
        # We cannot see what another workflow does with what it is given.
        return by_default or bool(_NAMES_A_HEAD.search(str(inputs)))
    if "checkout" not in str(step.get("uses") or "").lower():
        return False
    ref = str(inputs.get("ref") or "").strip()
    if not ref:
        return by_default
    if _BASE_EXPRESSION.fullmatch(ref):
        return stacked
    return ref.removeprefix("refs/heads/") != trunk and not _TRUNK_EXPRESSION.fullmatch(ref)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _names(value: Any) -> list[str]:
    """One name, or a list of them."""
    return [str(name) for name in (value if isinstance(value, list) else [value]) if name]
