"""A signed landing against the history that holds it. The App and `audit verify` both ask."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Protocol

from policies.config import POLICY_PATH
from policies.config.file import BasePolicy, policy_file
from policies.config.values import WORKFLOWS
from policies.evidence.faults import in_time, recomputed_faults, recorded_faults
from policies.evidence.statement import Predicate
from policies.model.graph import Commit
from policies.paths.codeowners import PLACES, CodeOwners, find_codeowners, owned_paths
from policies.paths.diffs import Entry, FileChange
from policies.paths.rules import TouchedRule
from policies.stacks.workflows import Files, workflows_at
from policies.workflows.files import Workflows

# All that a judgement reads of a commit, apart from what it changed.
CONTROL_PATHS = (POLICY_PATH, *PLACES, WORKFLOWS)


class Objects(Files, Protocol):
    def entry(self, commit: str, path: str, /) -> Entry | None: ...
    def read(self, commit: str, path: str, /) -> bytes | None: ...


class History(Protocol):
    """forge/history.py says what each means."""

    @property
    def git(self) -> Objects: ...
    def commit(self, sha: str, /) -> Commit: ...
    def changes(self, base: str, head: str, /) -> Sequence[FileChange]: ...
    def settled(self, sha: str, /) -> str: ...
    def is_on_trunk(self, sha: str, /) -> bool: ...


def lacks_base(landing: Predicate, bases: Sequence[BasePolicy]) -> bool:
    return bool(landing.change.base_policy) and _base(landing, bases) is None


def landing_faults(history: History, landing: Predicate, bases: Sequence[BasePolicy]) -> list[str]:
    """Without its base policy, only what the statement admits."""
    recomputed = [] if lacks_base(landing, bases) else _recompute(history, landing, bases)
    return recorded_faults(landing) + recomputed


def _base(landing: Predicate, bases: Sequence[BasePolicy]) -> BasePolicy | None:
    copy = [BasePolicy(landing.base_policy.encode())] if landing.base_policy else []
    return next((one for one in (*copy, *bases) if one.sha256 == landing.change.base_policy), None)


def _recompute(history: History, landing: Predicate, bases: Sequence[BasePolicy]) -> list[str]:
    git, change = history.git, in_time(landing)
    chain = [history.commit(landing.commit)]
    for claimed in landing.commits[1:]:
        if chain[-1].parents[:1] != (claimed,):
            return ["The statement names commits that do not follow one another."]
        chain.append(history.commit(claimed))
    if chain[0].tree != landing.tree or not chain[-1].parents:
        return ["The statement does not describe this commit."]
    before = chain[-1].parents[0]
    if not change.on_trunk and not history.is_on_trunk(change.policy_commit):
        return ["It was judged by the policy of a commit that is not on the default branch."]
    entry = git.entry(
        history.settled(before if change.on_trunk else change.policy_commit), POLICY_PATH
    )
    policy = policy_file(git.blob(entry.blob) if entry else None, _base(landing, bases)).policy
    changes = history.changes(before, landing.commit)
    owned: tuple[TouchedRule, ...] = ()
    # Whether GitHub's rules asked for owners that day is known only from the statement.
    if policy and policy.codeowners == "required":
        owned = owned_paths(_owners(git, history.settled(before)), (one.path for one in changes))

    def workflows() -> list[Workflows]:
        return [workflows_at(git, history.settled(sha)) for sha in (before, landing.commit)]

    faults = recomputed_faults(change, policy, changes, git.blob, owned, workflows)
    same_file = landing.policy_blob == (entry.blob if entry else None)
    if not same_file and (policy.digest if policy else None) != change.policy:
        faults.append("It was judged by another policy than the default branch had at the time.")
    return faults


@lru_cache(maxsize=2)
def _owners(git: Objects, commit: str) -> CodeOwners:
    return find_codeowners(partial(git.read, commit))
