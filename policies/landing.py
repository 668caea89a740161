"""What was known of a change when it landed. Evidence is made from this."""

from policies.runs import Record


class IssueFact(Record):
    number: int
    title: str
    text: str
    radius: tuple[str, ...]
    attempts: int


class ApprovalFact(Record):
    login: str
    # What they looked at. Their approval was carried from this change to the head.
    commit: str
    base: str
    self_approval: bool = False


class ProtectedFact(Record):
    paths: tuple[str, ...]
    needed: int
    approved_by: tuple[str, ...]


class CheckFact(Record):
    name: str
    state: str


class LandingFacts(Record):
    repository: str
    pull: int
    node: int | None
    title: str
    # Who asked for the work, or opened the pull request.
    requested_by: tuple[str, ...]
    head: str
    base: str
    # The trunk commit whose policy judged it, and that policy's digest (None if it was broken).
    policy_commit: str
    policy: str | None
    # As typed, so components are by name. None where a person declared no radius.
    radius: tuple[str, ...] | None
    issues: tuple[IssueFact, ...] = ()
    approvals: tuple[ApprovalFact, ...] = ()
    protected: tuple[ProtectedFact, ...] = ()
    # Required checks, and the App's own.
    checks: tuple[CheckFact, ...] = ()
    # The runs that the gates looked up for this head, and those whose verdict holds for it.
    test_runs: tuple[int, ...] = ()
    verifier_runs: tuple[int, ...] = ()
    plan_version: int | None = None
    context_version: int | None = None
    # The gates that did not hold. Only someone else's merge can have any.
    failed_gates: tuple[str, ...] = ()
