"""Starts the simulator and the App as their own processes, for the benchmarks beside this file."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

FOUREYES = [sys.executable, "-m", "github_app"]
START_SECONDS = 60


@contextmanager
def running(command, directory, env=None):
    with (directory / "log").open("a") as log:
        environment = os.environ | (env or {})
        process = subprocess.Popen(command, cwd=directory, env=environment, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def app_with_simulator(directory):
    """Yields the simulator's world.json and the App's process."""
    with running([*FOUREYES, "simulate", "--dir", directory], directory):
        wait_for((directory / "world.json").exists, directory)
        world = json.loads((directory / "world.json").read_text())
        with running([*FOUREYES, "serve"], directory, world["env"]) as app:
            wait_for(lambda: '"serving"' in (directory / "log").read_text(), directory)
            yield world, app


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def wait_for(condition, directory, seconds=START_SECONDS):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"Gave up waiting. The log ends:\n{(directory / 'log').read_text()[-3000:]}")
        time.sleep(0.1)
