"""Getting a failure of a node's combined work to the Builder that can mend it, or to a person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from policies.landing.dependencies import for_image
from policies.landing.gates import candidate_gates, deployment, staged_test
from policies.landing.judgement import Judgement, judge
from policies.landing.revision import present_revision
from policies.landing.runs import house_rules, look_up
from policies.line.results import each_suite
from policies.messages import node as words
from policies.messages.prompts import tracer_files
from policies.model.graph import Graph, changed_paths
from policies.model.node import Node
from policies.model.questions import ChecksOn, JobLog
from policies.model.snapshot import Snapshot
from policies.model.steps import BeginAttempts, MoveAttempts
from policies.rules.checks import CODE_FAILURES, Check, Reported, is_named, judge_checks
from policies.rules.line import is_set_aside
from policies.rules.requirements import Requirement
from policies.runs.answers import WantedRun, run_key
from policies.runs.gates import Gate, failure_output
from policies.runs.requests import RunRequest
from policies.runs.verdicts import Trace, read_stop, read_trace
from policies.stacks.authorship import is_as_built
from policies.stacks.stack import Stack
from policies.text.excerpts import end_of
from policies.text.quotations import without_quotations
from policies.work.attempt import moved
from policies.work.attempts import Next, advance, owners, send_back
from policies.work.combined import CombinedWork, combine
from policies.work.progress import Progress, trouble

MAX_LOG_BYTES = 12_000


@dataclass(frozen=True)
class Failure:
    base: str
    commit: str
    # One of the App's gates, or a required check.
    cause: Gate | Reported
    on_a_candidate: bool = False


def answer_failure(s: Snapshot, git: Graph, node: Node, j: Judgement) -> Next | None:
    """Only for the Builders' own work. What a person pushed is theirs to mend."""
    at, stack = j.at, j.at.stack
    for gate in j.gates:
        if gate.state == "unfit":
            key = f"{gate.name}:{at.head}:{node.epoch}"
            return trouble(s, stack, "blocked", s.change.number, key, words.gate_failed(gate))
    if not is_as_built(s.heads, git, at.base, at.head):
        return None
    if j.base.conflicts:
        return advance(s, git, combine(s, git, stack, node))
    # A child fails with its parent, and is tested again once the parent is mended.
    parent = stack.open_parent.record if stack.open_parent else None
    if parent and (parent.state != "open" or parent.codes & {"checks-failed", "gate-failed"}):
        return None
    cause = _first_cause(j.gates, j.checks or ())
    failure = Failure(at.base, at.head, cause) if cause else _why_it_left_the_line(s, git, node, j)
    return route(s, git, combine(s, git, stack, node), failure) if failure else None


def _first_cause(gates: Sequence[Gate], checks: Sequence[Check]) -> Gate | Reported | None:
    culprits = (check.culprit for check in checks)
    causes: list[Gate | Reported] = [
        *(gate for gate in gates if gate.state == "failed" and gate.name != "verifier"),
        *(one for one in culprits if one and one.conclusion in CODE_FAILURES),
    ]
    return next(iter(causes), None)


def _why_it_left_the_line(s: Snapshot, git: Graph, node: Node, j: Judgement) -> Failure | None:
    aside = s.line.set_aside.get(str(s.change.number))
    if not (aside and "candidate" in aside and is_set_aside(aside, j.progress, s.now)):
        return None
    commit, named = aside["candidate"], map(Requirement, aside["failed"])
    gates = candidate_gates(s, git, j.at, node, commit, aside["retry"], start=False)
    cause = _first_cause(gates, judge_checks(named, each_suite(s.ask(ChecksOn(commit)))))
    return Failure(aside["tip"], commit, cause, on_a_candidate=True) if cause else None


def needless_attempts(s: Snapshot, git: Graph, stack: Stack, node: Node) -> MoveAttempts | None:
    """A flaky check that has passed after all ends the attempts that its failure set off."""
    pushed = max((attempt.id for attempt in node.attempts if attempt.published), default=0)
    since = [
        attempt
        for attempt in node.attempts
        if attempt.id > pushed and attempt.epoch == str(node.epoch)
        if attempt.state != "superseded"
    ]
    check = since[0].failed_check if since else None
    if check is None or s.pull is None:
        return None
    s, at = present_revision(s, git, s.pull, stack, node, None)
    culprits = [one for one in s.ask(ChecksOn(at.head)) if one.name.lower() == check.lower()]
    states = {
        one.state
        for one in judge(s, git, at).checks or ()
        if one.name.lower() == check.lower() or any(is_named(job, [one.name]) for job in culprits)
    }
    if states != {"passed"}:
        return None
    why = words.check_passed_after_all(check)
    return MoveAttempts(tuple(moved(s, attempt, "superseded", why) for attempt in since))


def route(
    s: Snapshot, git: Graph, work: CombinedWork, failure: Failure
) -> BeginAttempts | Progress:
    node, cause = work.node, failure.cause
    why = words.gate_failed(cause) if isinstance(cause, Gate) else words.check_failed(cause.name)
    plain = isinstance(cause, Gate) and cause.name == "unit" and len(node.radii) == 1
    trace: Trace | Progress = Trace()
    if not plain and (node.policy.verifier or len(node.radii) > 1):
        trace = _trace(s, git, work, failure, why)
    if isinstance(trace, Progress):
        return trace
    evidence = words.traced(trace.reason, _evidence(s, node, failure, for_verifier=False))
    found = owners(git, node, trace.paths)
    if len(found) == 1 and not trace.breaks_contract:
        # That check has passed on its own head, which must not end the attempt.
        check = None if isinstance(cause, Gate) or failure.on_a_candidate else cause.name
        return send_back(s, work, found.pop(), why, evidence, failed_check=check)
    why, key = words.ownerless(why, found, trace.breaks_contract), f"{failure.commit}:{node.epoch}"
    return trouble(s, work.stack, "escalated", s.change.number, key, why, evidence)


def _trace(
    s: Snapshot, git: Graph, work: CombinedWork, failure: Failure, why: str
) -> Trace | Progress:
    node, number = work.node, s.change.number
    key = run_key("trace", failure.commit, failure.cause.name)
    run = WantedRun(key, str(node.epoch), "trace", number, None)
    answer = look_up(s, run, lambda: _tracer_request(s, git, node, failure, why))
    if (result := answer.result) is None:
        return Progress("building", words.tracing(why), answer.wanted)
    trace = read_trace(result, changed_paths(git, failure.base, failure.commit))
    if node.policy.hidden:
        seen = _evidence(s, node, failure, for_verifier=True)
        trace = replace(trace, reason=without_quotations(trace.reason, [seen]))
    stop = read_stop(result)
    if answer.given_up or (stop and stop.outcome == "blocked"):
        why = words.untraceable(why, trace.reason or result.reason)
        evidence = _evidence(s, node, failure, for_verifier=False)
        return trouble(s, work.stack, "escalated", number, f"{key}:{node.epoch}", why, evidence)
    return trace


def _tracer_request(s: Snapshot, git: Graph, node: Node, failure: Failure, why: str) -> RunRequest:
    cause, network, variables = failure.cause, None, {}
    # Only a test that has run there shows that the work is released to that network.
    if isinstance(cause, Gate) and (test := staged_test(node.policy, cause.name)):
        deployed = deployment(s, cause.name, test, failure.commit)
        network, variables = test.network, deployed if isinstance(deployed, dict) else {}
    files = tracer_files(
        node.brief,
        radii={issue: radius.patterns for issue, radius in node.radii.items()},
        rules=house_rules(s, git, node.policy),
        diff=git.patch(failure.base, failure.commit),
        failure=why,
        evidence=_evidence(s, node, failure, for_verifier=True),
        has_network=network is not None,
    )
    return RunRequest(
        role="tracer",
        commit=failure.commit,
        trunk=s.trunk_tip,
        target=s.target_tip,
        dependencies=for_image(s, git, node.policy, node.epoch, failure.commit),
        limits=node.limits(node.brief.whole),
        files=files,
        network=network,
        environment=variables,
    )


def _evidence(s: Snapshot, node: Node, failure: Failure, *, for_verifier: bool) -> str:
    cause = failure.cause
    if isinstance(cause, Gate):
        return failure_output(cause.result, for_verifier=for_verifier)
    if node.policy.hidden and not for_verifier:
        return words.LOG_WITHHELD
    log = None if cause.is_status else s.ask(JobLog(cause.id))
    return end_of(f"{cause.text}\n{log or ''}".strip(), MAX_LOG_BYTES)
