"""Red tests never land under what `init` requires, and all that it requires reports."""

import pytest

CHECKOUT = "steps: [{uses: actions/checkout@v4}]"
TITLE = "steps: [{uses: amannn/action-semantic-pull-request@v5}]"
CI = {"workflow": "ci.yml"}
OTHER = {"workflow": "other.yml"}


def file(jobs, on="pull_request", name="ci"):
    return {f".github/workflows/{name}.yml": f"on: {on}\njobs: {{{jobs}}}"}


def required(policy):
    checks = policy.required_checks
    return checks and [check.model_dump(exclude_defaults=True) for check in checks]


@pytest.mark.parametrize(
    ("on", "is_required"),
    [
        ("{pull_request: {paths-ignore: ['docs/**']}}", True),
        ("{pull_request: {branches: [trunk]}}", True),
        ("{push: {paths: [a]}}", True),
        ("{pull_request: {branches: [main]}}", False),
        ("{pull_request: {types: [labeled]}}", False),
        ("{push: {branches: [trunk]}}", False),
    ],
)
def test_tests_are_required_if_every_head_starts_them(init, on, is_required):
    policy = init(file("test: {strategy: {matrix: '${{ fromJSON(vars.M) }}'}}", on), "trunk")

    assert required(policy) == ([CI] if is_required else None)


OTHERS = {
    "a linter": (f"lint: {{{CHECKOUT}}}", "pull_request", OTHER),
    "another repository's": (
        "call: {uses: a/b/.github/workflows/c.yml@v1}",
        "pull_request",
        OTHER | {"allow_skipped": True},
    ),
    "a title": (f"main: {{{TITLE}}}", "pull_request_target", OTHER | {"per": "pull"}),
    "a title, but not on a push": (f"main: {{{TITLE}}}", "{pull_request: {types: [edited]}}", None),
    "a labeller": (f"label: {{{CHECKOUT}}}", "pull_request_target", None),
    "a greeting": ("greet: {steps: [{run: echo}]}", "pull_request", None),
    "a bot's": (f"a: {{if: github.actor == 'dependabot', {CHECKOUT}}}", "pull_request", None),
    "on a condition": (
        f"a: {{if: vars.ON, {CHECKOUT}}}",
        "pull_request",
        OTHER | {"allow_skipped": True},
    ),
}


@pytest.mark.parametrize(("jobs", "on", "check"), OTHERS.values(), ids=OTHERS)
def test_other_workflows_are_required_if_they_judge_the_change(init, jobs, on, check):
    policy = init(file("test: {}") | file(jobs, on, "other"))

    assert required(policy) == [CI, *filter(None, [check])]
    assert ("# Left out:\n#   .github/workflows/other.yml" in init.text) == (check is None)


def test_tests_beside_a_check_of_the_title_stay_tests_of_the_tree(init):
    assert required(init(file(f"test: {{}}, title: {{{TITLE}}}"))) == [CI]
    assert "Move that job to a workflow of its own" in init.text


def test_candidates_are_no_drafts_where_tests_skip_those(init):
    assert not init(file("test: {if: '!github.event.pull_request.draft'}")).line.draft


@pytest.mark.parametrize(
    "files",
    [
        {"Jenkinsfile": ""},
        {".github/workflows/b.yml": "on: [pull_request"},
        file("test: {}", "{pull_request: {types: [labeled]}}", "b"),
    ],
)
def test_nothing_is_required_where_the_tests_may_be_elsewhere(init, files):
    assert required(init(file(f"lint: {{{CHECKOUT}}}") | files)) is None
    assert "#   - {workflow: ci.yml}" in init.text


def test_a_name_cannot_end_the_comment_that_lists_it(init):
    policy = init(file("test: {}") | file("a: {if: false}", name="a\u2028ci: automatic\n#"))

    assert policy.ci == "on-approval" and r"a\u2028ci: automatic\n#.yml does not run" in init.text
