"""Gathers a local change and puts it to the functions that the App uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from forge.git import Git
from github_app.audit.trail import BadInput
from github_app.base_file import base_in_evidence, read_base
from github_app.clone import Clone
from policies.config import POLICY_PATH, Mistake, Policy
from policies.config.file import BasePolicy, PolicyFile, policy_file
from policies.config.sources import with_sources
from policies.paths.codeowners import find_codeowners, owned_paths
from policies.paths.contracts import ContractViolation
from policies.paths.rules import (
    Radius,
    RadiusError,
    TouchedRule,
    Violation,
)
from policies.paths.verdict import judge_diff
from policies.rules.doubts import doubts
from policies.workflows.files import is_workflow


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
    notes: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not (self.violations or self.protected or self.contracts or self.policy_mistakes)


def judge(
    inside: Path,
    base: str | None,
    typed: Sequence[str],
    base_file: Path | None = None,
    *,
    committed: bool,
) -> CheckVerdict:
    clone = Clone(inside)
    git = Git(clone.root)
    head = git.resolve("HEAD")
    if not head:
        raise BadInput("This branch has no commit yet. Make one first.")
    trunk = clone.trunk()
    base = base or trunk
    if not base:
        raise BadInput("The default branch is not called main or master here. Name it with --base.")
    start = git.merge_bases(head, _commit(git, base))[:1]
    if not start:
        raise BadInput(f"HEAD shares no history with {base}. If the clone is shallow, deepen it.")
    tree = git.tree(head) if committed else clone.working_tree()
    changes = git.changes(start[0], tree)
    policy_changed = any(change.path == POLICY_PATH for change in changes)
    under, notes = _base(git, base_file)
    edited = policy_file(git.read(tree, POLICY_PATH), under) if policy_changed else PolicyFile()
    proposed, mistakes = edited.policy, edited.error.mistakes if edited.error else ()
    notes += [f"{POLICY_PATH}, {one} It has no effect." for one in edited.ignored]

    source = _policy_source(git, head, trunk, base) or (base if under else None)
    in_force = policy_file(git.read(_commit(git, source), POLICY_PATH) if source else None, under)
    policy, broken = in_force.policy, in_force.error.mistakes if in_force.error else ()
    if broken and not policy_changed:
        raise BadInput("\n".join(f"{POLICY_PATH} on {source}, {mistake}" for mistake in broken))
    if not (source or policy_changed or typed):
        raise BadInput(
            f"There is no {POLICY_PATH} on {base}. `foureyes init` writes one, and"
            " --base-policy names an organisation's."
        )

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
    notes += doubts(proposed or policy or Policy(), list(filter(is_workflow, known)))
    notes += [
        f"GitHub skips line {one.line} of CODEOWNERS: it {one.why}." for one in owners.skipped[:10]
    ]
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
        notes=tuple(notes),
    )


def _policy_source(git: Git, head: str, trunk: str | None, base: str) -> str | None:
    """The trunk, as for the App, unless the change is already on it and would judge itself."""
    names = [base]
    if trunk and not git.is_ancestor(head, _commit(git, trunk)):
        names.insert(0, trunk)
    return next((name for name in names if git.entry(_commit(git, name), POLICY_PATH)), None)


def resolved_policy(inside: Path, base_file: Path | None) -> str:
    """Of the file as it is in the work tree."""
    root = Clone(inside).root
    base, notes = _base(Git(root), base_file)
    path = root / POLICY_PATH
    file = policy_file(path.read_bytes() if path.is_file() else None, base)
    if file.error:
        raise BadInput("\n".join(f"{POLICY_PATH}, {one}" for one in file.error.mistakes))
    if file.policy is None:
        raise BadInput(
            " ".join([f"There is no {POLICY_PATH}. `foureyes init` writes one.", *notes])
        )
    notes += [f"{POLICY_PATH}, {one} It has no effect." for one in file.ignored]
    return "".join(f"# {note}\n" for note in notes) + with_sources(
        file.policy, base.policy if base else None
    )


def _base(git: Git, file: Path | None) -> tuple[BasePolicy | None, list[str]]:
    found = read_base(file) if file else base_in_evidence(git)
    if found and found.policy is None:
        return None, ["The App also applies a private base policy. Give it with --base-policy."]
    return found, ["The base policy is the copy in the latest evidence."] * bool(found and not file)


def _commit(git: Git, name: str) -> str:
    commit = git.resolve(name)
    if not commit:
        raise BadInput(f"{name} names no commit in this clone. Check its spelling, or fetch it.")
    return commit
