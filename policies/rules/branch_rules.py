"""What GitHub itself demands of a branch: its rulesets and classic protection, combined."""

from dataclasses import dataclass
from typing import Literal

MERGE_METHODS = frozenset({"merge", "squash", "rebase"})


@dataclass(frozen=True)
class RuleCheck:
    name: str
    app_id: int | None = None


@dataclass(frozen=True)
class TeamReview:
    team_id: int
    # As in .gitignore.
    patterns: tuple[str, ...]
    count: int


@dataclass(frozen=True)
class CommitPattern:
    subject: Literal["message", "author", "committer"]
    # starts_with, ends_with, contains or regex.
    operator: str
    pattern: str
    negate: bool = False


@dataclass(frozen=True)
class BranchRules:
    required_checks: tuple[RuleCheck, ...] = ()
    # The paths of workflows that must pass, which may be another repository's.
    workflows: tuple[str, ...] = ()
    up_to_date: bool = False
    pull_request: bool = False
    approvals: int = 0
    dismiss_stale_approvals: bool = False
    last_push_approval: bool = False
    code_owners: bool = False
    resolved_threads: bool = False
    signatures: bool = False
    linear_history: bool = False
    merge_queue: bool = False
    queue_method: str | None = None
    merge_methods: frozenset[str] = MERGE_METHODS
    blocks_force_push: bool = False
    blocks_deletion: bool = False
    locked: bool = False
    team_reviews: tuple[TeamReview, ...] = ()
    environments: tuple[str, ...] = ()
    scanning_tools: tuple[str, ...] = ()
    commit_patterns: tuple[CommitPattern, ...] = ()
    # The slugs of the only Apps that may merge into it. None where any may.
    only_apps: frozenset[str] | None = None
    # By GitHub's names. The App learns whether a change meets these only by asking to merge it.
    not_modelled: tuple[str, ...] = ()

    @property
    def check_names(self) -> frozenset[str]:
        return frozenset([*(check.name for check in self.required_checks), *self.workflows])

    def shuts_out(self, slug: str) -> bool:
        return self.only_apps is not None and slug not in self.only_apps

    @property
    def dismisses(self) -> bool:
        """Whether a restack can cost a change its approvals."""
        return self.dismiss_stale_approvals or self.last_push_approval
