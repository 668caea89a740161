from dataclasses import replace

import pytest

from policies.rules.checks import Check, with_filtered
from policies.rules.requirements import Requirement
from policies.workflows.files import read_workflows
from policies.workflows.starts import Proposal, filtered_out

DOCS = Proposal("main", ["docs/a.md"], "words", ["docs/a.md"])
NOT_DOCS = "{paths-ignore: ['docs/**']}"
FILTERED = f"{{pull_request: {NOT_DOCS}}}"


def version(*workflows):
    files = {f".github/workflows/{n}.yml": text for n, text in enumerate(workflows)}
    return read_workflows(files, files.get)


def workflow(on, jobs="{test: {}}"):
    return f"on: {on}\njobs: {jobs}"


@pytest.mark.parametrize(
    ("on", "proposal", "filtered"),
    [
        ("pull_request", {}, False),
        (FILTERED, {}, True),
        (FILTERED, {"paths": ["docs/a.md", "src/a"]}, False),
        ("{pull_request: {paths: ['**', '!docs/**']}}", {}, True),
        ("{pull_request: {paths: ['[^d]*']}}", {}, False),
        ("{pull_request: {branches: [stable]}}", {}, True),
        ("{pull_request_target: {branches-ignore: ['ma*']}}", {}, True),
        ("{pull_request: {branches: ['ma*'], types: [labeled]}}", {}, False),
        (
            f"{{pull_request: {NOT_DOCS}, push: {{branches: [main]}}, workflow_dispatch: }}",
            {},
            True,
        ),
        (f"{{pull_request: {NOT_DOCS}, push: {{tags: ['*']}}}}", {}, True),
        (f"{{pull_request: {NOT_DOCS}, push: }}", {}, False),
        (f"{{pull_request: {NOT_DOCS}, push: }}", {"branch": None}, True),
        (f"{{pull_request: {NOT_DOCS}, deployment_status: }}", {}, False),
        (f"{{push: {NOT_DOCS}}}", {}, True),
        (f"{{push: {NOT_DOCS}}}", {"pushed_paths": ["src/a"]}, False),
        (f"{{push: {NOT_DOCS}}}", {"pushed_paths": None}, False),
        ("schedule", {}, False),
    ],
)
def test_a_check_is_filtered_out_only_if_no_trigger_may_start_it(on, proposal, filtered):
    found = filtered_out(["test", "other"], [version(workflow(on))], replace(DOCS, **proposal))

    assert found == ({"test"} if filtered else set())


@pytest.mark.parametrize(
    ("other", "filtered"),
    [
        (workflow("pull_request", "{lint: {}}"), True),
        (workflow("pull_request"), False),
        (workflow("pull_request", "{a: {name: '${{ vars.NAME }}'}}"), False),
        (workflow("pull_request", "{test: {if: false, strategy: {matrix: {a: [1]}}}}"), False),
        ("on: [", False),
    ],
)
def test_another_workflow_or_version_may_report_it(other, filtered):
    for versions in (
        [version(workflow(FILTERED), other)],
        [version(workflow(FILTERED)), version(other)],
    ):
        assert bool(filtered_out(["test"], versions, DOCS)) == filtered


def test_matrices_and_called_workflows_name_their_checks():
    jobs = """{
      test: {strategy: {matrix: {v: [1]}}}, all: {uses: ./.github/workflows/1.yml},
      far: {uses: a/b/.github/workflows/c.yml@v1}, any: {name: '${{ vars.NAME }}'}}"""
    workflows = version(workflow(FILTERED, jobs), workflow("workflow_call", "{unit: {}}"))
    named = {"test (1)", "all / unit", "far / thing"}

    assert filtered_out([*named, "test (2)", "unit", "jenkins"], [workflows], DOCS) == named


@pytest.mark.parametrize(
    ("pin", "state", "after"),
    [
        ({}, "missing", "filtered"),
        ({"app_slug": "GitHub-Actions"}, "missing", "filtered"),
        ({"app_id": 15368}, "missing", "filtered"),
        ({"app_slug": "circleci-checks"}, "missing", "missing"),
        ({"app_id": 7}, "missing", "missing"),
        ({}, "running", "running"),
    ],
)
def test_only_a_missing_check_that_actions_may_report_is_filtered_out(pin, state, after):
    checks = with_filtered([Check("a", state)], [Requirement("a", **pin)], lambda names: names)

    assert checks == (Check("a", after),)
