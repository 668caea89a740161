"""Reading a commit's workflow files, and deciding which of them an event starts."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from simulator.behaviour.rules import WORKFLOWS
from simulator.state import trees
from simulator.state.checks import JobSpec
from simulator.state.git import Git
from simulator.state.refusals import Json

SKIP_MARKER = re.compile(
    r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|\n\nskip-checks: ?true\s*\Z",
    re.IGNORECASE,
)
# Notably not `edited`, which is what retargeting sends.
DEFAULT_PULL_TYPES = ("opened", "synchronize", "reopened")
NOT_A_DRAFT = re.compile(r"!github.event.pull_request.draft|pull_request.draft(==false|!=true)")
FILTER_SYNTAX = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "?", "+": "+"}


@dataclass(frozen=True)
class Workflow:
    path: str
    name: str
    on: dict[str, Json]
    jobs: dict[str, JobSpec]

    def starts(
        self, event: str, action: str | None, branch: str, paths: Callable[[], list[str]]
    ) -> bool:
        if event not in self.on:
            return False
        filters = self.on[event]
        usual = DEFAULT_PULL_TYPES if event in ("pull_request", "pull_request_target") else [action]
        if action and action not in _listed(filters.get("types", list(usual))):
            return False
        if event not in ("push", "pull_request", "pull_request_target", "merge_group"):
            return True
        if {"tags", "tags-ignore"} & filters.keys() and not (
            {"branches", "branches-ignore"} & filters.keys()
        ):
            return False
        if not _passes(filters, "branches", branch):
            return False
        if event == "merge_group" or not {"paths", "paths-ignore"} & filters.keys():
            return True
        return any(_passes(filters, "paths", path) for path in paths())


def _listed(value: Any) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]


def _passes(filters: Json, key: str, name: str) -> bool:
    if key in filters:
        return _selected(_listed(filters[key]), name)
    return not _selected(_listed(filters.get(f"{key}-ignore", [])), name)


def _selected(patterns: list[str], name: str) -> bool:
    """The last pattern that matches decides; one that starts with `!` excludes."""
    for pattern in reversed(patterns):
        parts = re.findall(r"\*\*/|\*\*|\[[\w-]+\]|.", pattern.removeprefix("!"))
        regex = "".join(
            FILTER_SYNTAX.get(part, part if len(part) > 1 else re.escape(part)) for part in parts
        )
        if re.fullmatch(regex, name):
            return not pattern.startswith("!")
    return False


def in_tree(git: Git, tree: str) -> list[Workflow]:
    folder = trees.find(git, tree, WORKFLOWS)
    if folder is None or folder.type != "tree":
        return []
    parsed = (
        _parse(f"{WORKFLOWS}/{name}", git.read(entry.sha, "blob"))
        for name, entry in trees.entries(git, folder.sha).items()
        if name.endswith((".yml", ".yaml")) and entry.type == "blob"
    )
    return [workflow for workflow in parsed if workflow]


@lru_cache(256)
def _parse(path: str, text: bytes) -> Workflow | None:
    """None for a file that Actions would reject, which then runs nothing."""
    try:
        document = YAML(typ="safe").load(text)
        on = document["on"]
        triggers = on if isinstance(on, dict) else dict.fromkeys(_listed(on))
        jobs = {key: _job(key, job) for key, job in document["jobs"].items()}
    except (YAMLError, KeyError, TypeError, AttributeError):
        return None
    filters = {event: given if isinstance(given, dict) else {} for event, given in triggers.items()}
    return Workflow(path, str(document.get("name", path)), filters, jobs) if jobs else None


def _job(key: str, job: Json) -> JobSpec:
    condition = re.sub(r"\s", "", str(job.get("if", "")))
    return JobSpec(
        str(job.get("name", key)),
        tuple(_listed(job.get("needs", []))),
        skips_drafts=NOT_A_DRAFT.search(condition) is not None,
        always="always()" in condition,
    )
