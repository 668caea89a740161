"""The tests and verdicts that a node's work must pass. With `start` off, no new run is wanted."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

from policies.config import Policy, StagedTest
from policies.issues.briefs import Task
from policies.landing.dependencies import can_lock, for_image
from policies.landing.revision import Revision
from policies.landing.runs import context_text, house_rules, look_up
from policies.messages.node import on_its_network
from policies.messages.prompts import verifier_files
from policies.model.graph import Graph
from policies.model.node import Node
from policies.model.questions import DeploymentsOf, ImageName
from policies.model.records import AttemptRecord
from policies.model.snapshot import Snapshot
from policies.paths.rules import PathSet
from policies.runs.answers import Answer, WantedRun, run_key
from policies.runs.gates import Gate, Name, State, gate_from, unit_commands
from policies.runs.requests import RunRequest
from policies.runs.roles import Role
from policies.runs.verdicts import MAX_DIFF_BYTES, Verdict, edited_tests, read_verdict
from policies.stacks.authorship import is_builders_alone
from policies.text.excerpts import byte_size

DEPLOYMENT_URL = "FOUREYES_DEPLOYMENT_URL"
# A Verifier that gives no verdict is asked this many times before a person is.
VERIFIER_TRIES = 2
TOO_LARGE = Verdict(
    "blocked",
    f"The diff is over {MAX_DIFF_BYTES:,} bytes, which is more than a Verifier can read."
    " Split the work into smaller issues.",
)


def head_gates(
    s: Snapshot, git: Graph, at: Revision, node: Node, *, ci_allowed: bool, at_front: bool
) -> tuple[Gate, ...]:
    start = at.work is None
    # No Builder will replace the head of a node that has stopped, so a person's push is judged.
    is_stopped = at.work is not None and at.work.state in ("blocked", "escalated")
    judges = start or (is_stopped and not is_builders_alone(s.heads, git, at.base, at.head))
    unit = unit_gate(s, git, node, at.base, at.head, start=judges)
    unreleased = Gate("integration", "waiting", "release", needs_release=True)
    integration = None if ci_allowed else unreleased
    e2e = integration if at_front else Gate("e2e", "waiting", "its place in the line")
    return (
        unit,
        _verifier_gate(s, git, node, at, unit, start=judges),
        _staged_gate(s, git, node, at.head, "integration", integration, start=start),
        _staged_gate(s, git, node, at.head, "e2e", e2e, start=start),
    )


def candidate_gates(
    s: Snapshot, git: Graph, at: Revision, node: Node, commit: str, retry: int, *, start: bool
) -> tuple[Gate, ...]:
    """The node's tests on a candidate that adds it. Its verdict holds there, as on a restack."""
    names: tuple[Name, ...] = ("integration", "e2e")
    return (
        unit_gate(s, git, node, at.base, at.head, start=start, on=commit, retry=retry),
        *(
            _staged_gate(s, git, node, commit, n, None, start=start, retry=retry, is_candidate=True)
            for n in names
        ),
    )


def unit_gate(
    s: Snapshot,
    git: Graph,
    node: Node,
    base: str,
    commit: str,
    attempt: AttemptRecord | None = None,
    *,
    start: bool = True,
    on: str | None = None,
    retry: int = 0,
) -> Gate:
    """Gate 1: for an attempt with its own issue's acceptance, otherwise with everyone's.

    The change from `base` to `commit` chooses the commands. They run on `commit`, or on `on`.
    """
    brief = node.brief
    task = brief.task(attempt.issue) if attempt else brief.whole
    tasks = (*brief.sub_tasks, task) if task is brief.whole else (task,)
    unit = unit_commands(node.policy, git.changes(base, commit))
    commands = tuple(dict.fromkeys([*unit, *(c for t in tasks for c in t.acceptance)]))
    if not commands:
        return Gate("unit", "absent")
    request = _test_request(s, git, node, task, on or commit, commands, is_candidate=bool(on))
    request = request.model_copy(
        update={"canary_commands": unit if node.policy.tests.canary else ()}
    )
    return _test(s, git, node, "unit", request, task, attempt, start=start, retry=retry)


def base_gate(s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord, unit: Gate) -> Gate:
    """The policy's commands that failed an attempt, on the commit that its node stands on.

    An issue's acceptance and the hidden tests are meant to fail there.
    """
    task, policy = node.brief.task(attempt.issue), node.policy
    ran = unit.result.commands if unit.result and unit.result.outcome == "failed" else ()
    own = {test.command for test in policy.tests.unit} - set(task.acceptance)
    commands = [one.command for one in ran if one.exit_code and one.command in own]
    if policy.hidden or not commands:
        return Gate("unit", "absent")
    request = _test_request(s, git, node, task, attempt.onto, commands)
    run = _wanted(_test_key(s, git, policy, "base", request), "base", node, task, attempt)
    return gate_from("unit", look_up(s, run, lambda: request))


def verdict_on(
    s: Snapshot,
    git: Graph,
    node: Node,
    commits: tuple[str, str, str],
    unit: Gate,
    attempt: AttemptRecord | None,
    own_tests: str = "",
    *,
    start: bool = True,
) -> tuple[Answer, Verdict | None]:
    """`commits` are the node's base, and where the work to be judged begins and ends."""
    base, first, last = commits
    task = node.brief.task(attempt.issue) if attempt else node.brief.whole
    diff = git.patch(first, last)
    whole = "" if git.tree(first) == git.tree(base) else git.patch(base, last)
    if is_too_large(diff) or is_too_large(whole):
        return Answer(), TOO_LARGE

    verifier = node.policy.verifier
    assert verifier

    def request(role: Role) -> RunRequest:
        on_network = role == "inspector"
        results = unit.result.commands if unit.result else ()
        files = verifier_files(
            node.brief,
            task,
            radius=node.radius(task).patterns,
            rules=house_rules(s, git, node.policy),
            context=context_text(s, attempt.context if attempt else None),
            diff=diff,
            node_diff=whole,
            results=[r.model_copy(update={"hidden_output": None}) for r in results]
            if on_network
            else results,
            own_tests=own_tests,
            secrets=verifier.secrets if on_network else None,
            edited_tests=edited_tests(git.changes(base, last)),
            feedback=attempt.feedback if attempt else "",
        )
        limits = node.limits(task)
        return RunRequest(
            role=role,
            network=verifier.network if on_network else None,
            secrets=verifier.secrets if on_network else (),
            commit=last,
            trunk=s.trunk_tip,
            target=s.target_tip,
            dependencies=for_image(s, git, node.policy, node.epoch, last),
            limits=limits,
            files=files,
        )

    def asked(role: Role, purpose: str, criteria: int) -> tuple[Answer, Verdict | None]:
        for turn in range(VERIFIER_TRIES):
            key = run_key(purpose, attempt and attempt.id, first, last, turn)
            run = _wanted(key, purpose, node, task, attempt)
            answer = look_up(s, run, partial(request, role) if start and unit.holds else None)
            verdict = read_verdict(answer.result, criteria) if answer.result else None
            gave_out = answer.result and answer.result.outcome in ("limit", "unfit")
            if verdict is None or verdict.outcome != "none" or gave_out:
                break
        return answer, verdict

    # A command need know nothing of criteria.
    answer, verdict = asked("verifier", "verify", len(task.criteria) if verifier.agent else 0)
    if not verifier.network or (verdict and verdict.outcome != "approve"):
        return answer, verdict
    looked, seen = asked("inspector", "inspect", 0)
    if seen and looked.result and seen.outcome != "approve":
        # A fault of the set-up is in the App's own words.
        is_unfit = looked.result.outcome == "unfit"
        reason = seen.reason if is_unfit else on_its_network(seen.outcome)
        return replace(answer, given_up=looked.given_up, wanted=()), Verdict(seen.outcome, reason)
    if seen and verdict:
        return answer, verdict
    waited = looked if verdict else answer
    return Answer(waited.run, note=waited.note, wanted=(*answer.wanted, *looked.wanted)), None


def staged_test(policy: Policy, name: Name) -> StagedTest | None:
    return {"integration": policy.tests.integration, "e2e": policy.tests.e2e}.get(name)


def deployment(s: Snapshot, name: Name, test: StagedTest, head: str) -> dict[str, str] | Gate:
    """The variables that tell a test where this head is deployed, or why there are none yet."""
    if test.environment is None:
        return {}
    latest = s.ask(DeploymentsOf(head, test.environment))[:1]
    state = latest[0].state if latest else None
    if state == "success":
        return {DEPLOYMENT_URL: latest[0].url}
    if state in ("failure", "error"):
        return Gate(name, "unfit", f"The deployment to {test.environment} failed.")
    return Gate(name, "waiting", f"CI's deployment to {test.environment}")


def is_too_large(diff: str) -> bool:
    return byte_size(diff) > MAX_DIFF_BYTES


def _staged_gate(
    s: Snapshot,
    git: Graph,
    node: Node,
    commit: str,
    name: Name,
    held_back: Gate | None,
    *,
    start: bool,
    retry: int = 0,
    is_candidate: bool = False,
) -> Gate:
    """Gates 2 and 3, which may reach the operator's network."""
    test, task = staged_test(node.policy, name), node.brief.whole
    if test is None:
        return Gate(name, "absent")
    request = _test_request(s, git, node, task, commit, (test.command,), is_candidate=is_candidate)
    known = _test(s, git, node, name, request, task, None, start=False, retry=retry)
    if known.runs:
        return known
    if held_back:
        return replace(held_back, name=name)
    variables = deployment(s, name, test, commit)
    if isinstance(variables, Gate):
        return variables
    access = {"network": test.network, "secrets": test.secrets, "environment": variables}
    request = request.model_copy(update=access)
    return _test(s, git, node, name, request, task, None, start=start, retry=retry)


def _verifier_gate(
    s: Snapshot, git: Graph, node: Node, at: Revision, unit: Gate, *, start: bool
) -> Gate:
    """The verdict on the Builders' work, or on the whole change once a person added to it."""
    if node.policy.verifier is None:
        return Gate("verifier", "absent")
    runs = [attempt.verifier_run for attempt in node.attempts if attempt.published]
    result = next((run.result for run in s.runs if runs and run.id == runs[-1]), None)
    if result and all(runs) and is_builders_alone(s.heads, git, at.base, at.head):
        reason = read_verdict(result).reason
        return Gate("verifier", "passed", reason, tuple(filter(None, runs)), result)
    base, head = _first_alike(s, git, at)
    answer, verdict = verdict_on(s, git, node, (base, base, head), unit, None, start=start)
    asked = (answer.run,) if answer.run else ()
    if verdict is None:
        return Gate(
            "verifier", "running" if asked else "waiting", answer.note, asked, None, answer.wanted
        )
    states: dict[str, State] = {"approve": "passed", "reject": "failed"}
    return Gate(
        "verifier", states.get(verdict.outcome, "unfit"), verdict.reason, asked, answer.result
    )


def _first_alike(s: Snapshot, git: Graph, at: Revision) -> tuple[str, str]:
    """The earliest base and head that held this change, so that a restack asks nobody again."""
    first = (at.base, at.head)
    for older in reversed(s.heads.on_branch):
        if not git.carries(older.base, older.commit, at.base, at.head):
            break
        first = (older.base, older.commit)
    return first


def _test_request(
    s: Snapshot,
    git: Graph,
    node: Node,
    task: Task,
    commit: str,
    commands: Sequence[str],
    *,
    is_candidate: bool = False,
) -> RunRequest:
    limits, dependencies = node.limits(task), for_image(s, git, node.policy, node.epoch, commit)
    # All in a candidate is approved, and the changes ahead may have dependencies of their own.
    if is_candidate and can_lock(node.policy):
        dependencies = commit
    return RunRequest(
        role="runner",
        commit=commit,
        trunk=s.trunk_tip,
        target=s.target_tip,
        dependencies=dependencies,
        limits=limits,
        commands=tuple(commands),
    )


def _test(
    s: Snapshot,
    git: Graph,
    node: Node,
    name: Name,
    request: RunRequest,
    task: Task,
    attempt: AttemptRecord | None,
    *,
    start: bool,
    retry: int,
) -> Gate:
    key = _test_key(s, git, node.policy, name, request)
    # A tree that has passed in any of its tries stays passed.
    tries = (one for one in s.runs if one.key.startswith(key) and one.result)
    passed = next((one.key for one in tries if one.result and one.result.outcome == "passed"), None)
    run = _wanted(passed or (f"{key}:{retry}" if retry else key), name, node, task, attempt)
    return gate_from(name, look_up(s, run, (lambda: request) if start else None))


def _test_key(s: Snapshot, git: Graph, policy: Policy, name: str, request: RunRequest) -> str:
    built = ImageName(s.trunk_tip, request.dependencies)
    image = s.ask(built) if policy.dockerfile else policy.image or ""
    hidden = _hidden_files(git, s.target_tip, policy.hidden)
    return run_key(name, git.tree(request.commit), request.commands, image, policy.digest, hidden)


def _wanted(
    key: str, purpose: str, node: Node, task: Task, attempt: AttemptRecord | None
) -> WantedRun:
    number = attempt.number if attempt else None
    return WantedRun(key, str(node.epoch), purpose, task.issue.number, number)


@lru_cache(maxsize=64)
def _hidden_files(git: Graph, tip: str, patterns: tuple[str, ...]) -> str:
    """A runner takes them from the target, so a result holds only while they stay the same."""
    entries = {entry.path: entry.blob for entry in git.entries(tip)} if patterns else {}
    return run_key([(path, entries[path]) for path in sorted(PathSet(patterns).inside(entries))])
