"""Files by path, commit history, comparisons and branch activity."""

from typing import Any

from simulator.api.git_data import check_path, from_base64, move, write_commit
from simulator.behaviour import merges
from simulator.http.messages import Reply
from simulator.http.routing import Call, found, route
from simulator.state import trees
from simulator.state.git import EMPTY_TREE, Commit, Entry
from simulator.state.refusals import Json, Refusal
from simulator.views import issues as issue_views
from simulator.views import repos as views

FILES_IN_COMPARISON = 300
COMMITS_IN_COMPARISON = 250
FILES_IN_DIRECTORY = 1000


@route("GET ~/contents", "contents:read")
@route("GET ~/contents/{*path}", "contents:read")
def get_contents(call: Call) -> Any:
    repo, path = call.repo, call.params.get("path", "").strip("/")
    at = call.query.get("ref", repo.default_branch)
    if not (sha := repo.resolve(at)):
        why = f"No commit found for the ref {at}" if repo.refs else "This repository is empty."
        raise Refusal(404, why)
    entry = found(trees.find(repo.git, repo.git.commit(sha).tree, path))
    if entry.type == "tree":
        listed = list(trees.entries(repo.git, entry.sha).items())[:FILES_IN_DIRECTORY]
        return [views.content(repo, at, f"{path}/{name}".lstrip("/"), e) for name, e in listed]
    if entry.type == "blob" and "raw" in (call.request.headers["Accept"] or ""):
        return Reply(200, repo.git.read(entry.sha, "blob"), {"Content-Type": "text/plain"})
    return views.content(repo, at, path, entry, inline=True)


@route("PUT ~/contents/{*path}", "contents:write")
@route("DELETE ~/contents/{*path}", "contents:write")
def write_contents(call: Call) -> Reply:
    repo, git, path = call.repo, call.repo.git, check_path(call.params["path"])
    branch = call.field("branch", str, repo.default_branch)
    tip = repo.tip(branch)
    if tip is None and repo.refs:
        raise Refusal(404, f"Branch {branch} not found")
    tree = git.commit(tip).tree if tip else EMPTY_TREE
    old, new = trees.find(git, tree, path), None
    if old and call.field("sha", str) != old.sha:
        raise Refusal(409, f"{path} does not match {call.body['sha']}")
    if call.request.method == "PUT":
        blob = git.write("blob", from_base64(call.field("content", str)))
        new = Entry(old.mode if old and old.type == "blob" else "100644", blob)
    found(old or new)
    parents = [tip] if tip else []
    sha = write_commit(call, trees.edit(git, tree, {path: new}), parents, bool(call.token.app))
    try:
        move(call, f"refs/heads/{branch}", sha)
    except Refusal as refusal:
        raise Refusal(409 if refusal.status == 422 else refusal.status, refusal.message) from None
    content = views.content(repo, branch, path, new) if new else None
    shown = {"content": content, "commit": views.git_commit(repo, git.commit(sha))}
    return Reply(200 if old else 201, shown)


def _commit(call: Call, commit: Commit) -> Json:
    return views.commit(call.world, call.repo, commit)


def _files(call: Call, old: str, new: str) -> list[Json]:
    changes = call.repo.git.changes(old, new)[:FILES_IN_COMPARISON]
    return [views.file_change(call.repo, new, change) for change in changes]


@route("GET ~/commits", "contents:read")
def list_commits(call: Call) -> Reply:
    repo = call.repo
    if not repo.refs:
        raise Refusal(409, "Git Repository is empty.")
    tip = found(repo.resolve(call.query.get("sha", repo.default_branch)))
    paths = [f":(literal){call.query['path']}"] if "path" in call.query else []
    shas = repo.git.ask("rev-list", "--date-order", tip, "--", *paths).split()
    if author := call.query.get("author", "").lower():
        known = (a.email for a in call.world.accounts.values() if a.login.lower() == author)
        address = next(known, author).lower()
        shas = [sha for sha in shas if repo.git.commit(sha).author.email.lower() == address]
    return call.page(shas, lambda sha: _commit(call, repo.git.commit(sha)))


@route("GET ~/commits/{sha}/pulls", "pull_requests:read")
def list_pulls_of_commit(call: Call) -> Reply:
    git, sha = call.repo.git, call.commit(call.params["sha"])
    holding = [
        pull
        for pull in call.repo.pulls("all")
        if (pull.merged_at or pull.state == "open")
        and sha
        in [pull.merge_commit_sha, *(c.sha for c in git.commits(pull.head_sha, pull.base_sha))]
    ]
    return call.page(holding, issue_views.simple_pull)


@route("GET ~/commits/(?!.*/(?:check-runs|check-suites|status|statuses)$){*ref}", "contents:read")
def get_commit(call: Call) -> Json:
    commit = call.repo.git.commit(call.commit(call.params["ref"]))
    parent = commit.parents[0] if commit.parents else EMPTY_TREE
    return _commit(call, commit) | {"files": _files(call, parent, commit.sha)}


@route("GET ~/compare/{*range}", "contents:read")
def compare(call: Call) -> Reply:
    repo, git = call.repo, call.repo.git
    names = call.params["range"].partition("...")[::2]
    base, head = (found(repo.resolve(name)) for name in names)
    if (common := git.merge_base(base, head)) is None:
        raise Refusal(404, f"No common ancestor between {names[0]} and {names[1]}.")
    ahead, behind = git.commits(head, base), git.commits(base, head)
    if {"page", "per_page"} & call.query.keys():
        reply = call.page(ahead, lambda commit: _commit(call, commit))
    else:
        reply = Reply(200, [_commit(call, commit) for commit in ahead[-COMMITS_IN_COMPARISON:]])
    url = f"{repo.html_url}/compare/{base}...{head}"
    reply.body = {
        **dict.fromkeys(("html_url", "permalink_url", "diff_url", "patch_url"), url),
        "url": f"{repo.url}/compare/{base}...{head}",
        "base_commit": _commit(call, git.commit(base)),
        "merge_base_commit": _commit(call, git.commit(common)),
        "status": ("identical", "ahead", "behind", "diverged")[bool(ahead) + 2 * bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": reply.body,
    }
    if call.query.get("page", "1") == "1":
        reply.body["files"] = _files(call, common, head)
    return reply


@route("POST ~/merges", "contents:write")
def merge_branches(call: Call) -> Json | None:
    repo, git, branch = call.repo, call.repo.git, call.field("base", str)
    base, head = found(repo.tip(branch)), found(repo.resolve(call.field("head", str)))
    if git.contains(base, head):
        return None
    message = call.field("commit_message", str, None)
    if (sha := merges.into_branch(call.world, repo, call.token, branch, head, message)) is None:
        raise Refusal(409, "Merge conflict")
    return _commit(call, git.commit(sha))


@route("GET ~/activity", "contents:read")
def list_activity(call: Call) -> Reply:
    ref, kind = call.query.get("ref"), call.query.get("activity_type")
    listed = [
        entry
        for entry in call.repo.activity
        if ref in (None, entry["ref"], entry["ref"].removeprefix("refs/heads/"))
        and kind in (None, entry["activity_type"])
    ]
    return call.page(listed if call.query.get("direction") == "asc" else listed[::-1], dict)
