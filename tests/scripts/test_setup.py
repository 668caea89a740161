import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.stores import until

ROOT = Path(__file__).parents[2]
FIND_ENGINE = """set -eu; source <(sed -n '/^say()/,/^}/p' scripts/setup)
    . scripts/lib/engine.sh; find_engine; docker info --format '{{.DockerRootDir}}'"""


def setup(**env):
    return subprocess.run(
        [ROOT / "scripts/setup"], env=os.environ | env, cwd="/", capture_output=True, text=True
    )


def test_it_prints_only_what_eval_needs():
    done = setup()

    assert done.returncode == 0, done.stderr
    names = [line.partition("=")[0] for line in done.stdout.splitlines()]
    assert names == ["export DOCKER_HOST", "export PATH"]


def test_an_engine_that_was_named_and_does_not_answer_is_not_replaced(tmp_path):
    done = setup(DOCKER_HOST=f"unix://{tmp_path}/absent")

    assert (done.returncode, done.stdout) == (1, "")
    assert "Start it, or unset DOCKER_HOST" in done.stderr


@pytest.mark.heavy
@pytest.mark.skipif(
    "foureyes-engine" not in os.environ.get("DOCKER_HOST", ""),
    reason="A second engine could disturb the network of this machine's own.",
)
def test_two_at_once_start_one_private_engine_and_a_killed_one_starts_again():
    def gone(pid):
        command = Path(f"/proc/{pid}/cmdline")
        return not command.exists() or not command.read_bytes()

    with tempfile.TemporaryDirectory(prefix="fe-") as home, ExitStack() as cleanup:
        # A killed engine leaves its data directory mounted on itself.
        cleanup.callback(subprocess.run, ["umount", f"{home}/data"], check=False)
        env = os.environ | {"SETUP_ENGINE_DIR": home, "DOCKER_HOST": f"unix://{home}/docker.sock"}

        def start_twice():
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            command = ["bash", "-c", FIND_ENGINE]
            both = [subprocess.Popen(command, cwd=ROOT, env=env, **pipes) for _ in range(2)]
            return "".join(process.communicate()[0] for process in both)

        for how in (signal.SIGKILL, signal.SIGTERM):
            said = start_twice()
            pid = int(Path(home, "pid").read_text())
            os.kill(pid, how)
            until(lambda pid=pid: gone(pid))

            assert (said.count("starting a private"), said.count(f"{home}/data\n")) == (1, 2), said
