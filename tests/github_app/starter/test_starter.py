import json
import re

import pytest
from ruamel.yaml import YAML

from github_app.starter import DOCKERFILE_PATH, FORM_PATH
from policies.config import POLICY_PATH, load_policy
from policies.config.budget import Budget
from policies.issues.text import IssueText, parse_issue
from sandbox.presets import PRESETS


def package(script):
    return {"package.json": json.dumps({"scripts": {"test": script}})}


@pytest.mark.parametrize(
    ("files", "unit", "canary"),
    [
        ({"setup.py": ""}, "python -m pytest -q", "tests/test_foureyes_canary.py"),
        ({"test_a.py": ""}, "python -m pytest -q", "test_foureyes_canary.py"),
        (
            {
                "pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = ['tests/unit']",
                "tests/test_slow.py": "",
                "tests/unit/test_a.py": "",
            },
            "python -m pytest -q",
            "tests/unit/test_foureyes_canary.py",
        ),
        (package("vitest") | {"src/a.spec.ts": ""}, "npm test", "src/foureyes-canary.spec.ts"),
        (
            package("vitest") | dict.fromkeys(["a/a.spec.ts", "b/a.spec.ts", "b/b.spec.ts"], ""),
            "npm test",
            "b/foureyes-canary.spec.ts",
        ),
        (package("mocha") | {"test/a.js": ""}, "npm test", "test/foureyes-canary.js"),
        (package("node test.js") | {"test.js": ""}, "npm test", None),
        ({"package.json": "{}"}, "node --test", "test/foureyes-canary.test.js"),
    ],
)
def test_the_canary_goes_where_the_tests_are_found(start, files, unit, canary):
    tests = start(files)[0].tests
    assert (tests.unit[0].command, tests.canary and tests.canary.path) == (unit, canary)


def test_another_language_gets_path_checks_now_and_agents_once_uncommented(start):
    policy, files = start({"Gemfile": ""})
    assert policy.builder is None
    text = re.sub(r"(?m)^# (?= *(dockerfile|builder|tests|unit|canary):)", "", files[POLICY_PATH])
    assert load_policy(text.encode()).tests.canary


@pytest.mark.parametrize("agent", PRESETS)
def test_the_image_holds_the_chosen_agent(start, agent):
    policy, files = start({"setup.py": ""}, agent)
    assert (policy.builder.agent, policy.dockerfile) == (agent, DOCKERFILE_PATH)
    assert PRESETS[agent].package in files[DOCKERFILE_PATH]


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({}, []),
        ({".github/workflows/a.yml": "on: push\njobs: {test: {}}"}, ["a.yml"]),
        ({".github/workflows/a.yml": "on: release\njobs: {a: {}}"}, None),
        ({".circleci/config.yml": ""}, None),
    ],
)
def test_checks_are_waived_only_where_there_is_no_ci(start, files, checks):
    required = start(files)[0].required_checks
    assert (None if required is None else [check.workflow for check in required]) == checks


def test_the_form_sets_no_label_and_its_answers_are_read(start):
    form = YAML(typ="safe").load(start({})[1][FORM_PATH])
    assert "labels" not in form
    body = ""
    for field in (item["attributes"] for item in form["body"]):
        value = field.get("placeholder", "Words.").strip()
        value = f"```{field['render']}\n{value}\n```" if "render" in field else value
        body += f"### {field['label']}\n\n{value}\n\n"
    assert parse_issue(body, "a/b") == IssueText(
        "Words.",
        ("src/watcher/", "tests/watcher/test_*.py"),
        12,
        "pytest -q tests/acceptance/test_rename.py",
        "Words.",
        Budget(minutes=10),
        "release/1.2",
    )
