"""A scratch repository in which agents and tests run just as they do for an issue."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from forge.git import Git
from forge.git_process import GitProcess
from handlers.run.context import RunContext, Watcher
from handlers.run.perform import perform
from ledger.base import now
from policies.config import load_policy
from policies.config.budget import narrow
from policies.config.operator import Grant
from policies.paths.diffs import FILE, Entry
from policies.runs.requests import RunRequest, RunResult
from policies.runs.roles import Role
from sandbox.containers import Sandbox
from sandbox.gateway import Providers


class ScratchRepository:
    def __init__(self, directory: Path, sandbox: Sandbox, image: str) -> None:
        directory.mkdir()
        GitProcess(directory).run("init", "--quiet", "--bare", "--template=")
        self.git = Git(directory)
        self.sandbox = sandbox
        self.image: str | None = image
        self.providers = Providers()
        self.grant = Grant()
        self.watcher = Watcher()

    def commit(self, files: Mapping[str, str], parent: str | None = None) -> str:
        blobs = self.git.write_blobs(text.encode() for text in files.values())
        put = [Entry(path, FILE, blob) for path, blob in zip(files, blobs, strict=True)]
        tree = self.git.edit_tree(parent, put)
        return self.git.make_commit(tree, [parent] if parent else [], "Files", at=now())

    def context(self, policy: Mapping[str, Any]) -> RunContext:
        read = load_policy(json.dumps({"image": self.image, "verifier": "none", **policy}).encode())
        parts = (self.sandbox, self.providers, self.grant, self.watcher)
        return RunContext("drill", self.git, read, *parts)

    def run(self, role: Role, commit: str, policy: Mapping[str, Any], **asked: Any) -> RunResult:
        """`policy` is as it would be typed, and `asked` is the rest of the request."""
        context = self.context(policy)
        files = {} if role == "runner" else {"prompt.md": "This is a drill.\n"}
        limits = narrow(policy=context.policy.budget)
        usual = {"role": role, "commit": commit, "trunk": commit, "limits": limits, "files": files}
        return perform(context, RunRequest.model_validate(usual | asked))
