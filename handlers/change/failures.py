"""Getting a failure of a node's merged work to the Builder that can mend it, or to a person."""

from dataclasses import dataclass, replace

from handlers.change.assessment import Assessment
from handlers.change.attempt import move
from handlers.change.authorship import is_as_built
from handlers.change.case import Case, Node
from handlers.change.gates import Gates
from handlers.change.house_rules import house_rules
from handlers.change.progress import Progress, trouble
from handlers.change.pull import assess
from handlers.change.runs import run_key
from handlers.change.workshop import Workshop
from handlers.messages import node as words
from handlers.messages.prompts import tracer_files
from ledger.queries import codes
from policies.checks import CODE_FAILURES, Reported
from policies.config import StagedTest
from policies.excerpts import end_of
from policies.gates import Gate, failure_output
from policies.quotations import without_quotations
from policies.runs import RunRequest
from policies.verdicts import Trace, read_stop, read_trace

MAX_LOG_BYTES = 12_000


@dataclass(frozen=True)
class Failure:
    base: str
    commit: str
    # One of the App's gates, or a required check.
    cause: Gate | Reported


def answer_failure(shop: Workshop, view: Assessment) -> Progress | None:
    """Only for the Builders' own work. What a person pushed is theirs to mend."""
    case, parent = view.case, view.case.open_parent
    for gate in view.gates:
        if gate.state == "unfit":
            key = f"{gate.name}:{view.head}:{shop.node.epoch}"
            return trouble(case, "blocked", case.row.number, key, words.gate_failed(gate))
    if not is_as_built(case, view.base, view.head):
        return None
    if view.conflicts:
        return shop.advance()
    # A child fails with its parent, and is tested again once the parent is mended.
    above = parent.row if parent else None
    if above and (above.state != "open" or codes(above) & {"checks-failed", "gate-failed"}):
        return None
    causes: list[Gate | Reported] = [
        *(gate for gate in view.gates if gate.state == "failed" and gate.name != "verifier"),
        *(
            c.culprit
            for c in view.checks or ()
            if c.culprit and c.culprit.conclusion in CODE_FAILURES
        ),
    ]
    return route(shop, Failure(view.base, view.head, causes[0])) if causes else None


def withdraw_needless_attempts(case: Case, node: Node) -> None:
    """A flaky check that has passed after all ends the attempts that its failure set off."""
    pushed = max((attempt.id for attempt in node.current() if attempt.published), default=0)
    since = [
        attempt
        for attempt in node.current()
        if attempt.id > pushed and attempt.epoch == str(node.epoch)
        if attempt.state != "superseded"
    ]
    check = since[0].failed_check if since else None
    if check is None or case.pull is None:
        return
    checks = assess(case, case.pull, None).checks or ()
    if any(found.state == "passed" and found.name.lower() == check.lower() for found in checks):
        for attempt in since:
            move(case, attempt, "superseded", words.check_passed_after_all(check))


def route(shop: Workshop, failure: Failure) -> Progress:
    case, node, cause = shop.case, shop.node, failure.cause
    why = words.gate_failed(cause) if isinstance(cause, Gate) else words.check_failed(cause.name)
    plain = isinstance(cause, Gate) and cause.name == "unit" and len(shop.radii) == 1
    trace: Trace | Progress = Trace()
    if not plain and (node.policy.verifier or len(shop.radii) > 1):
        trace = _trace(shop, failure, why)
    if isinstance(trace, Progress):
        return trace
    evidence = words.traced(trace.reason, _evidence(shop, failure, for_verifier=False))
    owners = shop.owners(trace.paths)
    if len(owners) == 1 and not trace.breaks_contract:
        check = None if isinstance(cause, Gate) else cause.name
        sent = shop.send_back(owners.pop(), why, evidence, failed_check=check)
        return (sent.state == "building" and shop.advance()) or sent
    key = f"{failure.commit}:{node.epoch}"
    why = words.ownerless(why, owners, trace.breaks_contract)
    return trouble(case, "escalated", case.row.number, key, why, evidence)


def _trace(shop: Workshop, failure: Failure, why: str) -> Trace | Progress:
    case, node, git, cause = shop.case, shop.node, shop.case.repo.git, failure.cause

    def request() -> RunRequest:
        gates = Gates(case, node)
        test = _staging(gates, cause)
        deployed = gates.deployment(test, failure.commit) if test else {}
        files = tracer_files(
            node.brief,
            radii={issue: radius.patterns for issue, radius in shop.radii.items()},
            rules=house_rules(case.repo, case.trunk, node.policy),
            diff=git.patch(failure.base, failure.commit),
            failure=why,
            evidence=_evidence(shop, failure, for_verifier=True),
            has_network=bool(test and test.network),
        )
        return RunRequest(
            role="tracer",
            commit=failure.commit,
            trunk=case.trunk,
            limits=node.limits(node.brief.whole),
            files=files,
            network=test.network if test else None,
            environment=deployed if isinstance(deployed, dict) else {},
        )

    key = run_key("trace", failure.commit, cause.name)
    answer = node.runs.ask(key, request, epoch=str(node.epoch), purpose="trace")
    if (result := answer.result) is None:
        return Progress("building", words.tracing(why))
    changed = [change.path for change in git.changes(failure.base, failure.commit)]
    trace = read_trace(result, changed)
    if node.policy.hidden:
        seen = _evidence(shop, failure, for_verifier=True)
        trace = replace(trace, reason=without_quotations(trace.reason, [seen]))
    stop = read_stop(result)
    if answer.given_up or (stop and stop.outcome == "blocked"):
        why = words.untraceable(why, trace.reason or result.reason)
        evidence = _evidence(shop, failure, for_verifier=False)
        return trouble(case, "escalated", case.row.number, f"{key}:{node.epoch}", why, evidence)
    return trace


def _staging(gates: Gates, cause: Gate | Reported) -> StagedTest | None:
    """Only a test that has run there shows that the work is released to that network."""
    staged = isinstance(cause, Gate) and cause.name != "unit"
    return gates.staged_test(cause.name) if staged else None


def _evidence(shop: Workshop, failure: Failure, *, for_verifier: bool) -> str:
    cause = failure.cause
    if isinstance(cause, Gate):
        return failure_output(cause.result, for_verifier=for_verifier)
    if shop.node.policy.hidden and not for_verifier:
        return words.LOG_WITHHELD
    log = None if cause.is_status else shop.case.repo.github.job_log(cause.id)
    return end_of(f"{cause.text}\n{log or ''}".strip(), MAX_LOG_BYTES)
