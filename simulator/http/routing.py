"""The table of routes, and what a route's function is given."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlencode

from simulator.http.host import Host
from simulator.http.messages import Reply, Request
from simulator.state.accounts import Account, App, Token, at_least
from simulator.state.refusals import Json, Refusal, not_found
from simulator.state.repos import Issue, Pull, Repo
from simulator.state.world import Event, World

T = TypeVar("T")
DEFAULT_PAGE = 30
LARGEST_PAGE = 100
# What a route needs, where that is not an App permission.
ANYONE, JWT, PERSON = "anyone", "jwt", "person"
PLACEHOLDERS = {"#": r"\d+", "*": ".*", "": "[^/]+"}
REQUIRED: Any = object()


def found(value: T | None) -> T:
    if value is None:
        raise not_found()
    return value


def first(candidates: Iterable[T]) -> T:
    return found(next(iter(candidates), None))


@dataclass
class Call:
    host: Host
    request: Request
    params: dict[str, str]
    caller: Token | App | None
    in_repo: Repo | None

    @property
    def world(self) -> World:
        return self.host.world

    @property
    def query(self) -> dict[str, str]:
        return self.request.query

    @property
    def repo(self) -> Repo:
        return found(self.in_repo)

    @property
    def token(self) -> Token:
        if not isinstance(self.caller, Token):
            raise Refusal(401, "Requires authentication")
        return self.caller

    @property
    def actor(self) -> Account:
        return self.token.actor

    @property
    def app(self) -> App:
        if not isinstance(self.caller, App):
            raise Refusal(401, "A JSON web token could not be decoded")
        return self.caller

    @property
    def id(self) -> int:
        return int(self.params["id"])

    @property
    def issue(self) -> Issue:
        number = int(self.params["number"])
        if number in self.repo.deleted_issues:
            raise Refusal(410, "This issue was deleted")
        return found(self.repo.issues.get(number))

    @property
    def pull(self) -> Pull:
        return found(self.issue if isinstance(self.issue, Pull) else None)

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.request.body or b"{}")
        except ValueError:
            raise Refusal(400, "Problems parsing JSON") from None

    @property
    def body(self) -> Json:
        if not isinstance(self.json, dict | None):
            raise Refusal(422, "Invalid request.\n\nThe body is not an object.")
        return self.json or {}

    @property
    def form(self) -> Json:
        if self.request.headers.get_content_type() == "application/json":
            return self.query | self.body
        return self.query | dict(parse_qsl(self.request.body.decode()))

    def field(self, name: str, kind: type[T], default: Any = REQUIRED) -> T:
        return field(self.body, name, kind, default)

    def choice(self, name: str, choices: Iterable[str], default: Any = REQUIRED) -> str:
        value = self.field(name, str, default)
        if value != default and value not in choices:
            raise Refusal(422, f"Invalid request.\n\n{value} is not a member of {list(choices)}.")
        return value

    def has_role(self, role: str) -> bool:
        """An App has passed the route's own check of its permissions already."""
        return self.token.app is not None or at_least(self.repo.role_of(self.actor), role)

    def commit(self, name: str) -> str:
        if sha := self.repo.resolve(name):
            return sha
        raise Refusal(422, f"No commit found for SHA: {name}")

    def announce(
        self, name: str, action: str | None, subject: Any = None, /, **payload: Any
    ) -> None:
        self.world.announce(Event(name, action, self.repo, self.actor, payload, subject))

    @property
    def page_size(self) -> int:
        return min(self._count("per_page", DEFAULT_PAGE), LARGEST_PAGE)

    def link(self, relation: str, **query: Any) -> str:
        url = f"{self.world.url}{self.request.path}?{urlencode(self.query | query)}"
        return f'<{url}>; rel="{relation}"'

    def page(self, items: Sequence[T], show: Callable[[T], Any], key: str | None = None) -> Reply:
        size, number = self.page_size, self._count("page", 1)
        last = max(1, -(-len(items) // size))
        pages = {"prev": number - 1, "first": 1} if number > 1 else {}
        pages |= {"next": number + 1, "last": last} if number < last else {}
        links = ", ".join(self.link(relation, page=page) for relation, page in pages.items())
        shown = [show(item) for item in items[(number - 1) * size : number * size]]
        body = {"total_count": len(items), key: shown} if key else shown
        return Reply(200, body, {"Link": links} if links else {})

    def _count(self, name: str, default: int) -> int:
        given = self.query.get(name, "")
        return int(given) if given.isdecimal() and int(given) else default


def field(body: Any, name: str, kind: type[T], default: Any = REQUIRED) -> T:
    if not isinstance(body, dict):
        raise Refusal(422, f'Invalid request.\n\nAn object with "{name}" was expected.')
    value = body.get(name)
    if value is None and default is not REQUIRED:
        return default  # type: ignore[no-any-return]
    if value is None:
        raise Refusal(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
    if not isinstance(value, kind):
        raise Refusal(422, f"Invalid request.\n\nFor 'properties/{name}', the type is wrong.")
    return value


Function = Callable[[Call], Any]


@dataclass(frozen=True)
class Route:
    pattern: re.Pattern[str]
    needs: str
    role: str | None
    function: Function


ROUTES: dict[str, list[Route]] = {}


def route(
    address: str, needs: str = "metadata:read", role: str | None = None
) -> Callable[[Function], Function]:
    """Registers `METHOD /path`. `~` is /repos/OWNER/NAME; {#x} takes digits, and {*x} slashes."""
    method, path = address.split()
    pattern = re.sub(
        r"\{([#*]?)(\w+)\}", lambda match: f"(?P<{match[2]}>{PLACEHOLDERS[match[1]]})", path
    )

    def register(function: Function) -> Function:
        ROUTES.setdefault(method, []).append(Route(re.compile(pattern), needs, role, function))
        return function

    return register


def find_route(method: str, path: str) -> tuple[Route, dict[str, str]]:
    for candidate in ROUTES.get(method, []):
        if match := candidate.pattern.fullmatch(path):
            return candidate, {name: unquote(value) for name, value in match.groupdict().items()}
    raise not_found()
