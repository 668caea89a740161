"""What a project tells other tools of its environment: a dev container, or Copilot's set-up."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from github_app.starter.project import Remark, Tree, table
from github_app.starter.shell import commands_in, without_variables
from policies.workflows.files import listed, read_fields, steps_of

COPILOT = tuple(f".github/workflows/copilot-setup-steps.{end}" for end in ("yml", "yaml"))
DEV_CONTAINER = (".devcontainer/devcontainer.json", ".devcontainer.json")

_TOOL = r"(python|node|go|rust|java)"
# The tags of the dev containers' own images may start with a version of their own.
_IMAGE = re.compile(rf"(?:^|[/-]){_TOOL}(?:lang)?:(?:(?:\d|dev)-(?=\d))?([\d.]+)")
_VERSION = re.compile(r"\d+(?:\.\d+)*")
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+")
_NOT_JSON = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.S)
_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[\]}])')


@dataclass
class Hints:
    versions: dict[str, str] = field(default_factory=dict)
    # Debian's, each with the file that names it.
    packages: dict[str, str] = field(default_factory=dict)
    remarks: list[Remark] = field(default_factory=list)

    def take_version(self, tool: str, version: Any) -> None:
        if found := _VERSION.match(str(version)):
            self.versions.setdefault(tool, found[0])

    def take_packages(self, path: str, script: str) -> None:
        for command in commands_in(script):
            words = without_variables(command)[1]
            if words[:1] in (("apt",), ("apt-get",)) and "install" in words:
                names = filter(_PACKAGE.fullmatch, words[words.index("install") + 1 :])
                self.packages |= dict.fromkeys(names, path)


def read_hints(tree: Tree) -> Hints:
    hints = Hints()
    for path in tree.having(*COPILOT):
        for step in steps_of(table(read_fields(tree.text(path)), "jobs", "copilot-setup-steps")):
            if tool := re.match(rf"actions/setup-{_TOOL}@", str(step.get("uses"))):
                hints.take_version(tool[1], table(step, "with").get(f"{tool[1]}-version"))
            hints.take_packages(path, str(step.get("run", "")))
    for path in tree.having(*DEV_CONTAINER)[:1]:
        try:
            text = _LAST_COMMA.sub(r"\1", _NOT_JSON.sub(r"\1", tree.text(path)))
            _read_dev_container(path, table(json.loads(text)), hints)
        except ValueError as error:
            hints.remarks.append(Remark(path, f"cannot be read, and was not used: {error}"))
    return hints


def _read_dev_container(path: str, data: dict[str, Any], hints: Hints) -> None:
    if image := _IMAGE.search(str(data.get("image"))):
        hints.take_version(image[1], image[2])
    for name, settings in table(data, "features").items():
        if tool := re.search(rf"/{_TOOL}(?::|$)", name):
            hints.take_version(tool[1], table(settings).get("version"))
    for key in ("onCreateCommand", "updateContentCommand", "postCreateCommand"):
        for script in table(data, key).values() or [data.get(key)]:
            hints.take_packages(path, " ".join(map(str, listed(script))))
