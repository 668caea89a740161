"""GraphQL's objects. A field that takes arguments, or costs something, is a function."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from graphql import GraphQLError

from simulator.behaviour import merges, queue
from simulator.http import credentials
from simulator.http.routing import LARGEST_PAGE, Call
from simulator.state.accounts import Account, at_least
from simulator.state.checks import CheckRun, Status, Suite
from simulator.state.refusals import Json, Refusal
from simulator.state.repos import IssueEvent, Pull, Repo, Review, ReviewComment
from simulator.views.checks import run_address

T = TypeVar("T")

TIMELINE = {
    "labeled": "LabeledEvent",
    "unlabeled": "UnlabeledEvent",
    "base_ref_changed": "BaseRefChangedEvent",
    "ready_for_review": "ReadyForReviewEvent",
}


def repository(call: Call, _: object, owner: str, name: str) -> Json:
    repo = call.world.repo_names.get(f"{owner}/{name}".lower())
    if repo is None or not credentials.can_see(call.world, call.token, repo):
        raise _not_found("a Repository")

    def numbered(_: object, number: int, is_pull: bool | None = None) -> Json:
        issue = repo.issues.get(number)
        if issue is None or is_pull not in (None, isinstance(issue, Pull)):
            raise _not_found(f"an issue or pull request with the number of {number}")
        if isinstance(issue, Pull):
            _need(call, "pull_requests")
            return _pull(call, issue)
        return {"__typename": "Issue", "lastEditedAt": issue.last_edited_at}

    def protection(info: object, **page: Any) -> Json:
        _need(call, "administration")
        return _connection(list(repo.protections.items()), _protection_rule, info, **page)

    def merge_queue(_: object, branch: str) -> Json | None:
        method = queue.method_on(repo, branch)
        return {"configuration": {"mergeMethod": method.upper()}} if method else None

    def ref(_: object, qualifiedName: str) -> Json | None:
        branch = qualifiedName.removeprefix("refs/heads/")
        given = repo.protections.get(branch)
        rule = None if given is None else _protection_rule((branch, given))
        return {"name": branch, "branchProtectionRule": rule} if repo.tip(branch) else None

    return {
        "nameWithOwner": repo.full_name,
        "mergeQueue": merge_queue,
        "ref": ref,
        "branchProtectionRules": protection,
        "issueOrPullRequest": numbered,
        "issue": partial(numbered, is_pull=False),
        "pullRequest": partial(numbered, is_pull=True),
        "object": lambda _, oid: _commit(call, repo, oid) if repo.resolve(oid) else None,
    }


def enqueue(call: Call, _: object, input: Json) -> Json:
    repo_id, number = input["pullRequestId"].split("_")[1:]
    repo = call.world.repos.get(int(repo_id))
    pull = repo.issues.get(int(number)) if repo else None
    if not (isinstance(pull, Pull) and credentials.can_see(call.world, call.token, pull.repo)):
        raise _not_found("a node with that global id")
    _need(call, "contents", "write")
    try:
        if input.get("expectedHeadOid") not in (None, pull.head_sha):
            raise Refusal(409, merges.HEAD_MOVED)
        if any(entry.pull is pull for entry in pull.repo.queue):
            raise Refusal(405, "Pull request is already in the queue")
        queue.enqueue(call.world, pull, call.token)
    except Refusal as refusal:
        raise GraphQLError(refusal.message, extensions={"type": "UNPROCESSABLE"}) from None
    return {}


def _pull(call: Call, pull: Pull) -> Json:
    repo, head = pull.repo, pull.head_sha
    if call.token.app and repo.quirks.lags(pull):
        head = pull.previous_head_sha or head

    def commits(info: object, last: int | None = None, **page: Any) -> Json:
        shas = [head] if last == 1 else [c.sha for c in repo.git.commits(head, pull.base_sha)]
        found = [{"commit": _commit(call, repo, sha)} for sha in shas[-(last or 0) :]]
        return _connection(found, dict, info, page.get("first", last), page.get("after"))

    def reviews(info: object, states: Sequence[str] | None = None, **page: Any) -> Json:
        listed = [one for one in pull.reviews if states is None or one.state in states]
        return _connection(listed, partial(_review, repo), info, **page)

    def timeline(info: object, itemTypes: Sequence[str] | None = None, **page: Any) -> Json:
        kinds = [k for k in TIMELINE if itemTypes is None or f"{k.upper()}_EVENT" in itemTypes]
        return _connection([e for e in pull.events if e.event in kinds], _event, info, **page)

    def in_the_queue(_: object) -> Json | None:
        for entry in (one for one in repo.queue if one.pull is pull):
            shas = {"headCommit": entry.group_sha, "baseCommit": entry.base_sha}
            return {key: _commit(call, repo, sha) for key, sha in shas.items() if entry.group_ref}
        return None

    return {
        "__typename": "PullRequest",
        "id": f"PR_{repo.id}_{pull.number}",
        "mergeQueueEntry": in_the_queue,
        "number": pull.number,
        "title": pull.title,
        "body": pull.body or "",
        "state": "MERGED" if pull.merged_at else pull.state.upper(),
        "isDraft": pull.draft,
        "author": _actor(pull.user),
        "mergedBy": pull.merged_by and _actor(pull.merged_by),
        "createdAt": pull.created_at,
        "updatedAt": pull.updated_at,
        "mergedAt": pull.merged_at,
        "lastEditedAt": pull.last_edited_at,
        "userContentEdits": partial(_connection, pull.versions[::-1], dict),
        "headRefName": pull.head_ref,
        "headRefOid": head,
        "headRepository": None
        if pull.head_repo.deleted
        else {"nameWithOwner": pull.head_repo.full_name},
        "isCrossRepository": pull.head_repo is not repo,
        "maintainerCanModify": pull.maintainer_can_modify and pull.head_repo is not repo,
        "baseRefName": pull.base_ref,
        "baseRefOid": pull.base_sha,
        "stack": pull.stack and {"number": pull.stack.number},
        "labels": partial(_connection, pull.labels, lambda label: {"name": label.name}),
        "commits": commits,
        "reviews": reviews,
        "reviewThreads": partial(_connection, pull.threads, partial(_thread, pull)),
        "timelineItems": timeline,
    }


def _thread(pull: Pull, first: ReviewComment) -> Json:
    said = [one for one in pull.review_comments if first in (one, one.in_reply_to)]
    comments = partial(
        _connection, said, lambda one: {"fullDatabaseId": str(one.id), "createdAt": one.created_at}
    )
    return {"isResolved": first.is_resolved, "path": first.path, "comments": comments}


def _review(repo: Repo, review: Review) -> Json:
    return {
        "fullDatabaseId": str(review.id),
        "state": review.state,
        "submittedAt": review.submitted_at,
        "author": _actor(review.user),
        "authorCanPushToRepository": at_least(repo.role_of(review.user), "write"),
    }


def _event(event: IssueEvent) -> Json:
    return {
        "__typename": TIMELINE[event.event],
        "actor": _actor(event.actor),
        "createdAt": event.created_at,
        "label": event.details.get("label"),
    }


def _commit(call: Call, repo: Repo, sha: str) -> Json:
    def rollup(_: object) -> Json | None:
        _need(call, "checks")
        _need(call, "statuses")
        statuses = {status.context.lower(): status for status in repo.statuses.get(sha, [])}
        runs = [run for suite in repo.suites.get(sha, []) for run in suite.latest()]
        found: list[CheckRun | Status] = [*runs, *statuses.values()]
        contexts = partial(_connection, found, partial(_context, call, repo))
        return {"contexts": contexts} if found else None

    def author(_: object) -> Json:
        email = repo.git.commit(sha).author.email
        people = (a for a in call.world.accounts.values() if (a.email, a.type) == (email, "User"))
        return {"email": email, "user": next(map(_actor, people), None)}

    return {"__typename": "Commit", "oid": sha, "author": author, "statusCheckRollup": rollup}


def _context(call: Call, repo: Repo, one: CheckRun | Status) -> Json:
    if isinstance(one, Status):
        return {
            "__typename": "StatusContext",
            "context": one.context,
            "state": one.state.upper(),
            "description": one.description,
            "targetUrl": one.target_url,
            "createdAt": one.created_at,
            "creator": _actor(one.creator),
        }
    suite = one.suite
    return {
        "__typename": "CheckRun",
        "databaseId": one.id,
        "name": one.name,
        "status": one.status.upper(),
        "conclusion": one.conclusion and one.conclusion.upper(),
        "startedAt": one.started_at,
        "completedAt": one.completed_at,
        "permalink": run_address(repo, one),
        **{key: one.output.get(key) for key in ("title", "summary", "text")},
        "checkSuite": {
            "databaseId": suite.id,
            "status": suite.status.upper(),
            "conclusion": suite.conclusion and suite.conclusion.upper(),
            "app": {"databaseId": suite.app.id, "slug": suite.app.slug},
            "branch": {"name": suite.head_branch} if repo.tip(suite.head_branch or "") else None,
            "workflowRun": partial(_workflow_run, call, repo, suite),
            "checkRuns": partial(_runs_of, suite),
        },
    }


def _runs_of(suite: Suite, _: object, filterBy: Json | None = None, **page: Any) -> Json:
    every = (filterBy or {}).get("checkType") == "ALL"
    return {"totalCount": len(suite.runs if every else suite.latest())}


def _workflow_run(call: Call, repo: Repo, suite: Suite, _: object) -> Json | None:
    if suite.workflow is None:
        return None
    _need(call, "actions")
    workflow = {"databaseId": repo.workflow_id(suite.workflow.path)}
    return {
        "event": suite.workflow.event,
        "file": {"path": suite.workflow.path},
        "workflow": workflow,
    }


def _protection_rule(item: tuple[str, Json]) -> Json:
    branch, given = item
    return {
        "pattern": branch,
        "allowsDeletions": bool(given.get("allow_deletions")),
        "lockBranch": bool(given.get("lock_branch")),
        "requiresApprovingReviews": given.get("required_pull_request_reviews") is not None,
        "requiresStatusChecks": bool(given.get("required_status_checks")),
        "restrictsPushes": given.get("restrictions") is not None,
        "requiredDeploymentEnvironments": given.get("required_deployments", []),
    }


def _actor(account: Account) -> Json:
    """Unlike REST, it gives a bot's login without `[bot]`."""
    return {
        "__typename": "Bot" if account.type == "Bot" else "User",
        "login": account.login.removesuffix("[bot]"),
        "databaseId": account.id,
        "name": account.name,
    }


def _connection(
    items: Sequence[T],
    show: Callable[[T], Json],
    _: object,
    first: int | None = None,
    after: str | None = None,
) -> Json:
    if first is None or first > LARGEST_PAGE:
        kind = "EXCESSIVE_PAGINATION" if first else "MISSING_PAGINATION_BOUNDARIES"
        raise GraphQLError(f"A page holds 1 to {LARGEST_PAGE} records.", extensions={"type": kind})
    start = int(after or 0)
    page = {"hasNextPage": len(items) > start + first, "endCursor": str(start + first)}
    return {"nodes": list(map(show, items[start : start + first])), "pageInfo": page}


def _need(call: Call, permission: str, level: str = "read") -> None:
    if not call.token.grants(permission, level):
        message = "Resource not accessible by integration"
        raise GraphQLError(message, extensions={"type": "FORBIDDEN"})


def _not_found(what: str) -> GraphQLError:
    return GraphQLError(f"Could not resolve to {what}.", extensions={"type": "NOT_FOUND"})
