"""Images with the real agent programs, on top of `foureyes-demo`.

Builds may have no network, so each program is fetched on the host, into a cache outside the
checkout. Nothing that is fetched runs there.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

from sandbox.presets import PRESETS

BASE = "foureyes-demo"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foureyes-tests"
CPP_LIBRARY = "libstdc++.so.6"

HEAVY = pytest.mark.heavy
each_program = pytest.mark.parametrize(
    ("agent", "model"),
    [
        ("codex", "gpt-5.5"),
        ("codex", "gpt-6.1-sol"),  # lists its tools among its messages, and calls them from code
        pytest.param("claude-code", "claude-sonnet-4-6", marks=HEAVY),
        pytest.param("claude-code", "claude-opus-5", marks=HEAVY),
        pytest.param("mini-swe-agent", "gpt-5", marks=HEAVY),
        pytest.param("mini-swe-agent", "claude-sonnet-4-6", marks=HEAVY),
        pytest.param("copilot-cli", "claude-sonnet-4-6", marks=HEAVY),
        pytest.param("opencode", "gpt-5.5", marks=HEAVY),
    ],
)


@cache
def agent_image(agent):
    """The name of an image that holds this preset's program. It is built once."""
    preset = PRESETS[agent]
    base = _run("docker", "image", "inspect", "--format={{.Id}}", BASE)
    image = f"foureyes-test-{agent}:{_short(base + preset.fetch)}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{agent}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _run("docker", "image", "ls", "--quiet", image):
            _build(agent, image)
    return image


def source_distribution(name, version):
    """The path of a project's source archive from PyPI."""
    folder = CACHE / f"{name}-{version}"
    if not list(folder.glob("*.tar.gz")):
        download = [sys.executable, "-m", "pip", "download", "--no-deps", f"--no-binary={name}"]
        _run(*download, f"--dest={folder}", f"{name}=={version}")
    return next(folder.glob("*.tar.gz"))


def _build(agent, image):
    preset = PRESETS[agent]
    folder = CACHE / f"{agent}-{_short(preset.fetch)}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as work:
            _fetch(agent, Path(work))
            (Path(work) / agent).rename(folder)
    lines = [f"FROM {BASE}", f"COPY . /opt/{agent}"]
    if agent == "mini-swe-agent":
        lines.append(f"RUN python3 -m venv --without-pip /opt/{agent}")
    if agent == "copilot-cli" and CPP_LIBRARY not in _in_base("/sbin/ldconfig", "-p"):
        # Debian's own images have it. One that scripts/setup made is of this machine's Debian.
        shutil.copy(next(Path("/usr/lib").glob(f"*-linux-gnu/{CPP_LIBRARY}")), folder)
        lines.append(f"RUN ln -s /opt/{agent}/{CPP_LIBRARY} /usr/lib/")
    lines.append(f"RUN ln -s /opt/{agent}/bin/{preset.program} /usr/local/bin/")
    (folder / "Dockerfile").write_text("\n".join(lines))
    _run("docker", "build", "--network=none", f"--tag={image}", folder)


def _fetch(agent, work):
    preset = PRESETS[agent]
    if agent != "mini-swe-agent":
        _run("sh", "-c", preset.fetch, cwd=work)
        return
    # The image's Python need not be ours.
    ask = "import sys; print(*sys.version_info[:2], sep='.')"
    version = _in_base("python3", "-c", ask)
    packages = work / agent / f"lib/python{version}/site-packages"
    install = [sys.executable, "-m", "pip", "install", "--only-binary=:all:"]
    _run(*install, f"--python-version={version}", f"--target={packages}", preset.package)
    (packages / "bin").rename(work / agent / "bin")


def _in_base(*command):
    return _run("docker", "run", "--rm", "--network=none", BASE, *command)


def _short(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (
        f"{command} failed. These tests need npm, and the engine from scripts/setup.\n{done.stderr}"
    )
    return done.stdout.strip()
