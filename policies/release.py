"""Keeping CI, which has secrets and a network, away from code that nobody has released."""

import re
from collections.abc import Iterable, Iterator, Mapping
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
_GIT_COMMAND = re.compile(
    r"\bgh\s+(?:pr\s+checkout|repo\s+clone)\b|\bgit\b.*\b(?:clone|fetch|checkout|switch|pull)\b"
)
_NAMES_A_HEAD = re.compile(r"head|refs/pull|merge_commit|pull_request\.number")
_TRUNK_EXPRESSION = re.compile(r"\$\{\{\s*github\.event\.repository\.default_branch\s*\}\}")
_BASE_EXPRESSION = re.compile(
    r"\$\{\{\s*github\.(?:base_ref|event\.pull_request\.base\.(?:ref|sha))\s*\}\}"
)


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
    return sorted(path for path, text in workflows.items() if _exposes(text, trunk, stacked))


def _exposes(text: str, trunk: str, stacked: bool) -> bool:
    try:
        data = read_yaml(text, max_values=MAX_WORKFLOW_VALUES, max_depth=MAX_WORKFLOW_DEPTH).data
    except YamlError:
        # GitHub's reader may be more lenient than ours.
        return any(event in text for event in _ON_THE_BRANCH | _ON_THE_TRUNK)
    triggers = _mapping(data).get("on") or ()
    events = {str(event) for event in ([triggers] if isinstance(triggers, str) else triggers)}
    if events.isdisjoint(_ON_THE_BRANCH | _ON_THE_TRUNK):
        return False
    # On Enterprise Server `pull_request_target` may start on the pull request's base.
    by_default = bool(events & _ON_THE_BRANCH) or (stacked and "pull_request_target" in events)
    return any(
        _checks_out(step, trunk, by_default, stacked)
        for step in _steps(_mapping(_mapping(data).get("jobs")).values())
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
