"""What GitHub itself demands of a branch: its rulesets and classic protection, combined."""

from dataclasses import dataclass

MERGE_METHODS = frozenset({"merge", "squash", "rebase"})


@dataclass(frozen=True)
class RuleCheck:
    name: str
    app_id: int | None = None


@dataclass(frozen=True)
class BranchRules:
    required_checks: tuple[RuleCheck, ...] = ()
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
    # By GitHub's names. The App learns whether a change meets these only by asking to merge it.
    not_modelled: tuple[str, ...] = ()

    @property
    def check_names(self) -> frozenset[str]:
        return frozenset(check.name for check in self.required_checks)

    @property
    def dismisses(self) -> bool:
        """Whether a restack can cost a change its approvals."""
        return self.dismiss_stale_approvals or self.last_push_approval
