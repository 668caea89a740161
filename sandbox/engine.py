"""The connection to Docker, made when it is first needed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from docker import APIClient
from docker.context import ContextAPI
from docker.errors import APIError, DockerException, NotFound
from docker.utils import kwargs_from_env
from requests import RequestException
from urllib3.exceptions import HTTPError

from sandbox.errors import EngineDown, Unfit

ANSWER_SECONDS = 120
# The client keeps a pool for each URL, and closes the oldest even if a thread is about to use it.
ADDRESSES = 100
# Docker only warns when the kernel cannot apply a limit.
_NEEDED = {"MemoryLimit": "memory", "PidsLimit": "processes", "CpuCfsQuota": "CPU"}


class _Client(APIClient):
    def merge_environment_settings(self, *args: Any) -> Any:
        """REQUESTS_CA_BUNDLE would otherwise take the place of the engine's own authority."""
        settings = super().merge_environment_settings(*args)
        return settings | {"verify": self.verify} if isinstance(self.verify, str) else settings


class Engine:
    """`runtime` is the one that runs its containers, if not the engine's default."""

    def __init__(self, runtime: str | None = None) -> None:
        self.runtime = runtime
        # Until it has failed to mount one, as a rootless engine does.
        self.has_overlays = True

    @cached_property
    def api(self) -> APIClient:
        with engine_errors():
            # As the `docker` command finds it.
            is_named = os.getenv("DOCKER_HOST")
            where = kwargs_from_env() if is_named else ContextAPI.kwargs_from_context()
            return _Client(version="auto", timeout=ANSWER_SECONDS, num_pools=ADDRESSES, **where)

    @cached_property
    def _info(self) -> dict[str, Any]:
        with engine_errors():
            return dict(self.api.info())

    @cached_property
    def cpus(self) -> int:
        """How many the engine has. Raises Unfit if it cannot hold a container to its limits."""
        info = self._info
        if lacking := [name for key, name in _NEEDED.items() if not info.get(key)]:
            del self._info
            raise Unfit(
                f"This Docker engine cannot limit {' or '.join(lacking)}. The operator must turn"
                " on these cgroup controllers; `docker info` shows the warnings."
            )
        if self.runtime and self.runtime not in info["Runtimes"]:
            del self._info
            raise Unfit(
                f"This Docker engine has no runtime named {self.runtime}. The operator must"
                f" register it, or set FOUREYES_RUNTIME to one of: {', '.join(info['Runtimes'])}."
            )
        return int(info["NCPU"])

    @property
    def is_podman(self) -> bool:
        return "BuildahVersion" in self._info

    @property
    def is_gvisor(self) -> bool:
        name = self.runtime or self._info["DefaultRuntime"]
        return "runsc" in f"{name} {self._info['Runtimes'].get(name)}"

    def has_network(self, name: str) -> bool:
        with engine_errors():
            try:
                self.api.inspect_network(name)
            except NotFound:
                return False
        return True

    def version(self) -> str:
        with engine_errors():
            return str(self.api.version()["Version"])


@contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise EngineDown(f"Docker failed: {error.explanation}") from error
    except (DockerException, RequestException, HTTPError, ConnectionError) as error:
        raise EngineDown(
            "Docker does not answer. Check that its engine runs, and that DOCKER_HOST names it."
        ) from error
