"""Memory and CPU of an idle `foureyes serve` that has already done some work. Linux only.

python benchmarks/idle.py [--seconds 60]
"""

import argparse
import os
import re
import tempfile
import time
from pathlib import Path

from github_app.trial.stage import Stage

REPOSITORIES = 5
PULLS_EACH = 4


def cpu_seconds(pid):
    """Of the process, and of the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def resident_megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as directory, Stage(Path(directory)) as stage:
        pid = stage.app.pid
        print(f"After start: {resident_megabytes(pid):.0f} MB")
        for _ in range(REPOSITORIES):
            repo = stage.people.create_repo(policy={"version": 1, "required_checks": []})
            for number in range(PULLS_EACH):
                repo.open_pull({f"{number}.txt": "text"})
        before = cpu_seconds(pid)
        time.sleep(seconds)
        share = (cpu_seconds(pid) - before) / seconds
        print(
            f"Idle for {seconds} s with {REPOSITORIES * PULLS_EACH} open pull requests:"
            f" {resident_megabytes(pid):.0f} MB (target 200), {share:.1%} of a core (target 3%)"
        )


if __name__ == "__main__":
    main()
