"""Reading a commit's workflow files, and deciding which of them an event starts."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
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
MATRIX_VALUE = re.compile(r"\$\{\{\s*matrix\.([\w-]+)\s*\}\}")
MAX_CALLS = 10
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
    return _of_folder(
        tuple(
            (f"{WORKFLOWS}/{name}", git.read(entry.sha, "blob"))
            for name, entry in trees.entries(git, folder.sha).items()
            if name.endswith((".yml", ".yaml")) and entry.type == "blob"
        )
    )


@lru_cache(64)
def _of_folder(files: tuple[tuple[str, bytes], ...]) -> list[Workflow]:
    documents = {path: _load(text) for path, text in files}
    found = []
    for path, document in documents.items():
        # A file that Actions would reject runs nothing.
        with suppress(KeyError, TypeError, AttributeError):
            on, jobs = document["on"], _jobs(document["jobs"], documents, 0)
            triggers = on if isinstance(on, dict) else dict.fromkeys(_listed(on))
            filters = {
                event: one if isinstance(one, dict) else {} for event, one in triggers.items()
            }
            found += [Workflow(path, str(document.get("name", path)), filters, jobs)] * bool(jobs)
    return found


@lru_cache(256)
def _load(text: bytes) -> Any:
    try:
        return YAML(typ="safe").load(text)
    except YAMLError:
        return None


def _jobs(written: Json, documents: Json, depth: int) -> dict[str, JobSpec]:
    """One for each cell of a matrix, and for each job of a local workflow that is called."""
    expanded = {key: _expand(key, job, documents, depth) for key, job in written.items()}
    return {
        key: replace(spec, needs=(*spec.needs, *needed))
        for outer, specs in expanded.items()
        for needed in [
            [k for need in _listed(written[outer].get("needs", [])) for k in expanded[need]]
        ]
        for key, spec in specs.items()
    }


def _expand(key: str, job: Json, documents: Json, depth: int) -> dict[str, JobSpec]:
    condition = re.sub(r"\s", "", str(job.get("if", "")))
    skips_drafts, always = NOT_A_DRAFT.search(condition) is not None, "always()" in condition
    called = documents.get(str(job.get("uses")).removeprefix("./"))
    inner = _jobs(called["jobs"], documents, depth + 1) if called and depth < MAX_CALLS else {}
    found = {}
    for index, name in enumerate(_names(str(job.get("name", key)), job.get("strategy"))):
        cell = f"{key}.{index}"
        if not inner:
            found[cell] = JobSpec(
                name, (), skips_drafts, always, job.get("continue-on-error") is True
            )
        for its, spec in inner.items():
            found[f"{cell}/{its}"] = replace(
                spec,
                name=f"{name} / {spec.name}",
                needs=tuple(f"{cell}/{need}" for need in spec.needs),
                skips_drafts=skips_drafts or spec.skips_drafts,
            )
    return found


def _names(name: str, strategy: Any) -> list[str]:
    """Only a matrix of plain lists is expanded."""
    matrix = strategy.get("matrix") if isinstance(strategy, dict) else None
    given = matrix.items() if isinstance(matrix, dict) else ()
    lists = {k: v for k, v in given if isinstance(v, list) and k not in ("include", "exclude")}
    names = []
    for values in product(*lists.values()):
        cell = dict(zip(lists, map(str, values), strict=True))
        filled = "".join(
            cell.get(part, "") if at % 2 else part
            for at, part in enumerate(MATRIX_VALUE.split(name))
        )
        names.append(f"{name} ({', '.join(cell.values())})" if cell and filled == name else filled)
    return list(dict.fromkeys(names))
