"""Commit statuses."""

from simulator.behaviour.issues import check_text
from simulator.http.messages import Reply
from simulator.http.routing import Call, route
from simulator.state.checks import Status
from simulator.state.refusals import Json, invalid
from simulator.views import checks as views
from simulator.views import repos as repo_views
from simulator.views.accounts import user

MAX_DESCRIPTION = 140
MAX_PER_CONTEXT = 1000


def _shown(call: Call, sha: str, status: Status) -> Json:
    return views.status(call.repo, sha, status) | {"creator": user(status.creator)}


@route("POST ~/statuses/{*ref}", "statuses:write")
def create_status(call: Call) -> Json:
    repo, sha = call.repo, call.commit(call.params["ref"])
    status = Status(
        id=call.world.next_id(),
        creator=call.actor,
        context=call.field("context", str, "default"),
        state=call.choice("state", ("error", "failure", "pending", "success")),
        description=call.field("description", str, None),
        target_url=call.field("target_url", str, None),
        created_at=call.world.now(),
    )
    check_text("Status", "description", status.description, MAX_DESCRIPTION)
    held = repo.statuses.setdefault(sha, [])
    if sum(one.context.lower() == status.context.lower() for one in held) >= MAX_PER_CONTEXT:
        raise invalid("Status", "context", "This SHA and context has the maximum of statuses.")
    held.append(status)
    branches = [
        {
            "name": name,
            "commit": repo_views.pointer(repo, sha),
            "protected": name in repo.protections,
        }
        for name, tip in repo.branches.items()
        if tip == sha
    ]
    commit = repo_views.commit(call.world, repo, repo.git.commit(sha))
    about = {"sha": sha, "name": repo.full_name, "commit": commit, "branches": branches}
    call.announce("status", None, **views.status(repo, sha, status), **about)
    return _shown(call, sha, status)


@route("GET ~/statuses/{*ref}", "statuses:read")
@route("GET ~/commits/{*ref}/statuses", "statuses:read")
def list_statuses(call: Call) -> Reply:
    sha = call.commit(call.params["ref"])
    return call.page(call.repo.statuses.get(sha, [])[::-1], lambda one: _shown(call, sha, one))


@route("GET ~/commits/{*ref}/status", "statuses:read")
def get_combined(call: Call) -> Reply:
    repo, sha = call.repo, call.commit(call.params["ref"])
    latest = list({one.context.lower(): one for one in repo.statuses.get(sha, [])}.values())
    states = {one.state for one in latest}
    unfailed = "success" if states == {"success"} else "pending"
    reply = call.page(latest, lambda one: views.status(repo, sha, one), "statuses")
    reply.body |= {
        "state": "failure" if states & {"failure", "error"} else unfailed,
        "sha": sha,
        "repository": repo_views.repository(repo),
        "commit_url": f"{repo.url}/commits/{sha}",
        "url": f"{repo.url}/commits/{sha}/status",
    }
    return reply
