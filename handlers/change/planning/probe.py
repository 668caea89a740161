"""Running the planner and then its oracle. Each pass looks up what has been answered so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import select

from handlers.change.house_rules import house_rules
from handlers.change.planning.subject import Subject, tree_paths
from handlers.change.runs import Answer, run_key
from handlers.messages.plan_prompt import planner_files
from ledger.plans import PlannedIssue, PlanVersion
from ledger.work import Change, Run
from policies.briefs import Instruction
from policies.excerpts import start_of
from policies.plan import Plan, PlanError, read_plan
from policies.plan_faults import (
    oracle_faults,
    record_faults,
    unknown_faults,
    with_components_expanded,
)
from policies.runs import RunRequest, RunResult
from policies.verdicts import MAX_REASON_BYTES, read_stop, why_no_report


@dataclass(frozen=True)
class Waiting:
    note: str


@dataclass(frozen=True)
class NoPlan:
    run: int
    reasons: tuple[str, ...]
    # Whether the planner could do better if it were told the reasons.
    mendable: bool = False
    spent_budget: bool = False


@dataclass(frozen=True)
class Draft:
    run: int
    plan: Plan
    trunk: str
    private: bool
    faults: tuple[str, ...]
    oracle: Answer | None = None


class Probe:
    """One round of planning: the first, or the answer to a `modify` or `retry`."""

    def __init__(
        self, subject: Subject, requests: Sequence[Instruction], previous: PlanVersion | None
    ) -> None:
        self._subject = subject
        self._requests = requests
        self._previous = previous
        self._epoch = run_key("plan", subject.order.id, sorted(r.id for r in requests))
        self._opened = _opened_titles(subject)

    def advance(self) -> Waiting | NoPlan | Draft:
        last = self._previous.record if self._previous else None
        faults = tuple(self._previous.faults if self._previous else ())
        for attempt in range(1, self._subject.limits.attempts + 1):
            request = partial(self._planner_request, last, faults)
            answer = self._ask("plan", attempt, request)
            if answer.run is None or answer.result is None:
                return Waiting(answer.note)
            found = self._read(answer.run, answer.result)
            if isinstance(found, NoPlan):
                if not found.mendable:
                    break
                faults = found.reasons
            elif found.plan.aborting_unknowns:
                break
            elif not found.faults:
                return self._try_oracle(found)
            else:
                faults = found.faults
                last = found.plan.model_dump(exclude={"evidence"} if found.private else None)
        return found

    def _ask(self, purpose: str, which: int, request: partial[RunRequest]) -> Answer:
        # The trunk is not in the key: on a busy one, no plan would ever be finished.
        key = run_key(purpose, self._epoch, which)
        asked = request if self._subject.act else None
        return self._subject.runs.ask(key, asked, epoch=self._epoch, purpose=purpose)

    def _planner_request(self, last: Mapping[str, Any] | None, faults: Sequence[str]) -> RunRequest:
        subject = self._subject
        grant = subject.repo.services.operator.grant(subject.repo.name)
        return RunRequest(
            role="planner",
            commit=subject.trunk,
            trunk=subject.trunk,
            limits=subject.limits,
            network=grant.plan_network,
            secrets=grant.plan_secrets if grant.plan_network else (),
            files=planner_files(
                subject.order,
                subject.policy,
                rules=house_rules(subject.repo, subject.trunk, subject.policy),
                opened=self._opened,
                previous=last,
                modifications=[r.text for r in self._requests if r.name == "modify" and r.text],
                faults=faults,
                has_network=grant.plan_network is not None,
            ),
        )

    def _read(self, run: int, result: RunResult) -> NoPlan | Draft:
        subject = self._subject
        if stop := read_stop(result):
            return NoPlan(run, (f"The planner stopped: {stop.reason}",))
        if cause := why_no_report(result, "planner"):
            reasons = (start_of(cause, MAX_REASON_BYTES),)
            return NoPlan(run, reasons, result.outcome == "finished", result.outcome == "limit")
        try:
            plan = read_plan(result.report or {})
        except PlanError as error:
            return NoPlan(run, ("The planner's answer is not a plan.", *error.messages), True)
        if subject.reading.node.said.contract:
            plan = plan.model_copy(update={"contract": ""})
        with subject.repo.store.read() as db:
            asked = RunRequest.model_validate(db.get_one(Run, run).request)
        paths = tree_paths(subject.repo, subject.trunk)
        faults = record_faults(plan, subject.policy, subject.reading, paths, self._opened)
        if not faults:
            plan = with_components_expanded(plan, subject.policy.components)
        faults = unknown_faults(plan) + faults
        return Draft(run, plan, asked.commit, asked.network is not None, tuple(faults))

    def _try_oracle(self, draft: Draft) -> Waiting | Draft:
        """A wrong prediction goes to a person. Sent back, the planner would just copy the code."""
        request = partial(
            RunRequest,
            role="runner",
            commit=draft.trunk,
            trunk=draft.trunk,
            limits=self._subject.limits,
            commands=(draft.plan.oracle.command,),
        )
        answer = self._ask("oracle", draft.run, request)
        if answer.result is None:
            return Waiting(answer.note)
        return replace(draft, faults=tuple(oracle_faults(draft.plan, answer.result)), oracle=answer)


def _opened_titles(subject: Subject) -> list[str]:
    """The sub-issues, and the nodes that an earlier plan opened and nobody has aborted."""
    its_change = (Change.repo == PlannedIssue.repo) & (Change.number == PlannedIssue.number)
    query = (
        select(PlannedIssue.title)
        .filter_by(repo=subject.repo.id, node=subject.node)
        .join(Change, its_change)
        .where(Change.state != "aborted")
    )
    with subject.repo.store.read() as db:
        return [*(sub.title for sub in subject.order.sub_issues), *db.scalars(query)]
