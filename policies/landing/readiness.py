"""Whether the tree that a change would land has passed, on its own head or on a candidate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from policies.config import Policy
from policies.evidence.facts import RetryFact, TestedFact
from policies.landing.base_status import BaseStatus
from policies.landing.checks import head_requirements
from policies.landing.own_head import OwnHead, counted_runs, judge_own_head
from policies.landing.paths import PathVerdict
from policies.landing.revision import Revision
from policies.line.results import is_covered, since_it_passed
from policies.line.starts import tree_requirements
from policies.model.graph import Graph
from policies.model.line import CandidateRecord, Lapse
from policies.model.questions import CandidatesOf, ChecksOn
from policies.model.snapshot import Snapshot
from policies.rules.checks import Check, judge_checks, worst
from policies.rules.line import fallback_reason
from policies.rules.pace import Pace, line_pace
from policies.rules.requirements import is_per_pull


@dataclass(frozen=True)
class Passed:
    """A tree that has passed. `checks` are as they stand now, and `tested` says where they ran."""

    checks: tuple[Check, ...]
    tested: TestedFact | None
    on_a_candidate: bool = False


@dataclass(frozen=True, kw_only=True)
class Readiness:
    pace: Pace
    own: OwnHead
    # Of the tree that it would put on its target's present tip.
    passed: Passed | None
    # Those of the tested tree, with those that its head itself must pass.
    checks: tuple[Check, ...] | None
    # Its head can be merged as it is, once its checks hold and it has its turn.
    fits: bool
    # The candidates that failed with this change; and whether one had the tree that it would land.
    retries: tuple[RetryFact, ...] = ()
    has_failed: bool = False
    lapse: Lapse | None = None


def repository_pace(s: Snapshot) -> Pace:
    policy = s.policy_file.policy
    if policy is None or str(s.change.number) in s.line.alone:
        return "alone"
    pace = line_pace(policy, s.rules)
    return (
        "alone" if pace == "together" and fallback_reason(s.line.fallback, policy, s.now) else pace
    )


def judge_readiness(
    s: Snapshot,
    git: Graph,
    at: Revision,
    paths: PathVerdict,
    base: BaseStatus,
    on_head: tuple[Check, ...] | None,
    *,
    skips_ci: bool,
) -> Readiness:
    policy, pace = paths.policy, _pace(s, at, base, skips_ci)
    tried = s.ask(CandidatesOf(s.change.lands_on, base.tree or "", s.change.number))
    failed = [
        one
        for one in tried
        if one.state == "failed" and (one.tree == base.tree or not (one.is_scout or one.is_spent))
    ]
    retries = tuple(
        RetryFact(commit=one.commit or "", pull=one.pull, failed=_failed(one.checks.items()))
        for one in failed
    )
    found = Readiness(
        pace=pace, own=OwnHead(), passed=None, checks=on_head, fits=False, retries=retries
    )
    if pace != "together" or policy is None:
        queued = base.on_target and not base.needs_a_new_run and not base.needs_rebase
        return replace(found, fits=queued if pace == "queue" else base.fit_to_land)
    required = head_requirements(s, git, at, paths) or ()
    own = judge_own_head(s, git, at, [one for one in required if not one.per_pull])
    passed = _passed(s, git, at, policy, base.tree, own, tried) if base.tree else None
    if not isinstance(passed, Passed) or on_head is None:
        lapse = passed if isinstance(passed, Lapse) else None
        has_failed = lapse is not None or any(one.tree == base.tree for one in failed)
        return replace(found, own=own, lapse=lapse, has_failed=has_failed)
    awaited = [check for check in on_head if _is_awaited(s, policy, check)]
    never_starts = base.needs_a_new_run and any(check.state == "missing" for check in awaited)
    return replace(
        found,
        own=own,
        passed=passed,
        checks=worst(passed.checks, awaited),
        fits=base.as_it_stands and not never_starts,
    )


def has_gates(policy: Policy, at: Revision) -> bool:
    """Whether the App has tests of its own to run on each tree that it would land."""
    tests, node = policy.tests, at.node
    accepts = node and any(task.acceptance for task in (node.brief.whole, *node.brief.sub_tasks))
    return bool(node and (accepts or tests.unit or tests.integration or tests.e2e))


def _pace(s: Snapshot, at: Revision, base: BaseStatus, skips_ci: bool) -> Pace:
    pace = repository_pace(s)
    if base.long_lived or at.queued_from or at.pull.merged:
        return "alone"
    if pace == "queue":
        return "alone" if at.pull.in_native_stack else pace
    will_be_pushed_to = skips_ci or not base.as_it_stands
    return "alone" if s.rules.dismisses and will_be_pushed_to else pace


def _is_awaited(s: Snapshot, policy: Policy, check: Check) -> bool:
    """On the head, although the tree has passed elsewhere. A failure there always counts."""
    by_github = check.name in s.rules.check_names or check.name in s.rules.scanning_tools
    return by_github or check.state == "failed" or is_per_pull(policy, check.name)


def _passed(
    s: Snapshot,
    git: Graph,
    at: Revision,
    policy: Policy,
    tree: str,
    own: OwnHead,
    tried: Sequence[CandidateRecord],
) -> Passed | Lapse | None:
    needs = partial(
        tree_requirements, git, policy, s.rules, s.target, s.target_tip, s.target_tip, tree
    )
    required = needs()
    is_own_tree = tree == git.tree(at.head)
    if not required and (is_own_tree or not has_gates(policy, at)):
        return Passed((), None)
    if is_own_tree and own.runs and own.state == "passed":
        checks = judge_checks(needs(s.change.branch), counted_runs(s, own.runs))
        return Passed(checks, TestedFact(commit=own.runs.commit))
    for one in reversed(tried):
        is_its_own = one.number == s.change.number and not one.is_scout
        counts = is_covered(required, one.required) and (is_its_own or not has_gates(policy, at))
        if (one.state, one.tree) == ("passed", tree) and one.commit and counts:
            reported = since_it_passed(s.ask(ChecksOn(one.commit))) if required else []
            checks = judge_checks(required, reported)
            if lost := _failed((check.name, check.state) for check in checks):
                return Lapse(commit=one.commit, names=lost)
            return Passed(checks, TestedFact(commit=one.commit, pull=one.pull), on_a_candidate=True)
    return None


def _failed(states: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    return tuple(name for name, state in states if state == "failed")
