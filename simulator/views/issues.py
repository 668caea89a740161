"""Issues, comments, pull requests, reviews and stacks."""

from urllib.parse import quote

from simulator.state.accounts import Account
from simulator.state.git import FileChange
from simulator.state.refusals import Json
from simulator.state.repos import (
    Comment,
    Issue,
    IssueEvent,
    Label,
    Pull,
    Repo,
    Review,
    ReviewComment,
    Stack,
)
from simulator.state.world import World
from simulator.views import accounts
from simulator.views.accounts import ids, user
from simulator.views.repos import association, repository

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


def label(repo: Repo, found: Label) -> Json:
    return {
        **ids("LA", found.id),
        "url": f"{repo.url}/labels/{quote(found.name)}",
        "name": found.name,
        "color": found.color,
        "description": found.description,
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def reactions(url: str, given: list[Json]) -> Json:
    counts = {name: sum(one["content"] == name for one in given) for name in REACTIONS}
    return {"url": f"{url}/reactions", "total_count": len(given), **counts}


def via_app(world: World, account: Account) -> Json:
    app = world.apps[account.login.removesuffix("[bot]")] if account.type == "Bot" else None
    return {"performed_via_github_app": accounts.app(app) if app else None}


def _shared(found: Issue) -> Json:
    repo = found.repo
    kind = "pull" if isinstance(found, Pull) else "issues"
    return {
        "number": found.number,
        "html_url": f"{repo.html_url}/{kind}/{found.number}",
        "comments_url": f"{repo.url}/issues/{found.number}/comments",
        "state": found.state,
        "title": found.title,
        "body": found.body,
        "user": user(found.user),
        "author_association": association(repo, found.user),
        "labels": [label(repo, one) for one in found.labels],
        "assignee": None,
        "assignees": [],
        "milestone": None,
        "locked": False,
        "active_lock_reason": None,
        "created_at": found.created_at,
        "updated_at": found.updated_at,
        "closed_at": found.closed_at,
    }


def _pull_links(found: Pull) -> Json:
    html_url = f"{found.repo.html_url}/pull/{found.number}"
    return {
        "url": f"{found.repo.url}/pulls/{found.number}",
        "html_url": html_url,
        "diff_url": f"{html_url}.diff",
        "patch_url": f"{html_url}.patch",
        "merged_at": found.merged_at,
    }


def issue(found: Issue) -> Json:
    url = f"{found.repo.url}/issues/{found.number}"
    shown = {
        **_shared(found),
        **ids("I", found.id),
        "url": url,
        "repository_url": found.repo.url,
        "labels_url": f"{url}/labels{{/name}}",
        "events_url": f"{url}/events",
        "timeline_url": f"{url}/timeline",
        "comments": len(found.comments),
        "state_reason": found.state_reason,
        "closed_by": user(found.closed_by) if found.closed_by else None,
        "reactions": reactions(url, []),
    }
    if isinstance(found, Pull):
        return shown | {"draft": found.draft, "pull_request": _pull_links(found)}
    if found.repo.quirks.no_sub_issues:
        return shown
    total, done = len(found.children), sum(c.state == "closed" for c in found.children)
    shown["sub_issues_summary"] = {
        "total": total,
        "completed": done,
        "percent_completed": 100 * done // total if total else 0,
    }
    if found.parent:
        shown["parent_issue_url"] = f"{found.parent.repo.url}/issues/{found.parent.number}"
    return shown


def comment(world: World, found: Comment) -> Json:
    repo, number = found.issue.repo, found.issue.number
    url = f"{repo.url}/issues/comments/{found.id}"
    return {
        **ids("IC", found.id),
        **via_app(world, found.user),
        "url": url,
        "html_url": f"{repo.html_url}/issues/{number}#issuecomment-{found.id}",
        "issue_url": f"{repo.url}/issues/{number}",
        "body": found.body,
        "user": user(found.user),
        "author_association": association(repo, found.user),
        "created_at": found.created_at,
        "updated_at": found.updated_at,
        "reactions": reactions(url, found.reactions),
    }


def issue_event(world: World, repo: Repo, found: IssueEvent) -> Json:
    return {
        **ids("IE", found.id),
        **via_app(world, found.actor),
        "url": f"{repo.url}/issues/events/{found.id}",
        "event": found.event,
        "actor": user(found.actor),
        "commit_id": None,
        "commit_url": None,
        "created_at": found.created_at,
        **found.details,
    }


def _side(repo: Repo, ref: str, sha: str) -> Json:
    names = {"label": f"{repo.owner.login}:{ref}", "ref": ref, "sha": sha}
    return names | {"user": user(repo.owner), "repo": None if repo.deleted else repository(repo)}


def pull_id(found: Pull) -> int:
    """A pull request's id differs from that of the issue behind it."""
    return found.id * 10


def simple_pull(found: Pull) -> Json:
    repo, links = found.repo, _pull_links(found)
    urls = {
        "issue": f"{repo.url}/issues/{found.number}",
        "comments": f"{repo.url}/issues/{found.number}/comments",
        "commits": f"{links['url']}/commits",
        "review_comments": f"{links['url']}/comments",
        "review_comment": f"{repo.url}/pulls/comments{{/number}}",
        "statuses": f"{repo.url}/statuses/{found.head_sha}",
    }
    hrefs = urls | {"self": links["url"], "html": links["html_url"]}
    shown = {
        **_shared(found),
        **ids("PR", pull_id(found)),
        **links,
        **{f"{name}_url": url for name, url in urls.items()},
        "_links": {name: {"href": url} for name, url in hrefs.items()},
        "head": _side(found.head_repo, found.head_ref, found.head_sha),
        "base": _side(repo, found.base_ref, found.base_sha),
        "draft": found.draft,
        "auto_merge": None,
        "merge_commit_sha": found.merge_commit_sha,
        "requested_reviewers": [user(one) for one in found.requested_reviewers],
        "requested_teams": [accounts.team(one) for one in found.requested_teams],
    }
    if held_by := found.stack:
        shown["stack"] = {
            "id": held_by.id,
            "number": held_by.number,
            "size": len(held_by.pulls),
            "position": held_by.pulls.index(found) + 1,
            "base": {"ref": held_by.base_ref, "sha": repo.tip(held_by.base_ref)},
        }
    return shown


def changes(found: Pull) -> list[FileChange]:
    return found.repo.git.changes(found.merge_base or found.base_sha, found.head_sha)


def pull(found: Pull) -> Json:
    """As in a webhook, which is sent before GitHub knows whether it can be merged."""
    files = changes(found)
    return {
        **simple_pull(found),
        "merged": found.merged_at is not None,
        "merged_by": user(found.merged_by) if found.merged_by else None,
        "mergeable": None,
        "rebaseable": None,
        "mergeable_state": "unknown",
        "maintainer_can_modify": found.maintainer_can_modify and found.head_repo is not found.repo,
        "comments": len(found.comments),
        "review_comments": len(found.review_comments),
        "commits": len(found.repo.git.commits(found.head_sha, found.base_sha)),
        "additions": sum(file.additions for file in files),
        "deletions": sum(file.deletions for file in files),
        "changed_files": len(files),
    }


def minimal_pull(found: Pull) -> Json:
    def side(repo: Repo, ref: str, sha: str) -> Json:
        return {"ref": ref, "sha": sha, "repo": {"id": repo.id, "url": repo.url, "name": repo.name}}

    return {
        "id": pull_id(found),
        "number": found.number,
        "url": f"{found.repo.url}/pulls/{found.number}",
        "head": side(found.head_repo, found.head_ref, found.head_sha),
        "base": side(found.repo, found.base_ref, found.base_sha),
    }


def review(on: Pull, found: Review) -> Json:
    links = _pull_links(on)
    html_url = f"{links['html_url']}#pullrequestreview-{found.id}"
    return {
        **ids("PRR", found.id),
        "user": user(found.user),
        "body": found.body,
        "state": found.state,
        "commit_id": found.commit_id,
        "html_url": html_url,
        "pull_request_url": links["url"],
        "author_association": association(on.repo, found.user),
        "_links": {"html": {"href": html_url}, "pull_request": {"href": links["url"]}},
    } | ({"submitted_at": found.submitted_at} if found.submitted_at else {})


def review_comment(on: Pull, found: ReviewComment) -> Json:
    url = f"{on.repo.url}/pulls/comments/{found.id}"
    parent = review(on, found.review)
    inherited = ("user", "commit_id", "html_url", "pull_request_url", "author_association")
    return {
        **ids("PRRC", found.id),
        **{key: parent[key] for key in inherited},
        "url": url,
        "pull_request_review_id": found.review.id,
        "original_commit_id": found.review.commit_id,
        "path": found.path,
        "body": found.body,
        "diff_hunk": found.hunk,
        **dict.fromkeys(
            ("line", "original_line", "position", "original_position"), found.line or 1
        ),
        **dict.fromkeys(("start_line", "original_start_line"), found.start_line),
        "start_side": "RIGHT" if found.start_line else None,
        **({"in_reply_to_id": found.in_reply_to.id} if found.in_reply_to else {}),
        "side": "RIGHT",
        "created_at": found.created_at,
        "updated_at": found.created_at,
        "reactions": reactions(url, []),
        "_links": parent["_links"] | {"self": {"href": url}},
    }


def stack(repo: Repo, found: Stack) -> Json:
    def member(one: Pull) -> Json:
        whole = simple_pull(one)
        kept = ("node_id", "title", "state", "merged_at", "draft", "html_url", "user")
        return minimal_pull(one) | {key: whole[key] for key in kept}

    return {
        **ids("PRS", found.id),
        "number": found.number,
        "url": f"{repo.url}/stacks/{found.number}",
        "base": {"ref": found.base_ref},
        "open": any(one.state == "open" for one in found.pulls),
        "created_at": found.created_at,
        "pull_requests": [member(one) for one in found.pulls],
    }
