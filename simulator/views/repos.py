"""Repositories, commits, files and refs."""

import base64
from urllib.parse import quote

from simulator.state.accounts import ROLES, Account, at_least
from simulator.state.git import Commit, Entry, FileChange, Identity, encode, is_verified
from simulator.state.refusals import Json
from simulator.state.repos import Repo
from simulator.state.world import World
from simulator.views.accounts import ids, user

PLAIN_LINKS = """assignees branches collaborators comments commits compare contents contributors
deployments downloads events forks hooks issues keys labels languages merges milestones
notifications pulls releases stargazers statuses subscribers subscription tags teams"""
LINKS = {f"{name}_url": name for name in PLAIN_LINKS.split()} | {
    "archive_url": "{archive_format}{/ref}",
    "blobs_url": "git/blobs{/sha}",
    "git_commits_url": "git/commits{/sha}",
    "git_refs_url": "git/refs{/sha}",
    "git_tags_url": "git/tags{/sha}",
    "trees_url": "git/trees{/sha}",
    "issue_comment_url": "issues/comments{/number}",
    "issue_events_url": "issues/events{/number}",
}
UNCOUNTED = """forks forks_count stargazers_count watchers watchers_count size open_issues
open_issues_count subscribers_count network_count"""
UNSIMULATED: Json = {
    **dict.fromkeys(UNCOUNTED.split(), 0),
    **dict.fromkeys(("has_projects", "has_wiki", "has_pages", "has_discussions"), False),
    **dict.fromkeys(("mirror_url", "homepage", "language", "license")),
    "has_downloads": True,
    "disabled": False,
    "topics": [],
}
FILE_STATUS = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}
CONTENT_TYPES = {"040000": "dir", "120000": "symlink", "160000": "submodule"}
MAX_INLINE_BYTES = 1024 * 1024


def repository(repo: Repo) -> Json:
    url, html_url = repo.url, repo.html_url
    return {
        **short_repository(repo),
        **UNSIMULATED,
        **repo.settings,
        **{key: f"{url}/{path}" for key, path in LINKS.items()},
        "owner": user(repo.owner),
        "visibility": "private" if repo.private else "public",
        "fork": repo.parent is not None,
        "default_branch": repo.default_branch,
        "url": url,
        "html_url": html_url,
        "svn_url": html_url,
        **dict.fromkeys(("clone_url", "git_url", "ssh_url"), f"{html_url}.git"),
        "created_at": repo.created_at,
        "updated_at": repo.created_at,
        "pushed_at": repo.pushed_at,
    }


def short_repository(repo: Repo) -> Json:
    names = {"name": repo.name, "full_name": repo.full_name}
    return ids("R", repo.id) | names | {"private": repo.private}


def abilities(role: str) -> dict[str, bool]:
    names = ("pull", "triage", "push", "maintain", "admin")
    return {name: at_least(role, needed) for name, needed in zip(names, ROLES[1:], strict=True)}


def collaborator(repo: Repo, account: Account) -> Json:
    role = repo.role_of(account)
    return user(account) | {"role_name": role, "permissions": abilities(role)}


def association(repo: Repo, account: Account) -> str:
    if account is repo.owner:
        return "OWNER"
    if account.login in repo.owner.members:
        return "MEMBER"
    return "COLLABORATOR" if repo.collaborators.get(account.login, "none") != "none" else "NONE"


def ref(repo: Repo, name: str) -> Json:
    sha = repo.refs[name]
    return {
        "ref": name,
        "node_id": f"REF_{repo.id}_{name}",
        "url": f"{repo.url}/git/{quote(name)}",
        "object": {"type": "commit", "sha": sha, "url": f"{repo.url}/git/commits/{sha}"},
    }


def person(identity: Identity) -> Json:
    return {"name": identity.name, "email": identity.email, "date": identity.date}


def pointer(repo: Repo, sha: str) -> Json:
    url = f"{repo.url}/commits/{sha}"
    return {"sha": sha, "url": url, "html_url": f"{repo.html_url}/commit/{sha}"}


def git_commit(repo: Repo, found: Commit) -> Json:
    verified = is_verified(found)
    return {
        **pointer(repo, found.sha),
        "url": f"{repo.url}/git/commits/{found.sha}",
        "node_id": f"C_{found.sha}",
        "author": person(found.author),
        "committer": person(found.committer),
        "message": found.message.rstrip("\n"),
        "tree": {"sha": found.tree, "url": f"{repo.url}/git/trees/{found.tree}"},
        "parents": [pointer(repo, parent) for parent in found.parents],
        "verification": {
            "verified": verified,
            "reason": "valid" if verified else "invalid" if found.signature else "unsigned",
            "signature": found.signature,
            "payload": found.payload if found.signature else None,
            "verified_at": found.committer.date if verified else None,
        },
    }


def commit(world: World, repo: Repo, found: Commit) -> Json:
    def account(identity: Identity) -> Json | None:
        # GitHub goes by the address alone, which anyone can write into a commit.
        known = (a for a in world.accounts.values() if a.email == identity.email)
        return next(map(user, known), None)

    inner = git_commit(repo, found)
    kept = ("url", "author", "committer", "message", "tree", "verification")
    return {
        **pointer(repo, found.sha),
        "node_id": inner["node_id"],
        "comments_url": f"{repo.url}/commits/{found.sha}/comments",
        "commit": {key: inner[key] for key in kept} | {"comment_count": 0},
        "author": account(found.author),
        "committer": account(found.committer),
        "parents": inner["parents"],
    }


def simple_commit(found: Commit) -> Json:
    return {
        "id": found.sha,
        "tree_id": found.tree,
        "message": found.message.rstrip("\n"),
        "timestamp": found.committer.date,
        "author": {"name": found.author.name, "email": found.author.email},
        "committer": {"name": found.committer.name, "email": found.committer.email},
    }


def file_change(repo: Repo, head: str, change: FileChange) -> Json:
    path = quote(encode(change.path))
    return {
        "sha": change.sha,
        "filename": change.path,
        "status": FILE_STATUS[change.status],
        "additions": change.additions,
        "deletions": change.deletions,
        "changes": change.additions + change.deletions,
        "blob_url": f"{repo.html_url}/blob/{head}/{path}",
        "raw_url": f"{repo.html_url}/raw/{head}/{path}",
        "contents_url": f"{repo.url}/contents/{path}?ref={head}",
    } | ({"previous_filename": change.previous_path} if change.previous_path else {})


def content(repo: Repo, at: str, path: str, entry: Entry, inline: bool = False) -> Json:
    data = repo.git.read(entry.sha, "blob") if entry.type == "blob" else b""
    links = {
        "self": f"{repo.url}/contents/{quote(encode(path))}?ref={quote(at)}",
        "git": f"{repo.url}/git/{entry.type}s/{entry.sha}",
        "html": f"{repo.html_url}/blob/{quote(at)}/{quote(encode(path))}",
    }
    shown = {
        "type": CONTENT_TYPES.get(entry.mode, "file"),
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": entry.sha,
        "size": len(data),
        "url": links["self"],
        "git_url": links["git"],
        "html_url": links["html"],
        "download_url": None,
        "_links": links,
    }
    if not inline:
        return shown
    if shown["type"] == "symlink":
        return shown | {"target": data.decode(errors="replace")}
    if shown["type"] == "submodule":
        return shown | {"submodule_git_url": ""}
    if len(data) > MAX_INLINE_BYTES:
        return shown | {"encoding": "none", "content": ""}
    return shown | {"encoding": "base64", "content": base64.encodebytes(data).decode()}
