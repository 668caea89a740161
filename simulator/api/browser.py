"""The pages that a browser visits: registering an App from a manifest, installing, signing in."""

import base64
import hashlib
import json
import re
import time
from html import escape
from http.cookies import SimpleCookie
from urllib.parse import urlencode

from simulator.behaviour import installations
from simulator.http.messages import Reply
from simulator.http.routing import ANYONE, Call, first, found, route
from simulator.http.webhooks import PERMISSION_FOR
from simulator.state.accounts import Account, App, Token
from simulator.state.refusals import Json, Refusal
from simulator.views import accounts as views

MANIFEST_CODE_SECONDS = 3600
SIGN_IN_CODE_SECONDS = 600
USER_TOKEN_SECONDS = 8 * 3600
ALWAYS_SENT = {"installation", "installation_repositories"}


def _redirect(url: str, **query: str | None) -> Reply:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return Reply(302, b"", {"Location": url + ("&" if "?" in url else "?") + given})


def _page(title: str, content: str) -> Reply:
    html = f"<!doctype html><title>{title}</title><h1>{title}</h1>{content}"
    return Reply(200, html.encode(), {"Content-Type": "text/html; charset=utf-8"})


def _visitor(call: Call) -> Account | None:
    """Nobody has a password here: `login`, a token or the `user_session` cookie says who it is."""
    if isinstance(call.caller, Token):
        return call.actor
    cookie = SimpleCookie(call.request.headers["Cookie"] or "").get("user_session")
    return call.world.account(call.query.get("login") or (cookie.value if cookie else ""))


@route("POST /settings/apps/new", ANYONE)
@route("POST /organizations/{org}/settings/apps/new", ANYONE)
def register_app(call: Call) -> Reply:
    world = call.world
    person = _visitor(call) or found(world.account("admin"))
    owner = found(world.account(call.params["org"])) if "org" in call.params else person
    try:
        manifest = dict(json.loads(call.form.get("manifest", "")))
    except (ValueError, TypeError):
        raise Refusal(422, "Invalid GitHub App configuration: the manifest is not JSON") from None
    if problems := _manifest_problems(manifest):
        raise Refusal(422, f"Invalid GitHub App configuration: {'; '.join(problems)}")
    # Names are unique across GitHub, so whoever registers a taken one has to alter it.
    slug = re.sub(r"[^a-z0-9]+", "-", manifest.get("name", "app").lower()).strip("-")
    slug += f"-{len(world.apps)}" if slug in world.apps else ""
    permissions = {"metadata": "read", **manifest.get("default_permissions", {})}
    app = world.add_app(max(a.id for a in world.apps.values()) + 1, slug, owner, permissions)
    hook = manifest.get("hook_attributes", {})
    app.events, app.callback_urls = (
        manifest.get("default_events", []),
        manifest.get("callback_urls", []),
    )
    app.webhook_url = hook.get("url", "") if hook.get("active", True) else ""
    code = call.world.issue_code(app, MANIFEST_CODE_SECONDS)
    redirect_url = manifest.get("redirect_url", f"{world.url}/apps/{slug}")
    return _redirect(redirect_url, code=code, state=call.form.get("state"))


def _manifest_problems(manifest: Json) -> list[str]:
    events, permissions = (
        manifest.get("default_events", []),
        manifest.get("default_permissions", {}),
    )
    problems = [] if manifest.get("url") else ['"url" wasn\'t supplied']
    hook = manifest.get("hook_attributes")
    if (events or hook is not None) and not (hook or {}).get("url"):
        problems.append("Hook url cannot be blank")
    problems += [f"Default events unsupported: {name}" for name in ALWAYS_SENT & set(events)]
    return problems + [
        f"Default events are not supported by permissions: {name}"
        for name in events
        if name in PERMISSION_FOR and PERMISSION_FOR[name] not in permissions
    ]


@route("POST /app-manifests/{code}/conversions", ANYONE)
def convert_manifest(call: Call) -> Json:
    app = call.world.redeem(call.params["code"])
    pem = installations.issue_credentials(found(app if isinstance(app, App) else None))
    return views.app(app) | {
        "pem": pem,
        "client_secret": app.client_secret,
        "webhook_secret": app.webhook_secret if app.webhook_url else None,
    }


@route("GET /apps/{slug}/installations/new", ANYONE)
def installation_page(call: Call) -> Reply:
    app = found(call.world.apps.get(call.params["slug"]))
    button = f"<form method=post><button>Install on {escape(app.owner.login)}</button></form>"
    return _page(f"Install {app.slug}", button)


@route("POST /apps/{slug}/installations/new", ANYONE)
def install(call: Call) -> Reply:
    world = call.world
    app = found(world.apps.get(call.params["slug"]))
    account = found(world.account(call.form.get("account", app.owner.login)))
    installation = installations.install(world, app, account, found(world.account("admin")))
    return _page(f"Installed {app.slug}", f"<p>Installation {installation.id}</p>")


def _client(call: Call) -> App:
    return first(
        app for app in call.world.apps.values() if app.client_id == call.form.get("client_id")
    )


@route("GET /login/oauth/authorize", ANYONE)
def authorise(call: Call) -> Reply:
    app, person = _client(call), _visitor(call)
    target = call.query.get("redirect_uri") or first(app.callback_urls)
    if not any(
        target == url or (url[-1] == "/" and target.startswith(url)) for url in app.callback_urls
    ):
        raise Refusal(400, "The redirect_uri is not associated with this application.")
    if person is None:
        logins = [a.login for a in call.world.accounts.values() if a.type == "User"]
        links = (
            f'<li><a href="?{escape(urlencode(call.query | {"login": login}))}">{escape(login)}</a>'
            for login in logins
        )
        return _page("Sign in to the simulated GitHub", f"<ul>{''.join(links)}</ul>")
    code = call.world.issue_code(
        (app, person, target, call.query.get("code_challenge")), SIGN_IN_CODE_SECONDS
    )
    return _redirect(target, code=code, state=call.query.get("state"))


def _challenge(verifier: str) -> str:
    digest = hashlib.sha256(verifier.encode()).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


@route("POST /login/oauth/access_token", ANYONE)
def exchange_code(call: Call) -> Reply:
    """GitHub answers 200 even to a failure, and as a form unless JSON is asked for."""
    app, form = _client(call), call.form
    granted = call.world.redeem(form.get("code", ""))
    answer: Json
    if form.get("client_secret") != app.client_secret:
        answer = {"error": "incorrect_client_credentials"}
    elif not isinstance(granted, tuple) or granted[0] is not app:
        answer = {"error": "bad_verification_code"}
    elif form.get("redirect_uri", granted[2]) != granted[2]:
        answer = {"error": "redirect_uri_mismatch"}
    elif granted[3] not in (None, _challenge(form.get("code_verifier", ""))):
        answer = {"error": "invalid_grant"}
    else:
        expires = time.time() + USER_TOKEN_SECONDS
        token = call.world.add_token("ghu_", granted[1], signed_in_to=app, expires=expires)
        answer = {"access_token": token.text, "token_type": "bearer", "scope": ""}
        answer["expires_in"] = USER_TOKEN_SECONDS
    if "json" in (call.request.headers["Accept"] or ""):
        return Reply(200, answer)
    return Reply(
        200, urlencode(answer).encode(), {"Content-Type": "application/x-www-form-urlencoded"}
    )
