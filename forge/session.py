"""Calls made as one principal, the App or an installation, within GitHub's limits for it."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from forge.cache import SizedCache
from forge.connection import SECONDARY_LIMIT_SECONDS, Connection, Reply
from forge.errors import (
    Forbidden,
    GitHubError,
    NotFound,
    PartialReply,
    RateLimited,
    Unavailable,
    Unprocessable,
)
from forge.pacing import Pacing
from forge.usage import Usage

PAGE_SIZE = 100
READ_RETRY_SECONDS = (0.25, 1.0)
ETAG_CACHE_BYTES = 16 * 1024 * 1024

Mint = Callable[[], tuple[str, float]]
"""Gives a new token and the seconds for which to use it."""

_replies: SizedCache[Reply] = SizedCache(ETAG_CACHE_BYTES)


def segment(value: str | int) -> str:
    """A value as one part of a path, whatever it holds."""
    text = quote(str(value), safe="", errors="surrogateescape")
    return text.replace(".", "%2E") if text in {".", ".."} else text


class Session:
    def __init__(
        self, connection: Connection, mint: Mint, write_interval: float, usage: Usage
    ) -> None:
        self._connection = connection
        self._mint = mint
        self.pacing = Pacing(write_interval)
        self.usage = usage
        self._cache_key = object()
        self._token, self._token_until = "", 0.0
        self._token_lock = threading.Lock()
        self._limited_until = 0.0
        self.remaining: int | None = None
        self.lacks_stacks_until: dict[str, float] = {}

    def token(self) -> str:
        with self._token_lock:
            # The wall clock, since the monotonic one stops while a laptop sleeps.
            if time.time() >= self._token_until:
                self._token, seconds = self._mint()
                self._token_until = time.time() + seconds
            return self._token

    def get(self, path: str, **params: object) -> Any:
        return _json(self._get(_url(path, params)))

    def items(self, path: str, key: str | None = None, /, **params: object) -> Iterator[Any]:
        """A list, page by page as it is consumed. `key` names it where an object wraps it."""
        url: str | None = _url(path, {"per_page": PAGE_SIZE, **params})
        while url:
            reply = self._get(url)
            page = _json(reply)[key] if key else _json(reply)
            if len(page) >= PAGE_SIZE and not reply.next_page:
                # An ETag covers the body alone, so a 304 would hide a page that is added later.
                _replies.put((self._cache_key, url), replace(reply, content=b""))
            yield from page
            url = reply.next_page and f"{path}?{reply.next_page}"

    def tail(self, path: str, size: int) -> bytes:
        return self._read("GET", path, {}, tail=size).content

    def ask(self, path: str, body: Any = None) -> Any:
        """A POST that is harmless to repeat, and so is treated as a read."""
        return _json(self._read("POST", path, {}, body))

    def graphql(self, query: str, **variables: object) -> Any:
        # Enterprise Server has /api/graphql beside /api/v3.
        url = str(self._connection.config.base_url).rstrip("/").removesuffix("/v3") + "/graphql"
        answer = self.ask(url, {"query": query, "variables": variables})
        for error in answer.get("errors") or ():
            if error.get("type") in {"RATE_LIMITED", "RATE_LIMIT"}:
                raise RateLimited(SECONDARY_LIMIT_SECONDS)
            known = {"NOT_FOUND": (NotFound, 404), "FORBIDDEN": (Forbidden, 403)}
            known["UNPROCESSABLE"] = (Unprocessable, 422)
            # A query that the schema refuses is not run, and so has no data at all.
            otherwise = (PartialReply, 0) if "data" in answer else (Unprocessable, 422)
            kind, status = known.get(error.get("type"), otherwise)
            raise kind(status, error["message"], "POST /graphql")
        return answer["data"]

    def write(self, method: str, path: str, body: Any = None) -> Any:
        """Sent once, in its turn."""
        self._refuse_while_limited()
        self.pacing.wait()
        return self.write_now(method, path, body)

    def write_now(self, method: str, path: str, body: Any) -> Any:
        """For a caller that holds the turn."""
        return _json(self._send(method, path, {}, body))

    def _get(self, url: str) -> Reply:
        known = _replies.get((self._cache_key, url))
        headers = {"If-None-Match": known.headers["ETag"]} if known and known.content else {}
        reply = self._read("GET", url, headers)
        if known and reply.status == 304:
            return known
        if "ETag" in reply.headers:
            _replies.put((self._cache_key, url), reply, len(reply.content) + 4096)
        return reply

    def _read(
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        body: Any = None,
        tail: int | None = None,
    ) -> Reply:
        self.token()  # Minting has retries of its own, which would multiply with these.
        for pause in READ_RETRY_SECONDS:
            try:
                return self._send(method, url, headers, body, tail)
            except Unavailable:
                time.sleep(pause)
        return self._send(method, url, headers, body, tail)

    def _send(
        self, method: str, url: str, headers: dict[str, str], body: Any, tail: int | None = None
    ) -> Reply:
        def attempt(token: str) -> Reply:
            signed = {**headers, "Authorization": f"Bearer {token}"}
            self.usage.note(is_write=method != "GET" and not url.endswith("/graphql"))
            try:
                reply = self._connection.exchange(method, url, signed, body, tail)
            except RateLimited as limit:
                self._limited_until = time.time() + limit.retry_after
                raise
            self._note_allowance(reply)
            self.usage.note_allowance(reply.headers)
            return reply

        self._refuse_while_limited()
        token = self.token()
        try:
            return attempt(token)
        except GitHubError as error:
            if error.status != 401:
                raise
        # A request that was not authenticated did nothing, so even a write may go again.
        with self._token_lock:
            if self._token == token:
                self._token_until = 0
        return attempt(self.token())

    def _refuse_while_limited(self) -> None:
        if (wait := self._limited_until - time.time()) > 0:
            raise RateLimited(wait)

    def _note_allowance(self, reply: Reply) -> None:
        headers = reply.headers
        if "X-RateLimit-Remaining" in headers and headers.get("X-RateLimit-Resource") != "graphql":
            self.remaining = int(headers["X-RateLimit-Remaining"])
            if self.remaining == 0:
                self._limited_until = float(headers.get("X-RateLimit-Reset", 0))


def _url(path: str, params: dict[str, object]) -> str:
    values = {
        name: f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        if isinstance(value, datetime)
        else value
        for name, value in params.items()
        if value is not None
    }
    return f"{path}?{urlencode(values, errors='surrogateescape')}" if values else path


def _json(reply: Reply) -> Any:
    try:
        return json.loads(reply.content) if reply.content else None
    except ValueError:
        raise Unavailable(0, "the answer is not JSON; is the API's address right?") from None
