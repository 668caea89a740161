"""Reading a repository's workflow files, within limits."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from policies.text.yaml_document import YamlError, read_yaml

ACTIONS_SLUG = "github-actions"
# On github.com. An Enterprise Server has an id of its own.
ACTIONS_APP_ID = 15368
MAX_VALUES = 100_000
MAX_DEPTH = 32
# Of all the workflows of one commit together. Those beyond it count as unreadable.
MAX_CHARACTERS = 2_000_000
# GitHub's own limit on workflows that call each other.
MAX_CALL_DEPTH = 10
# Events other than `push` and `pull_request` whose runs are on a change's own commit.
ON_THE_BRANCH = frozenset(
    {"create", "deployment", "deployment_status"}
    | {"pull_request_review", "pull_request_review_comment"}
)

Fields = dict[str, Any]
Read = Callable[[str], str | None]
"""Gives the text of a repository's file, or None if there is no such file."""

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_DECIMAL = re.compile(r"\d{1,7}\.\d{1,7}")


@dataclass(frozen=True)
class Workflow:
    path: str
    name: str
    # Each event with its filters. Of a file that cannot be read, every word may be an event.
    triggers: dict[str, Fields]
    # None if the file cannot be read.
    jobs: dict[str, Fields] | None

    def starts_on(self, events: Iterable[str]) -> bool:
        return not self.triggers.keys().isdisjoint(events)


Workflows = dict[str, Workflow]


def is_workflow(path: str) -> bool:
    return _WORKFLOW.fullmatch(path) is not None


def read_workflows(paths: Iterable[str], read: Read) -> Workflows:
    """By path. `paths` may name other files too."""
    workflows, room = {}, MAX_CHARACTERS
    for path in sorted(filter(is_workflow, paths)):
        text = (read(path) or "") if room >= 0 else ""
        room -= len(text)
        events = (*ON_THE_BRANCH, "pull_request")
        workflows[path] = _workflow(path, text) if room >= 0 else _unreadable(path, events)
    return workflows


def read_fields(text: str) -> Fields | None:
    """A workflow or an action. None if it cannot be read."""
    try:
        document = read_yaml(text, max_values=MAX_VALUES, max_depth=MAX_DEPTH, unquoted=_as_github)
    except YamlError:
        return None
    return mapping(document.data)


def local_path(uses: Any) -> str | None:
    """Where a `uses` points, if that is in the same repository."""
    text = str(uses).strip()
    return text[2:].strip("/") if text.startswith(("./", "$/")) else None


def inputs_of(declared: Any, given: Any) -> Fields:
    """What a called workflow or action finds under `inputs`."""
    defaults = {name: mapping(spec).get("default") for name, spec in mapping(declared).items()}
    return {name.lower(): value for name, value in (defaults | mapping(given)).items()}


def steps_of(job: Fields) -> list[Fields]:
    return [mapping(step) for step in listed(job.get("steps"))]


def mapping(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    """One value, or a list of them."""
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


@lru_cache(maxsize=256)
def _workflow(path: str, text: str) -> Workflow:
    fields = read_fields(text)
    if fields is None:
        # GitHub's reader may be more lenient than ours.
        return _unreadable(path, re.findall(r"\w+", re.sub(r"(?m)^[ \t]*#.*", "", text)))
    events = mapping(fields.get("on")) or dict.fromkeys(map(str, listed(fields.get("on"))))
    return Workflow(
        path,
        str(fields.get("name") or path),
        {event: mapping(filters) for event, filters in events.items()},
        {key: mapping(job) for key, job in mapping(fields.get("jobs")).items()},
    )


def _unreadable(path: str, possible_events: Iterable[str]) -> Workflow:
    return Workflow(path, path, {event: {} for event in possible_events}, None)


def _as_github(text: str) -> str:
    """Without quotes 3.10 is a number, which GitHub writes as 3.1."""
    if _DECIMAL.fullmatch(text):
        return f"{float(text):.15g}"
    return text.lower() if text in ("True", "TRUE", "False", "FALSE") else text
