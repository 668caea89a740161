"""The connection to Docker, made when it is first needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from docker import APIClient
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


class Engine:
    @cached_property
    def api(self) -> APIClient:
        with engine_errors():
            return APIClient(
                version="auto",
                timeout=ANSWER_SECONDS,
                num_pools=ADDRESSES,
                **kwargs_from_env(),
            )

    @cached_property
    def cpus(self) -> int:
        """How many the engine has. Raises Unfit if it cannot hold a container to its limits."""
        with engine_errors():
            info = self.api.info()
        if lacking := [name for key, name in _NEEDED.items() if not info.get(key)]:
            raise Unfit(
                f"This Docker engine cannot limit {' or '.join(lacking)}. The operator must turn"
                " on these cgroup controllers; `docker info` shows the warnings."
            )
        return int(info["NCPU"])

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
