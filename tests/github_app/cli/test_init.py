import pytest

from policies.config import POLICY_PATH, load_policy
from tests.support.desk import Desk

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
