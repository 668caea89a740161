"""Who is asking, and what they may do."""

import base64
import binascii
import time

import jwt

from simulator.http.messages import Request
from simulator.state.accounts import App, Token, at_least
from simulator.state.refusals import Refusal, not_found
from simulator.state.repos import Repo
from simulator.state.world import World

LONGEST_JWT_SECONDS = 600
CLOCK_LEEWAY_SECONDS = 1


def presented(request: Request) -> str | None:
    if not (header := request.headers["Authorization"]):
        return None
    scheme, _, value = header.partition(" ")
    if scheme.lower() != "basic":
        return value.strip()
    try:
        user, _, password = base64.b64decode(value).decode().partition(":")
    except (binascii.Error, UnicodeDecodeError):
        return value
    return password or user


def identify(world: World, text: str) -> Token | App:
    """An App that signs a JWT speaks as itself; all others hold a token."""
    if text.startswith("eyJ"):
        return _verify_jwt(world, text)
    token = world.tokens.get(text)
    if token is None or token.expires <= time.time():
        raise Refusal(401, "Bad credentials")
    if token.installation and token.installation.suspended_at:
        raise Refusal(403, "This installation has been suspended")
    return token


def _verify_jwt(world: World, text: str) -> App:
    undecodable = Refusal(401, "A JSON web token could not be decoded")
    try:
        claims = jwt.decode(text, options={"verify_signature": False})
        issuer = str(claims.get("iss"))
        app = next((a for a in world.apps.values() if issuer in (str(a.id), a.client_id)), None)
        if app is None or app.public_key is None:
            raise undecodable
        jwt.api_jws.decode(text, app.public_key, algorithms=["RS256"])
    except jwt.PyJWTError:
        raise undecodable from None
    now, issued, expires = time.time(), claims.get("iat"), claims.get("exp")
    if not isinstance(issued, int) or issued > now + CLOCK_LEEWAY_SECONDS:
        raise Refusal(401, "'Issued at' claim ('iat') must be an Integer representing a past time")
    if not isinstance(expires, int) or expires <= now:
        raise Refusal(401, "'Expiration time' claim ('exp') must be a future time")
    if expires > now + LONGEST_JWT_SECONDS + CLOCK_LEEWAY_SECONDS:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    return app


def can_see(world: World, token: Token | None, repo: Repo) -> bool:
    if not repo.private:
        return True
    if token is None:
        return False
    if token.installation:
        return token.covers(repo.id)
    if token.signed_in_to:
        # A signed-in person's token reaches only what the App reaches too.
        installation = world.installation_of(token.signed_in_to, repo.owner)
        if installation is None or repo.id not in installation.repo_ids:
            return False
    return repo.role_of(token.actor) != "none"


def authorise(token: Token | None, repo: Repo | None, needs: str, role: str | None) -> None:
    """`needs` is what an App must hold, as in `checks:write`, and `role` what a person must."""
    names, _, level = needs.partition(":")
    role = role or ("write" if level == "write" else "read")
    if token is None:
        if repo is None or level == "write" or role != "read":
            raise Refusal(401, "Requires authentication")
        return
    if token.installation:
        reaches = repo is None or token.covers(repo.id) or (level, role) == ("read", "read")
        if not (reaches and any(token.grants(name, level) for name in names.split("|"))):
            accepted = "; ".join(f"{name}={level}" for name in names.split("|"))
            headers = {"X-Accepted-GitHub-Permissions": accepted}
            raise Refusal(403, "Resource not accessible by integration", headers)
    elif repo and not at_least(repo.role_of(token.actor), role):
        if names == "contents":
            raise not_found()
        raise Refusal(403, f"Must have {role} access to this repository.")
    if repo and level == "write" and repo.settings["archived"] and names != "administration":
        raise Refusal(403, "Repository was archived so is read-only.")
