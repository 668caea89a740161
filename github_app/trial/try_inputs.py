"""What `foureyes try` takes from its user: an issue, a few settings, and a copy of their tree."""

import os
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from dotenv import dotenv_values
from pydantic import ValidationError

from forge.git import Git
from github_app.clone import Clone
from github_app.model_settings import ModelSettings
from github_app.settings import explain
from handlers.run.agent import lacks_provider
from policies.config import POLICY_PATH, Policy
from policies.config.file import BasePolicy, policy_file
from policies.config.sources import with_sources
from policies.issues.text import IssueError, parse_issue
from policies.paths.diffs import FILE, SUBMODULE, Entry

REPOSITORY = "acme/trial"
LONGEST_TITLE = 256  # GitHub's limit
# Nothing else: not GitHub's credentials or the database, and no grant, since nobody reviews this
# code before it runs.
SETTINGS = (
    *("REGISTRY_NETWORK", "RUNTIME"),
    *map(str.upper, ModelSettings.model_fields),
    *("BUDGET", "DAILY_TOKENS", "CAPACITY_CPUS", "CAPACITY_MEMORY", "PRICES", "CURRENCY"),
)


class CannotTry(Exception):
    """Says what is wrong and how to mend it."""


@dataclass(frozen=True)
class Copy:
    path: Path
    commit: str  # has no parent, so a long or shallow history makes no difference
    of: str
    uncommitted: tuple[str, ...]  # taken from the work tree


def read_issue(path: Path) -> tuple[str, str]:
    """The title and the body."""
    try:
        body = path.read_text(encoding="utf-8-sig").strip()
        parse_issue(body, REPOSITORY)
    except OSError as error:
        raise CannotTry(f"Cannot read {path} ({error.strerror}). Check --issue.") from None
    except UnicodeError:
        raise CannotTry(f"{path} is not UTF-8 text. Save it as that.") from None
    except IssueError as error:
        raise CannotTry(f"{path} has mistakes:\n{error}") from None
    if not body:
        raise CannotTry(f"{path} is empty. Write the task, and its paths under `### Blast radius`.")
    first = body.partition("\n")[0]
    return (first[2:].strip() if first.startswith("# ") else path.stem)[:LONGEST_TITLE], body


def read_policy(clone: Clone, base: BasePolicy | None = None) -> Policy:
    path = clone.root / POLICY_PATH
    try:
        file = policy_file(None if base and not path.exists() else path.read_bytes(), base)
    except OSError as error:
        raise CannotTry(
            f"Cannot read {POLICY_PATH} in {clone.root} ({error.strerror}). "
            "Run `foureyes init` there to write one."
        ) from None
    if (policy := file.policy) is None:
        raise CannotTry(f"{POLICY_PATH} has mistakes:\n{file.error}")
    if policy.builder is None:
        raise CannotTry(f"{POLICY_PATH} names no `builder`, so there is no agent to try. Add one.")
    return policy


def given_settings() -> dict[str, str]:
    """From the environment and `.env`, as `foureyes serve` reads them."""
    sources = (dotenv_values(".env", encoding="utf-8-sig"), os.environ)
    given = {name.upper(): value for source in sources for name, value in source.items() if value}
    own = {name: value for name in SETTINGS if (value := given.get(f"FOUREYES_{name}"))}
    return {f"FOUREYES_{name}": value for name, value in own.items()}


def read_settings(policy: Policy) -> dict[str, str]:
    """Those given, once the policy's agents are known to have their providers."""
    try:
        providers = ModelSettings().providers()
    except ValidationError as error:
        raise CannotTry(explain(error)) from None
    for agent in filter(None, (policy.builder, policy.verifier)):
        if why := lacks_provider(agent, providers):
            raise CannotTry(f"{agent.agent or agent.command}: {why}")
    return given_settings()


def make_copy(clone: Clone, policy: Policy, path: Path, base: Policy | None = None) -> Copy:
    """HEAD, with the policy and the files that it names as they are in the work tree.

    No other uncommitted file goes in: one of them may be the `.env` that holds the keys.
    """
    source = Git(clone.root)
    head = source.resolve("HEAD")
    if head is None:
        raise CannotTry(f"{clone.root} has no commit yet. Commit the project first.")
    subprocess.run(["git", "init", "--quiet", "--bare", "--template=", path], check=True)
    copy, now = Git(path), datetime.now(UTC)
    entries = source.entries(head)
    copy.write_blobs(
        content for _, content in source.blobs(e.blob for e in entries if e.mode != SUBMODULE)
    )
    named = [POLICY_PATH, *policy.rules]
    named += [policy.dockerfile, f"{policy.dockerfile}.dockerignore"] if policy.dockerfile else []
    paths = {name: clone.root / name for name in named}
    on_disk = {name: path.read_bytes() for name, path in paths.items() if _is_plain_file(path)}
    if base:
        on_disk[POLICY_PATH] = with_sources(policy, base).encode()
    blobs = copy.write_blobs(on_disk.values())
    committed = {entry.path: entry.blob for entry in entries}
    fresh = [
        Entry(name, FILE, blob)
        for name, blob in zip(on_disk, blobs, strict=True)
        if committed.get(name) != blob
    ]
    commit = copy.make_commit(copy.edit_tree(None, [*entries, *fresh]), [], "The project", at=now)
    return Copy(path, commit, head, tuple(entry.path for entry in fresh))


def _is_plain_file(path: Path) -> bool:
    """A link in someone else's repository could lead to any of the user's files."""
    return path.is_file() and path.resolve() == path
