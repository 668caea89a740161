"""Asking for the tests and verdicts that a node's work must pass, and looking them up."""

from collections.abc import Sequence
from functools import lru_cache

from sqlalchemy import select

from forge.git import Git
from handlers.change.authorship import is_builders_alone
from handlers.change.case import Case, Node
from handlers.change.house_rules import house_rules
from handlers.change.runs import Answer, run_key
from handlers.messages.prompts import verifier_files
from handlers.run import image_identity
from ledger.work import Attempt, Context
from policies.briefs import Task
from policies.config import StagedTest
from policies.excerpts import byte_size
from policies.gates import Gate, Name, State, gate_from, unit_commands
from policies.paths import PathSet
from policies.runs import RunRequest, RunResult
from policies.verdicts import MAX_DIFF_BYTES, Verdict, edited_tests, read_verdict

DEPLOYMENT_URL = "FOUREYES_DEPLOYMENT_URL"
# A Verifier that gives no verdict is asked this many times before a person is.
VERIFIER_TRIES = 2
TOO_LARGE = Verdict(
    "blocked",
    f"The diff is over {MAX_DIFF_BYTES:,} bytes, which is more than a Verifier can read."
    " Split the work into smaller issues.",
)


class Gates:
    """With `start` off, nothing new is run."""

    def __init__(self, case: Case, node: Node, *, start: bool = True) -> None:
        self._case = case
        self._node = node
        self._git = case.repo.git
        self._start = start

    def unit(self, base: str, commit: str, attempt: Attempt | None = None) -> Gate:
        """Gate 1: for an attempt with its own issue's acceptance, otherwise with everyone's."""
        brief = self._node.brief
        task = brief.task(attempt.issue) if attempt else brief.whole
        tasks = (*brief.sub_tasks, task) if task is brief.whole else (task,)
        unit = unit_commands(self._node.policy, self._git.changes(base, commit))
        commands = tuple(dict.fromkeys([*unit, *(c for t in tasks for c in t.acceptance)]))
        if not commands:
            return Gate("unit", "absent")
        canary = unit if self._node.policy.tests.canary else ()
        return self._test("unit", commit, task, attempt, commands, canary_commands=canary)

    def staged(self, name: Name, head: str, waits_for: str | None) -> Gate:
        """Gates 2 and 3, which may reach the operator's network."""
        test = self.staged_test(name)
        if test is None:
            return Gate(name, "absent")
        task, commands = self._node.brief.whole, (test.command,)
        looking = Gates(self._case, self._node, start=False)
        known = looking._test(name, head, task, None, commands)
        if known.runs:
            return known
        if waits_for:
            return Gate(name, "waiting", waits_for)
        url = self.deployment(test, head)
        if isinstance(url, Gate):
            return Gate(name, url.state, url.note)
        access = {"network": test.network, "secrets": test.secrets, "environment": url}
        return self._test(name, head, task, None, commands, **access)

    def staged_test(self, name: str) -> StagedTest | None:
        tests = self._node.policy.tests
        return tests.e2e if name == "e2e" else tests.integration

    def deployment(self, test: StagedTest, head: str) -> dict[str, str] | Gate:
        """The variables that tell a test where this head is deployed."""
        if test.environment is None:
            return {}
        latest = self._case.repo.github.deployments(head, test.environment)[:1]
        state = latest[0].state if latest else None
        if state == "success":
            return {DEPLOYMENT_URL: latest[0].url}
        if state in ("failure", "error"):
            return Gate("integration", "unfit", f"The deployment to {test.environment} failed.")
        return Gate("integration", "waiting", f"CI's deployment to {test.environment}")

    def verifier(self, base: str, head: str, unit: Gate) -> Gate:
        """The verdict on the Builders' work, or on the whole change once a person added to it."""
        if self._node.policy.verifier is None:
            return Gate("verifier", "absent")
        runs = [attempt.verifier_run for attempt in self._node.current() if attempt.published]
        if runs and all(runs) and is_builders_alone(self._case, base, head):
            last = next(run for run in self._node.runs.rows if run.id == runs[-1])
            result = RunResult.model_validate(last.result)
            reason = read_verdict(result).reason
            return Gate("verifier", "passed", reason, tuple(filter(None, runs)), result)
        first = self._first_alike(base, head)
        answer, verdict = self.verdict(first[0], first[0], first[1], unit, None)
        asked = (answer.run,) if answer.run else ()
        if verdict is None:
            return Gate("verifier", "running" if asked else "waiting", answer.note, asked)
        states: dict[str, State] = {"approve": "passed", "reject": "failed"}
        state = states.get(verdict.outcome, "unfit")
        return Gate("verifier", state, verdict.reason, asked, answer.result)

    def verdict(
        self, base: str, start: str, commit: str, unit: Gate, attempt: Attempt | None
    ) -> tuple[Answer, Verdict | None]:
        """Of the work from `start` to `commit`, in a node whose base is `base`."""
        node, git = self._node, self._git
        task = node.brief.task(attempt.issue) if attempt else node.brief.whole
        diff = git.patch(start, commit)
        whole = "" if git.tree(start) == git.tree(base) else git.patch(base, commit)
        if is_too_large(diff) or is_too_large(whole):
            return Answer(), TOO_LARGE

        def request() -> RunRequest:
            files = verifier_files(
                node.brief,
                task,
                radius=node.radius(task).patterns,
                rules=house_rules(self._case.repo, self._case.trunk, node.policy),
                context=context_text(self._case, attempt.context if attempt else None),
                diff=diff,
                node_diff=whole,
                results=unit.result.commands if unit.result else (),
                edited_tests=edited_tests(git.changes(base, commit)),
                feedback=attempt.feedback if attempt else "",
            )
            trunk, limits = self._case.trunk, node.limits(task)
            return RunRequest(
                role="verifier", commit=commit, trunk=trunk, limits=limits, files=files
            )

        for turn in range(VERIFIER_TRIES):
            answer = node.runs.ask(
                run_key("verify", attempt and attempt.id, start, commit, turn),
                request if self._start and unit.holds else None,
                epoch=str(node.epoch),
                purpose="verify",
                issue=task.issue.number,
                attempt=attempt.number if attempt else None,
            )
            verdict = read_verdict(answer.result) if answer.result else None
            gave_out = answer.result and answer.result.outcome in ("limit", "unfit")
            if verdict is None or verdict.outcome != "none" or gave_out:
                break
        return answer, verdict

    def _first_alike(self, base: str, head: str) -> tuple[str, str]:
        """The earliest head that held this same change, so that a restack asks nobody again."""
        first = (base, head)
        for older in reversed(self._case.history.on_branch):
            if not self._case.history.carries(older.base, older.commit, base, head):
                break
            first = (older.base, older.commit)
        return first

    def _test(
        self,
        name: Name,
        commit: str,
        task: Task,
        attempt: Attempt | None,
        commands: Sequence[str],
        **more: object,
    ) -> Gate:
        case, node, policy = self._case, self._node, self._node.policy
        image = image_identity(case.repo, case.trunk, policy)
        hidden = _hidden_files(self._git, case.trunk, policy.hidden)

        def request() -> RunRequest:
            fields = {"commit": commit, "trunk": case.trunk, "commands": commands, **more}
            return RunRequest.model_validate(
                {"role": "runner", "limits": node.limits(task), **fields}
            )

        answer = node.runs.ask(
            run_key(name, self._git.tree(commit), commands, image, policy.digest, hidden),
            request if self._start else None,
            epoch=str(node.epoch),
            purpose=name,
            issue=task.issue.number,
            attempt=attempt.number if attempt else None,
        )
        return gate_from(name, answer.run, answer.result, answer.note)


def is_too_large(diff: str) -> bool:
    return byte_size(diff) > MAX_DIFF_BYTES


def context_text(case: Case, version: int | None) -> str:
    """Of that version, or of the latest."""
    query = select(Context.text).filter_by(repo=case.repo.id, node=case.row.number)
    query = query.filter_by(version=version) if version else query.order_by(Context.version.desc())
    with case.repo.store.read() as db:
        return db.scalar(query.limit(1)) or ""


@lru_cache(maxsize=64)
def _hidden_files(git: Git, trunk: str, patterns: tuple[str, ...]) -> str:
    """A runner takes them from the trunk, so a result holds only while they stay the same."""
    entries = {entry.path: entry.blob for entry in git.entries(trunk)} if patterns else {}
    return run_key([(path, entries[path]) for path in sorted(PathSet(patterns).inside(entries))])
