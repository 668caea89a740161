"""GitHub's rules for each target, kept for a moment, since every pass of every change asks."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from forge.app import GitHubApp
from forge.errors import Forbidden, NotFound, Unprocessable
from forge.repo import GitHubRepo
from forge.repo.rules import Protection
from handlers.repository import Repository
from ledger.base import now
from policies.evidence.rule_versions import SeenRuleset
from policies.model.github import RepoInfo
from policies.rules import branches
from policies.rules.branch_rules import BranchRules

KEPT_SECONDS = 30


@dataclass
class KeptRules:
    """With an error, the rules are not known, and nothing may land."""

    github: GitHubRepo
    protection: Protection
    rules: BranchRules
    error: str | None
    read_at: datetime

    @cached_property
    def settings(self) -> RepoInfo:
        return self.github.info()

    @cached_property
    def rulesets(self) -> tuple[SeenRuleset, ...]:
        return self.github.rulesets(self.protection)

    @cached_property
    def protected_names(self) -> frozenset[str]:
        return frozenset() if self.error else self.github.protected_names()


_kept: dict[tuple[GitHubApp, int], dict[str, KeptRules]] = {}


def rules_of(repo: Repository, target: str, *, fresh: bool = False) -> KeptRules:
    known = _kept.setdefault((repo.services.github, repo.id), {})
    kept = known.get(target)
    if kept and (kept.error or not 0 <= (now() - kept.read_at).total_seconds() < KEPT_SECONDS):
        kept = None
    if kept and not fresh:
        return kept
    try:
        protection = repo.github.protection(target)
        rules, error = repo.github.binding(protection), None
    except (Forbidden, NotFound, Unprocessable) as refusal:
        protection, rules, error = Protection(), BranchRules(), str(refusal)
    if kept and (kept.protection, kept.rules, kept.error) == (protection, rules, error):
        return kept
    known[target] = found = KeptRules(repo.github, protection, rules, error, now())
    return found


def trunk_rules(repo: Repository) -> KeptRules:
    """For what is the same on every branch."""
    return rules_of(repo, repo.trunk)


def forget_rules(repo: Repository) -> None:
    _kept.pop((repo.services.github, repo.id), None)


def is_long_lived(repo: Repository, branch: str, trunk: str | None) -> bool:
    """`trunk` is the commit whose policy is in force."""
    policy = repo.policy_at(trunk).policy if trunk else None
    return branches.is_long_lived(branch, repo.trunk, trunk_rules(repo).protected_names, policy)
