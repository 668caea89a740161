"""Reading the statements of a target's landings, and judging each."""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from securesystemslib.signer import Key

from forge.history import History
from github_app.audit.trail import AuditFinding, Trail
from policies.audit.judgement import lacks_base, landing_faults
from policies.config.file import BasePolicy
from policies.evidence.signing import BadEvidence, open_statement, read_statement
from policies.evidence.statement import STATEMENT_FILE, JournalHead, Predicate, folder

# Statements with their diffs are held this many at a time.
AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Check:
    """A `CheckFact` in a fifth of the memory. A year of landings has hundreds of thousands."""

    name: str
    state: str
    url: str | None
    producer: str | None
    commit: str | None
    finished_at: datetime | None
    run: int | None
    reruns: int | None


@dataclass(frozen=True, slots=True)
class Landed:
    path: str
    digest: str
    # Without its long texts, its runs and its checks.
    landing: Predicate
    checks: tuple[Check, ...] = ()
    # What the change did wrong, which people can accept; and what is wrong with its evidence.
    faults: tuple[str, ...] = ()
    damage: tuple[str, ...] = ()


@dataclass
class Statements:
    # Of the target's commits; and for the target, but of commits that it does not have.
    landed: list[Landed] = field(default_factory=list)
    lost: list[Landed] = field(default_factory=list)
    # Files that do not count; and the same by the commit that each claims to be for.
    findings: list[AuditFinding] = field(default_factory=list)
    refused: dict[str, AuditFinding] = field(default_factory=dict)
    # What they vouch for in the journal, and the keys that signed them.
    heads: set[JournalHead] = field(default_factory=set)
    keyids: set[str] = field(default_factory=set)

    def refuse(self, path: str, commits: Sequence[str], fault: str) -> None:
        self.findings.append(AuditFinding(None, None, path, (fault,)))
        self.refused |= dict.fromkeys(commits, self.findings[-1])


def read_statements(
    trail: Trail,
    history: History,
    keys: Sequence[Key],
    bases: Sequence[BasePolicy],
    *,
    checked: Collection[str],
    earlier: Collection[str],
    excused: Collection[str],
) -> Statements:
    """Those of `earlier` commits are not judged. Those of `excused` ones need not even verify."""
    found = Statements()
    files = trail.statements()
    while batch := list(islice(files, AT_ONCE)):
        to_judge = []
        for path, content in batch:
            try:
                landing, digest, keyids = open_statement(content, keys)
            except BadEvidence as error:
                claimed = _claimed_commits(content)
                if not claimed or claimed[0] not in excused:
                    found.refuse(path, claimed, f"This file {error}.")
                continue
            if landing.commit not in excused:
                found.heads.add(landing.journal)
                found.keyids |= keyids
            if path != f"{folder(landing.change.pull)}/{STATEMENT_FILE}":
                if landing.commit not in excused:
                    fault = f"This file is the statement of pull request {landing.change.pull}."
                    found.refuse(path, landing.commits, fault)
            elif landing.commit in checked:
                to_judge.append(Landed(path, digest, landing))
            elif landing.commit in earlier:
                found.landed.append(Landed(path, digest, *_brief(landing)))
            elif trail.is_for_target(landing.change):
                found.lost.append(Landed(path, digest, *_brief(landing)))
        found.landed += _judged(trail, history, to_judge, bases, checked)
    return found


def _claimed_commits(content: bytes) -> tuple[str, ...]:
    with suppress(BadEvidence):
        return read_statement(content, None).commits
    return ()


def _judged(
    trail: Trail,
    history: History,
    batch: Sequence[Landed],
    bases: Sequence[BasePolicy],
    checked: Collection[str],
) -> list[Landed]:
    landings = [one.landing for one in batch]
    spans = (one.commits for one in landings if one.commits[-1] in checked)
    history.read_changes([(history.commit(span[-1]).parents[0], span[0]) for span in spans])
    digests, judged = _digests(trail, landings), []
    for one in batch:
        landing, change = one.landing, one.landing.change
        faults = landing_faults(history, landing, bases)
        if not trail.is_for_target(change):
            meant = change.branch or "the default branch"
            faults.append(f"It was approved for {meant}, not for this branch.")
        damage = [
            f"{path} was changed or removed after it was signed."
            for name, digest in landing.files.items()
            if digests.get(path := f"{folder(change.pull)}/{name}") != digest
        ]
        beside = trail.folders[folder(change.pull)] - {STATEMENT_FILE, *landing.files}
        damage += [f"{folder(change.pull)}/{name} was added unsigned." for name in sorted(beside)]
        if lacks_base(landing, bases):
            damage.append(
                f"It stood on a base policy with the SHA-256 {change.base_policy}, of which the"
                " evidence has no copy. Give that file with --base-policy."
            )
        judged.append(Landed(one.path, one.digest, *_brief(landing), tuple(faults), tuple(damage)))
    return judged


def _digests(trail: Trail, landings: list[Predicate]) -> dict[str, str]:
    named = (f"{folder(each.change.pull)}/{name}" for each in landings for name in each.files)
    paths = [path for path in named if path in trail.files]
    contents = trail.git.blobs(trail.files[path] for path in paths)
    return {
        path: hashlib.sha256(content).hexdigest()
        for path, (_, content) in zip(paths, contents, strict=True)
    }


def _brief(landing: Predicate) -> tuple[Predicate, tuple[Check, ...]]:
    change = landing.change.model_copy(update=dict.fromkeys(("issues", "protected", "checks"), ()))
    runs = dict.fromkeys(("tests", "verdicts", "trials", "attempts", "plans"), ())
    rest: dict[str, object] = {"change": change, "base_policy": None, "rules": None, "files": {}}
    checks = tuple(Check(**vars(one)) for one in landing.change.checks)
    return landing.model_copy(update=runs | rest), checks
