"""Workflow runs, their jobs and their logs."""

from simulator.api.checks import run_named
from simulator.http.messages import Reply
from simulator.http.routing import ANYONE, Call, first, found, route
from simulator.state.checks import Suite
from simulator.state.git import encode
from simulator.state.refusals import Json, Refusal
from simulator.views import checks as views

READ = "actions:read"
LOG_LINK_SECONDS = 60


def _suite(call: Call) -> Suite:
    return first(s for s in call.repo.all_suites() if s.workflow and s.workflow.id == call.id)


def _run(call: Call, suite: Suite) -> Json:
    return views.workflow_run(call.repo, suite, found(suite.workflow))


@route("GET ~/actions/runs", READ)
def list_runs(call: Call) -> Reply:
    query = call.query
    suites = [
        suite
        for suite in call.repo.all_suites()
        if suite.workflow
        and query.get("head_sha") in (None, suite.head_sha)
        and query.get("branch") in (None, suite.head_branch)
        and query.get("event") in (None, suite.workflow.event)
        and query.get("check_suite_id") in (None, str(suite.id))
    ]
    suites.sort(key=lambda suite: -suite.id)
    return call.page(suites, lambda suite: _run(call, suite), "workflow_runs")


@route("GET ~/actions/runs/{#id}", READ)
def get_run(call: Call) -> Json:
    return _run(call, _suite(call))


@route("GET ~/actions/runs/{#id}/jobs", READ)
def list_jobs(call: Call) -> Reply:
    suite = _suite(call)
    jobs = suite.runs if call.query.get("filter") == "all" else suite.latest()
    return call.page(jobs, lambda job: views.job(call.repo, found(suite.workflow), job), "jobs")


@route("POST ~/actions/runs/{#id}/rerun", "actions:write")
def rerun(call: Call) -> Json:
    suite = _suite(call)
    if suite.status != "completed":
        raise Refusal(403, "This workflow is already running")
    call.host.ci(call.repo).rerun(suite)
    return {}


@route("POST ~/actions/workflows/{file}/dispatches", "actions:write")
def dispatch(call: Call) -> None:
    branch = call.field("ref", str).removeprefix("refs/heads/")
    if not call.host.ci(call.repo).dispatch(call.params["file"], branch, call.actor):
        raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")


@route("GET ~/actions/jobs/{#id}", READ)
def get_job(call: Call) -> Json:
    """A job has the id of its check run."""
    job = run_named(call)
    return views.job(call.repo, found(job.suite.workflow), job)


@route("GET ~/actions/jobs/{#id}/logs", READ)
def get_log_link(call: Call) -> Reply:
    job = run_named(call)
    found(job.suite.workflow and job.completed_at)
    log = "".join(f"{job.completed_at} {line}\n" for line in job.log.splitlines())
    code = call.world.issue_code(encode(log), LOG_LINK_SECONDS)
    return Reply(302, b"", {"Location": f"{call.world.url}/actions-results/{code}"})


@route("GET /actions-results/{code}", ANYONE)
def download_log(call: Call) -> Reply:
    log = call.world.redeem(call.params["code"])
    return Reply(
        200, found(log if isinstance(log, bytes) else None), {"Content-Type": "text/plain"}
    )
