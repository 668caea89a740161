"""Builds with BuildKit, which only the `docker` command can talk to."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO

from sandbox.errors import Unfit
from sandbox.output import MaskedOutput, Secrets

_NO_COMMAND = (
    "{} needs BuildKit. The operator must install the `docker` command, with its buildx plugin,"
    " where the App runs. Or build the image in CI, and name it as the policy's `image`."
)


@dataclass(frozen=True)
class BuildKit:
    """`secrets` are for `RUN --mount=type=secret`, and so are in no layer."""

    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)

    def build(
        self,
        context: IO[bytes],
        dockerfile: str,
        tag: str,
        labels: Mapping[str, str],
        network: str | None,
    ) -> Iterator[dict[str, str]]:
        """Yields events as the engine's own builder does."""
        if not shutil.which("docker"):
            raise Unfit(_NO_COMMAND.format(dockerfile))
        env = {name: text for name, text in os.environ.items() if not name.startswith("FOUREYES_")}
        options = [f"--file={dockerfile}", f"--tag={tag}", "--progress=plain"]
        # Cache mounts are otherwise shared by all builds, whoever wrote their inputs.
        options.append(f"--build-arg=BUILDKIT_CACHE_MOUNT_NS={tag}")
        options += (f"--label={name}={value}" for name, value in labels.items())
        options += [f"--network={network}"] if network else []
        for name, value in self.secrets.items():
            env[f"FOUREYES_SECRET_{name}"] = value
            options.append(f"--secret=id={name},env=FOUREYES_SECRET_{name}")
        said: list[str] = []
        output = MaskedOutput(Secrets(self.secrets.values()), said.append)
        with subprocess.Popen(
            ["docker", "build", *options, "-"],
            stdin=context,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=env | {"DOCKER_BUILDKIT": "1"},
        ) as process:
            assert process.stdout
            try:
                for line in process.stdout:
                    output.write(line)
                    yield {"stream": "".join(said)}
                    said.clear()
                code = process.wait()
            finally:
                process.kill()
        output.write(b"", last=True)
        if "buildx component is missing" in output.text:
            raise Unfit(_NO_COMMAND.format(dockerfile))
        if code:
            yield {"stream": "".join(said), "error": ""}
