"""How fast a target's line can go under GitHub's rules, none of which the App bypasses."""

from typing import Literal

from policies.config import Policy
from policies.reports import OWN_CHECKS, READY, STACK
from policies.rules.branch_rules import BranchRules
from policies.rules.requirements import is_per_pull

# Tested together on candidates; one at a time on the pull request itself; or by GitHub's queue.
Pace = Literal["together", "alone", "queue"]
Cause = Literal["policy", "up-to-date", "dismissal", "queue-without-app", "queue-without-checks"]


def line_pace(policy: Policy, rules: BranchRules) -> Pace:
    if why_alone(policy, rules):
        return "alone"
    return "queue" if rules.merge_queue else "together"


def why_alone(policy: Policy, rules: BranchRules) -> Cause | None:
    if policy.line.parallel == 1:
        return "policy"
    if rules.merge_queue:
        # Otherwise the queue could land a tree that the App has not judged, or that lacks a check.
        if rules.check_names.isdisjoint((STACK, READY)):
            return "queue-without-app"
        listed = {check.known_as for check in policy.required_checks or ()} - rules.check_names
        return "queue-without-checks" if _of_trees(policy, listed) else None
    if rules.up_to_date and ci_required_by_github(policy, rules):
        return "up-to-date"
    return "dismissal" if rules.up_to_date and rules.dismisses else None


def ci_required_by_github(policy: Policy, rules: BranchRules) -> list[str]:
    """GitHub wants these on the very head that is merged, whichever tree has passed them."""
    return _of_trees(policy, set(rules.check_names))


def _of_trees(policy: Policy, names: set[str]) -> list[str]:
    return sorted(name for name in names - set(OWN_CHECKS) if not is_per_pull(policy, name))
