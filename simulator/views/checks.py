"""Check runs and suites, statuses, workflow runs and deployments."""

from simulator.state.checks import CheckRun, Deployment, Status, Suite, WorkflowRun
from simulator.state.refusals import Json
from simulator.state.repos import Repo
from simulator.views.accounts import app, ids, user
from simulator.views.issues import minimal_pull
from simulator.views.repos import repository, simple_commit


def pulls_at(repo: Repo, sha: str) -> list[Json]:
    """Pull requests from forks are left out, as on GitHub."""
    return [minimal_pull(p) for p in repo.pulls() if p.head_sha == sha and p.head_repo is repo]


def simple_suite(repo: Repo, found: Suite) -> Json:
    return {
        **ids("CS", found.id),
        "url": f"{repo.url}/check-suites/{found.id}",
        "head_sha": found.head_sha,
        "head_branch": found.head_branch,
        "status": found.status,
        "conclusion": found.conclusion,
        "before": None,
        "after": found.head_sha,
        "app": app(found.app),
        "pull_requests": pulls_at(repo, found.head_sha),
        "created_at": found.created_at,
        "updated_at": found.created_at,
    }


def suite(repo: Repo, found: Suite) -> Json:
    return {
        **simple_suite(repo, found),
        "head_commit": simple_commit(repo.git.commit(found.head_sha)),
        "latest_check_runs_count": len(found.latest()),
        "check_runs_url": f"{repo.url}/check-suites/{found.id}/check-runs",
    }


def run_address(repo: Repo, found: CheckRun) -> str:
    if workflow := found.suite.workflow:
        return f"{repo.html_url}/actions/runs/{workflow.id}/job/{found.id}"
    return f"{repo.html_url}/runs/{found.id}"


def check_run(repo: Repo, found: CheckRun) -> Json:
    url, html_url = f"{repo.url}/check-runs/{found.id}", run_address(repo, found)
    return {
        **ids("CR", found.id),
        "name": found.name,
        "head_sha": found.suite.head_sha,
        "external_id": found.external_id,
        "url": url,
        "html_url": html_url,
        "details_url": found.details_url or html_url,
        "status": found.status,
        "conclusion": found.conclusion,
        "started_at": found.started_at,
        "completed_at": found.completed_at,
        "output": {
            **{key: found.output.get(key) for key in ("title", "summary", "text")},
            "annotations_count": len(found.annotations),
            "annotations_url": f"{url}/annotations",
        },
        "check_suite": {"id": found.suite.id},
        "app": app(found.suite.app),
        "pull_requests": pulls_at(repo, found.suite.head_sha),
    }


def annotation(repo: Repo, run: CheckRun, given: Json) -> Json:
    unset = dict.fromkeys(("start_column", "end_column", "title", "raw_details"))
    blob = f"{repo.html_url}/blob/{run.suite.head_sha}/{given['path']}"
    return unset | given | {"blob_href": blob}


def status(repo: Repo, sha: str, found: Status) -> Json:
    return {
        **ids("SC", found.id),
        "url": f"{repo.url}/statuses/{sha}",
        "avatar_url": user(found.creator)["avatar_url"],
        "state": found.state,
        "context": found.context,
        "description": found.description,
        "target_url": found.target_url,
        "created_at": found.created_at,
        "updated_at": found.created_at,
    }


def workflow_run(repo: Repo, held_by: Suite, found: WorkflowRun) -> Json:
    url = f"{repo.url}/actions/runs/{found.id}"
    workflow = repo.workflow_id(found.path)
    return {
        **ids("WFR", found.id),
        "name": found.name,
        "display_title": found.name,
        "path": found.path,
        "event": found.event,
        "head_branch": found.branch,
        "head_sha": found.commit,
        "head_commit": simple_commit(repo.git.commit(found.commit)),
        "status": held_by.status,
        "conclusion": held_by.conclusion,
        "run_number": found.id - workflow + 1,
        "run_attempt": found.attempt,
        "workflow_id": workflow,
        "workflow_url": f"{repo.url}/actions/workflows/{workflow}",
        "check_suite_id": held_by.id,
        "check_suite_url": f"{repo.url}/check-suites/{held_by.id}",
        "actor": user(found.actor),
        "url": url,
        "html_url": f"{repo.html_url}/actions/runs/{found.id}",
        **{f"{name}_url": f"{url}/{name}" for name in ("jobs", "logs", "artifacts")},
        **{f"{name}_url": f"{url}/{name}" for name in ("cancel", "rerun")},
        "pull_requests": pulls_at(repo, found.commit),
        "repository": repository(repo),
        "head_repository": repository(repo),
        "created_at": found.created_at,
        "updated_at": found.created_at,
    }


def job(repo: Repo, workflow: WorkflowRun, found: CheckRun) -> Json:
    run = check_run(repo, found)
    kept = ("id", "node_id", "name", "head_sha", "html_url", "status", "conclusion")
    return {
        **{key: run[key] for key in (*kept, "started_at", "completed_at")},
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
        "url": f"{repo.url}/actions/jobs/{found.id}",
        "check_run_url": run["url"],
        "run_id": workflow.id,
        "run_url": f"{repo.url}/actions/runs/{workflow.id}",
        "workflow_name": workflow.name,
        "head_branch": workflow.branch,
        "created_at": found.started_at,
        "labels": [],
        "steps": [],
    }


def deployment(repo: Repo, found: Deployment) -> Json:
    url = f"{repo.url}/deployments/{found.id}"
    return {
        **ids("DE", found.id),
        "url": url,
        "sha": found.sha,
        "ref": found.ref,
        "task": found.task,
        "payload": found.payload,
        "environment": found.environment,
        "original_environment": found.environment,
        "description": found.description,
        "creator": user(found.creator),
        "created_at": found.created_at,
        "updated_at": found.created_at,
        "statuses_url": f"{url}/statuses",
        "repository_url": repo.url,
    }
