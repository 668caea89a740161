"""A database or broker beside a workspace, with which it shares only the loopback interface."""

import shlex
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from docker.errors import APIError

from policies.config.budget import Limits
from policies.config.model import Service
from sandbox.errors import Unfit
from sandbox.hardened import Container, ContainerSpec
from sandbox.images import Image

READY_SECONDS = 120
PAUSE_SECONDS = 0.1
# A `ready` that hangs is ended after this, where the image has `timeout`.
PROBE_SECONDS = 10
LOG_BYTES = 3000
_LOG = "/tmp/.foureyes-service.log"
# Like a workspace's keeper, it ends when the App closes its input.
_SCRIPT = f"""
echo started
("$@" </dev/null >{_LOG} 2>&1; echo ended) &
while read -r _; do :; done
"""


@dataclass(frozen=True)
class ServiceSpec:
    name: str
    image: Image
    service: Service

    def container(
        self, name: str, labels: Mapping[str, str], limits: Limits, network: str
    ) -> ContainerSpec:
        command = shlex.split(self.service.command) if self.service.command else self.image.command
        sizes = (limits.cpus, limits.memory, limits.processes, limits.disk)
        return ContainerSpec(
            name,
            self.image,
            labels,
            _SCRIPT,
            *sizes,
            network=network,
            arguments=(*self.image.entrypoint, *command),
            service_env=self.service.env,
        )


def wait_until_ready(spec: ServiceSpec, container: Container, poll: Callable[[], None]) -> None:
    """Raises Unfit, since no Builder could mend it."""
    ready, deadline = spec.service.ready, time.monotonic() + READY_SECONDS
    probe = shlex.join(["sh", "-c", ready or ""])
    probe = (
        f"if command -v timeout >/dev/null; then timeout {PROBE_SECONDS} {probe}; else {probe}; fi"
    )
    while ready:
        code, said = _run(container, probe)
        if code == 0:
            return
        poll()
        has_ended = container.hear(PAUSE_SECONDS) is not None
        if has_ended or time.monotonic() > deadline:
            how = (
                "ended before it was ready" if has_ended else f"was not ready in {READY_SECONDS} s"
            )
            raise Unfit(
                f"The service {spec.name} {how}. Check its `image`, `env`, `command` and `ready` in"
                " the policy, and that its share of the budget's `memory` is enough.\n"
                f"$ {ready}\n{said}\nIts log:\n{_run(container, f'tail -c {LOG_BYTES} {_LOG}')[1]}"
            )


def _run(container: Container, command: str) -> tuple[int | None, str]:
    try:
        return container.run(command)
    except APIError:
        container.state()  # raises if it is Docker that ended
        return None, ""
