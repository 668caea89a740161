"""Which branches are long-lived, and which pushes the App may make."""

import re
from collections.abc import Collection

from policies.config import Policy
from policies.evidence.statement import AUDIT_BRANCH
from policies.issues.briefs import NODE_BRANCH_PREFIX
from policies.paths.sets import Radius

CANDIDATE_PREFIX = "foureyes/line/"
PORT_PREFIXES = ("foureyes/backport-", "foureyes/revert-")
OWN_PREFIXES = (NODE_BRANCH_PREFIX, CANDIDATE_PREFIX, *PORT_PREFIXES)

_CUSTOMARY = re.compile(
    r"""main|master|trunk|develop|development|dev|next|stable|staging|production|gh-pages
    |qa|uat|preprod|prod|beta|canary|nightly
    |(?:releases?|stable|maint|maintenance|support|lts)/.+
    |(?:(?:release|stable|maint|maintenance|support)[-_/]v?|v)\d+(?:[._-](?:\d+|x))*
    |\d+(?:\.(?:\d+|x))+
    |v?\d+(?:[.-](?:\d+|x))*-(?:stable|maintenance)""",
    re.IGNORECASE | re.VERBOSE,
)
_QUEUED = re.compile(r"gh-readonly-queue/.+/pr-(\d{1,9})-[0-9a-f]+")


def queued_pull(branch: str) -> int | None:
    """The pull request for which GitHub's queue has made this branch, going by its name."""
    found = _QUEUED.fullmatch(branch)
    return int(found[1]) if found else None


def branch_for_ci(head: str) -> str:
    return f"{CANDIDATE_PREFIX}push-{head[:12]}"


def is_target(branch: str, trunk: str, policy: Policy | None) -> bool:
    """Whether the App lands on it. No pattern makes one of the App's own branches a target."""
    if branch == trunk or policy is None or not policy.branches:
        return branch == trunk
    return not branch.startswith("foureyes/") and Radius(policy.branches).covers(branch)


def is_long_lived(
    branch: str, trunk: str, named_in_rules: Collection[str], policy: Policy | None
) -> bool:
    if branch == AUDIT_BRANCH or is_target(branch, trunk, policy):
        return True
    if policy and Radius(policy.short_lived).covers(branch):
        return False
    return branch in named_in_rules or _CUSTOMARY.fullmatch(branch) is not None


def forbidden_push(branch: str, *, long_lived: bool, deletes: bool, appends: bool) -> str | None:
    """Why the App may not make this push. It `appends` one commit that is no merge."""
    if long_lived and not (branch == AUDIT_BRANCH and appends):
        return f"{branch} is a long-lived branch, which the App changes only by merging into it."
    if deletes and not branch.startswith(OWN_PREFIXES):
        return f"The App deletes only branches that it made, and {branch} is not one."
    return None
