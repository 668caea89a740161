"""A trunk's rules, as a ruleset or as classic protection. Admins may bypass them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

ADMIN_ROLE = 5


@dataclass(frozen=True)
class Rules:
    # Names, or (name, App id) to pin a check to its producer.
    checks: Sequence[str | tuple[str, int]] = ()
    strict: bool = False
    approvals: int = 0
    dismiss_stale: bool = False
    last_push: bool = False
    code_owners: bool = False
    resolved_threads: bool = False
    signatures: bool = False
    linear: bool = False
    methods: Sequence[str] = ()
    # True, or the queue's merge method.
    queue: bool | str = False
    classic: bool = False
    # Further rules of a ruleset: the parameters of each type.
    more: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.classic and (self.methods or self.queue):
            raise ValueError("Classic protection has no API for `methods` or `queue`.")

    def ruleset(self) -> dict[str, Any]:
        flags = {"required_signatures": self.signatures, "required_linear_history": self.linear}
        types = ["deletion", "non_fast_forward", *(name for name, on in flags.items() if on)]
        rules: list[dict[str, Any]] = [{"type": name} for name in types]

        def add(type: str, **parameters: Any) -> None:
            rules.append({"type": type, "parameters": parameters})

        if self.checks:
            add(
                "required_status_checks",
                required_status_checks=self._checks("integration_id"),
                strict_required_status_checks_policy=self.strict,
            )
        if self._needs_pull_request:
            add(
                "pull_request",
                required_approving_review_count=self.approvals,
                dismiss_stale_reviews_on_push=self.dismiss_stale,
                require_last_push_approval=self.last_push,
                require_code_owner_review=self.code_owners,
                required_review_thread_resolution=self.resolved_threads,
                allowed_merge_methods=list(self.methods or ("merge", "squash", "rebase")),
            )
        if self.queue:
            add(
                "merge_queue",
                merge_method=self.queue.upper() if isinstance(self.queue, str) else "SQUASH",
                grouping_strategy="ALLGREEN",
                check_response_timeout_minutes=60,
                max_entries_to_build=1,
                max_entries_to_merge=1,
                min_entries_to_merge=1,
                min_entries_to_merge_wait_minutes=0,
            )
        for type, parameters in self.more.items():
            rules.append({"type": type} | ({"parameters": parameters} if parameters else {}))
        admins = {"actor_type": "RepositoryRole", "actor_id": ADMIN_ROLE, "bypass_mode": "always"}
        return {
            "name": "trunk",
            "enforcement": "active",
            "conditions": {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}},
            "bypass_actors": [admins],
            "rules": rules,
        }

    def protection(self) -> dict[str, Any]:
        checks = {"strict": self.strict, "checks": self._checks("app_id")}
        reviews = {
            "required_approving_review_count": self.approvals,
            "dismiss_stale_reviews": self.dismiss_stale,
            "require_last_push_approval": self.last_push,
            "require_code_owner_reviews": self.code_owners,
        }
        return {
            "required_status_checks": checks if self.checks else None,
            "required_pull_request_reviews": reviews if self._needs_pull_request else None,
            "required_linear_history": self.linear,
            "required_conversation_resolution": self.resolved_threads,
            "enforce_admins": False,
            "restrictions": None,
        }

    @property
    def _needs_pull_request(self) -> bool:
        reviews = (self.approvals, self.dismiss_stale, self.last_push, self.code_owners)
        return any((*reviews, self.methods, self.resolved_threads and not self.classic))

    def _checks(self, app_key: str) -> list[dict[str, Any]]:
        return [
            {"context": one} if isinstance(one, str) else {"context": one[0], app_key: one[1]}
            for one in self.checks
        ]
