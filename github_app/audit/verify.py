"""Checks a target's history against the evidence, with nothing but a clone and public keys."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from securesystemslib.signer import Key

from forge.git import Commit
from github_app.audit.trail import BadInput, Trail
from policies.config import POLICY_PATH
from policies.config.file import BasePolicy, policy_file
from policies.evidence.faults import recomputed_faults, recorded_faults
from policies.evidence.signing import BadEvidence, read_statement, signing_keyids
from policies.evidence.statement import STATEMENT_FILE, JournalHead, Predicate, folder
from policies.paths.codeowners import find_codeowners, owned_paths
from policies.paths.rules import TouchedRule
from policies.stacks.workflows import workflows_at
from policies.workflows.files import Workflows

NO_EVIDENCE = "It has no evidence."


@dataclass(frozen=True)
class AuditFinding:
    """`commit` is None for a fault that belongs to no commit of the branch."""

    commit: str | None
    pull: int | None
    title: str
    faults: tuple[str, ...]


@dataclass
class Report:
    # Commits after this one were checked.
    since: str
    commits: int
    landings: int = 0
    merged_by_others: int = 0
    findings: list[AuditFinding] = field(default_factory=list)
    # What the statements vouch for in the journal, and the keys that signed them.
    heads: set[JournalHead] = field(default_factory=set)
    keyids: set[str] = field(default_factory=set)
    # Findings about statements that were refused, by the commit that each claims to be for.
    refused: dict[str, AuditFinding] = field(default_factory=dict)


def verify(
    trail: Trail, keys: Sequence[Key], since: str | None, bases: Sequence[BasePolicy] = ()
) -> Report:
    start = _start(trail, since)
    commits = trail.git.first_parents(trail.target.sha, [start])
    earlier = {commit.sha for commit in trail.git.first_parents(start)}
    checked = {commit.sha for commit in commits}
    report = Report(start, len(commits))
    landings: dict[str, Predicate] = {}
    for path, content in trail.statements():
        if since and _claimed_commit(content) in earlier:
            continue
        try:
            landing = read_statement(content, keys)
        except BadEvidence as error:
            report.findings.append(AuditFinding(None, None, path, (f"This file {error}.",)))
            if claimed := _claimed_commit(content):
                report.refused[claimed] = report.findings[-1]
            continue
        report.heads.add(landing.journal)
        report.keyids |= signing_keyids(content)
        if path != f"{folder(landing.change.pull)}/{STATEMENT_FILE}":
            fault = f"This file is the statement of pull request {landing.change.pull}."
            report.findings.append(AuditFinding(None, None, path, (fault,)))
        elif landing.commit in checked:
            landings[path] = landing
        elif landing.commit not in earlier and trail.is_for_target(landing.change):
            fault = (
                f"It landed as {landing.commit[:12]}, which is not on {trail.target.name}."
                " That branch was rewritten, or this clone needs a fetch."
            )
            report.findings.append(AuditFinding(None, landing.change.pull, path, (fault,)))
    report.landings = len(landings)
    report.merged_by_others = sum(landing.outcome == "observed" for landing in landings.values())
    report.findings += _judge(trail, commits, list(landings.values()), bases)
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
        shared = {commit.sha for commit in git.first_parents(trunk.sha)}
        own = git.first_parents(target.sha)
        return next((commit.sha for commit in own if commit.sha in shared), own[-1].sha)
    added = git.first_touched(trunk.sha, POLICY_PATH)
    if added is None:
        raise BadInput(
            f"{trunk.name} has never had {POLICY_PATH}. Is this the right repository? If it has"
            " only a base policy, give --since with the last commit before that came into force."
        )
    return added


def _claimed_commit(content: bytes) -> str | None:
    with suppress(BadEvidence):
        return read_statement(content, None).commit
    return None


def _judge(
    trail: Trail, commits: list[Commit], landings: list[Predicate], bases: Sequence[BasePolicy]
) -> Iterator[AuditFinding]:
    digests = _digests(trail, landings)
    covered = {sha for landing in landings for sha in landing.commits}
    by_commit: dict[str, list[Predicate]] = {}
    for landing in landings:
        by_commit.setdefault(landing.commit, []).append(landing)
    for commit in reversed(commits):
        title = commit.message.partition("\n")[0]
        if commit.sha not in covered:
            yield AuditFinding(commit.sha, None, title, (NO_EVIDENCE,))
        for landing in by_commit.get(commit.sha, ()):
            faults = recorded_faults(landing) + _recompute(trail, landing, bases)
            for name, digest in landing.files.items():
                path = f"{folder(landing.change.pull)}/{name}"
                if digests.get(path) != digest:
                    faults.append(f"{path} was changed or removed after it was signed.")
            if faults:
                if landing.outcome == "observed":
                    faults.insert(0, f"It was merged by {landing.merged_by or 'someone else'}.")
                yield AuditFinding(commit.sha, landing.change.pull, title, tuple(faults))


def _digests(trail: Trail, landings: list[Predicate]) -> dict[str, str]:
    named = (f"{folder(each.change.pull)}/{name}" for each in landings for name in each.files)
    paths = [path for path in named if path in trail.files]
    contents = trail.git.blobs(trail.files[path] for path in paths)
    return {
        path: hashlib.sha256(content).hexdigest()
        for path, (_, content) in zip(paths, contents, strict=True)
    }


def _recompute(trail: Trail, landing: Predicate, bases: Sequence[BasePolicy]) -> list[str]:
    git, change = trail.git, landing.change
    chain = [git.commit(landing.commit)]
    for claimed in landing.commits[1:]:
        if chain[-1].parents[:1] != (claimed,):
            return ["The statement names commits that do not follow one another."]
        chain.append(git.commit(claimed))
    if chain[0].tree != landing.tree or not chain[-1].parents:
        return ["The statement does not describe this commit."]
    before = chain[-1].parents[0]
    if not change.on_trunk and not (
        git.has(change.policy_commit) and git.is_ancestor(change.policy_commit, trail.trunk.sha)
    ):
        return [f"It was judged by the policy of a commit that is not on {trail.trunk.name}."]
    entry = git.entry(before if change.on_trunk else change.policy_commit, POLICY_PATH)
    copy = [BasePolicy(landing.base_policy.encode())] if landing.base_policy else []
    base = next((one for one in (*copy, *bases) if one.sha256 == change.base_policy), None)
    if change.base_policy and base is None:
        return [
            f"It stood on a base policy with the SHA-256 {change.base_policy}, of which the"
            " evidence has no copy. Give that file with --base-policy."
        ]
    policy = policy_file(git.blob(entry.blob) if entry else None, base).policy
    changes = git.changes(before, landing.commit)
    owned: tuple[TouchedRule, ...] = ()
    # Whether GitHub's rules asked for owners that day is known only from the statement.
    if policy and policy.codeowners == "required":
        owners = find_codeowners(partial(git.read, before))
        owned = owned_paths(owners, (one.path for one in changes))

    def workflows() -> list[Workflows]:
        return [workflows_at(git, commit) for commit in (before, landing.commit)]

    faults = recomputed_faults(landing.change, policy, changes, git.blob, owned, workflows)
    if not trail.is_for_target(change):
        faults.append(
            f"It was approved for {change.branch or 'the default branch'}, not for this branch."
        )
    same_file = landing.policy_blob == (entry.blob if entry else None)
    if not same_file and (policy.digest if policy else None) != landing.change.policy:
        faults.append("It was judged by another policy than the default branch had at the time.")
    return faults
