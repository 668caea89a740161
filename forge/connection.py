"""One HTTP exchange with GitHub, over connections that all threads share."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import httpx
from githubkit import GitHubCore, UnauthAuthStrategy
from githubkit.exception import RateLimitExceeded, RequestError, RequestFailed

from forge.errors import RateLimited, Unavailable, error_for

# Enterprise Server refuses versions that it does not know. We read no field that 2026-03-10 drops.
API_VERSION = "2022-11-28"
TIMEOUT = httpx.Timeout(30, connect=10)
SECONDARY_LIMIT_SECONDS = 60

Observer = Callable[[str, int, float], None]
"""Told each request's method, status (0 for none) and seconds."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    content: bytes
    # The query string of the next page.
    next_page: str | None


class Connection(GitHubCore[UnauthAuthStrategy]):
    """githubkit, without its own retries (they repeat writes) and its unbounded caches."""

    def __init__(self, api_url: str, observer: Observer | None) -> None:
        super().__init__(
            base_url=api_url,
            user_agent="foureyes",
            timeout=TIMEOUT,
            http_cache=False,
            auto_retry=False,
        )
        self._observer = observer
        self._client = self._create_sync_client()

    @contextmanager
    def get_sync_client(self) -> Iterator[httpx.Client]:
        # githubkit keeps its client in a ContextVar, so each thread would connect for each call.
        yield self._client

    def close(self) -> None:
        self._client.close()

    def exchange(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: Any = None,
        tail: int | None = None,
    ) -> Reply:
        """`tail` keeps only that many of the last bytes of a reply that may be huge."""
        headers = {"X-GitHub-Api-Version": API_VERSION, **headers}
        content = None
        if body is not None:
            # File names may hold surrogate escapes, which GitHub's JSON parser refuses.
            content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
            headers["Content-Type"] = "application/json"
        name = f"{method} {url.partition('?')[0]}"
        status, started = 0, time.monotonic()
        try:
            response = self.request(
                method, url, content=content, headers=headers, stream=tail is not None
            ).raw_response
            status = response.status_code
            with closing(response):
                data = response.content if tail is None else _tail(response, tail)
            following = response.links.get("next")
            query = following["url"].partition("?")[2] if following else None
            return Reply(status, response.headers, data, query)
        except RequestFailed as failure:
            status = failure.response.status_code
            raise _translate(failure, name) from None
        except (RequestError, httpx.HTTPError) as failure:
            cause = failure.__cause__ or failure
            raise Unavailable(0, f"no answer ({type(cause).__name__}: {cause})", name) from None
        finally:
            if self._observer:
                self._observer(method, status, time.monotonic() - started)


def _tail(response: httpx.Response, size: int) -> bytes:
    kept = bytearray()
    for chunk in response.iter_bytes():
        kept += chunk
        del kept[:-size]
    return bytes(kept)


def _translate(failure: RequestFailed, name: str) -> Exception:
    response = failure.response.raw_response
    try:
        with closing(response):
            body = json.loads(response.read())
    except (ValueError, httpx.HTTPError):
        body = None
    if isinstance(failure, RateLimitExceeded):
        return RateLimited(max(failure.retry_after.total_seconds(), 1))
    error = error_for(response.status_code, body, name)
    # A secondary limit need not carry any header, and githubkit then misses it.
    if error.status == 429 or (error.status == 403 and "rate limit" in error.message.lower()):
        return RateLimited(SECONDARY_LIMIT_SECONDS)
    needs = response.headers.get("X-Accepted-GitHub-Permissions")
    if needs and "not accessible" in error.message:
        error.message += f" (the App needs {needs})"
    return error
