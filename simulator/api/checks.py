"""Check runs and suites, with GitHub's limits."""

from simulator.behaviour import checks
from simulator.http.messages import Reply
from simulator.http.routing import Call, field, first, route
from simulator.state.accounts import App
from simulator.state.checks import CheckRun, Suite
from simulator.state.git import encode
from simulator.state.refusals import Json, Refusal
from simulator.views import checks as views
from simulator.views.repos import repository

READ, WRITE = "checks:read", "checks:write"
STATUSES = ("queued", "in_progress", "completed")
CONCLUSIONS = (*checks.WORST_FIRST, "skipped")
LEVELS = ("notice", "warning", "failure")
MAX_TEXT_BYTES = 65535
MAX_ANNOTATIONS = 50
MAX_ANNOTATION_TITLE = 255
MAX_ANNOTATION_BYTES = 64 * 1024
MAX_ACTIONS = 3
MAX_ACTION_TEXT = {"label": 20, "identifier": 20, "description": 40}


def _at_most(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(
            422, f"Invalid request.\n\nOnly {limit} {what} are allowed; {size} were supplied."
        )


def _validate(call: Call) -> None:
    conclusion = call.choice("conclusion", CONCLUSIONS, None)
    if not conclusion and (call.choice("status", STATUSES, None) == "completed"):
        raise Refusal(422, 'Invalid request.\n\n"conclusion" wasn\'t supplied.')
    if (output := call.field("output", dict, None)) is not None:
        field(output, "title", str)
        for text in (field(output, "summary", str), field(output, "text", str, "")):
            _at_most("bytes", len(encode(text)), MAX_TEXT_BYTES)
        _at_most("annotations", len(field(output, "annotations", list, [])), MAX_ANNOTATIONS)
        for annotation in output.get("annotations") or []:
            _validate_annotation(annotation)
    _at_most("actions", len(call.field("actions", list, [])), MAX_ACTIONS)
    for action in call.field("actions", list, []):
        for name, limit in MAX_ACTION_TEXT.items():
            _at_most(f"characters of {name}", len(field(action, name, str)), limit)


def _validate_annotation(given: Json) -> None:
    lines = field(given, "start_line", int), field(given, "end_line", int)
    if field(given, "annotation_level", str) not in LEVELS or not field(given, "path", str):
        raise Refusal(422, "Invalid request.\n\nAn annotation needs a path and a known level.")
    if lines[0] > lines[1]:
        raise Refusal(422, "Invalid request.\n\nend_line must not be less than start_line.")
    _at_most("bytes", len(encode(field(given, "message", str))), MAX_ANNOTATION_BYTES)
    _at_most("characters", len(field(given, "title", str, "")), MAX_ANNOTATION_TITLE)


def _apply(call: Call, run: CheckRun, created: bool) -> Json:
    given, before = call.body, run.conclusion
    for name in ("name", "details_url", "external_id", "started_at", "actions"):
        if given.get(name) is not None:
            setattr(run, name, given[name])
    if output := given.get("output"):
        run.output |= {key: output[key] for key in ("title", "summary", "text") if key in output}
        run.annotations += output.get("annotations") or []
    if given.get("conclusion"):
        run.status, run.conclusion = "completed", given["conclusion"]
        run.completed_at = given.get("completed_at") or call.world.now()
    elif given.get("status") and run.status != "completed":
        # A completed run cannot be reopened: GitHub accepts the update and keeps the conclusion.
        run.status = given["status"]
    checks.publish(call.world, call.repo, run, created, completed=run.conclusion != before)
    return views.check_run(call.repo, run)


def _calling_app(call: Call) -> App:
    if call.token.app is None:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    return call.token.app


def run_named(call: Call) -> CheckRun:
    return first(run for suite in call.repo.all_suites() for run in suite.runs if run.id == call.id)


def _suite_named(call: Call) -> Suite:
    return first(suite for suite in call.repo.all_suites() if suite.id == call.id)


def _require_owner(call: Call, suite: Suite) -> None:
    if call.token.app not in (None, suite.app):
        raise Refusal(403, f"Invalid app_id: this check can only be modified by {suite.app.slug}.")


@route("POST ~/check-runs", WRITE)
def create_run(call: Call) -> Json:
    app, name = _calling_app(call), call.field("name", str)
    sha = call.commit(call.field("head_sha", str))
    _validate(call)
    suite = checks.suite_of(call.repo, app, sha)
    suite = suite or checks.add_suite(call.world, call.repo, app, sha, None)
    return _apply(call, checks.add_run(call.world, suite, name), created=True)


@route("PATCH ~/check-runs/{#id}", WRITE)
def update_run(call: Call) -> Json:
    _calling_app(call)
    run = run_named(call)
    _require_owner(call, run.suite)
    _validate(call)
    return _apply(call, run, created=False)


@route("GET ~/check-runs/{#id}", READ)
def get_run(call: Call) -> Json:
    return views.check_run(call.repo, run_named(call))


@route("GET ~/check-runs/{#id}/annotations", READ)
def list_annotations(call: Call) -> Reply:
    run = run_named(call)
    return call.page(run.annotations, lambda given: views.annotation(call.repo, run, given))


def _suites(call: Call) -> list[Suite]:
    if "id" in call.params:
        return [_suite_named(call)]
    suites = call.repo.suites.get(call.commit(call.params["ref"]), [])
    return [suite for suite in suites if call.query.get("app_id") in (None, str(suite.app.id))]


@route("GET ~/commits/{*ref}/check-runs", READ)
@route("GET ~/check-suites/{#id}/check-runs", READ)
def list_runs(call: Call) -> Reply:
    """`latest` is within each suite, so one name can be listed as both failed and passed."""
    runs = [
        run
        for suite in _suites(call)
        for run in (suite.runs if call.query.get("filter") == "all" else suite.latest())
        if call.query.get("check_name") in (None, run.name)
        and call.query.get("status") in (None, run.status)
    ]
    runs.sort(key=lambda run: -run.id)
    return call.page(runs, lambda run: views.check_run(call.repo, run), "check_runs")


def _suite(call: Call, suite: Suite) -> Json:
    return views.suite(call.repo, suite) | {"repository": repository(call.repo)}


@route("GET ~/commits/{*ref}/check-suites", READ)
def list_suites(call: Call) -> Reply:
    return call.page(_suites(call), lambda suite: _suite(call, suite), "check_suites")


@route("GET ~/check-suites/{#id}", READ)
def get_suite(call: Call) -> Json:
    return _suite(call, _suite_named(call))


@route("POST ~/check-runs/{#id}/rerequest", WRITE)
def rerequest_run(call: Call) -> Json:
    """Resets the suite only. The run stays as it is until its App answers."""
    run = run_named(call)
    _require_owner(call, run.suite)
    if run.status != "completed":
        raise Refusal(422, "This check run is not rerequestable")
    run.suite.status, run.suite.conclusion = "queued", None
    checks.announce_run(call.world, call.repo, run, "rerequested", call.actor)
    return {}


@route("POST ~/check-suites/{#id}/rerequest", WRITE)
def rerequest_suite(call: Call) -> Json:
    suite = _suite_named(call)
    _require_owner(call, suite)
    suite.status, suite.conclusion = "queued", None
    checks.announce_suite(call.world, call.repo, suite, "rerequested", call.actor)
    return {}
