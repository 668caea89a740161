"""Long-lived branches, which are in no stack."""

from policies.model.github import Pull
from policies.model.questions import ProtectedNames
from policies.model.snapshot import Snapshot
from policies.rules import branches


def is_long_lived(s: Snapshot, branch: str) -> bool:
    if s.is_target(branch):
        return True
    named = s.ask(ProtectedNames())
    return branches.is_long_lived(branch, s.repo.trunk, named, s.policy_file.policy)


def is_from_long_lived(s: Snapshot, pull: Pull) -> bool:
    return not pull.is_fork and is_long_lived(s, pull.head_ref)


def may_be_stacked(s: Snapshot, pull: Pull) -> bool:
    """False for a pull request from or into a long-lived branch, unless that is a target."""
    if s.is_target(pull.base_ref):
        return True
    return not is_long_lived(s, pull.base_ref) and not is_from_long_lived(s, pull)
