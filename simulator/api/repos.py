"""Making, changing, forking, moving and deleting repositories."""

import re

from simulator.api.people import named, organisation
from simulator.api.protection import branch_view
from simulator.behaviour import installations, issues, pulls, refs
from simulator.http import credentials
from simulator.http.messages import Reply
from simulator.http.routing import PERSON, Call, found, route
from simulator.state import trees
from simulator.state.accounts import Account, Token
from simulator.state.git import EMPTY_TREE, ZERO, Entry
from simulator.state.refusals import Json, invalid
from simulator.state.repos import DEFAULT_SETTINGS, Repo
from simulator.views.accounts import organisation as organisation_view
from simulator.views.accounts import user
from simulator.views.repos import abilities, repository


def _check_name(call: Call, owner: Account, name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,100}", name, re.ASCII) or name in (".", ".."):
        raise invalid("Repository", "name", "name is not valid")
    if call.world.has_repo(owner, name):
        raise invalid("Repository", "name", "name already exists on this account")
    return name


def _shown(call: Call, repo: Repo) -> Json:
    shown = repository(repo)
    if isinstance(call.caller, Token):
        shown["permissions"] = abilities("none" if call.token.app else repo.role_of(call.actor))
    return shown | ({"parent": repository(repo.parent)} if repo.parent else {})


def _create(call: Call, owner: Account) -> Json:
    world, name = call.world, _check_name(call, owner, call.field("name", str))
    private = call.field("private", bool, call.body.get("visibility") == "private")
    repo = world.add_repo(owner, name, private, parent=None)
    repo.settings |= {key: call.body[key] for key in DEFAULT_SETTINGS if key in call.body}
    installations.follow_owner(world, repo, call.actor)
    if call.body.get("auto_init"):
        readme = Entry("100644", repo.git.write("blob", f"# {name}\n".encode()))
        tree = trees.edit(repo.git, EMPTY_TREE, {"README.md": readme})
        identities = world.identity(call.actor), world.identity(None)
        sha = repo.git.write_commit(tree, [], "Initial commit", *identities, signed=True)
        refs.move(world, repo, "refs/heads/main", sha, call.actor)
    return _shown(call, repo)


@route("POST /orgs/{org}/repos", "administration:write")
def create_in_organisation(call: Call) -> Json:
    return _create(call, organisation(call))


@route("POST /user/repos", PERSON)
def create_own(call: Call) -> Json:
    return _create(call, call.actor)


@route("GET /(?:orgs|users)/{login}/repos")
def list_repos(call: Call) -> Reply:
    owned = (repo for repo in call.world.repos.values() if repo.owner is named(call))
    return call.page(
        [r for r in owned if credentials.can_see(call.world, call.token, r)], repository
    )


@route("GET ~")
def get_repo(call: Call) -> Json:
    return _shown(call, call.repo)


@route("PATCH ~", "administration:write", "admin")
def update_repo(call: Call) -> Json:
    repo, archived = call.repo, call.repo.settings["archived"]
    repo.settings |= {key: call.body[key] for key in DEFAULT_SETTINGS if key in call.body}
    repo.private = call.field("private", bool, repo.private)
    if (name := call.field("name", str, repo.name)) != repo.name:
        changes = {"repository": {"name": {"from": repo.name}}}
        repo.name = _check_name(call, repo.owner, name)
        call.world.repo_names[repo.full_name.lower()] = repo
        call.announce("repository", "renamed", changes=changes)
    if (branch := call.field("default_branch", str, repo.default_branch)) != repo.default_branch:
        if not repo.tip(branch):
            raise invalid("Repository", "default_branch", f"The branch {branch} was not found.")
        _set_default_branch(call, branch)
    if archived != repo.settings["archived"]:
        call.announce("repository", "unarchived" if archived else "archived")
    return _shown(call, repo)


def _set_default_branch(call: Call, branch: str) -> None:
    changes = {"default_branch": {"from": call.repo.default_branch}}
    call.repo.default_branch = branch
    call.repo.git.point_head_at(branch)
    call.announce("repository", "edited", changes=changes)


@route("POST ~/branches/{*branch}/rename", "contents:write", "admin")
def rename_branch(call: Call) -> Json:
    """Pull requests into the branch follow it; those from it are closed."""
    world, repo, old, new = (
        call.world,
        call.repo,
        call.params["branch"],
        call.field("new_name", str),
    )
    sha = found(repo.tip(old))
    if repo.tip(new):
        raise invalid("Branch", "new_name", "New branch already exists")
    refs.admit(repo, call.token, f"refs/heads/{new}", sha)
    refs.move(world, repo, f"refs/heads/{new}", sha, call.actor)
    if old in repo.protections:
        repo.protections[new] = repo.protections.pop(old)
    if old == repo.default_branch:
        _set_default_branch(call, new)
    for stack in repo.stacks.values():
        stack.base_ref = new if stack.base_ref == old else stack.base_ref
    for pull in repo.pulls():
        if pull.base_ref == old:
            pulls.retarget(world, pull, new, call.actor, keep_approvals=True)
    refs.move(world, repo, f"refs/heads/{old}", ZERO, call.actor)
    return branch_view(call, new)


@route("POST ~/transfer", "administration:write", "admin")
def transfer(call: Call) -> Reply:
    repo, before = call.repo, call.repo.owner
    owner = found(call.world.account(call.field("new_owner", str)))
    repo.name = _check_name(call, owner, call.field("new_name", str, repo.name))
    repo.owner, repo.collaborators = owner, before.members | repo.collaborators
    call.world.repo_names[repo.full_name.lower()] = repo
    installations.follow_owner(call.world, repo, call.actor)
    is_org = before.type == "Organization"
    source = {"organization": organisation_view(before)} if is_org else {"user": user(before)}
    call.announce("repository", "transferred", changes={"owner": {"from": source}})
    return Reply(202, repository(repo))


@route("DELETE ~", "administration:write", "admin")
def delete_repo(call: Call) -> None:
    world, repo = call.world, call.repo
    call.announce("repository", "deleted")
    del world.repos[repo.id]
    repo.deleted = True
    for pull in repo.parent.pulls() if repo.parent else []:
        if pull.head_repo is repo:
            issues.close(world, pull, call.actor)
    world.repo_names = {name: one for name, one in world.repo_names.items() if one is not repo}
    installations.follow_owner(world, repo, call.actor)


@route("POST ~/forks", PERSON)
def fork(call: Call) -> Reply:
    world, parent = call.world, call.repo
    made = next(
        (r for r in world.repos.values() if (r.parent, r.owner) == (parent, call.actor)), None
    )
    if made is None:
        name = _check_name(call, call.actor, call.field("name", str, parent.name))
        made = world.add_repo(call.actor, name, parent.private, parent)
        made.default_branch = parent.default_branch
        if parent.private:
            made.collaborators = parent.owner.members | parent.collaborators
        made.git.point_head_at(parent.default_branch)
        for branch, sha in parent.branches.items():
            refs.store(made, f"refs/heads/{branch}", sha)
    return Reply(202, _shown(call, made))
