"""The checks that a repository's CI reports on every pull request."""

import re
from collections.abc import Iterator

from github_app.starter.project import Tree
from policies.yaml_document import YamlError, read_yaml

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_OTHER_CI = (
    ".buildkite/",
    ".circleci/",
    ".drone.yml",
    ".travis.yml",
    ".woodpecker",
    "Jenkinsfile",
    "azure-pipelines.yml",
)


def find_checks(tree: Tree) -> tuple[str, ...] | None:
    """Empty if there is no CI. None if there is some, but no name can be told from its files."""
    workflows = sorted(filter(_WORKFLOW.fullmatch, tree.paths))
    if not workflows and not any(path.startswith(_OTHER_CI) for path in tree.paths):
        return ()
    names = dict.fromkeys(name for path in workflows for name in _jobs(tree.text(path)))
    return tuple(names) or None


def _jobs(text: str) -> Iterator[str]:
    """Only jobs that always run, and under a fixed name: any other would block for ever."""
    try:
        workflow = read_yaml(text, max_values=50_000, max_depth=30).data
    except YamlError:
        return
    if not isinstance(workflow, dict) or not isinstance(workflow.get("jobs"), dict):
        return
    events = workflow.get("on") or []
    if "pull_request" not in ([events] if isinstance(events, str) else events):
        return
    filters = events["pull_request"] if isinstance(events, dict) else None
    if set(filters or ()) - {"branches"}:
        return
    for key, job in workflow["jobs"].items():
        if isinstance(job, dict) and not {"if", "strategy", "uses"} & set(job):
            name = str(job.get("name") or key)
            if "${{" not in name:
                yield name
