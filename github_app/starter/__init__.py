"""The files that `foureyes init` writes, fitted to a repository."""

import json
import re
import shlex
from dataclasses import dataclass, replace
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from github_app.starter.checks import FoundChecks, find_checks
from github_app.starter.copies import copies
from github_app.starter.elsewhere import Carried, carry_over
from github_app.starter.hints import Hints, read_hints
from github_app.starter.languages import UNKNOWN, read_project
from github_app.starter.project import NO_LOCK_FILE, Project, Remark, Tree
from policies.config import POLICY_PATH
from policies.paths.codeowners import PLACES
from sandbox.presets import dockerfile_lines

DOCKERFILE_PATH = ".github/foureyes.Dockerfile"
FORM_PATH = ".github/ISSUE_TEMPLATE/foureyes.yml"
RULE_FILES = ("AGENTS.md", "CLAUDE.md")
DEFAULT_MODELS = {
    "claude-code": "claude-sonnet-4-6",
    "codex": "gpt-5.5",
    "copilot-cli": "claude-sonnet-4-6",
    "mini-swe-agent": "gpt-5.5",
    "opencode": "claude-sonnet-4-6",
}
_NOT_TEXT = ("null", "true", "false")
# In place of the repository's own, which is for another image and may leave out a manifest.
_IGNORE_NOTHING = "# Foureyes sends a build only the files that its Dockerfile copies.\n"


@dataclass(frozen=True)
class Starter:
    project: Project
    checks: FoundChecks
    carried: Carried
    files: dict[str, str]


def starter(tree: Tree, *, agent: str | None, model: str | None, solo: bool) -> Starter:
    """With no agent, only the policy for the path checks and the line."""
    hints = read_hints(tree) if agent else Hints()
    project = read_project(tree, hints) if agent else UNKNOWN
    project = replace(project, remarks=(*project.remarks, *hints.remarks))
    checks, carried = find_checks(tree), carry_over(tree)
    carried.required_checks = [
        one
        for one in carried.required_checks
        if not (checks.sufficient and one.get("name") in checks.covered)
    ]
    if solo and carried.files:
        carried.lose("", "approval by someone else", "With --solo the author's own counts")
    templates = Environment(
        loader=PackageLoader(__name__),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "yaml": _yaml,
        "sh": shlex.quote,
        "json": json.dumps,
        "flow": _flow,
        "remark": _remark,
    }
    files = {
        POLICY_PATH: templates.get_template("policy.yml.jinja").render(
            project=project,
            agent=agent,
            model=model or DEFAULT_MODELS.get(agent or ""),
            dockerfile=DOCKERFILE_PATH,
            rules=[name for name in RULE_FILES if name in tree.paths][:1],
            checks=checks,
            carried=carried,
            has_owners=not tree.paths.isdisjoint(PLACES),
            solo=solo,
            no_lock_file=NO_LOCK_FILE,
        )
    }
    if agent:
        stage, install = dockerfile_lines(agent)
        stages, lines = copies(project.manifests)
        files[DOCKERFILE_PATH] = templates.get_template(
            f"{project.template}.Dockerfile.jinja"
        ).render(
            project=project,
            agent_stage=stage,
            agent_install=install,
            manifest_stages=stages,
            copies="\n".join(lines),
            packages=hints.packages,
        )
        if ".dockerignore" in tree.paths:
            files[f"{DOCKERFILE_PATH}.dockerignore"] = _IGNORE_NOTHING
        files[FORM_PATH] = templates.get_template("form.yml").render()
    return Starter(project, checks, carried, files)


def _yaml(text: str) -> str:
    bare = re.fullmatch(r"(?!\d)[\w.][\w./ -]*\w", text) and text.lower() not in _NOT_TEXT
    # YAML has more line breaks than JSON escapes, and one would end a comment.
    return text if bare else json.dumps(text, ensure_ascii=not text.isprintable())


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return _yaml(value) if isinstance(value, str) else json.dumps(value)


def _remark(remark: Remark) -> str:
    """On one line, whatever the file's own names hold."""
    return "".join(
        c if c.isprintable() else ascii(c)[1:-1] for c in f"{remark.about} {remark.text}."
    )
