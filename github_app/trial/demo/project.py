"""The demo's repository, with the scripts that stand in for its agents."""

import json
from collections.abc import Mapping
from typing import Any

from github_app.trial.people import People, Repo
from github_app.trial.people.organisation import as_yaml
from github_app.trial.people.rules import Rules

IMAGE = "foureyes-demo"
NAME = "watcher"

# Each does what agents/script.json says for the title and the attempt that its prompt names.
_BUILDER = """\
import json, pathlib, re, socket, time

prompt = pathlib.Path("/task/prompt.md").read_text()
script = json.loads(pathlib.Path("agents/script.json").read_text())
attempts = next(tries for title, tries in script["builds"].items() if title in prompt)
number = int(re.search(r"This is attempt (\\d+)", prompt)[1])
time.sleep(script["seconds"])
if "staging" in script:
    try:
        socket.create_connection((script["staging"], 8000), timeout=2)
        print("staging answers")
    except OSError as error:
        print("staging is out of reach:", error, socket.if_nameindex())
for name, text in attempts[min(number, len(attempts)) - 1].items():
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(name).write_text(text)
    print("wrote", name)
"""
_VERIFIER = """\
import json, os, pathlib

prompt = pathlib.Path("/task/prompt.md").read_text()
script = json.loads(pathlib.Path("/repo/agents/script.json").read_text())
role = os.environ["FOUREYES_AGENT_ROLE"]
if role == "planner":
    answer = next(plan for cue, plan in script["plans"] if cue in prompt)
elif role == "tracer":
    answer = script["trace"]
else:
    answer = {"outcome": "approve", "reason": "It does what its issue asks, and is tested."}
pathlib.Path("/out/result.json").write_text(json.dumps(answer))
"""
_WORKFLOW = {
    "name": "ci",
    "on": "pull_request",
    "jobs": {"ci": {"runs-on": "ubuntu-latest", "steps": [{"uses": "actions/checkout@v4"}]}},
}
_FILES = {
    "agents/builder.py": _BUILDER,
    "agents/verifier.py": _VERIFIER,
    ".github/workflows/ci.yml": as_yaml(_WORKFLOW),
    "watcher/__init__.py": 'VERSION = "1.0"\n',
    "tests/test_version.py": "import watcher\n\n\ndef test_it():\n    assert watcher.VERSION\n",
    "billing/rates.py": "PER_FILE = 0.02\n",
    "docs/decisions/001-poll.md": "We poll, since network shares send no events.\n",
}
UNIT = "python3 -m pytest -q tests"


def create_project(
    people: People,
    script: Mapping[str, Any],
    files: Mapping[str, str] | None = None,
    tests: Mapping[str, Any] | None = None,
) -> Repo:
    policy = {
        "version": 1,
        "image": IMAGE,
        "builder": {"command": "python3 agents/builder.py"},
        "verifier": {"command": "python3 /repo/agents/verifier.py"},
        "tests": {"unit": UNIT, **(tests or {})},
        "protected": [{"paths": ["docs/decisions/"], "approvers": ["@acme/qa"]}],
        "required_checks": ["ci"],
    }
    every = {**_FILES, **(files or {}), "agents/script.json": json.dumps(script, indent=1)}
    return people.create_repo(every, policy, Rules(checks=["ci"], strict=True), name=NAME)


def issue_body(task: str, *radius: str, stacked_on: int | None = None) -> str:
    parent = f"### Stacked on\n#{stacked_on}\n" if stacked_on else ""
    return f"{task}\n\n### Blast radius\n" + "".join(f"{path}\n" for path in radius) + parent
