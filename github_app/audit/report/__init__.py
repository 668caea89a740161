"""A period's changes for an auditor, from a clone and public keys. It reads no clock."""

from collections.abc import Sequence
from pathlib import Path

from securesystemslib.signer import Key

from github_app.audit.report.asked import Asked, read_date
from github_app.audit.report.formats import WRITERS
from github_app.audit.report.parts import report_parts
from github_app.audit.trail import FETCH_EVIDENCE, BadInput, Trail
from github_app.audit.verify import verify

__all__ = ["Asked", "read_date", "write_report"]


def write_report(git_dir: Path, keys: Sequence[Key], asked: Asked) -> bytes:
    trail = Trail(git_dir, asked.trunk, asked.evidence, asked.branch)
    if trail.evidence is None and trail.git.is_single_branch():
        raise BadInput(f"This clone has one branch, and no evidence. Run `{FETCH_EVIDENCE}` first.")
    verified = verify(trail, keys, asked.since, asked.bases)
    return WRITERS[asked.format](report_parts(trail, verified, keys, asked))
