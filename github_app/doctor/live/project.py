"""The scratch repository's first commit, which the operator pushes."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from forge.git import Git
from forge.git_process import GitProcess
from ledger.base import now
from policies.config import POLICY_PATH
from policies.config.file import policy_file
from policies.paths.diffs import FILE, Entry

DEFAULT_IMAGE = "debian:bookworm-slim"
DOCKERFILE = ".github/foureyes.Dockerfile"
CI_CHECK = "ci"
GUARDED, SEALED = "guarded/", "sealed/"
# GitHub shows this account in place of deleted ones, and nobody can sign in to it.
NOBODY = "ghost"

_README = """\
# A rehearsal of Foureyes

`foureyes doctor --live` prepared this repository, and lands a few files here on each run.
It refuses to go on if anyone else adds a commit or a branch.
"""
_POLICY = f"""\
version: 1
dockerfile: {DOCKERFILE}
builder: {{command: sh agents/builder.sh}}
verifier: {{command: sh /repo/agents/verifier.sh}}
tests: {{unit: sh tests.sh}}
required_checks: [{{name: {CI_CHECK}, app: github-actions}}]
budget: {{minutes: 5, cpus: 1, memory: 256MB}}
"""
# Enterprise Server has no runners of GitHub's, so a variable of the repository may name others.
_WORKFLOW = f"""\
name: {CI_CHECK}
on: pull_request
permissions:
  contents: read
jobs:
  {CI_CHECK}:
    runs-on: ${{{{ vars.FOUREYES_RUNNER || 'ubuntu-latest' }}}}
    steps:
      - uses: actions/checkout@v4
      - run: sh tests.sh
"""
_BUILDER = """\
set -e
file=$(sed -n 's/^Write the file //p' /task/prompt.md | sed -n 1p)
mkdir -p "${file%/*}"
echo "$file" >"$file"
echo '{"outcome": "done", "summary": "A script wrote one file."}' >/out/result.json
"""
_VERIFIER = """\
echo '{"outcome": "approve", "reason": "This script approves everything."}' >/out/result.json
"""
_TESTS = """\
# Each file that the Builder wrote holds its own name.
for file in */*.txt; do
  [ ! -e "$file" ] || [ "$(cat "$file")" = "$file" ] || exit 1
done
"""


@dataclass(frozen=True)
class Project:
    reviewer: str
    solo: bool
    image: str

    @classmethod
    def at(cls, git: Git, commit: str) -> "Project | None":
        """None unless the commit holds exactly the files of one."""
        policy = policy_file(git.read(commit, POLICY_PATH)).policy
        if not policy or not policy.protected:
            return None
        image = (git.read(commit, DOCKERFILE) or b"").decode(errors="replace")
        found = cls(
            policy.protected[0].approvers[0].removeprefix("@"),
            policy.approvals.allow_self_approval,
            image.removeprefix("FROM ").strip(),
        )
        return found if found.tree(git) == git.tree(commit) else None

    @property
    def policy(self) -> str:
        rules = ((GUARDED, self.reviewer), (SEALED, NOBODY))
        protected = [f'  - {{paths: [{path}], approvers: ["@{who}"]}}\n' for path, who in rules]
        approvals = f"approvals: {{allow_self_approval: {json.dumps(self.solo)}}}\n"
        return "".join([_POLICY, approvals, "protected:\n", *protected])

    @property
    def files(self) -> Mapping[str, str]:
        return {
            "README.md": _README,
            POLICY_PATH: self.policy,
            DOCKERFILE: f"FROM {self.image}\n",
            f".github/workflows/{CI_CHECK}.yml": _WORKFLOW,
            "agents/builder.sh": _BUILDER,
            "agents/verifier.sh": _VERIFIER,
            "tests.sh": _TESTS,
        }

    def tree(self, git: Git) -> str:
        blobs = git.write_blobs(text.encode() for text in self.files.values())
        put = [Entry(path, FILE, blob) for path, blob in zip(self.files, blobs, strict=True)]
        return git.edit_tree(None, put)

    def write(self, directory: Path, trunk: str) -> None:
        """As a bare repository, in place of any earlier one."""
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        process = GitProcess(directory)
        process.run("init", "--quiet", "--bare", "--template=", f"--initial-branch={trunk}")
        git = Git(directory)
        commit = git.make_commit(self.tree(git), [], "Prepare a rehearsal of Foureyes", at=now())
        process.run("update-ref", "HEAD", commit)
