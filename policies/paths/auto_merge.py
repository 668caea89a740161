"""Which of the policy's `auto_merge` rules a change fits."""

from collections.abc import Sequence

from policies.config import Policy
from policies.config.model import AutoMerge
from policies.paths.diffs import FileChange
from policies.paths.rules import Radius


def fitting_rule(policy: Policy, author: str, changes: Sequence[FileChange]) -> AutoMerge | None:
    for rule in policy.auto_merge if changes else ():
        is_outside = bool(rule.paths and Radius(rule.paths).outside(changes))
        if rule.author in (None, author.lower()) and not is_outside:
            return rule
    return None
