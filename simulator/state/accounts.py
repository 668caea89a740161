"""People, organisations, Apps, and the tokens that they act with."""

import math
from dataclasses import dataclass, field

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

ROLES = ("none", "read", "triage", "write", "maintain", "admin")
LEVELS = ("none", "read", "write", "admin")


def at_least(role: str, needed: str) -> bool:
    return ROLES.index(role) >= ROLES.index(needed)


@dataclass(eq=False)
class Account:
    id: int
    login: str
    type: str
    host: str
    # On a person's profile, if they have given one.
    name: str | None = field(default=None, kw_only=True)
    # An organisation's members, each with the role held on all of its repositories.
    members: dict[str, str] = field(default_factory=dict)
    teams: dict[str, "Team"] = field(default_factory=dict)

    @property
    def email(self) -> str:
        return f"{self.id}+{self.login}@users.noreply.github.com"


@dataclass(eq=False)
class Team:
    id: int
    slug: str
    organisation: Account
    members: list[Account] = field(default_factory=list)
    parent: "Team | None" = None

    def everyone(self) -> list[Account]:
        """GitHub counts the members of child teams too."""
        children = [team for team in self.organisation.teams.values() if team.parent is self]
        nested = [member for child in children for member in child.everyone()]
        return list(dict.fromkeys(self.members + nested))


@dataclass(eq=False)
class App:
    id: int
    slug: str
    owner: Account
    bot: Account
    permissions: dict[str, str]
    events: list[str] = field(default_factory=list)
    public_key: RSAPublicKey | None = None
    client_secret: str = ""
    webhook_url: str = ""
    webhook_secret: str = ""
    callback_urls: list[str] = field(default_factory=list)

    @property
    def client_id(self) -> str:
        return f"Iv23li{self.id:014d}"


@dataclass(eq=False)
class Installation:
    id: int
    app: App
    account: Account
    # What the account consented to, which can be less than the App now asks for.
    permissions: dict[str, str]
    repo_ids: set[int] = field(default_factory=set)
    suspended_at: str | None = None
    # By resource, until the hour ends; and when it spent how many of the secondary limits' points.
    requests_used: dict[str, int] = field(default_factory=dict)
    window_ends: float = 0
    spent: list[tuple[float, dict[str, int]]] = field(default_factory=list)


@dataclass(eq=False)
class Token:
    text: str
    actor: Account
    installation: Installation | None = None
    # An installation token that was narrowed; None means all that the installation has.
    permissions: dict[str, str] | None = None
    repo_ids: set[int] | None = None
    # The App that a person signed in to, for a token from the web flow.
    signed_in_to: App | None = None
    expires: float = math.inf

    @property
    def app(self) -> App | None:
        return self.installation.app if self.installation else None

    def grants(self, permission: str, level: str) -> bool:
        if self.installation is None or permission == "metadata":
            return True
        held = self.installation.permissions if self.permissions is None else self.permissions
        return LEVELS.index(held.get(permission, "none")) >= LEVELS.index(level)

    def covers(self, repo_id: int) -> bool:
        return (
            self.installation is not None
            and repo_id in self.installation.repo_ids
            and (self.repo_ids is None or repo_id in self.repo_ids)
        )
