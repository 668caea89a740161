import pytest

from policies.release import exposing_workflows, is_marked, with_marker

CHECKOUT = "{uses: actions/checkout@v4}"


def at(ref):
    return f"{{uses: actions/checkout@v4, with: {{ref: '{ref}'}}}}"


@pytest.mark.parametrize("message", ["Fix", "Fix [CI SKIP]", "Fix [skip [no ci]ci]"])
def test_the_marker_is_put_on_and_taken_off_whatever_the_message_held(message):
    assert with_marker(message, True) == "Fix\n\n[skip ci]"
    assert not is_marked(with_marker(message, False))


@pytest.mark.parametrize(
    ("on", "step", "stacked", "exposes"),
    [
        ("[push, pull_request]", CHECKOUT, True, False),
        ("create", CHECKOUT, False, True),
        ("create", "{run: echo}", False, False),
        ("{pull_request_review: {types: [submitted]}}", CHECKOUT, False, True),
        ("pull_request_review", at("main"), False, False),
        ("pull_request_target", CHECKOUT, False, False),
        ("pull_request_target", CHECKOUT, True, True),
        ("pull_request_target", at("${{ github.event.pull_request.head.sha }}"), False, True),
        ("pull_request_target", at("${{ github.base_ref }}"), False, False),
        ("pull_request_target", at("${{ github.base_ref }}"), True, True),
        ("issue_comment", "{run: gh pr checkout 1}", False, True),
        ("issue_comment", CHECKOUT, False, False),
        ("[create", CHECKOUT, False, True),
        ("true", CHECKOUT, False, False),
    ],
)
def test_workflows_that_the_marker_does_not_stop(on, step, stacked, exposes):
    text = f"on: {on}\njobs:\n  job:\n    steps: [{step}]\n"

    assert exposing_workflows({"w.yml": text}, "main", stacked) == (["w.yml"] if exposes else [])


@pytest.mark.parametrize(("on", "exposing"), [("pull_request_review", ["b.yml"]), ("push", [])])
def test_a_workflow_that_follows_an_unstopped_one_is_unstopped(on, exposing):
    step = at("${{ github.event.workflow_run.head_sha }}")
    workflows = {
        "a.yml": f"name: First\non: {on}\njobs: {{job: {{steps: [{{run: echo}}]}}}}",
        "b.yml": f"on: {{workflow_run: {{workflows: [First]}}}}\njobs: {{j: {{steps: [{step}]}}}}",
    }

    assert exposing_workflows(workflows, "main", stacked=False) == exposing
