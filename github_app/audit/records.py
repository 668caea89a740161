"""Reading the signed records of exceptions and controls, and finding any that was tampered with."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from securesystemslib.signer import Key

from github_app.audit.trail import AuditFinding, Trail
from policies.evidence.records import FOLDERS, SignedRecord, record_path
from policies.evidence.signing import BadEvidence, open_record

REMOVED = "This file was removed. Put it back from the branch's history."


@dataclass
class Records:
    # By digest.
    valid: dict[str, SignedRecord] = field(default_factory=dict)
    findings: list[AuditFinding] = field(default_factory=list)

    def refuse(self, path: str, fault: str) -> None:
        self.findings.append(AuditFinding(None, None, path, (fault,)))


def read_records(trail: Trail, keys: Sequence[Key], is_excused: Callable[[str], bool]) -> Records:
    """A file at a path that `is_excused` counts if it verifies, and is no finding otherwise."""
    found, git = Records(), trail.git
    if trail.evidence is None:
        return found
    paths = [path for path in trail.files if path.partition("/")[0] in FOLDERS]
    present = set()
    for path, (_, content) in zip(paths, git.blobs(trail.files[one] for one in paths), strict=True):
        try:
            record, digest = open_record(content, keys)
        except BadEvidence as error:
            found.refuse(path, f"This file {error}.")
            with suppress(BadEvidence):
                present.add(open_record(content, None)[1])
            continue
        present.add(digest)
        if path == record_path(record, digest):
            found.valid[digest] = record
        else:
            found.refuse(path, f"This file was signed as {record_path(record, digest)}.")
    refused = {finding.title for finding in found.findings}
    # Nothing names the last record of a chain, so only the branch's history shows its loss.
    for _, content in git.blobs(git.replaced_blobs(trail.evidence.sha, FOLDERS)):
        with suppress(BadEvidence):
            record, digest = open_record(content, keys)
            if digest not in present and (path := record_path(record, digest)) not in refused:
                found.refuse(path, REMOVED)
            present.add(digest)
    for digest, record in found.valid.items():
        if record.previous and record.previous not in present:
            found.refuse(record_path(record, digest), "The record before this one is missing.")
    found.findings = [one for one in found.findings if not is_excused(one.title)]
    return found
