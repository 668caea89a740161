"""Checks a target's history against the evidence, with nothing but a clone and public keys."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from securesystemslib.signer import Key

from forge.git import Commit
from forge.history import History
from github_app.audit.records import REMOVED, Records, read_records
from github_app.audit.statements import Landed, Statements, read_statements
from github_app.audit.trail import AuditFinding, BadInput, Trail
from policies.audit.courses import Course, courses
from policies.audit.judgement import CONTROL_PATHS
from policies.config import POLICY_PATH
from policies.config.file import BasePolicy
from policies.evidence.records import EXCEPTIONS_FOLDER, Raised, is_signed_by, record_path
from policies.evidence.statement import STATEMENT_FILE, folder

NO_EVIDENCE = "It has no evidence."


@dataclass
class Report:
    # The target's first parents, oldest first. Those after `since` were checked.
    history: list[Commit]
    since: str
    checked: set[str]
    statements: Statements
    records: Records
    # The target's, oldest first.
    exceptions: list[Course] = field(default_factory=list)
    findings: list[AuditFinding] = field(default_factory=list)
    # When those happened that have no place on the branch, by their commit and title.
    dated: dict[tuple[str | None, str], datetime] = field(default_factory=dict)

    @property
    def landings(self) -> list[Landed]:
        return [one for one in self.statements.landed if one.landing.commit in self.checked]

    @property
    def merged_by_others(self) -> int:
        return sum(one.landing.outcome == "observed" for one in self.landings)

    @property
    def accepted(self) -> list[Course]:
        return [one for one in self.exceptions if one.acceptance]


def verify(
    trail: Trail, keys: Sequence[Key], since: str | None, bases: Sequence[BasePolicy] = ()
) -> Report:
    history = History(trail.git, trail.trunk.sha)
    trunk = history.read_branch(trail.trunk.sha, CONTROL_PATHS)
    commits = history.read_branch(trail.target.sha, CONTROL_PATHS) if trail.branch else trunk
    start = _start(trail, since)
    checked = {commit.sha for commit in trail.git.first_parents(trail.target.sha, [start])}
    earlier = {commit.sha for commit in commits} - checked
    excused = {*earlier, *trail.git.touching(start)} if since else set()
    statements = read_statements(
        trail, history, keys, bases, checked=checked, earlier=earlier | excused, excused=excused
    )
    is_excused = partial(_is_before, excused, history.commit(start))
    report = Report(commits, start, checked, statements, read_records(trail, keys, is_excused))
    _refuse_other_repositories(report, is_excused)
    report.exceptions = [
        one for one in courses(report.records.valid) if trail.is_for_target(one.raised)
    ]
    report.findings = [
        *statements.findings,
        *report.records.findings,
        *_lost(trail, report),
        *_of_commits(trail, report),
    ]
    report.findings += _still_open(report, is_excused)
    return report


def _start(trail: Trail, since: str | None) -> str:
    """By default the commit that added the policy, or where another target left the trunk.

    The audit branch has no say in either.
    """
    git, trunk, target = trail.git, trail.trunk, trail.target
    if since:
        start = trail.named(since, "--since").sha
        if not git.is_ancestor(start, target.sha):
            raise BadInput(f"--since: {since} is not in the history of {target.name}.")
        return start
    if trail.branch:
        return git.fork_point(target.sha, trunk.sha)
    if added := git.touching(trunk.sha, POLICY_PATH):
        return added[-1]
    raise BadInput(
        f"{trunk.name} has never had {POLICY_PATH}. Is this the right repository? If it has"
        " only a base policy, give --since with the last commit before that came into force."
    )


def _is_before(excused: set[str], start: Commit, path: str) -> bool:
    """Whether `--since` leaves out the record at this path."""
    top, _, rest = path.partition("/")
    if top == EXCEPTIONS_FOLDER:
        return rest.partition("/")[0] in excused
    return bool(excused) and is_signed_by(path, start.committed_at)


def _refuse_other_repositories(report: Report, is_excused: partial[bool]) -> None:
    """One key signs for all of an installation, and a fork has the same commits."""
    statements, records = report.statements, report.records
    paths = {digest: record_path(one, digest) for digest, one in records.valid.items()}
    signed = {path: records.valid[d].repository_id for d, path in paths.items()}
    ids = {path: one for path, one in signed.items() if not is_excused(path)}
    ids |= {one.path: n for one in report.landings if (n := one.landing.repository_id)}
    counts = Counter(ids.values()).most_common(2)
    if len(counts) < 2:
        return
    ours = counts[0][0] if counts[0][1] > counts[1][1] else None
    foreign = {path for path, one in ids.items() if one != ours}
    fault = "This file was signed for another repository than the rest of the evidence."
    for one in statements.landed:
        if one.path in foreign:
            statements.refuse(one.path, one.landing.commits, fault)
    statements.landed = [one for one in statements.landed if one.path not in foreign]
    for digest, path in paths.items():
        if path in foreign:
            records.refuse(path, fault)
            del records.valid[digest]


def _lost(trail: Trail, report: Report) -> Iterator[AuditFinding]:
    removed = {sha for one in report.accepted for sha in one.raised.removed}
    for one in report.statements.lost:
        if one.landing.commit not in removed:
            fault = (
                f"It landed as {one.landing.commit[:12]}, which is not on {trail.target.name}."
                " That branch was rewritten, or this clone needs a fetch."
            )
            report.dated[None, one.path] = one.landing.landed_at
            yield AuditFinding(None, one.landing.change.pull, one.path, (fault,))
    for pull in sorted({pull for one in report.exceptions for pull in one.raised.unlanded}):
        if (path := f"{folder(pull)}/{STATEMENT_FILE}") not in trail.files:
            yield AuditFinding(None, pull, path, (REMOVED,))


def _of_commits(trail: Trail, report: Report) -> Iterator[AuditFinding]:
    accepted = {one.raised.statement for one in report.accepted}
    pushed = {s for one in report.accepted if not one.raised.statement for s in one.raised.commits}
    # Accepting a commit never makes up for a statement of it that was altered.
    pushed -= report.statements.refused.keys()
    covered = {sha for one in report.landings for sha in one.landing.commits}
    by_commit: dict[str, list[Landed]] = {}
    for one in report.landings:
        by_commit.setdefault(one.landing.commit, []).append(one)
    for commit in report.history:
        title = commit.message.partition("\n")[0]
        if commit.sha in report.checked and commit.sha not in covered and commit.sha not in pushed:
            yield AuditFinding(commit.sha, None, title, (NO_EVIDENCE,))
        for one in by_commit.get(commit.sha, ()):
            landing = one.landing
            is_ours = trail.is_for_target(landing.change)
            is_accepted = one.digest in accepted if is_ours else commit.sha in pushed
            faults = (() if is_accepted else one.faults) + one.damage
            if faults and landing.outcome == "observed":
                faults = (f"It was merged by {landing.merged_by or 'someone else'}.", *faults)
            if faults:
                yield AuditFinding(commit.sha, landing.change.pull, title, faults)


def _still_open(report: Report, is_excused: partial[bool]) -> list[AuditFinding]:
    """Those that leave no other trace, as when a branch was only wound back."""
    shown = {finding.commit for finding in report.findings}
    # A store that was restored from a back-up raises an exception a second time.
    closed = {move for one in report.accepted for move in _moves(one.raised)}
    found = []
    for course in report.exceptions:
        one = course.raised
        about = _moves(one, lambda sha: is_excused(f"{EXCEPTIONS_FOLDER}/{sha}"))
        if about - closed and shown.isdisjoint(one.commits):
            title = f"{'Rewritten' if one.removed else 'Changed'} on {one.happened_at:%Y-%m-%d}"
            report.dated[one.commit, title] = one.happened_at
            found.append(AuditFinding(one.commit, one.pull, title, one.faults))
    return found


def _moves(one: Raised, is_left_out: Callable[[str], bool] = lambda _: False) -> set[object]:
    """The same commits can be pushed, or taken off, again. That is another exception."""
    occasion = one.statement or (one.by, one.happened_at)
    removed = () if one.commits and is_left_out(one.commit) else one.removed
    added = (("added", occasion, sha) for sha in one.commits if not is_left_out(sha))
    return {*added, *(("removed", occasion, sha) for sha in removed)}
