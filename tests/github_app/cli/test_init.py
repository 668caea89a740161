import json

import pytest

from github_app.starter import DOCKERFILE_PATH
from policies.config import POLICY_PATH, load_policy
from tests.support.desk import ENV, Desk

PYTHON = {"pyproject.toml": "[project]\nname = 'a'\n", "tests/test_a.py": ""}


def policy_of(desk):
    return load_policy((desk.root / POLICY_PATH).read_bytes())


@pytest.mark.parametrize(
    ("flags", "typed", "solo"), [([], "y\n", True), ([], "", False), (["--solo"], "", True)]
)
def test_it_asks_whether_one_person_works_alone(tmp_path, flags, typed, solo):
    desk = Desk(tmp_path, PYTHON)
    done = desk.foureyes("init", "--no-build", *flags, typed=typed, inside="tests")
    assert done.returncode == 0
    assert policy_of(desk).approvals.allow_self_approval == solo


def test_what_it_writes_passes_check_and_is_not_overwritten(tmp_path):
    desk = Desk(tmp_path, PYTHON)
    desk.foureyes("init", "--no-build", "--agent", "codex", "--model", "m:1")
    assert desk.foureyes("check").returncode == 0
    assert desk.foureyes("init", "--no-build").stdout.count("kept") == 3
    assert policy_of(desk).builder.model == "m:1"
    desk.foureyes("init", "--force", "--agent", "none")
    assert policy_of(desk).builder is None


def test_a_broken_manifest_writes_nothing(tmp_path):
    desk = Desk(tmp_path, {"package.json": "{"})
    done = desk.foureyes("init", "--team")
    assert (done.returncode, "package.json cannot be read" in done.stderr) == (2, True)
    assert not (tmp_path / ".github").exists()


def test_it_requires_the_whole_workflow_of_the_tests_and_says_so(tmp_path):
    workflow = """
on: pull_request
jobs:
  which-files: {}
  tests: {needs: which-files, strategy: {matrix: {python: ['3.11', '3.12']}}}
  all-green: {needs: tests, if: always()}
  publish: {if: github.event_name == 'push'}
"""
    desk = Desk(tmp_path, {".github/workflows/ci.yml": workflow})

    said = desk.foureyes("init", "--agent", "none", "--team").stdout

    assert [check.workflow for check in policy_of(desk).required_checks] == ["ci.yml"]
    assert "taken from your workflows: ci.yml." in said


def test_an_unknown_agent_is_refused_with_the_choices(tmp_path):
    done = Desk(tmp_path, PYTHON).foureyes("init", "--agent", "nobody")
    assert (done.returncode, "claude-code" in done.stderr) == (2, True)
    assert not (tmp_path / ".github").exists()


def test_with_no_docker_it_writes_the_files_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setitem(ENV, "DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    desk = Desk(tmp_path, PYTHON)
    done = desk.foureyes("init", "--team")
    assert done.returncode == 0
    assert "The files are written, but the tests were not run. Docker does not" in done.stdout
    assert policy_of(desk).tests.unit


@pytest.mark.parametrize(
    ("unit", "step", "code", "said"),
    [
        ("test ! -e canary", "", 0, "The tests pass in the sandbox, and fail with the canary."),
        ("true", "", 1, "Set `tests.canary.path`"),
        ("python3 -c 'import absent'", "", 1, "Install it in .github/foureyes.Dockerfile"),
        ("touch /etc/a", "", 1, "Something writes outside /repo"),
        ("true", "COPY requirements.txt /", 1, "Commit requirements.txt: the image is built from"),
    ],
)
def test_it_tries_the_files_that_it_keeps_and_says_what_to_mend(tmp_path, unit, step, code, said):
    desk = Desk(tmp_path, PYTHON)
    tests = {"unit": unit, "canary": {"path": "canary", "content": "fails"}}
    policy = {"version": 1, "dockerfile": DOCKERFILE_PATH, "builder": {"command": "true"}}
    desk.write(
        {
            POLICY_PATH: json.dumps(policy | {"verifier": "none", "tests": tests}),
            DOCKERFILE_PATH: f"FROM foureyes-demo\n{step}\n",
        }
        | ({"requirements.txt": ""} if step else {})
    )
    done = desk.foureyes("init")
    assert (done.returncode, said in done.stdout) == (code, True), done.stdout
