"""Switches that make the App's requests fail in the ways that GitHub's do."""

import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from simulator.http.messages import Hangup, Reply, Request
from simulator.state.refusals import Refusal
from simulator.state.repos import Repo

BASE_MODIFIED = "Base branch was modified. Review and try the merge again."


@dataclass(eq=False)
class Fault:
    method: str
    # Searched for in the path. Git's are /info/refs, /git-upload-pack and /git-receive-pack.
    path: str
    # Gives a reply in place of the real one, or None to let the real one through.
    effect: Callable[[], Reply | None]
    repo: Repo | None = None
    # Whether the request takes effect first.
    after: bool = False
    # How many more times it strikes; None is without end.
    times: int | None = 1
    struck: int = 0

    def matches(self, request: Request, repo: Repo | None) -> bool:
        return (
            self.times != 0
            and self.method in ("*", request.method)
            and self.repo in (None, repo)
            and re.search(self.path, request.path) is not None
        )

    def spend(self) -> None:
        self.struck += 1
        if self.times is not None:
            self.times -= 1

    def clear(self) -> None:
        self.times = 0


def error(status: int, message: str | None = None, headers: dict[str, str] | None = None) -> Reply:
    usual = BASE_MODIFIED if status == 405 else "Server Error"
    return Reply(status, Refusal(status, message or usual).body, headers or {})


def hang(seconds: float) -> None:
    time.sleep(seconds)
    raise Hangup


def rate_limited(seconds: int, secondary: bool) -> Reply:
    if secondary:
        message = "You have exceeded a secondary rate limit. Please wait a few minutes."
        return error(403, message, {"Retry-After": str(seconds)})
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + seconds)}
    return error(403, "API rate limit exceeded for installation.", spent)


def random_502s(seed: int, share: float, repo: Repo | None) -> list[Fault]:
    """Some writes take effect, and then answer 502."""
    dice = random.Random(seed)

    def sometimes() -> Reply | None:
        return error(502) if dice.random() < share else None

    return [
        Fault(method, r"^/repos/|/git-receive-pack$", sometimes, repo, after=True, times=None)
        for method in ("POST", "PUT", "PATCH", "DELETE")
    ]
