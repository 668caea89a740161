"""What was known of a change when it landed. A field that is None was not recorded."""

from datetime import datetime

from policies.runs.requests import Record

# Evidence keeps a blocker's code, which stays the same. People are shown these words beside it.
_GATES = {
    "work": "the agent's work was unfinished",
    "draft": "it was a draft",
    "held": "it was on hold",
    "frozen": "landings were frozen",
    "other-target": "it was meant for another branch",
    "policy-broken": "the policy had mistakes",
    "proposed-policy-broken": "the policy that it proposed had mistakes",
    "ancestor-open": "its parent had not landed",
    "ancestor-closed": "an ancestor was closed",
    "ancestor-elsewhere": "an ancestor was merged into another branch",
    "purged": "it held commits that had been taken off its target branch",
    "empty": "it changed nothing",
    "radius-unreadable": "its blast radius could not be read",
    "radius-unknown": "its description was edited later, and the earlier text is gone",
    "outside-radius": "it changed paths outside its blast radius",
    "contract": "a contract changed without a higher version",
    "changes-requested": "changes were requested",
    "pushers-unknown": "it was not known who had pushed to it",
    "approvals": "it lacked approvals",
    "reapproval": "GitHub had dismissed its approval",
    "protected": "a protected path lacked its approvers",
    "unresolved": "a conversation was not resolved",
    "undeployed": "it was not deployed where GitHub's rules ask for that",
    "commit-pattern": "a commit broke one of GitHub's rules for messages and addresses",
    "locked": "its target was locked",
    "unreleased": "CI had not been let at it",
    "gate-pending": "the App's tests or the Verifier had not finished",
    "gate-failed": "the App's tests or the Verifier had not passed it",
    "rules-unreadable": "GitHub's rules could not be read",
    "no-required-checks": "no check was required",
    "checks-pending": "a required check had not finished",
    "checks-failed": "a required check had failed",
    "checks-filtered": "a required check's workflow did not start for it",
    "untested-tree": "it was not tested on the commit that it went onto",
}


def gate_in_words(code: str) -> str:
    return f"{code} ({_GATES[code]})" if code in _GATES else code


class PersonFact(Record):
    login: str
    # GitHub's number for the account, which outlasts a new login; and the name on its profile.
    id: int | None = None
    name: str | None = None


class IssueFact(Record):
    number: int
    title: str
    text: str
    radius: tuple[str, ...]
    attempts: int


class ApprovalFact(PersonFact):
    # What they looked at. Their approval was carried from this change to the head.
    commit: str
    base: str
    self_approval: bool = False
    at: datetime | None = None
    # The review's id, or that of the comment with `/foureyes approve`.
    review: int | None = None


class ProtectedFact(Record):
    paths: tuple[str, ...]
    needed: int
    approved_by: tuple[str, ...]


class CheckFact(Record):
    name: str
    state: str
    url: str | None = None
    # The App or the account that reported it.
    producer: str | None = None
    commit: str | None = None
    finished_at: datetime | None = None
    # GitHub's id for a check run. A status, and the App's own checks, have none.
    run: int | None = None
    # How many times it had run on that commit before.
    reruns: int | None = None


class RetryFact(Record):
    """A candidate that failed with this change, before the tree that landed passed."""

    commit: str
    pull: int | None
    failed: tuple[str, ...]


class TestedFact(Record):
    """The commit on which the checks ran. It has the tree that landed."""

    __test__ = False  # pytest would collect it by its name

    commit: str
    # The candidate's pull request. None for a head of the change's own.
    pull: int | None = None
    retries: tuple[RetryFact, ...] = ()


class LandingFacts(Record):
    repository: str
    # The target, and whether that was the default branch. The first statements name none.
    branch: str | None = None
    on_trunk: bool = True
    pull: int
    node: int | None
    title: str
    # Who asked for the work, or opened the pull request.
    requested_by: tuple[str, ...]
    # People only. A push that merely merges its target in is none.
    pushed_by: tuple[str, ...] | None = None
    # The people who are known to have asked for it, written it or pushed it, in lower case.
    involved: tuple[str, ...] | None = None
    # It was marked urgent, or a change on top of it was, by a maintainer.
    urgent: bool = False
    head: str
    base: str
    # The trunk commit whose policy judged it, and that policy's digest (None if it was broken).
    policy_commit: str
    policy: str | None
    # The SHA-256 of the organisation's base policy, if it stood on one.
    base_policy: str | None = None
    # As typed, so components are by name. None where a person declared no radius.
    radius: tuple[str, ...] | None
    issues: tuple[IssueFact, ...] = ()
    approvals: tuple[ApprovalFact, ...] = ()
    protected: tuple[ProtectedFact, ...] = ()
    # Required checks, and the App's own.
    checks: tuple[CheckFact, ...] = ()
    tested: TestedFact | None = None
    # It fitted a rule of `auto_merge`; and that rule, as JSON, if it waived approval.
    by_auto_merge: bool = False
    standard_change: str | None = None
    # For a backport or a revert: which, and the pull request that it was made from.
    port: str | None = None
    port_of: int | None = None
    # The runs that the gates looked up for this head, and those whose verdict holds for it.
    test_runs: tuple[int, ...] = ()
    verifier_runs: tuple[int, ...] = ()
    plan_version: int | None = None
    context_version: int | None = None
    # The gates that did not hold. Only someone else's merge can have any.
    failed_gates: tuple[str, ...] = ()

    @property
    def lands_on(self) -> str:
        """As the store names its target: the trunk has no name there."""
        return "" if self.on_trunk else self.branch or ""
