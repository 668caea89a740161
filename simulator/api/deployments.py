"""Deployments and their statuses."""

from simulator.behaviour import merges
from simulator.behaviour.issues import check_text
from simulator.behaviour.rules import check_state
from simulator.http.messages import Reply
from simulator.http.routing import Call, found, route
from simulator.state.checks import Deployment
from simulator.state.refusals import Json, Refusal
from simulator.views import checks as views
from simulator.views.accounts import ids, user

READ, WRITE = "deployments:read", "deployments:write"
STATES = ("queued", "pending", "in_progress", "success", "failure", "error", "inactive")
MAX_DESCRIPTION = 140


def _named(call: Call) -> Deployment:
    return found(call.repo.deployments.get(call.id))


def _merge_trunk_first(call: Call, ref: str, sha: str) -> Reply | None:
    """Unless told not to, GitHub merges the default branch into the ref and deploys nothing."""
    repo, trunk = call.repo, call.commit(call.repo.default_branch)
    if not call.field("auto_merge", bool, True) or repo.git.contains(sha, trunk):
        return None
    if not repo.tip(ref) or merges.into_branch(call.world, repo, call.token, ref, trunk) is None:
        raise Refusal(409, f"Conflict merging {repo.default_branch} into {ref}.")
    return Reply(202, {"message": f"Auto-merged {repo.default_branch} into {ref} on deployment."})


@route("POST ~/deployments", WRITE)
def create_deployment(call: Call) -> Json | Reply:
    repo, ref = call.repo, call.field("ref", str)
    sha = call.commit(ref)
    if merged := _merge_trunk_first(call, ref, sha):
        return merged
    reported = [run.name for suite in repo.suites.get(sha, []) for run in suite.runs]
    reported += [status.context for status in repo.statuses.get(sha, [])]
    required = call.field("required_contexts", list, reported)
    if any(check_state(repo, sha, {"context": name}) != "passed" for name in required):
        raise Refusal(409, f"Conflict: Commit status checks failed for {ref}.")
    deployment = Deployment(
        id=call.world.next_id(),
        creator=call.actor,
        sha=sha,
        ref=ref,
        task=call.field("task", str, "deploy"),
        environment=call.field("environment", str, "production"),
        description=call.field("description", str, None),
        payload=call.body.get("payload") or {},
        created_at=call.world.now(),
    )
    repo.deployments[deployment.id] = deployment
    shown = views.deployment(repo, deployment)
    call.announce("deployment", "created", deployment=shown, workflow=None, workflow_run=None)
    return shown


@route("GET ~/deployments", READ)
def list_deployments(call: Call) -> Reply:
    filters = [name for name in ("sha", "ref", "task", "environment") if name in call.query]
    newest_first = reversed(call.repo.deployments.values())
    listed = [d for d in newest_first if all(getattr(d, f) == call.query[f] for f in filters)]
    return call.page(listed, lambda one: views.deployment(call.repo, one))


@route("GET ~/deployments/{#id}", READ)
def get_deployment(call: Call) -> Json:
    return views.deployment(call.repo, _named(call))


@route("POST ~/deployments/{#id}/statuses", WRITE)
def create_status(call: Call) -> Json:
    deployment, id, now = _named(call), call.world.next_id(), call.world.now()
    shown = views.deployment(call.repo, deployment)
    texts = ("description", "environment_url", "log_url", "target_url")
    status = {
        **ids("DES", id),
        **{name: call.field(name, str, "") for name in texts},
        "url": f"{shown['statuses_url']}/{id}",
        "state": call.choice("state", STATES),
        "environment": call.field("environment", str, deployment.environment),
        "creator": user(call.actor),
        "created_at": now,
        "updated_at": now,
        "deployment_url": shown["url"],
        "repository_url": call.repo.url,
    }
    check_text("DeploymentStatus", "description", status["description"], MAX_DESCRIPTION)
    deployment.statuses.append(status)
    if status["state"] != "inactive":
        call.announce("deployment_status", "created", deployment=shown, deployment_status=status)
    return dict(status)


@route("GET ~/deployments/{#id}/statuses", READ)
def list_statuses(call: Call) -> Reply:
    return call.page(_named(call).statuses[::-1], dict)
