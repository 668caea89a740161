"""Users, organisations, teams, Apps and installations."""

from functools import lru_cache

from simulator.state.accounts import Account, App, Installation, Team
from simulator.state.refusals import Json

LONG_AGO = "2020-01-01T00:00:00Z"
DATES = {"created_at": LONG_AGO, "updated_at": LONG_AGO}
COUNTS = {"public_repos": 0, "public_gists": 0, "followers": 0, "following": 0}
USER_LINKS = (
    "followers",
    "following",
    "gists",
    "starred",
    "subscriptions",
    "organizations",
    "repos",
    "events",
    "received_events",
)
ORGANISATION_LINKS = ("repos", "events", "hooks", "issues", "members", "public_members")


def ids(prefix: str, id: int) -> Json:
    return {"id": id, "node_id": f"{prefix}_{id}"}


@lru_cache(1024)
def user(account: Account) -> Json:
    url = f"{account.host}/users/{account.login}"
    return {
        **ids("U", account.id),
        "login": account.login,
        "type": account.type,
        "site_admin": False,
        "avatar_url": f"{account.host}/avatars/{account.id}",
        "gravatar_id": "",
        "url": url,
        "html_url": f"{account.host}/{account.login}",
        **{f"{link}_url": f"{url}/{link}" for link in USER_LINKS},
    }


def profile(account: Account) -> Json:
    unset = dict.fromkeys(("company", "blog", "location", "email", "hireable", "bio"))
    return user(account) | {"name": account.name} | unset | COUNTS | DATES


def organisation(account: Account) -> Json:
    url = f"{account.host}/orgs/{account.login}"
    return {
        **ids("O", account.id),
        "login": account.login,
        "url": url,
        "avatar_url": f"{account.host}/avatars/{account.id}",
        "description": None,
        **{f"{link}_url": f"{url}/{link}" for link in ORGANISATION_LINKS},
    }


def full_organisation(account: Account) -> Json:
    return {
        **organisation(account),
        **COUNTS,
        **DATES,
        "type": "Organization",
        "html_url": f"{account.host}/{account.login}",
        "has_organization_projects": False,
        "has_repository_projects": False,
        "archived_at": None,
    }


def team(found: Team) -> Json:
    url = f"{found.organisation.host}/orgs/{found.organisation.login}/teams/{found.slug}"
    return {
        **ids("T", found.id),
        "name": found.slug,
        "slug": found.slug,
        "description": None,
        "privacy": "closed",
        "permission": "pull",
        "type": "organization",
        "url": url,
        "html_url": url,
        "members_url": f"{url}/members{{/member}}",
        "repositories_url": f"{url}/repos",
        "parent": team(found.parent) if found.parent else None,
    }


def full_team(found: Team) -> Json:
    counts = {"members_count": len(found.members), "repos_count": 0}
    return team(found) | counts | DATES | {"organization": full_organisation(found.organisation)}


def app(found: App) -> Json:
    url = f"{found.owner.host}/apps/{found.slug}"
    return {
        **ids("A", found.id),
        **DATES,
        "slug": found.slug,
        "name": found.slug,
        "client_id": found.client_id,
        "owner": user(found.owner),
        "description": None,
        "external_url": url,
        "html_url": url,
        "permissions": found.permissions,
        "events": found.events,
    }


def installation(found: Installation) -> Json:
    host = found.account.host
    return {
        **DATES,
        "id": found.id,
        "account": user(found.account),
        "repository_selection": "selected",
        "access_tokens_url": f"{host}/app/installations/{found.id}/access_tokens",
        "repositories_url": f"{host}/installation/repositories",
        "html_url": f"{host}/settings/installations/{found.id}",
        "app_id": found.app.id,
        "app_slug": found.app.slug,
        "target_id": found.account.id,
        "target_type": found.account.type,
        "permissions": found.permissions,
        "events": found.app.events,
        "single_file_name": None,
        "suspended_by": user(found.account) if found.suspended_at else None,
        "suspended_at": found.suspended_at,
    }
