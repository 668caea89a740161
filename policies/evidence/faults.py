"""Judging a landing again, from its statement and what git says that it changed."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from policies.config import Policy
from policies.evidence.facts import LandingFacts, gate_in_words
from policies.evidence.statement import Predicate
from policies.paths.auto_merge import fitting_rule
from policies.paths.contracts import contract_violations
from policies.paths.diffs import FileChange
from policies.paths.rules import Radius, RadiusError, TouchedRule, applies, touched_rules
from policies.reports import OWN_CHECKS
from policies.workflows.files import Workflows
from policies.workflows.starts import awaited_events

PATHS_NAMED = 10

# A gate that the statement admits to, and the fault that says the same with names and numbers.
_SAID_BETTER = {
    "approvals": r"It had \d+ of the \d+ approvals",
    "protected": "Protected, and changed without",
    "outside-radius": "Changed outside the blast radius",
    "radius-unreadable": "The blast radius cannot be read",
    "contract": r".+ (is a contract|changed, but its `)",
    "gate-failed": r"The \S+ tests did not pass|The Verifier did not approve",
    **dict.fromkeys(("checks-pending", "checks-failed", "checks-filtered"), "The required check "),
}


def in_time(landing: Predicate) -> LandingFacts:
    """Its facts, less the approvals and passes that they date after someone else's merge."""
    change = landing.change
    if landing.outcome != "observed":
        return change

    def is_late(time: datetime | None) -> bool:
        # GitHub's times are whole seconds.
        return time is not None and time.replace(microsecond=0) > landing.landed_at

    approvals = tuple(one for one in change.approvals if not is_late(one.at))
    checks = tuple(
        one.model_copy(update={"state": "running"}) if is_late(one.finished_at) else one
        for one in change.checks
    )
    return change.model_copy(update={"approvals": approvals, "checks": checks})


def recorded_faults(landing: Predicate) -> list[str]:
    """What the statement itself admits."""
    faults = [f"A gate did not hold: {gate_in_words(gate)}" for gate in landing.change.failed_gates]
    faults += [
        f"The required check {check.name} had not passed."
        for check, then in zip(landing.change.checks, in_time(landing).checks, strict=True)
        if check.state == "passed" != then.state
    ]
    if landing.outcome == "mismatch" or (
        landing.outcome == "verified" and landing.tree != landing.tested_tree
    ):
        faults.append("The tree that landed is not the one that was tested.")
    if not landing.as_judged:
        faults.append("What landed is not the change that was judged and approved.")
    named = {*landing.change.test_runs, *landing.change.verifier_runs}
    named -= {run.id for run in landing.tests + landing.verdicts}
    faults += [f"Run {run} has no result." for run in sorted(named)]
    faults += [
        f"The {run.purpose} tests did not pass (run {run.id})."
        for run in landing.tests
        if run.outcome != "passed"
    ]
    faults += [
        f"The Verifier did not approve (run {run.id})."
        for run in landing.verdicts
        if run.verdict != "approve"
    ]
    return faults


def recomputed_faults(
    change: LandingFacts,
    policy: Policy | None,
    changes: Sequence[FileChange],
    read_blob: Callable[[str], bytes],
    owned: Sequence[TouchedRule] = (),
    workflows: Callable[[], Sequence[Workflows]] = tuple,
) -> list[str]:
    """`policy` is the trunk's just before the landing; None if it was absent or broken."""
    touched = (*touched_rules(policy, changes), *owned)
    faults = [*_radius(change, policy, changes), *_approvals(change, policy, changes, touched)]
    if policy:
        broken = contract_violations(policy, changes, read_blob)
        faults += [f"{violation.path} {violation.rule}." for violation in broken]
        passed = {check.name.casefold() for check in change.checks if check.state == "passed"}
        faults += [
            f"The required check {check.known_as} had not passed."
            for check in policy.required_checks or ()
            if check.known_as.casefold() not in passed and check.name not in OWN_CHECKS
            if applies(check.paths, changes, check.ignore)
            if not check.workflow or _starts(check.known_as, workflows(), change, changes)
        ]
    return faults


def distinct_faults(faults: Sequence[str]) -> tuple[str, ...]:
    repeated = tuple(
        gate_in_words(gate)
        for gate, better in _SAID_BETTER.items()
        if any(re.match(better, fault) for fault in faults)
    )
    return tuple(fault for fault in dict.fromkeys(faults) if not fault.endswith(repeated))


def _starts(
    path: str, versions: Sequence[Workflows], change: LandingFacts, changes: Sequence[FileChange]
) -> bool:
    found, paths = [one[path] for one in versions if path in one], [one.path for one in changes]
    return awaited_events(found, change.branch or "", paths) is not None


def _radius(
    change: LandingFacts, policy: Policy | None, changes: Sequence[FileChange]
) -> Iterator[str]:
    if change.radius is None and change.node is None:
        return
    try:
        radius = Radius.parse(change.radius or (), policy.components if policy else None)
    except RadiusError as error:
        yield f"The blast radius cannot be read: {' '.join(error.messages)}"
        return
    if outside := radius.outside(changes):
        yield f"Changed outside the blast radius: {_some(outside)}"


def _approvals(
    change: LandingFacts,
    policy: Policy | None,
    changes: Sequence[FileChange],
    rules: Sequence[TouchedRule],
) -> Iterator[str]:
    involved = {login.casefold() for login in change.requested_by}
    own_counts = policy is None or policy.approvals.allow_self_approval
    approvers = {
        approval.login.casefold()
        for approval in change.approvals
        if own_counts or not (approval.self_approval or approval.login.casefold() in involved)
    }
    needed = policy.approvals.count if policy else 1
    if policy and change.standard_change and change.node is None and not rules:
        fits = fitting_rule(policy, "".join(change.requested_by[:1]), changes)
        needed = 0 if fits and fits.approvals == 0 else needed
    if len(approvers) < needed:
        yield f"It had {len(approvers)} of the {needed} approvals needed."
    unused = list(change.protected)
    for touched in rules:
        # Facts come in the order of the rules, and each answers for one rule only.
        fact = next((fact for fact in unused if set(touched.paths) <= set(fact.paths)), None)
        given = approvers & {login.casefold() for login in fact.approved_by} if fact else set()
        unused = [other for other in unused if other is not fact]
        # Who was in a team or a maintainer that day is known only from the statement.
        named = () if touched.rule.of_owners else touched.rule.approvers
        if named and not any("/" in name for name in named):
            given &= set(named)
        if len(given) < touched.rule.count:
            yield f"Protected, and changed without its approvers: {_some(touched.paths)}"


def _some(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - PATHS_NAMED} more" if len(paths) > PATHS_NAMED else ""
    return ", ".join(paths[:PATHS_NAMED]) + more
