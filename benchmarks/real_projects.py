"""From a clone to a green pull request with no edit, and a Builder that breaks the code.

python -m benchmarks.real_projects CLONE ... [--logs FOLDER]

Each clone is cloned again, and `foureyes init` runs there. Then `foureyes try` runs twice, with
only the agents replaced by scripts: one adds a comment to the project's largest source file, and
one puts a line of nonsense before it, which must fail Gate 1. Builds need the registries; see
FOUREYES_REGISTRY_NETWORK.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from github_app.clone import Clone
from github_app.starter.project import Tree
from policies.config import POLICY_PATH

COMMENTS = {".py": "#"} | dict.fromkeys((".go", ".rs", ".ts", ".js", ".java"), "//")
ISSUE = "# A change\n\nMake it.\n\n### Blast radius\n{}\n\n### Budget\nattempts: 1\n"


class Miss(Exception):
    pass


def source_file(root):
    """The largest in the commonest language, other than a test."""
    tree = Tree(root, frozenset(Clone(root).files()))
    code = [Path(one) for one in tree.own() if not re.search(r"(?i)test|spec|\.d\.ts", one)]
    [(suffix, _)] = Counter(one.suffix for one in code if one.suffix in COMMENTS).most_common(1)
    own = (one for one in code if one.suffix == suffix)
    return max(own, key=lambda one: (root / one).stat().st_size)


def foureyes(root, log, *arguments):
    # -P keeps the project's own modules from standing in for ours.
    command = [sys.executable, "-P", "-m", "github_app", *arguments]
    done = subprocess.run(
        command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    with log.open("a") as file:
        file.write(f"$ foureyes {shlex.join(arguments)}\n{done.stdout}\n")
    return done


def attempt(root, log, script):
    path = root / POLICY_PATH
    written = path.read_text()
    agents = f"builder: {json.dumps({'command': script})}\nverifier: none"
    path.write_text(re.sub(r"(?m)^builder: .*", lambda _: agents, written))
    try:
        return foureyes(root, log, "try", "--issue", str(root.parent / "issue.md"))
    finally:
        path.write_text(written)


def play(clone, folder, log):
    root = folder / "project"
    subprocess.run(["git", "clone", "--quiet", clone, root], check=True)
    source = source_file(root)
    (folder / "issue.md").write_text(ISSUE.format(source))
    done = foureyes(root, log, "init", "--team")
    if done.returncode or "The tests pass in the sandbox" not in done.stdout:
        raise Miss("`init` did not get green tests")
    name, comment = shlex.quote(str(source)), f"{COMMENTS[source.suffix]} A harmless change."
    if attempt(root, log, f"printf '\\n%s\\n' '{comment}' >> {name}").returncode:
        raise Miss("a harmless change did not become a pull request")
    broken = attempt(root, log, f"sed -i '1i this is ) not code' {name}")
    if broken.returncode != 1 or "attempt 1: Tests failed" not in broken.stdout:
        raise Miss(f"breaking {source} did not fail Gate 1")
    return "ok" if "fail with the canary" in done.stdout else "ok, with no canary"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--logs", type=Path, help="Where to keep what each command printed.")
    arguments = parser.parse_args()
    logs = arguments.logs or Path(tempfile.mkdtemp(prefix="real-projects-"))
    logs.mkdir(parents=True, exist_ok=True)
    good = 0
    for clone in arguments.clones:
        started, log = time.monotonic(), logs / f"{clone.name}.log"
        log.write_text("")
        with tempfile.TemporaryDirectory() as folder:
            try:
                verdict = play(clone.resolve(), Path(folder), log)
                good += 1
            except Miss as miss:
                verdict = f"{miss}; see {log}"
        print(f"{clone.name}: {verdict} ({time.monotonic() - started:.0f} s)", flush=True)
    print(f"{good} of {len(arguments.clones)} with no edit")


if __name__ == "__main__":
    main()
