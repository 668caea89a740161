"""What the App states of a landed pull request, and where it keeps that."""

from datetime import datetime
from typing import Literal

from policies.evidence.controls import Rules
from policies.evidence.facts import LandingFacts
from policies.runs.requests import Record

AUDIT_BRANCH = "foureyes/audit"
PULLS_FOLDER = "pulls"
STATEMENT_FILE = "statement.json"
SUMMARY_FILE = "README.md"


def folder(pull: int) -> str:
    return f"{PULLS_FOLDER}/{pull}"


class JournalHead(Record):
    seq: int
    hash: str


class CommandEvidence(Record):
    command: str
    exit_code: int


class RunEvidence(Record):
    """Without its output, which stays in the store with the transcripts."""

    id: int
    purpose: str
    issue: int
    attempt: int | None
    outcome: str
    tree: str
    image: str
    policy: str
    agent: str | None
    model: str | None
    tokens: int
    commands: tuple[CommandEvidence, ...] = ()
    # A Verifier's or a Tester's.
    verdict: str | None = None
    reason: str = ""
    # The SHA-256 of each.
    screenshots: tuple[str, ...] = ()


class AttemptEvidence(Record):
    issue: int
    number: int
    state: str
    why: str
    context: int | None
    builder: RunEvidence | None
    verifier: RunEvidence | None
    # What it changed, if its work reached the node's branch.
    paths: tuple[str, ...] = ()


class PlanEvidence(Record):
    version: int
    # Of what the planner observed, which stays in the store if it used a network.
    evidence_hash: str
    approved_by: str | None


class Predicate(Record):
    # verified: the App merged the tested tree. mismatch: the App merged, and another tree landed.
    # observed: someone else merged.
    outcome: Literal["verified", "mismatch", "observed"]
    method: str
    merged_by: str | None
    landed_at: datetime
    signed_at: datetime
    # emergency: it was urgent, or someone merged it around the gates. standard: otherwise, and a
    # rule of `auto_merge` let it land with no approval.
    change_type: Literal["standard", "normal", "emergency"] | None = None
    app_version: str | None = None
    repository_id: int | None = None
    # GitHub's rules for its target when it landed.
    rules: Rules | None = None
    # What the merge added to the trunk's first parents, newest first.
    commits: tuple[str, ...]
    tree: str
    tested_tree: str
    # Someone else's merge may be of a head or base that the App had yet to judge.
    as_judged: bool
    # Git's name for the policy file that judged it.
    policy_blob: str | None
    # The base policy's text. A public repository does not get that of a private one.
    base_policy: str | None = None
    change: LandingFacts
    tests: tuple[RunEvidence, ...] = ()
    verdicts: tuple[RunEvidence, ...] = ()
    # Every other run on the work: its tests on the base, the Tester, `lock` and their like.
    trials: tuple[RunEvidence, ...] = ()
    attempts: tuple[AttemptEvidence, ...] = ()
    plans: tuple[PlanEvidence, ...] = ()
    journal: JournalHead
    # The SHA-256 of each other file in the folder.
    files: dict[str, str]

    @property
    def commit(self) -> str:
        return self.commits[0]
