"""From a request to its route: credentials, faults, limits, redirects and ETags."""

import hashlib
import json
import re
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlencode

from simulator.http import credentials, faults, git_transport, lfs, limits
from simulator.http.host import Host, Logged
from simulator.http.messages import Hangup, Reply, Request
from simulator.http.routing import ANYONE, JWT, PERSON, Call, find_route, found
from simulator.state.accounts import App, Token
from simulator.state.refusals import Refusal, not_found
from simulator.state.repos import Repo
from simulator.state.world import World

ENTERPRISE_PREFIX = re.compile(r"^/api/v3(?=/)|^/api(?=/graphql$)")
REPO_PATH = re.compile(r"/(?:repos/(?P<name>[^/]+/[^/]+)|repositories/(?P<id>\d+))(?P<rest>/.*|)")
GIT_PATH = re.compile(
    r"/(?P<name>[^/]+/[^/]+?)(\.git)?/(info/refs|git-(upload|receive)-pack|info/lfs/objects/\w+)"
)
# The keys that each version of the API no longer sends.
VERSIONS = {"2022-11-28": (), "2026-03-10": ("merge_commit_sha", "assignee")}


def answer(host: Host, request: Request) -> Reply:
    world = host.world
    request = replace(request, path=ENTERPRISE_PREFIX.sub("", request.path))
    is_git = GIT_PATH.fullmatch(request.path)
    named = is_git or REPO_PATH.fullmatch(request.path)
    repo = None
    if named and named["name"]:
        repo = world.repo_names.get(named["name"].lower())
    elif named:
        repo = world.repos.get(int(named["id"]))
    elif request.path == "/graphql":
        repo = _asked_about(world, request)
    watched, status = _is_watched(world, request), 0
    try:
        reply = _attempt(host, request, repo, named, watched)
        status = reply.status
    finally:
        if watched and not is_git:
            repo_id = repo.id if repo else None
            host.requests.append(Logged(request.method, request.path, status, repo_id, time.time()))
    return reply


def _attempt(
    host: Host,
    request: Request,
    repo: Repo | None,
    named: re.Match[str] | None,
    watched: bool,
) -> Reply:
    world, is_git = host.world, named is not None and named.re is GIT_PATH
    try:
        with world.lock:
            secret = credentials.presented(request)
            caller = credentials.identify(world, secret) if secret else None
            striking = [f for f in host.faults if watched and f.matches(request, repo)]
        if early := _strike(world, [fault for fault in striking if not fault.after]):
            return early
        if is_git:
            serve = lfs.serve if lfs.FOLDER in request.path else git_transport.serve
            reply = serve(world, request, caller, repo)
        else:
            reply = _rest(host, request, caller, repo if named else None, named)
        return _strike(world, [fault for fault in striking if fault.after]) or reply
    except Refusal as refusal:
        if is_git:
            return git_transport.refusal(refusal)
        return Reply(refusal.status, refusal.body, refusal.headers)
    except Hangup:
        raise
    except Exception:
        host.crashes.append(f"{request.method} {request.path}\n{traceback.format_exc()}")
        return faults.error(500, "The simulator has a bug")


def _asked_about(world: World, request: Request) -> Repo | None:
    """The repository that a query's variables name, so that its switches and its log apply."""
    with suppress(ValueError, KeyError, TypeError):
        given = json.loads(request.body)["variables"]
        return world.repo_names.get(f"{given['owner']}/{given['name']}".lower())
    return None


def _is_watched(world: World, request: Request) -> bool:
    """Whether the request is from an App that holds a key, rather than from a person or CI."""
    secret = credentials.presented(request)
    token = world.tokens.get(secret or "")
    if token and token.app:
        return token.app.public_key is not None
    return secret is not None and secret.startswith(("eyJ", "ghs_"))


def _strike(world: World, striking: list[faults.Fault]) -> Reply | None:
    for fault in striking:
        with world.lock:
            if fault.times == 0:
                continue
            fault.spend()
        # Outside the lock, so that the effect can itself call GitHub.
        if reply := fault.effect():
            return reply
    return None


def _rest(
    host: Host,
    request: Request,
    caller: Token | App | None,
    repo: Repo | None,
    named: re.Match[str] | None,
) -> Reply:
    world = host.world
    version = request.headers["X-GitHub-Api-Version"] or "2022-11-28"
    if version not in VERSIONS:
        raise Refusal(400, f"Unsupported 'X-GitHub-Api-Version': {version}")
    with world.lock:
        limits.charge_per_minute(world, caller, request)
        allowance = limits.charge(world, caller, request.path)
        try:
            reply = _route(host, request, caller, repo, named)
        except Refusal as refusal:
            reply = Reply(refusal.status, refusal.body, refusal.headers)
        for item in reply.body if isinstance(reply.body, list) else [reply.body]:
            for key in VERSIONS[version] if isinstance(item, dict) else ():
                item.pop(key, None)
        content = reply.encoded()
        if request.method == "GET" and reply.status == 200:
            tag = f'W/"{hashlib.sha256(content).hexdigest()}"'
            reply.headers |= {"ETag": tag, "Cache-Control": "private, max-age=60, s-maxage=60"}
            reply.headers["Vary"] = "Accept, Authorization"
            if request.headers["If-None-Match"] == tag:
                # The tag covers the body alone, so Link can change while a page does not.
                reply = Reply(304, b"", reply.headers)
                allowance = limits.charge(world, caller, request.path, cost=-1)
    reply.headers |= allowance
    return reply


def _route(
    host: Host,
    request: Request,
    caller: Token | App | None,
    repo: Repo | None,
    named: re.Match[str] | None,
) -> Reply:
    route, params = find_route(request.method, f"~{named['rest']}" if named else request.path)
    call = Call(host, request, params, caller, repo)
    token = caller if isinstance(caller, Token) else None
    if route.needs == JWT:
        found(call.app)
    elif isinstance(caller, App) and route.needs != ANYONE:
        raise Refusal(401, "Bad credentials")
    elif named and not credentials.can_see(host.world, token, found(repo)):
        raise not_found()
    if named and named["name"] and named["name"].lower() != call.repo.full_name.lower():
        return _moved(call, named["rest"])
    if route.needs == PERSON and call.token.app:
        raise Refusal(403, "Resource not accessible by integration")
    if ":" in route.needs:
        credentials.authorise(token, repo, route.needs, route.role)
    result = route.function(call)
    if isinstance(result, Reply):
        return result
    if result is None:
        return Reply(204)
    return Reply(201 if request.method == "POST" else 200, result)


def _moved(call: Call, rest: str) -> Reply:
    query = urlencode(call.query)
    url = f"{call.world.url}/repositories/{call.repo.id}{rest}" + (query and f"?{query}")
    status = 301 if call.request.method == "GET" else 307
    return Reply(status, {"message": "Moved Permanently", "url": url}, {"Location": url})
