"""What is tried on work whose tests pass: its own tests on the base, and the running product."""

from collections.abc import Sequence
from dataclasses import dataclass

from policies.issues.briefs import Task
from policies.landing.dependencies import for_image
from policies.landing.gates import VERIFIER_TRIES
from policies.landing.runs import look_up
from policies.messages import trials as words
from policies.messages.judge_tasks import tester_files
from policies.model.graph import Graph
from policies.model.node import Node
from policies.model.records import AttemptRecord, RunRecord
from policies.model.snapshot import Snapshot
from policies.runs.answers import Answer, WantedRun, run_key
from policies.runs.gates import unit_commands
from policies.runs.red_green import RedGreen, changed_tests, red_green
from policies.runs.requests import RunRequest, RunResult
from policies.runs.verdicts import Verdict, read_verdict

RED, RED_BASE, TRY = "red", "red-base", "try"


@dataclass(frozen=True)
class Subject:
    """One attempt's work, or with no `attempt` the whole of a team's."""

    node: Node
    attempt: AttemptRecord | None
    base: str
    commit: str

    @property
    def task(self) -> Task:
        return self.node.brief.task(self.attempt.issue) if self.attempt else self.node.brief.whole

    def run(self, purpose: str, turn: int = 0) -> WantedRun:
        attempt = self.attempt
        key = run_key(purpose, attempt and attempt.id, self.base, self.commit, turn)
        number = attempt.number if attempt else None
        return WantedRun(key, str(self.node.epoch), purpose, self.task.issue.number, number)

    def request(self, s: Snapshot, git: Graph, **fields: object) -> RunRequest:
        node = self.node
        usual = {"commit": self.commit, "trunk": s.trunk_tip, "target": s.target_tip}
        allowed = for_image(s, git, node.policy, node.epoch, self.commit)
        own = {"dependencies": allowed, "limits": node.limits(self.task)}
        return RunRequest.model_validate(usual | own | fields)


def try_tests(s: Snapshot, git: Graph, work: Subject) -> RedGreen | Answer:
    """By the trunk's commands, offline, and without hidden files."""
    changes = git.changes(work.base, work.commit)
    tests, commands = changed_tests(changes), unit_commands(work.node.policy, changes)
    if not tests or not commands:
        return "unknown" if tests else "none"

    def ran(purpose: str, entries: bool, which: Sequence[str]) -> Answer:
        def request() -> RunRequest:
            tree = git.edit_tree(work.base, tests if entries else [])
            commit = git.scratch(tree, [work.base], "Tests")
            return work.request(
                s, git, role="runner", commit=commit, commands=which, in_the_open=True
            )

        return look_up(s, work.run(purpose), request)

    answer = ran(RED, True, commands)
    if (with_tests := answer.result) is None:
        return answer
    if with_tests.outcome != "failed":
        return red_green(with_tests, None)
    failed = {one.command for one in with_tests.commands if one.exit_code}
    answer = ran(
        RED_BASE, False, [command for command in commands if command in failed] or commands
    )
    return red_green(with_tests, answer.result) if answer.result else answer


def tried_tests(runs: Sequence[RunRecord]) -> RedGreen | None:
    """From the runs of one subject, if they were tried."""
    with_tests, base_alone = latest(runs, RED), latest(runs, RED_BASE)
    return red_green(with_tests, base_alone) if with_tests else None


def latest(runs: Sequence[RunRecord], purpose: str) -> RunResult | None:
    return next((r.result for r in reversed(runs) if r.purpose == purpose and r.result), None)


def try_product(s: Snapshot, git: Graph, work: Subject) -> tuple[Answer, Verdict | None]:
    """With no verdict yet, the answer says what it waits for."""
    tester, task = work.node.policy.tester, work.task
    assert tester

    def request() -> RunRequest:
        files = tester_files(work.node.brief, task, tester.start, work.node.policy.services)
        return work.request(s, git, role="tester", files=files)

    for turn in range(VERIFIER_TRIES):
        answer = look_up(s, work.run(TRY, turn), request)
        if (result := answer.result) is None:
            return answer, None
        verdict = read_verdict(result, len(task.criteria), "Tester")
        if verdict.outcome == "approve" and not result.actions:
            verdict = Verdict("none", words.NOTHING_TRIED)
        if verdict.outcome != "none" or result.outcome in ("limit", "unfit"):
            break
    return answer, verdict
