import pytest

NOTE = {"path": "a", "start_line": 1, "end_line": 1, "annotation_level": "failure", "message": "m"}
BUTTON = {"label": "Retry", "identifier": "retry", "description": "Build again"}


def output(**fields):
    return {"output": {"title": "t", "summary": "s", **fields}}


@pytest.fixture
def create(app, r):
    return lambda **fields: app(
        "POST", "~/check-runs", {"name": "x", "head_sha": r.tip(), **fields}
    )


def test_limits(create):
    refused = [
        output(summary="é" * 40_000),
        output(annotations=[NOTE] * 51),
        output(annotations=[NOTE | {"title": "x" * 256}]),
        {"output": {"title": "No summary"}},
        {"actions": [BUTTON] * 4},
        {"actions": [BUTTON | {"label": "x" * 21}]},
        {"status": "completed"},
        {"conclusion": "stale"},
        {"head_sha": "1" * 40},
    ]
    assert [create(**fields).status_code for fields in refused] == [422] * len(refused)
    assert create(**output(summary="x" * 65_535, annotations=[NOTE] * 50)).status_code == 201


def test_annotations_append_and_a_conclusion_completes(app, r, create, sent):
    path = f"~/check-runs/{create(**output(annotations=[NOTE])).json()['id']}"
    app("PATCH", path, {"conclusion": "action_required", **output(annotations=[NOTE])})
    app("PATCH", path, {"status": "in_progress"})

    check = r.checks("main")["x"]
    assert (check.status, check.conclusion, len(check.annotations)) == (
        "completed",
        "action_required",
        2,
    )
    assert [event["action"] for event in sent("check_run")] == ["created", "completed"]
    assert sent("check_suite.completed")[0]["check_suite"]["conclusion"] == "action_required"


def test_only_the_owning_app_writes_a_run(app, r, github, create):
    path = f"~/check-runs/{create().json()['id']}"
    for login in ("admin", "ci"):
        assert (
            app("PATCH", path, {"conclusion": "success"}, github.tokens[login]).status_code == 403
        )


def test_latest_is_per_suite_and_forks_name_no_pull_request(app, r):
    own, fork = r.open_pull({"b": "1"}), r.open_pull({"c": "1"}, author="outsider", fork=True)
    for pull in (own, fork):
        pull.report_check("x", "cancelled")
        pull.report_check("x", "failure")
        app("POST", "~/check-runs", {"name": "x", "head_sha": pull.head, "conclusion": "success"})

    path = f"~/commits/{own.head}/check-runs"
    assert [run["conclusion"] for run in app("GET", path).json()["check_runs"]] == [
        "success",
        "failure",
    ]
    assert app("GET", f"{path}?filter=all").json()["total_count"] == 3
    assert [len(pull.check("x").data["pull_requests"]) for pull in (own, fork)] == [1, 0]


def test_buttons_reach_the_owning_app_and_leave_the_run_alone(app, r, create, sent):
    pull = r.open_pull({"b": "1"})
    run = create(head_sha=pull.head, conclusion="failure", actions=[BUTTON]).json()
    pull.report_check("theirs")
    pull.rerun("theirs")
    pull.rerun("x")
    pull.press("x", "retry", by="reviewer")
    r.api("POST", f"/check-suites/{run['check_suite']['id']}/rerequest")

    assert [event["check_run"]["name"] for event in sent("check_run.rerequested")] == ["x"]
    (pressed,) = sent("check_run.requested_action")
    assert (pressed["requested_action"], pressed["sender"]["login"]) == (
        {"identifier": "retry"},
        "reviewer",
    )
    assert (pull.check("x").conclusion, pull.check("x").actions) == ("failure", [BUTTON])
    assert app("GET", f"~/check-suites/{run['check_suite']['id']}").json()["status"] == "queued"


def test_statuses(app, r, github):
    def post(**fields):
        return app("POST", f"~/statuses/{r.tip()}", fields, github.tokens["ci"]).status_code

    assert app("GET", "~/commits/main/status").json()["state"] == "pending"
    assert post(state="success", description="x" * 141) == 422
    post(state="error", context="Build"), post(state="success", context="build")
    combined = app("GET", "~/commits/main/status").json()
    assert (combined["state"], combined["total_count"]) == ("success", 1)
    assert [one["state"] for one in app("GET", "~/commits/main/statuses").json()] == [
        "success",
        "error",
    ]


def test_a_deployments_defaults_merge_the_trunk_and_need_every_check(app, r, github, sent):
    app.token = github.tokens["developer"]
    pull = r.open_pull({"b": "1"})
    r.commit({"c": "1"})

    assert app("POST", "~/deployments", {"ref": pull.branch}).status_code == 202
    assert "c" in r.files(pull.head)
    pull.report_check("lint", "failure")
    assert app("POST", "~/deployments", {"ref": pull.branch}).status_code == 409
    r.deploy(pull.head, "preview", "http://preview.test")
    (made,) = app("GET", f"~/deployments?sha={pull.head}&environment=preview").json()
    app("POST", f"~/deployments/{made['id']}/statuses", {"state": "inactive"})
    assert len(app("GET", f"~/deployments/{made['id']}/statuses").json()) == 2
    (event,) = sent("deployment_status")
    assert event["deployment_status"]["environment_url"] == "http://preview.test"
