"""One round of planning: the planner and then its oracle, as far as their runs have answered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from policies.issues.briefs import Instruction
from policies.issues.plan import Plan, PlanError, read_plan
from policies.issues.plan_faults import (
    oracle_faults,
    record_faults,
    unknown_faults,
    with_components_expanded,
)
from policies.landing.paths import tree_paths
from policies.landing.runs import house_rules, look_up
from policies.messages.plan_prompt import planner_files
from policies.model.graph import Graph
from policies.model.questions import PlansOf, RequestOf
from policies.model.snapshot import Snapshot
from policies.planning.task import PlanningTask
from policies.runs.answers import Answer, WantedRun, run_key
from policies.runs.requests import RunRequest, RunResult
from policies.runs.verdicts import MAX_REASON_BYTES, read_stop, why_no_report
from policies.text.excerpts import start_of


@dataclass(frozen=True)
class NoPlan:
    run: int
    reasons: tuple[str, ...]
    # Whether the planner could do better if it were told the reasons.
    mendable: bool = False
    spent_budget: bool = False


@dataclass(frozen=True)
class ProbedPlan:
    run: int
    plan: Plan
    # The commit that was probed, and the one whose policy was in force.
    trunk: str
    policy_commit: str
    private: bool
    faults: tuple[str, ...]
    oracle: Answer | None = None


def probe(
    s: Snapshot, git: Graph, task: PlanningTask, requests: Sequence[Instruction]
) -> Answer | NoPlan | ProbedPlan:
    """The plan's next version, or the run to wait for. `requests` are `modify` and `retry`."""
    previous = s.ask(PlansOf(task.node)).latest
    last = previous.record if previous else None
    faults = tuple(previous.faults if previous else ())
    epoch = run_key("plan", task.order.id, sorted(request.id for request in requests))
    for attempt in range(1, task.limits.attempts + 1):
        request = partial(_planner_request, s, git, task, requests, last, faults)
        answer = look_up(s, _wanted(task, epoch, "plan", attempt), request)
        if answer.run is None or answer.result is None:
            return answer
        found = _read(s, git, task, answer.run, answer.result)
        if isinstance(found, NoPlan):
            if not found.mendable:
                break
            faults = found.reasons
        elif found.plan.aborting_unknowns:
            break
        elif not found.faults:
            return _try_oracle(s, task, epoch, found)
        else:
            faults = found.faults
            last = found.plan.model_dump(exclude={"evidence"} if found.private else None)
    return found


def _wanted(task: PlanningTask, epoch: str, purpose: str, which: int) -> WantedRun:
    # The trunk is not in the key: on a busy one, no plan would ever be finished.
    return WantedRun(run_key(purpose, epoch, which), epoch, purpose, task.node, None)


def _planner_request(
    s: Snapshot,
    git: Graph,
    task: PlanningTask,
    requests: Sequence[Instruction],
    last: Mapping[str, Any] | None,
    faults: Sequence[str],
) -> RunRequest:
    grant = s.repo.operator.grant(s.repo.name)
    return RunRequest(
        role="planner",
        commit=s.target_tip,
        trunk=s.trunk_tip,
        target=s.target_tip,
        limits=task.limits,
        network=grant.plan_network,
        secrets=grant.plan_secrets if grant.plan_network else (),
        files=planner_files(
            task.order,
            task.policy,
            rules=house_rules(s, git, task.policy),
            opened=_opened_titles(s, task),
            previous=last,
            modifications=[r.text for r in requests if r.name == "modify" and r.text],
            faults=faults,
            has_network=grant.plan_network is not None,
        ),
    )


def _read(
    s: Snapshot, git: Graph, task: PlanningTask, run: int, result: RunResult
) -> NoPlan | ProbedPlan:
    if stop := read_stop(result):
        return NoPlan(run, (f"The planner stopped: {stop.reason}",))
    if cause := why_no_report(result, "planner"):
        reasons = (start_of(cause, MAX_REASON_BYTES),)
        return NoPlan(run, reasons, result.outcome == "finished", result.outcome == "limit")
    try:
        plan = read_plan(result.report or {})
    except PlanError as error:
        return NoPlan(run, ("The planner's answer is not a plan.", *error.messages), True)
    if task.reading.node.said.contract:
        plan = plan.model_copy(update={"contract": ""})
    asked, paths = s.ask(RequestOf(run)), tree_paths(git, s.target_tip)
    faults = record_faults(plan, task.policy, task.reading, paths, _opened_titles(s, task))
    if not faults:
        plan = with_components_expanded(plan, task.policy.components)
    faults = unknown_faults(plan) + faults
    return ProbedPlan(
        run, plan, asked.commit, asked.trunk, asked.network is not None, tuple(faults)
    )


def _try_oracle(
    s: Snapshot, task: PlanningTask, epoch: str, found: ProbedPlan
) -> Answer | ProbedPlan:
    """A wrong prediction goes to a person. Sent back, the planner would just copy the code."""
    request = partial(
        RunRequest,
        role="runner",
        commit=found.trunk,
        trunk=found.policy_commit,
        target=found.trunk,
        limits=task.limits,
        commands=(found.plan.oracle.command,),
    )
    answer = look_up(s, _wanted(task, epoch, "oracle", found.run), request)
    if answer.result is None:
        return answer
    return replace(found, faults=tuple(oracle_faults(found.plan, answer.result)), oracle=answer)


def _opened_titles(s: Snapshot, task: PlanningTask) -> list[str]:
    """The sub-issues, and the nodes that an earlier plan opened and nobody has aborted."""
    return [*(sub.title for sub in task.order.sub_issues), *s.ask(PlansOf(task.node)).live_titles]
