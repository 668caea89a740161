"""Calling the simulated GitHub as one of its users."""

import base64
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import httpx

from simulator import GitHub

REQUEST_SECONDS = 120


class ApiError(Exception):
    def __init__(self, response: httpx.Response) -> None:
        request = response.request
        super().__init__(
            f"{request.method} {request.url.path}: {response.status_code} {response.text}"
        )
        self.status = response.status_code


class Client:
    def __init__(self, github: GitHub, settle: Callable[[], object]) -> None:
        self.github = github
        self._settle = settle
        self._pauses = ContextVar("unsettled", default=False)
        # Not loading certificates saves time, and this speaks only plain HTTP on loopback.
        self._http = httpx.Client(
            base_url=github.url,
            trust_env=False,
            verify=False,
            follow_redirects=True,
            timeout=REQUEST_SECONDS,
        )

    def close(self) -> None:
        self._http.close()

    def settle(self) -> None:
        if not self._pauses.get() and not self.github.is_calling_back:
            self._settle()

    @contextmanager
    def unsettled(self, settle: bool = True) -> Iterator[None]:
        """Actions inside the block do not wait. Its end does, unless told not to."""
        before = self._pauses.set(True)
        try:
            yield
        finally:
            self._pauses.reset(before)
        if settle:
            self.settle()

    def request(
        self, method: str, path: str, json: Any = None, by: str = "admin"
    ) -> httpx.Response:
        """Neither raises nor waits."""
        headers = {"Authorization": f"Bearer {self.github.tokens[by]}"}
        return self._http.request(method, path, json=json, headers=headers)

    def api(self, method: str, path: str, json: Any = None, by: str = "admin") -> Any:
        response = self.request(method, path, json, by)
        if response.is_error:
            raise ApiError(response)
        if method != "GET":
            self.settle()
        return response.json() if response.content else None

    def items(self, path: str, key: str | None = None) -> list[Any]:
        """Every page of a list."""
        found = []
        url: str | None = f"{path}{'&' if '?' in path else '?'}per_page=100"
        while url:
            response = self.request("GET", url)
            if response.is_error:
                raise ApiError(response)
            found += response.json()[key] if key else response.json()
            url = response.links.get("next", {}).get("url")
        return found

    def git(self, directory: Path, *args: str, by: str = "admin") -> str:
        """Runs git with the user's name and token, and none of this machine's configuration."""
        secret = base64.b64encode(f"{by}:{self.github.tokens[by]}".encode()).decode()
        config = {
            f"http.{self.github.url}.extraHeader": f"Authorization: Basic {secret}",
            "user.name": by,
            "user.email": f"{by}@example.com",
        }
        env = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CONFIG_COUNT": str(len(config)),
        }
        for number, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        done = subprocess.run(
            ["git", *args], cwd=directory, env=env, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            raise GitFailed(f"git {' '.join(args)}: {done.stderr}")
        if args[0] == "push":
            self.settle()
        return done.stdout.strip()


class GitFailed(Exception):
    pass
