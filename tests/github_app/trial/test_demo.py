"""The demo, as a user meets it: from a clone, from the wheel, and from a git URL."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.containers import docker

CHECKOUT = Path(__file__).parents[3]
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
DEMO = [sys.executable, "-m", "github_app", "demo"]


def run(*command, cwd, env=ENV):
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)


def assert_in_order(text, *parts):
    assert re.search(".*".join(map(re.escape, parts)), text, re.S), text


def assert_tells_the_story(text):
    assert_in_order(
        text,
        "GitHub is simulated here, and the agents are scripted",
        "attempt 1 is sent back: billing/rates.py is outside the blast radius.",
        "✓ Nothing lands before the root, #4.",
        "pull request #4 has landed",
        '✓ #5 waits for acme/qa: "1 protected path needs approval".',
        "pull request #5 has landed",
        "pull request #6 has landed",
        "The trunk is right",
    )


def install(source, directory):
    subprocess.run([sys.executable, "-m", "venv", directory / "env"], check=True)
    subprocess.run([directory / "env/bin/pip", "install", "-q", source], env=ENV, check=True)
    return directory / "env/bin/foureyes"


@pytest.mark.timeout(600)
def test_the_wheel_tells_the_story_and_stays_with_its_dashboard(tmp_path):
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, CHECKOUT]
    subprocess.run(build, check=True)
    program = install(next(tmp_path.glob("*.whl")), tmp_path)
    command = [program, "demo", "--stay"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=ENV, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            told = ""
            while "Ctrl-C ends" not in told and (line := demo.stdout.readline()):
                told += line
            assert_tells_the_story(told)
            address = re.search(r"The dashboard is at (\S+)", told)[1]
            page = httpx.get(address, trust_env=False)
            assert "Sign in with GitHub" in page.text
        finally:
            demo.send_signal(signal.SIGTERM)
    assert demo.returncode == 0


@pytest.mark.heavy
@pytest.mark.timeout(600)
def test_an_install_from_a_git_url_tells_the_story(tmp_path):
    done = run(install(f"git+{CHECKOUT.as_uri()}", tmp_path), "demo", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert_tells_the_story(done.stdout)


def test_the_full_story_is_told_and_leaves_no_network_behind(tmp_path):
    done = run(*DEMO, "--full", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert_in_order(
        done.stdout,
        "plan version 2 waits for a person",
        "✓ The Builders worked at the same time.",
        "✓ Each Builder tried the staging service, and none could reach it.",
        "issue #1: integration tests failed",
        "✓ Only the Builder at fault ran again.",
        "✓ All landed, root first.",
    )
    assert "foureyes-demo-" not in docker("network", "ls")


def test_with_no_engine_it_says_so(tmp_path):
    done = run(*DEMO, cwd=tmp_path, env=ENV | {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"})
    assert done.returncode == 2
    assert "Docker" in done.stderr and "Traceback" not in done.stderr
