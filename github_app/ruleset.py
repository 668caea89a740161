"""The ruleset that asks only for the App's checks, which judge CI's results by tree."""

from pathlib import Path
from typing import Any

from github_app.audit.trail import BadInput
from github_app.base_file import read_base
from policies.config import POLICY_PATH, Policy
from policies.config.file import policy_file
from policies.reports import BLAST_RADIUS, PROTECTED_PATHS, READY, STACK

CHECKS = (BLAST_RADIUS, PROTECTED_PATHS, STACK, READY)


def ruleset(policy: Policy, app_id: int) -> dict[str, Any]:
    # GitHub lets no author approve, and knows of no standard change. `foureyes/ready` counts then.
    waives = any(rule.approvals == 0 for rule in policy.auto_merge)
    count = 0 if waives or policy.approvals.allow_self_approval else policy.approvals.count
    reviews = {
        "required_approving_review_count": count,
        # `foureyes/ready` keeps an approval across a clean restack, and across nothing else.
        "dismiss_stale_reviews_on_push": False,
        "require_last_push_approval": False,
        "require_code_owner_review": False,
        "required_review_thread_resolution": False,
    }
    checks = {
        "strict_required_status_checks_policy": True,
        # Or nobody could create a release branch.
        "do_not_enforce_on_create": True,
        "required_status_checks": [{"context": name, "integration_id": app_id} for name in CHECKS],
    }
    branches = ["~DEFAULT_BRANCH", *(ref for name in policy.branches for ref in _refs(name))]
    return {
        "name": "Foureyes",
        "target": "branch",
        "enforcement": "active",
        "bypass_actors": [],
        "conditions": {"ref_name": {"include": branches, "exclude": []}},
        "rules": [
            {"type": "deletion"},
            {"type": "non_fast_forward"},
            {"type": "pull_request", "parameters": reviews},
            {"type": "required_status_checks", "parameters": checks},
        ],
    }


def read_policy(file: Path | None, base_file: Path | None = None) -> Policy:
    folders = (Path.cwd(), *Path.cwd().parents)
    file = file or next(
        (one / POLICY_PATH for one in folders if (one / POLICY_PATH).is_file()), None
    )
    try:
        found = policy_file(
            file.read_bytes() if file else None, read_base(base_file) if base_file else None
        )
    except OSError as error:
        raise BadInput(f"--policy: cannot read {file} ({error.strerror}).") from None
    if found.error:
        raise BadInput(f"{file} has mistakes:\n{found.error}")
    if (policy := found.policy) is None:
        return Policy()
    if policy.required_checks is None:
        raise BadInput(
            f"{file or base_file} has no `required_checks`, and under this ruleset GitHub requires"
            " none of CI's. List them there first, or write `required_checks: []`."
        )
    return policy


def known_app_id() -> int | None:
    from github_app.settings import load_settings

    return load_settings().app_id


def _refs(pattern: str) -> list[str]:
    """A policy's pattern covers all that is below it. In a ruleset only `**/` spans folders."""
    stem = f"refs/heads/{pattern.removesuffix('**').rstrip('/')}".rstrip("/")
    if pattern.endswith(("/", "**")):
        return [f"{stem}/**/*"]
    return [stem, f"{stem}/**/*"] if "*" in pattern else [stem]
