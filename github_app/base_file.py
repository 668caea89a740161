"""The base policy at a desk: from a file, or from the copy in a clone's latest evidence."""

from contextlib import suppress
from pathlib import Path

from forge.git import Git
from github_app.audit.trail import BadInput
from policies.config.file import BasePolicy, policy_file
from policies.evidence.signing import BadEvidence, read_statement
from policies.evidence.statement import AUDIT_BRANCH, PULLS_FOLDER, STATEMENT_FILE


def read_base(file: Path) -> BasePolicy:
    try:
        content = file.read_bytes()
    except OSError as error:
        raise BadInput(f"--base-policy: cannot read {file} ({error.strerror}).") from None
    if mistakes := policy_file(content).error:
        raise BadInput(f"--base-policy: {file} has mistakes:\n{mistakes}")
    return BasePolicy(content)


def base_in_evidence(git: Git) -> BasePolicy | None:
    """With a problem and no content, where the evidence has only its hash. Nothing is verified."""
    tip = git.resolve(f"refs/remotes/origin/{AUDIT_BRANCH}")
    if tip is None:
        return None
    # Later commits may hold only records of exceptions and controls.
    tip = next(iter(git.touching(tip, PULLS_FOLDER)), tip)
    parents = git.commit(tip).parents
    paths = [one.path for one in (git.changes(parents[0], tip) if parents else git.entries(tip))]
    for path in (path for path in reversed(paths) if path.endswith(STATEMENT_FILE)):
        with suppress(BadEvidence):
            landing = read_statement(git.read(tip, path) or b"", None)
            if landing.base_policy:
                return BasePolicy(landing.base_policy.encode())
            return BasePolicy(None, "is private") if landing.change.base_policy else None
    return None
