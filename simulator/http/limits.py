"""GitHub's limits. Only installations are held to them, so people can fill a large world quickly.

https://docs.github.com/rest/using-the-rest-api/rate-limits-for-the-rest-api
"""

import math
import time

from simulator.http.messages import Request
from simulator.state.accounts import App, Installation, Token
from simulator.state.refusals import Refusal
from simulator.state.world import World

MINUTE, HOUR = 60, 3600
POINTS_FOR_A_WRITE = 5
# What is counted, over how many seconds, and the most that is allowed.
SECONDARY = (
    ("rest", MINUTE, 900),
    ("graphql", MINUTE, 2000),
    ("content", MINUTE, 80),
    ("content", HOUR, 500),
)


def charge(world: World, caller: Token | App | None, path: str, cost: int = 1) -> dict[str, str]:
    """The hourly limit. GraphQL has its own, of which each query is taken to cost one point."""
    resource = "graphql" if path == "/graphql" else "core"
    limit, now = world.requests_per_hour, time.time() + world.seconds_ahead
    used, ends = 0, now + HOUR
    if installation := _metered(caller):
        if installation.window_ends <= now:
            installation.requests_used, installation.window_ends = {}, ends
        counts, ends = installation.requests_used, installation.window_ends
        used = counts[resource] = counts.get(resource, 0) + cost * (path != "/rate_limit")
    headers = {
        "X-RateLimit-Limit": str(limit),
        "X-RateLimit-Used": str(min(used, limit)),
        "X-RateLimit-Remaining": str(max(limit - used, 0)),
        "X-RateLimit-Reset": str(int(ends - world.seconds_ahead)),
        "X-RateLimit-Resource": resource,
    }
    if used > limit and path != "/rate_limit":
        world.refused_for_limits += 1
        raise Refusal(403, "API rate limit exceeded for installation.", headers)
    return headers


def charge_per_minute(world: World, caller: Token | App | None, request: Request) -> None:
    """The secondary limits. Every write is taken for new content, a check run's too."""
    installation = _metered(caller)
    if installation is None or not world.has_secondary_limits:
        return
    now, is_graphql = time.time() + world.seconds_ahead, request.path == "/graphql"
    writes = b"mutation" in request.body[:40] if is_graphql else request.method != "GET"
    costs = {"graphql" if is_graphql else "rest": POINTS_FOR_A_WRITE if writes else 1}
    costs |= {"content": 1} if writes else {}
    spent = installation.spent = [one for one in installation.spent if one[0] > now - HOUR]
    for kind, seconds, most in (limit for limit in SECONDARY if limit[0] in costs):
        recent = [(at, cost[kind]) for at, cost in spent if kind in cost and at > now - seconds]
        if sum(points for _, points in recent) + costs[kind] > most:
            world.refused_for_limits += 1
            wait = {"Retry-After": str(math.ceil(recent[0][0] + seconds - now))}
            raise Refusal(403, "You have exceeded a secondary rate limit.", wait)
    spent.append((now, costs))


def _metered(caller: Token | App | None) -> Installation | None:
    installation = caller.installation if isinstance(caller, Token) else None
    return installation if installation and installation.app.public_key else None
