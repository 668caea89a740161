"""The App itself: installations, tokens and its log of deliveries."""

import secrets
import time
from dataclasses import replace

from simulator.http.messages import Reply
from simulator.http.routing import ANYONE, JWT, Call, first, found, route
from simulator.http.webhooks import Delivery
from simulator.state.accounts import LEVELS, Installation, Token
from simulator.state.refusals import Json, Refusal
from simulator.state.world import timestamp
from simulator.views import accounts as views
from simulator.views.repos import repository

TOKEN_SECONDS = 3600


def _installations(call: Call) -> list[Installation]:
    return [one for one in call.world.installations.values() if one.app is call.app]


@route("GET /app", JWT)
def get_app(call: Call) -> Json:
    return views.app(call.app) | {"installations_count": len(_installations(call))}


@route("GET /apps/{slug}", ANYONE)
def get_app_by_slug(call: Call) -> Json:
    return views.app(found(call.world.apps.get(call.params["slug"])))


@route("GET /app/installations", JWT)
def list_installations(call: Call) -> Reply:
    return call.page(_installations(call), views.installation)


@route("GET /app/installations/{#id}", JWT)
def get_installation(call: Call) -> Json:
    return views.installation(first(i for i in _installations(call) if i.id == call.id))


@route("GET ~/installation", JWT)
def get_repo_installation(call: Call) -> Json:
    return views.installation(first(i for i in _installations(call) if call.repo.id in i.repo_ids))


@route("GET /(?:orgs|users)/{login}/installation", JWT)
def get_account_installation(call: Call) -> Json:
    account = found(call.world.account(call.params["login"]))
    return views.installation(found(call.world.installation_of(call.app, account)))


@route("POST /app/installations/{#id}/access_tokens", JWT)
def create_token(call: Call) -> Json:
    installation = first(one for one in _installations(call) if one.id == call.id)
    if installation.suspended_at:
        raise Refusal(403, "This installation has been suspended")
    # The long form with dots, which breaks clients that expect 40 letters.
    text = f"ghs_{call.app.id}_" + ".".join(secrets.token_urlsafe(128) for _ in range(3))
    whole = Token(text, call.app.bot, installation, expires=int(time.time()) + TOKEN_SECONDS)
    permissions = call.field("permissions", dict, None) or dict(installation.permissions)
    if not all(lvl in LEVELS and whole.grants(name, lvl) for name, lvl in permissions.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    by_name = {call.world.repos[id].name: id for id in installation.repo_ids}
    ids = {by_name.get(name, 0) for name in call.field("repositories", list, [])}
    ids.update(call.field("repository_ids", list, []))
    if not ids <= installation.repo_ids:
        raise Refusal(
            422,
            "There is at least one repository that does not exist or is not accessible to the "
            "parent installation.",
        )
    call.world.tokens[text] = replace(whole, permissions=permissions, repo_ids=ids or None)
    return {
        "token": text,
        "expires_at": timestamp(whole.expires),
        "permissions": permissions,
        "repository_selection": "selected",
    } | ({"repositories": [repository(call.world.repos[id]) for id in ids]} if ids else {})


@route("DELETE /installation/token")
def revoke_token(call: Call) -> None:
    found(call.token.installation)
    del call.world.tokens[call.token.text]


@route("GET /installation/repositories")
def list_repositories(call: Call) -> Reply:
    if call.token.installation is None:
        raise Refusal(403, "You must authenticate with an installation access token.")
    repos = [repo for repo in call.world.repos.values() if call.token.covers(repo.id)]
    return call.page(repos, repository, "repositories")


@route("GET /app/hook/config", JWT)
def get_hook(call: Call) -> Json:
    hidden = {"secret": "********", "insecure_ssl": "0"}
    return {"url": found(call.app.webhook_url or None), "content_type": "json", **hidden}


def _succeeded(delivery: Delivery) -> bool:
    return 200 <= delivery.status_code < 300


def _delivery(delivery: Delivery) -> Json:
    code = delivery.status_code
    failure = f"Invalid HTTP Response: {code}" if code else "failed to connect to host"
    return {
        "id": delivery.id,
        "guid": delivery.guid,
        "delivered_at": delivery.delivered_at,
        "redelivery": delivery.redelivery,
        "duration": delivery.duration,
        "status": "OK" if _succeeded(delivery) else failure,
        "status_code": code,
        "event": delivery.event,
        "action": delivery.action,
        "installation_id": delivery.installation_id,
        "repository_id": delivery.repo_id,
    }


@route("GET /app/hook/deliveries", JWT)
def list_deliveries(call: Call) -> Reply:
    cursor, status = call.query.get("cursor", "").removeprefix("v1_"), call.query.get("status")
    listed = [
        delivery
        for delivery in reversed(call.host.webhooks.log)
        if delivery.app is call.app
        and (not cursor.isdecimal() or delivery.id < int(cursor))
        and status in (None, "success" if _succeeded(delivery) else "failure")
    ]
    page = listed[: call.page_size]
    more = {"Link": call.link("next", cursor=f"v1_{page[-1].id}")} if page != listed else {}
    return Reply(200, [_delivery(delivery) for delivery in page], more)


def _asked_for(call: Call) -> Delivery:
    return first(
        d for d in reversed(call.host.webhooks.log) if (d.id, d.app) == (call.id, call.app)
    )


@route("GET /app/hook/deliveries/{#id}", JWT)
def get_delivery(call: Call) -> Json:
    delivery = _asked_for(call)
    headers = {"X-GitHub-Event": delivery.event, "X-GitHub-Delivery": delivery.guid}
    return _delivery(delivery) | {
        "request": {"headers": headers, "payload": delivery.payload},
        "response": {"headers": {}, "payload": ""},
    }


@route("POST /app/hook/deliveries/{#id}/attempts", JWT)
def redeliver(call: Call) -> Reply:
    call.host.webhooks.redeliver(_asked_for(call))
    return Reply(202, {})


@route("GET /rate_limit", ANYONE)
def get_rate_limit(call: Call) -> Json:
    meter = call.caller.installation if isinstance(call.caller, Token) else None
    limit = call.world.requests_per_hour
    used = min(meter.requests_used.get("core", 0), limit) if meter else 0
    reset = int(meter.window_ends - call.world.seconds_ahead if meter else time.time())
    core = {"limit": limit, "used": used, "remaining": limit - used, "reset": reset}
    return {"resources": {"core": core, "search": core}, "rate": core}
