"""All that the App adds to an attempt, against three bare container runs in the same rounds.

python -m benchmarks.attempt [--files 5000] [--rounds 7]

The Builder, the tests and the Verifier do next to nothing, and both agents have a gateway. Each
file has about 10 KB. An attempt ends when its last container and volume are gone. Before each
later one the trunk moves by one commit.
"""

import argparse
import random
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import github_app.wiring  # noqa: F401  so that the memory counts all that the App imports
from github_app.doctor.scratch import ScratchRepository
from sandbox.containers import Sandbox
from tests.support.containers import IMAGE, docker
from tests.support.model_server import ModelServer

WORDS_PER_FILE = 1_300
POLICY = {
    "builder": {"command": "echo change >>package0/module0.py", "model": "m"},
    "verifier": {"command": "echo {} >/out/result.json", "model": "m"},
}


def project(path: Path, count: int) -> int:
    """Commits the files to `main` in one pack, as a fetch leaves them. Returns their size."""
    chance, size = random.Random(1), 0
    words = [chance.randbytes(chance.randint(1, 6)).hex().encode() for _ in range(500)]
    text = b" ".join(chance.choices(words, k=100 * WORDS_PER_FILE))
    command = ["git", "-C", str(path), "-c", "core.compression=1", "fast-import", "--quiet"]
    with subprocess.Popen([*command, "--depth=0"], stdin=subprocess.PIPE) as git:
        git.stdin.write(b"commit refs/heads/main\ncommitter A <a@example.com> 1 +0000\ndata 0\n")
        for n in range(count):
            start = chance.randrange(len(text) * 99 // 100)
            data = b"# %d\n" % n + text[start : start + len(text) // 100]
            head = b"M 644 inline package%d/module%d.py\ndata %d\n" % (n // 50, n, len(data))
            git.stdin.write(head + data)
            size += len(data)
    return size


def attempt(scratch: ScratchRepository, trunk: str) -> None:
    commit = scratch.run("builder", trunk, POLICY).commit
    assert commit
    scratch.git.pack(commit, [trunk])  # as the job keeps it
    assert scratch.run("runner", commit, POLICY, trunk=trunk, commands=["true"]).outcome == "passed"
    assert scratch.run("verifier", commit, POLICY, trunk=trunk).report == {}
    scratch.sandbox.wait_until_tidy()


def bare() -> None:
    for _ in range(3):
        docker("run", "--rm", "--network=none", IMAGE, "true")


def timed(work: Callable[..., None], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def measure(count: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        scratch = ScratchRepository(Path(folder, "git"), Sandbox("benchmark"), IMAGE)
        scratch.providers = server.providers
        size, trunk = project(scratch.git.path, count), scratch.git.resolve("main")
        first, later, bares = timed(attempt, scratch, trunk), [], []
        for number in range(rounds):
            trunk = scratch.commit({f"package1/new{number}.py": "pass"}, trunk)
            later.append(timed(attempt, scratch, trunk))
            bares.append(timed(bare))
        scratch.sandbox.close()
    usual, least = statistics.median(later), statistics.median(bares)
    print(f"{count:,} files, {size / 1e6:,.0f} MB. Three bare `docker run`s: {least:.2f} s")
    print(f"The first attempt: {first:.2f} s, {first / least:.1f} times that")
    print(f"The second: {later[0]:.2f} s, {later[0] / first:.2f} of the first")
    print(f"Median of the later ones: {usual:.2f} s, {usual / least:.1f} times the bare runs")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=7)
    given = parser.parse_args()
    measure(given.files, given.rounds)
