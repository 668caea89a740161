"""How long `audit verify` and `audit report` take on a year of landings, and in how much memory.

Usage: python benchmarks/audit.py [LANDINGS]
"""

import hashlib
import os
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from forge.git import Commit, Git
from handlers.audit.summary import summary
from policies.config import POLICY_PATH, load_policy
from policies.evidence.signing import Signer
from policies.evidence.statement import (
    AUDIT_BRANCH,
    STATEMENT_FILE,
    SUMMARY_FILE,
    Predicate,
    folder,
)

TARGET_SECONDS, TARGET_MB, TARGET_GROWTH = 30, 500, 12
CHECKS = 10
YEAR = datetime(2026, 1, 1, tzinfo=UTC)
MODULES, FILES_PER_MODULE, FILES_PER_CHANGE = 100, 50, 5
POLICY = b"version: 1\nrequired_checks: [ci]\ncodeowners: required\nprotected:\n" + b"".join(
    b'  - {paths: [src/m%d/], approvers: ["@acme/qa"]}\n' % module for module in range(20)
)


def import_commits(path: Path, branch: str, commits: list[dict[str, bytes]]) -> None:
    script = []
    for files in commits:
        script.append(f"commit refs/heads/{branch}\n".encode())
        script.append(b"committer B <b@example.com> 1700000000 +0000\ndata 7\nChange\n")
        for name, data in files.items():
            script.append(b"M 100644 inline %s\ndata %d\n%s\n" % (name.encode(), len(data), data))
    subprocess.run(["git", "fast-import", "--quiet"], cwd=path, input=b"".join(script), check=True)


def evidence(
    signer: Signer, pull: int, now: datetime, commit: Commit, policy: dict[str, str]
) -> dict[str, bytes]:
    radius, base = [f"src/m{pull % MODULES}/"], commit.parents[0]
    approver = {"login": "reviewer", "id": 7, "name": "A Reviewer", "at": now, "review": pull}
    ran = {"state": "passed", "producer": "github-actions", "commit": commit.sha, "reruns": 0}
    ran |= {"url": f"https://github.com/acme/app/actions/runs/{pull}/job/1", "finished_at": now}
    paths = [f"{radius[0]}f{index}.py" for index in range(FILES_PER_CHANGE)]
    issue = {"number": pull, "title": "Task", "text": "Do it. " * 300, "attempts": 1}
    change = {
        "repository": "acme/app",
        "pull": pull,
        "node": pull,
        "title": "Change",
        "requested_by": ["developer"],
        "head": commit.sha,
        "base": base,
        "radius": radius,
        "policy_commit": base,
        "policy": policy["digest"],
        "issues": [{**issue, "radius": radius}],
        "approvals": [{**approver, "commit": commit.sha, "base": base}],
        "protected": [{"paths": paths, "needed": 1, "approved_by": ["reviewer"]}],
        "checks": [
            {"name": name, **ran} for name in ("ci", *(f"job {n}" for n in range(1, CHECKS)))
        ],
    }
    predicate = Predicate.model_validate(
        {
            "outcome": "verified",
            "method": "squash",
            "repository_id": 1,
            "merged_by": None,
            "change": change,
            "landed_at": now,
            "signed_at": now,
            "commits": [commit.sha],
            "files": {},
            "tree": commit.tree,
            "tested_tree": commit.tree,
            "as_judged": True,
            "policy_blob": policy["blob"],
            "journal": {"seq": pull, "hash": "0" * 64},
        }
    )
    page = summary(predicate, []).encode()
    files = {SUMMARY_FILE: hashlib.sha256(page).hexdigest()}
    signed = signer.sign_statement(predicate.model_copy(update={"files": files}))
    return {f"{folder(pull)}/{SUMMARY_FILE}": page, f"{folder(pull)}/{STATEMENT_FILE}": signed}


def build(path: Path, pulls: int, signer: Signer) -> None:
    def module(number: int, files: int, version: int) -> dict[str, bytes]:
        names = (f"src/m{number}/f{index}.py" for index in range(files))
        return {name: f"# {name}\nVERSION = {version}\n".encode() for name in names}

    subprocess.run(["git", "init", "-q", "-b", "main", path], check=True)
    root = {POLICY_PATH: POLICY, "CODEOWNERS": b"/src/m5?/ @acme/core\n"}
    for number in range(MODULES):
        root |= module(number, FILES_PER_MODULE, 0)
    changes = [module(pull % MODULES, FILES_PER_CHANGE, pull) for pull in range(1, pulls + 1)]
    import_commits(path, "main", [root, *changes])
    git = Git(path)
    commits = git.first_parents(git.resolve("main") or "")[-2::-1]
    policy = {"digest": load_policy(POLICY).digest, "blob": git.write_blobs([POLICY])[0]}
    apart = timedelta(days=364) / pulls
    signed = [
        evidence(signer, pull, YEAR + pull * apart, commit, policy)
        for pull, commit in enumerate(commits, start=1)
    ]
    import_commits(path, AUDIT_BRANCH, signed)


def measure(directory: str, *arguments: str) -> tuple[float, float]:
    """Seconds, and the most memory in MB that the command or one of its git processes held."""
    command = [sys.executable, "-m", "github_app", "audit", *arguments, "--key", "key.pem"]
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"`audit {arguments[0]}` failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def prepare(directory: str, pulls: int) -> None:
    signer = Signer(secrets.token_bytes(32))
    build(Path(directory), pulls, signer)
    Path(directory, "key.pem").write_text(signer.public_pem)


def main() -> int:
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    period = ("--from", "2026-01-01", "--to", "2026-12-31")
    commands = {"verify": ("verify", "--no-store")}
    commands |= {form: ("report", *period, "--format", form) for form in ("html", "csv", "json")}
    found = {}
    for pulls in (most // 10, most):
        with tempfile.TemporaryDirectory() as directory:
            # In a process of its own, since a child starts with its parent's peak of memory.
            with ProcessPoolExecutor(1) as apart:
                apart.submit(prepare, directory, pulls).result()
            found[pulls] = {name: measure(directory, *words) for name, words in commands.items()}
    print(f"{most:,} landings of {CHECKS} checks each, on {MODULES * FILES_PER_MODULE:,} files")
    met = True
    for name, (seconds, memory) in found[most].items():
        growth = seconds / found[most // 10][name][0]
        print(f"{name:7}{seconds:6.1f} s{memory:6.0f} MB{growth:6.1f} times a tenth of them")
        met &= seconds < TARGET_SECONDS and memory < TARGET_MB and growth <= TARGET_GROWTH
    print(f"Targets: {TARGET_SECONDS} s, {TARGET_MB} MB, {TARGET_GROWTH} times")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
