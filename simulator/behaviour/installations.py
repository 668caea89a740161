"""Installing an App, and changing what it can see."""

import secrets

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from simulator.state.accounts import Account, App, Installation
from simulator.state.repos import Repo
from simulator.state.world import Event, World
from simulator.views.accounts import installation as installation_view
from simulator.views.repos import short_repository


def issue_credentials(app: App) -> str:
    """Gives the App new secrets, and returns its private key."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    app.public_key = key.public_key()
    app.client_secret, app.webhook_secret = secrets.token_hex(20), secrets.token_hex(20)
    pem = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    return pem.decode()


def announce(world: World, installation: Installation, action: str, by: Account) -> None:
    repos = [short_repository(world.repos[id]) for id in sorted(installation.repo_ids)]
    payload = {"installation": installation_view(installation), "repositories": repos}
    world.announce(Event("installation", action, None, by, payload, installation=installation))


def install(world: World, app: App, account: Account, by: Account) -> Installation:
    """On all of the account's repositories."""
    if existing := world.installation_of(app, account):
        return existing
    ids = {repo.id for repo in world.repos.values() if repo.owner is account}
    installation = Installation(world.next_id(), app, account, dict(app.permissions), ids)
    world.installations[installation.id] = installation
    announce(world, installation, "created", by)
    return installation


def uninstall(world: World, installation: Installation, by: Account) -> None:
    announce(world, installation, "deleted", by)
    del world.installations[installation.id]
    world.tokens = {k: t for k, t in world.tokens.items() if t.installation is not installation}


def set_access(
    world: World, installation: Installation, repo: Repo, granted: bool, by: Account
) -> None:
    if granted == (repo.id in installation.repo_ids):
        return
    installation.repo_ids ^= {repo.id}
    action = "added" if granted else "removed"
    payload = {
        "installation": installation_view(installation),
        "repository_selection": "selected",
        "requester": None,
        "repositories_added": [],
        "repositories_removed": [],
        f"repositories_{action}": [short_repository(repo)],
    }
    name = "installation_repositories"
    world.announce(Event(name, action, None, by, payload, installation=installation))


def follow_owner(world: World, repo: Repo, by: Account) -> None:
    """Leaves the repository with exactly the Apps that its owner has installed."""
    for installation in world.installations.values():
        belongs = installation.account is repo.owner and repo.id in world.repos
        set_access(world, installation, repo, belongs, by)
