"""Work whose tests pass, from its trials to the Verifier's verdict."""

from dataclasses import dataclass
from typing import Literal

from policies.landing.gates import verdict_on
from policies.messages import node as words
from policies.messages.trials import RED_GREEN
from policies.model.graph import Graph
from policies.model.snapshot import Snapshot
from policies.runs.answers import Answer
from policies.runs.gates import Gate
from policies.runs.verdicts import Verdict
from policies.work.trials import Subject, try_product, try_tests


@dataclass(frozen=True)
class Judged:
    state: Literal["accepted", "failed", "blocked", "escalated"]
    why: str = ""
    verifier_run: int | None = None


def judge_work(s: Snapshot, git: Graph, work: Subject, unit: Gate) -> Judged | Answer:
    """The two trials run side by side. The Verifier waits, since it is told of the first."""
    policy, tests = work.node.policy, try_tests(s, git, work)
    waits = [tests] if isinstance(tests, Answer) else []
    if policy.tester:
        answer, verdict = try_product(s, git, work)
        if verdict and verdict.outcome != "approve":
            return Judged(_state(answer, verdict), words.verifier_says(verdict, "Tester"))
        waits += [] if verdict else [answer]
    if waits or isinstance(tests, Answer):
        return Answer(note=waits[-1].note, wanted=tuple(run for one in waits for run in one.wanted))
    if policy.verifier is None:
        return Judged("accepted")
    commits = (work.base, work.attempt.start if work.attempt else work.base, work.commit)
    answer, verdict = verdict_on(s, git, work.node, commits, unit, work.attempt, RED_GREEN[tests])
    if verdict is None:
        return answer
    if verdict.outcome == "approve":
        return Judged("accepted", verifier_run=answer.run)
    return Judged(_state(answer, verdict), words.verifier_says(verdict), answer.run)


def _state(answer: Answer, verdict: Verdict) -> Literal["failed", "blocked", "escalated"]:
    if verdict.outcome == "reject":
        return "failed"
    return "escalated" if answer.given_up else "blocked"
