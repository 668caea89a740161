"""Opening, reading and editing pull requests."""

from simulator.api.issues import ordered, require_author_or, set_state
from simulator.behaviour import issues, merges, pulls, refs
from simulator.http.messages import Reply
from simulator.http.routing import Call, route
from simulator.state.refusals import Json, Refusal, invalid
from simulator.state.repos import Pull, Quirks, Repo
from simulator.views import issues as views
from simulator.views import repos as repo_views

READ, WRITE = "pull_requests:read", "pull_requests:write"
MAX_FILES = 3000
MAX_COMMITS = 250


def _quirks(call: Call) -> Quirks:
    """Counted quirks are for Apps, so that a test's own reads do not use them up."""
    return call.repo.quirks if call.caller and call.token.app else Quirks()


def _lagging(call: Call, pull: Pull, shown: Json) -> Json:
    if _quirks(call).lags(pull):
        shown["head"]["sha"] = pull.previous_head_sha
    return shown


@route("GET ~/pulls", READ)
def list_pulls(call: Call) -> Reply:
    # GitHub ignores a `head` that has no owner before it.
    owner, has_owner, head = call.query.get("head", "").partition(":")
    matching = [
        pull
        for pull in call.repo.pulls(call.query.get("state", "open"))
        if call.query.get("base") in (None, pull.base_ref)
        and (not has_owner or (pull.head_repo.owner.login, pull.head_ref) == (owner, head))
    ]
    direction = "desc" if call.query.get("sort", "created") == "created" else "asc"
    return call.page(
        ordered(call, matching, direction), lambda p: _lagging(call, p, views.simple_pull(p))
    )


def _head(call: Call) -> tuple[Repo, str]:
    owner, _, branch = call.field("head", str).rpartition(":")
    if owner.lower() in ("", call.repo.owner.login.lower()):
        if not call.has_role("write"):
            raise invalid("PullRequest", "head", "must be a collaborator")
        return call.repo, branch
    for repo in call.world.repos.values():
        if repo.parent is call.repo and repo.owner is call.world.account(owner):
            return repo, branch
    raise invalid("PullRequest", "head", "The head repository was not found", "invalid")


@route("POST ~/pulls", WRITE, "read")
def create_pull(call: Call) -> Json:
    world, repo, now = call.world, call.repo, call.world.now()
    title, body, base = (
        call.field("title", str),
        call.field("body", str, None),
        call.field("base", str),
    )
    issues.check_new(title, body)
    if repo.quirks.no_drafts and call.field("draft", bool, False):
        message = "Draft pull requests are not supported in this repository."
        raise invalid("PullRequest", "draft", message)
    head_repo, head = _head(call)
    base_sha, head_sha = pulls.check_branches(repo, base, head_repo, head)
    pushes = (a for a in reversed(head_repo.activity) if a["ref"] == f"refs/heads/{head}")
    pusher = next((world.account(push["actor"]["login"]) for push in pushes), None)
    pull = Pull(
        *(world.next_id(), repo, repo.next_number(), call.actor, title, body or None, now, now),
        head_repo=head_repo,
        head_ref=head,
        head_sha=head_sha,
        base_ref=base,
        base_sha=base_sha,
        last_pusher=pusher or call.actor,
        draft=call.field("draft", bool, False),
        maintainer_can_modify=call.field("maintainer_can_modify", bool, True),
    )
    repo.issues[pull.number] = pull
    refs.store(repo, f"refs/pull/{pull.number}/head", head_sha)
    issues.announce(world, pull, "opened", call.actor)
    return views.pull(pull)


@route("GET ~/pulls/{#number}", READ)
def get_pull(call: Call) -> Json:
    pull, quirks = call.pull, _quirks(call)
    shown = views.pull(pull)
    if pull.state == "open" and quirks.mergeable_null:
        quirks.mergeable_null -= 1
    elif pull.state == "open":
        state = merges.mergeable_state(pull)
        shown |= {"mergeable": state != "dirty", "rebaseable": state != "dirty"}
        shown["mergeable_state"] = state
    return _lagging(call, pull, shown)


@route("PATCH ~/pulls/{#number}", WRITE, "read")
def update_pull(call: Call) -> Json:
    pull, base = call.pull, call.field("base", str, None)
    require_author_or(call, "write")
    call.field("title", str, None), call.field("body", str, None)
    if base and pull.stack:
        message = "Cannot change the base branch because the pull request is part of a stack."
        raise invalid("PullRequest", "base", message, "invalid")
    if base and base != pull.base_ref:
        if pull.state == "closed":
            message = "Cannot change the base branch of a closed pull request."
            raise invalid("PullRequest", "base", message, "invalid")
        pulls.check_branches(pull.repo, base, pull.head_repo, pull.head_ref)
        pulls.retarget(call.world, pull, base, call.actor)
    if changes := issues.edit_text(call.world, pull, call.body, call.actor):
        issues.announce(call.world, pull, "edited", call.actor, changes=changes)
    pull.maintainer_can_modify = call.field(
        "maintainer_can_modify", bool, pull.maintainer_can_modify
    )
    set_state(call, pull)
    return views.pull(pull)


@route("GET ~/pulls/{#number}/files", READ)
def list_files(call: Call) -> Reply:
    repo, head = call.repo, call.pull.head_sha
    changes = views.changes(call.pull)[:MAX_FILES]
    return call.page(changes, lambda change: repo_views.file_change(repo, head, change))


@route("GET ~/pulls/{#number}/commits", READ)
def list_commits(call: Call) -> Reply:
    commits = call.repo.git.commits(call.pull.head_sha, call.pull.base_sha)[:MAX_COMMITS]
    return call.page(commits, lambda commit: repo_views.commit(call.world, call.repo, commit))


@route("PUT ~/pulls/{#number}/update-branch", WRITE)
def update_branch(call: Call) -> Reply:
    pull = call.pull
    if pull.state == "closed":
        raise Refusal(422, "The pull request is closed.")
    if call.field("expected_head_sha", str, pull.head_sha) != pull.head_sha:
        raise Refusal(422, "expected head sha didn't match current head ref.")
    if pull.head_repo is not pull.repo and not pull.maintainer_can_modify:
        raise Refusal(422, "user doesn't have permission to update head repository")
    if not merges.is_behind(pull):
        raise Refusal(422, "There are no new commits on the base branch.")
    message, base = f"Merge branch '{pull.base_ref}' into {pull.head_ref}", merges.base_tip(pull)
    if not merges.into_branch(call.world, pull.head_repo, call.token, pull.head_ref, base, message):
        raise Refusal(422, "merge conflict between base and head")
    return Reply(
        202, {"message": "Updating pull request branch.", "url": views.issue(pull)["html_url"]}
    )
