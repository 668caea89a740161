"""Users, organisations, teams and collaborators."""

from simulator.http.messages import Reply
from simulator.http.routing import ANYONE, PERSON, Call, first, found, route
from simulator.state.accounts import Account, Installation, Team, at_least
from simulator.state.refusals import Json, Refusal, invalid, not_found
from simulator.state.repos import Repo
from simulator.views import accounts as views
from simulator.views.repos import abilities, collaborator, repository

ROLE_NAMES = {"pull": "read", "push": "write"} | {r: r for r in ("triage", "maintain", "admin")}
# The `permission` field knows only the three oldest roles.
BASE_ROLES = {"triage": "read", "maintain": "write"}


def named(call: Call, key: str = "login") -> Account:
    return found(call.world.account(call.params[key]))


def organisation(call: Call, role: str = "read") -> Account:
    """The organisation in the path, if the caller is installed on it or holds the role in it."""
    org, installation = named(call, "org"), call.token.installation
    if installation and installation.account is not org:
        raise Refusal(403, "Resource not accessible by integration")
    if not installation and not at_least(org.members.get(call.actor.login, "none"), role):
        raise not_found() if role == "read" else Refusal(403, "You must be an organization owner.")
    return org


def _team(call: Call, role: str = "read") -> Team:
    return found(organisation(call, role).teams.get(call.params["slug"].lower()))


@route("GET /user", PERSON)
def get_self(call: Call) -> Json:
    return views.profile(call.actor)


@route("GET /users/{login}", ANYONE)
def get_user(call: Call) -> Json:
    return views.profile(named(call))


def _reachable(call: Call, installation: Installation) -> list[Repo]:
    """Those on which the person was given a role; being public is not enough."""
    repos = (call.world.repos[id] for id in sorted(installation.repo_ids))
    return [repo for repo in repos if call.actor in _collaborators(call, repo)]


def _own_installations(call: Call) -> list[Installation]:
    if call.token.signed_in_to is None:
        raise Refusal(403, "You must authenticate with an access token authorized to a GitHub App")
    installed = call.world.installations.values()
    return [i for i in installed if i.app is call.token.signed_in_to and _reachable(call, i)]


@route("GET /user/installations", PERSON)
def list_own_installations(call: Call) -> Reply:
    return call.page(_own_installations(call), views.installation, "installations")


@route("GET /user/installations/{#id}/repositories", PERSON)
def list_own_repositories(call: Call) -> Reply:
    return call.page(
        _reachable(call, first(i for i in _own_installations(call) if i.id == call.id)),
        lambda repo: repository(repo) | {"permissions": abilities(repo.role_of(call.actor))},
        "repositories",
    )


@route("GET /orgs/{org}", ANYONE)
def get_organisation(call: Call) -> Json:
    org = named(call, "org")
    return views.full_organisation(found(org if org.type == "Organization" else None))


@route("GET /orgs/{org}/members", "members:read")
def list_members(call: Call) -> Reply:
    members = [found(call.world.account(login)) for login in organisation(call).members]
    return call.page(members, views.user)


@route("GET /orgs/{org}/teams", "members:read")
def list_teams(call: Call) -> Reply:
    return call.page(list(organisation(call).teams.values()), views.team)


@route("POST /orgs/{org}/teams", "members:write")
def create_team(call: Call) -> Json:
    org, slug = organisation(call, "admin"), "-".join(call.field("name", str).lower().split())
    if slug in org.teams:
        raise invalid("Team", "name", "Name must be unique for this org")
    parent = next((t for t in org.teams.values() if t.id == call.body.get("parent_team_id")), None)
    org.teams[slug] = Team(call.world.next_id(), slug, org, parent=parent)
    return views.full_team(org.teams[slug])


@route("GET /orgs/{org}/teams/{slug}", "members:read")
def get_team(call: Call) -> Json:
    return views.full_team(_team(call))


@route("GET /orgs/{org}/teams/{slug}/members", "members:read")
def list_team_members(call: Call) -> Reply:
    return call.page(_team(call).everyone(), views.user)


@route("GET /orgs/{org}/teams/{slug}/memberships/{login}", "members:read")
def get_membership(call: Call) -> Json:
    first(member for member in _team(call).everyone() if member is named(call))
    return {"url": call.world.url + call.request.path, "role": "member", "state": "active"}


@route("PUT /orgs/{org}/teams/{slug}/memberships/{login}", "members:write")
def add_to_team(call: Call) -> Json:
    team = _team(call, "admin")
    team.members = list(dict.fromkeys([*team.members, named(call)]))
    return dict(get_membership(call))


@route("DELETE /orgs/{org}/teams/{slug}/memberships/{login}", "members:write")
def remove_from_team(call: Call) -> None:
    team = _team(call, "admin")
    team.members = [member for member in team.members if member is not named(call)]


def _collaborators(call: Call, repo: Repo) -> list[Account]:
    granted = {repo.owner.login: "admin"} | repo.owner.members | repo.collaborators
    accounts = (call.world.account(login) for login, role in granted.items() if role != "none")
    return [account for account in accounts if account and account.type == "User"]


@route("GET ~/collaborators", role="write")
def list_collaborators(call: Call) -> Reply:
    repo, role = call.repo, ROLE_NAMES.get(call.query.get("permission", ""), "read")
    listed = [one for one in _collaborators(call, repo) if at_least(repo.role_of(one), role)]
    return call.page(listed, lambda account: collaborator(repo, account))


@route("GET ~/collaborators/{login}", role="write")
def check_collaborator(call: Call) -> None:
    first(one for one in _collaborators(call, call.repo) if one is named(call))


@route("GET ~/collaborators/{login}/permission", role="write")
def get_permission(call: Call) -> Json:
    account = named(call)
    role = "none" if account.type == "Bot" else call.repo.role_of(account)
    return {
        "permission": BASE_ROLES.get(role, role),
        "role_name": "" if role == "none" else role,
        "user": collaborator(call.repo, account),
    }


@route("PUT ~/collaborators/{login}", "administration:write", "admin")
def add_collaborator(call: Call) -> None:
    role = ROLE_NAMES[call.choice("permission", ROLE_NAMES, "push")]
    call.repo.collaborators[named(call).login] = role


@route("DELETE ~/collaborators/{login}", "administration:write", "admin")
def remove_collaborator(call: Call) -> None:
    call.repo.collaborators[named(call).login] = "none"
