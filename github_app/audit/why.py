"""From a line of a file to the decisions that put it on its branch."""

import os
import subprocess
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from securesystemslib.signer import Key

from forge.git import Commit
from forge.git_process import TIMEOUT_SECONDS
from github_app.audit.trail import BadInput, Trail
from policies.evidence.signing import BadEvidence, read_statement
from policies.evidence.statement import AttemptEvidence, Predicate


class NoEvidence(Exception):
    """Says how far the line could be traced."""


@dataclass(frozen=True)
class Origin:
    text: str
    landing: Predicate
    # Those whose published work changed the file, latest first.
    attempts: tuple[AttemptEvidence, ...]


def trace(trail: Trail, file: Path, line: int, keys: Sequence[Key] | None) -> Origin:
    sha, path, text = _blame(file, line, trail.target.sha if trail.is_named else None)
    if not sha.strip("0"):
        raise NoEvidence("That line is not committed yet, so no pull request has it.")
    commit = _landed_commit(trail, sha)
    refused = ""
    for name, content in trail.statements():
        try:
            if commit.sha not in read_statement(content, None).commits:
                continue
        except BadEvidence:
            continue
        try:
            landing = read_statement(content, keys)
        except BadEvidence as error:
            refused = f" {name} speaks of it, but {error}."
            continue
        attempts = [attempt for attempt in reversed(landing.attempts) if path in attempt.paths]
        return Origin(text, landing, tuple(attempts))
    if not trail.git.is_ancestor(commit.sha, trail.target.sha) and not refused:
        raise NoEvidence(f"That line came with {sha[:12]}, which is not on {trail.target.name}.")
    title = commit.message.partition("\n")[0]
    hint = refused if trail.evidence else " This clone has no audit branch: try `git fetch`."
    raise NoEvidence(
        f"That line came with {commit.sha[:12]} ({title}), which has no evidence.{hint}"
    )


def _landed_commit(trail: Trail, sha: str) -> Commit:
    """The commit itself, or the merge that brought it to the target, or to what is checked out."""
    for tip in (trail.target.sha, trail.git.resolve("HEAD")):
        chain = trail.git.first_parents(tip)[::-1] if tip else []
        index = bisect_left(chain, True, key=lambda commit: trail.git.is_ancestor(sha, commit.sha))
        if index < len(chain):
            return chain[index]
    raise NoEvidence(f"That line came with {sha[:12]}, which is not on {trail.target.name}.")


def _blame(file: Path, line: int, tip: str | None) -> tuple[str, str, str]:
    """The commit, the file's path in it, and the line: of the working file, or as `tip` has it.

    It runs with the user's own settings, which know the working file's line endings, but no list
    of commits to ignore may pass the line to an earlier pull request.
    """
    if not (tip or file.is_file()):
        raise BadInput(f"There is no file {file}. Give its path from this directory.")
    options = ["--porcelain", "--no-textconv", "--no-ignore-revs-file", f"-L{line},{line}"]
    folder, what = (None, [tip, "--", str(file)]) if tip else (file.parent, ["--", file.name])
    command = ["git", "--no-replace-objects", "blame", *options, *what]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=TIMEOUT_SECONDS)
    if done.returncode:
        raise BadInput(f"git said: {done.stderr.decode(errors='replace').strip()}")
    first, *headers, text = done.stdout.removesuffix(b"\n").split(b"\n")
    name = next(h.removeprefix(b"filename ") for h in headers if h.startswith(b"filename "))
    if name.startswith(b'"'):  # Git quotes odd names as C does.
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return first.split()[0].decode(), os.fsdecode(name), text.decode(errors="replace").strip()
