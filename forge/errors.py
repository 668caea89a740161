"""The ways in which a call to GitHub fails. Each has its own remedy."""

from typing import Any


class GitHubError(Exception):
    """`message` is GitHub's own. `request` names the method and path."""

    def __init__(self, status: int, message: str, request: str = "", body: Any = None) -> None:
        super().__init__(status, message, request)
        self.status = status
        self.message = message
        self.request = request
        self.body = body

    def __str__(self) -> str:
        answer = f"{self.status} {self.message}" if self.status else self.message
        return f"{self.request}: {answer}" if self.request else answer


class NotFound(GitHubError):
    """404 or 410: it is gone, or the App may not see it."""


class Forbidden(GitHubError):
    """403, other than a rate limit."""


class Uninstalled(GitHubError):
    """The installation is deleted or suspended. This says nothing of what was asked for."""


class NotAllowed(GitHubError):
    """405: the pull request cannot be merged as things stand."""


class Conflict(GitHubError):
    """409: a head is not the one that was named."""


class Unprocessable(GitHubError):
    """422."""


class Unavailable(GitHubError):
    """A 5xx, or no usable answer (status 0). A write may have happened: look before repeating."""


class PartialReply(Unavailable):
    """GraphQL gave up on some of a query, as it does on one that takes too long."""


class RateLimited(GitHubError):
    """Nothing happened. Try again in `retry_after` seconds."""

    def __init__(self, retry_after: float) -> None:
        super().__init__(429, f"rate limited for another {retry_after:.0f} s")
        self.args = (retry_after,)
        self.retry_after = retry_after


def error_for(status: int, body: Any, request: str) -> GitHubError:
    by_status: dict[int, type[GitHubError]] = {
        403: Forbidden,
        404: NotFound,
        405: NotAllowed,
        409: Conflict,
        410: NotFound,
        422: Unprocessable,
    }
    fields = body if isinstance(body, dict) else {}
    details = [
        error.get("message") or f"{error.get('field')}: {error.get('code')}"
        if isinstance(error, dict)
        else str(error)
        for error in fields.get("errors") or ()
    ]
    message = "; ".join([str(fields.get("message", "no reason given")), *details])
    kind = Unavailable if status >= 500 else by_status.get(status, GitHubError)
    return kind(status, message, request, body)
