"""Gathers a local change and puts it to the functions that the App uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from forge.git import Git
from github_app.clone import Clone
from policies.config import POLICY_PATH, Mistake, Policy, PolicyError, load_policy
from policies.paths.codeowners import find_codeowners, owned_paths
from policies.paths.contracts import ContractViolation
from policies.paths.rules import (
    Radius,
    RadiusError,
    TouchedRule,
    Violation,
)
from policies.paths.verdict import judge_diff


class BadInput(Exception):
    """There is no verdict, and the message says why."""


@dataclass(frozen=True)
class CheckVerdict:
    base: str
    merge_base: str
    policy_from: str | None
    changed: int
    radius: tuple[str, ...] | None
    violations: tuple[Violation, ...]
    unmatched: tuple[str, ...]
    protected: tuple[TouchedRule, ...]
    # Needed only where GitHub's rules ask for code owners, which a clone cannot tell.
    perhaps_owned: tuple[TouchedRule, ...]
    contracts: tuple[ContractViolation, ...]
    policy_changed: bool
    policy_mistakes: tuple[Mistake, ...]

    @property
    def ok(self) -> bool:
        return not (self.violations or self.protected or self.contracts or self.policy_mistakes)


def judge(inside: Path, base: str | None, typed: Sequence[str], *, committed: bool) -> CheckVerdict:
    clone = Clone(inside)
    git = Git(clone.root)
    head = git.resolve("HEAD")
    if not head:
        raise BadInput("This branch has no commit yet. Make one first.")
    trunk = clone.trunk()
    base = base or trunk
    if not base:
        raise BadInput("The trunk is not called main or master here. Name it with --base.")
    start = git.merge_bases(head, _commit(git, base))[:1]
    if not start:
        raise BadInput(f"HEAD shares no history with {base}. If the clone is shallow, deepen it.")
    tree = git.tree(head) if committed else clone.working_tree()
    changes = git.changes(start[0], tree)
    policy_changed = any(change.path == POLICY_PATH for change in changes)
    proposed, mistakes = _policy(git, tree) if policy_changed else (None, ())

    source = _policy_source(git, head, trunk, base)
    policy, broken = _policy(git, _commit(git, source)) if source else (None, ())
    if broken and not policy_changed:
        raise BadInput("\n".join(f"{POLICY_PATH} on {source}, {mistake}" for mistake in broken))
    if not (source or policy_changed or typed):
        raise BadInput(f"There is no {POLICY_PATH} on {base}. `foureyes init` writes one.")

    try:
        components = (policy or proposed or Policy()).components
        radius = Radius.parse(typed, components) if typed else None
    except RadiusError as error:
        raise BadInput("\n".join(f"--radius {message}" for message in error.messages)) from None
    known = [entry.path for entry in git.entries(tree)] + [change.path for change in changes]
    found = judge_diff(policy, radius, changes, git.blob)
    owners = find_codeowners(partial(git.read, _commit(git, base)))
    owned = owned_paths(owners, (change.path for change in changes))
    wanted = policy.codeowners if policy else None
    return CheckVerdict(
        base=base,
        merge_base=start[0],
        policy_from=source,
        changed=len(changes),
        radius=radius.patterns if radius else None,
        violations=found.violations,
        unmatched=radius.unmatched(known) if radius else (),
        protected=found.touched_rules + owned * (wanted == "required") if source else (),
        perhaps_owned=owned if wanted is None else (),
        contracts=found.contracts,
        policy_changed=policy_changed,
        policy_mistakes=mistakes,
    )


def _policy_source(git: Git, head: str, trunk: str | None, base: str) -> str | None:
    """The trunk, as for the App, unless the change is already on it and would judge itself."""
    names = [base]
    if trunk and not git.is_ancestor(head, _commit(git, trunk)):
        names.insert(0, trunk)
    return next((name for name in names if git.entry(_commit(git, name), POLICY_PATH)), None)


def _policy(git: Git, tree: str) -> tuple[Policy | None, tuple[Mistake, ...]]:
    data = git.read(tree, POLICY_PATH)
    try:
        return (None if data is None else load_policy(data)), ()
    except PolicyError as error:
        return None, error.mistakes


def _commit(git: Git, name: str) -> str:
    commit = git.resolve(name)
    if not commit:
        raise BadInput(f"{name} names no commit in this clone. Check its spelling, or fetch it.")
    return commit
