"""One attempt, from its Builder through the radius and Gate 1 to the Verifier."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from policies.landing.dependencies import can_lock, for_image
from policies.landing.gates import base_gate, unit_gate
from policies.landing.runs import context_text, house_rules, look_up
from policies.messages import node as words
from policies.messages.dependencies import LOCKING, how_to_ask
from policies.messages.prompts import builder_files
from policies.model.graph import Graph, changed_paths
from policies.model.node import Node
from policies.model.questions import ImageInputs
from policies.model.records import AttemptRecord
from policies.model.snapshot import Snapshot
from policies.model.steps import ShowManifest
from policies.paths.contracts import contract_violations
from policies.paths.rules import PathSet, builder_violations
from policies.rules.attempts import UNACCEPTED, UNDER_WAY, AttemptState
from policies.runs.answers import Answer, WantedRun, run_key
from policies.runs.gates import failure_output
from policies.runs.requests import RunRequest, RunResult
from policies.runs.verdicts import MAX_DIFF_BYTES, read_ask, read_replies, read_stop
from policies.text.excerpts import end_of, start_of
from policies.work.asking import Refused, lock_for, start_of_builder
from policies.work.combined import CombinedWork
from policies.work.judging import judge_work
from policies.work.progress import Progress
from policies.work.trials import Subject

MAX_EVIDENCE_BYTES = 16_000
Advanced = AttemptRecord | Answer | Progress | ShowManifest


def moved(
    s: Snapshot,
    attempt: AttemptRecord,
    state: AttemptState,
    why: str = "",
    evidence: str = "",
    **more: Any,
) -> AttemptRecord:
    ended_at = attempt.ended_at if state in UNDER_WAY else s.now
    evidence = end_of(evidence, MAX_EVIDENCE_BYTES)
    return replace(attempt, state=state, why=why, evidence=evidence, ended_at=ended_at, **more)


def conflicted(s: Snapshot, attempt: AttemptRecord, paths: Sequence[str]) -> AttemptRecord:
    return moved(s, attempt, "failed", words.CONFLICT, "\n".join(paths))


def advance_attempt(
    s: Snapshot, git: Graph, work: CombinedWork, attempt: AttemptRecord
) -> Advanced:
    """The attempt in its next state, or what it waits for."""
    if attempt.state == "build":
        return _build(s, git, work.node, attempt)
    commit = attempt.commit or attempt.start
    if attempt.state == "radius":
        return _check_radius(s, git, work.node, attempt, commit)
    if work.waits_for_parent:
        return Answer()
    if attempt.onto != work.onto:
        return _follow_base(s, git, work, attempt, commit)
    return _judge(s, git, work.node, attempt, commit)


def _build(s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord) -> Advanced:
    """Its Builder runs again after each dependency that it is allowed."""
    so_far = None
    for turn in count():
        key = run_key("build", attempt.id, *([turn] if turn else []))
        run = WantedRun(key, attempt.epoch, "build", attempt.issue, attempt.number)
        answer = look_up(s, run, partial(_request, s, git, node, attempt, so_far))
        if (result := answer.result) is None:
            return answer
        if not (ask := read_ask(result)):
            break
        if not can_lock(node.policy):
            return moved(s, attempt, "escalated", words.builder_says(ask.reason))
        locked = lock_for(s, git, node, attempt, turn, so_far := result)
        if isinstance(locked, Refused):
            return moved(s, attempt, "failed", locked.why, locked.evidence, commit=result.commit)
        if not isinstance(locked, Answer):
            return locked
        if (done := locked.result) is None:
            return replace(locked, note=locked.note or LOCKING)
        if not done.commit:
            state: AttemptState = "blocked" if done.outcome == "unfit" else "failed"
            return moved(s, attempt, state, done.reason, failure_output(done), commit=result.commit)
    return _built(s, git, node, attempt, answer)


def _built(s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord, answer: Answer) -> Advanced:
    result = answer.result
    assert result
    if answer.given_up:
        return moved(s, attempt, "escalated", result.reason)
    if result.outcome == "unfit":
        return moved(s, attempt, "blocked", result.reason, result.output)
    if stop := read_stop(result):
        state: AttemptState = "blocked" if stop.outcome == "blocked" else "escalated"
        return moved(s, attempt, state, words.builder_says(stop.reason))
    if result.outcome != "finished":
        # What it had done by then is shown to the next attempt.
        return moved(s, attempt, "failed", result.reason, result.output, commit=result.commit)
    # The task may have been only to add the dependency.
    commit = result.commit or start_of_builder(s, git, node, attempt)
    if commit == attempt.start and read_replies(result) and attempt.feedback:
        return moved(s, attempt, "blocked", words.ONLY_REPLIED)
    if commit == attempt.start:
        why = words.nothing_changed(result.exit_code, result.dropped)
        return moved(s, attempt, "failed", why, result.output)
    return moved(s, attempt, "radius", commit=commit)


def _check_radius(
    s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord, commit: str
) -> AttemptRecord:
    changes = git.changes(attempt.start, commit)
    # Outside its own radius, a manifest or a lock file may change only just as it was allowed.
    own = set(changed_paths(git, start_of_builder(s, git, node, attempt), commit))
    # Or back to what the base has.
    own -= set(node.locked_paths).difference(changed_paths(git, attempt.onto, commit))
    radius = node.builders_radius(node.brief.task(attempt.issue))
    if strays := builder_violations(node.policy, radius, [c for c in changes if c.path in own]):
        return moved(s, attempt, "failed", words.strayed(strays), words.violations(strays))
    touched = {change.path for change in changes}
    in_all = [change for change in git.changes(attempt.onto, commit) if change.path in touched]
    if broken := contract_violations(node.policy, in_all, git.blob):
        return moved(s, attempt, "failed", words.CONTRACT_BROKEN, words.violations(broken))
    return moved(s, attempt, "gate1")


def _follow_base(
    s: Snapshot, git: Graph, work: CombinedWork, attempt: AttemptRecord, commit: str
) -> AttemptRecord:
    """Its radius is checked again, since the merge may follow a moved file out of it."""
    merged = git.merge_trees(attempt.start, commit, work.tip)
    if merged.conflicts:
        return conflicted(s, attempt, merged.conflicts)
    commit = git.scratch(merged.tree, [work.tip], "Attempt")
    return moved(s, attempt, "radius", onto=work.onto, start=work.tip, commit=commit)


def _judge(
    s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord, commit: str
) -> AttemptRecord | Answer:
    unit = unit_gate(s, git, node, attempt.onto, commit, attempt)
    test_run = unit.runs[0] if unit.runs else None
    # Said once for each base, since the issue may be to mend those very tests.
    said = ((a.onto, a.why) for a in node.attempts_of(attempt.issue))
    if unit.state == "failed" and (attempt.onto, words.BASE_IS_RED) not in said:
        base = base_gate(s, git, node, attempt, unit)
        if base.state == "running":
            return Answer(note=base.note, wanted=base.wanted)
        if base.result and base.result.outcome == "failed":
            output = failure_output(unit.result)
            return moved(s, attempt, "blocked", words.BASE_IS_RED, output, test_run=test_run)
    if unit.state in ("failed", "unfit"):
        state: AttemptState = "failed" if unit.state == "failed" else "blocked"
        why, output = words.gate_failed(unit), failure_output(unit.result)
        return moved(s, attempt, state, why, output, test_run=test_run)
    if not unit.holds:
        return Answer(note=unit.note, wanted=unit.wanted)
    if (attempt.state, attempt.test_run) != ("verify", test_run):
        return moved(s, attempt, "verify", test_run=test_run)
    judged = judge_work(s, git, Subject(node, attempt, attempt.onto, commit), unit)
    if isinstance(judged, Answer):
        return judged
    return moved(s, attempt, judged.state, judged.why, verifier_run=judged.verifier_run)


def _request(
    s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord, so_far: RunResult | None
) -> RunRequest:
    """`so_far` is the run of this attempt that last asked for a dependency."""
    task = node.brief.task(attempt.issue)
    ended = [a for a in node.attempts_of(attempt.issue) if a.state in (*UNACCEPTED, "accepted")]
    last = ended[-1] if ended and ended[-1].state in UNACCEPTED else None
    limits, start = node.limits(task), start_of_builder(s, git, node, attempt)
    left_out = _left_out(s, git, node, attempt, last, start, so_far.commit if so_far else None)
    inputs = sorted(s.ask(ImageInputs(s.trunk_tip))) if can_lock(node.policy) else []
    files = builder_files(
        node.brief,
        task,
        radius=node.builders_radius(task).patterns,
        limits=limits,
        rules=house_rules(s, git, node.policy),
        context=context_text(s, attempt.context) if attempt.context else "",
        tests=[*(test.command for test in node.policy.tests.unit), *task.acceptance],
        attempt=attempt.number,
        services=node.policy.services,
        dependencies=how_to_ask(inputs, was_allowed=so_far is not None) if inputs else "",
        feedback=words.feedback(attempt.feedback, last),
        previous_diff=start_of(left_out, MAX_DIFF_BYTES),
    )
    return RunRequest(
        role="builder",
        commit=start,
        trunk=s.trunk_tip,
        dependencies=for_image(s, git, node.policy, node.epoch, start),
        target=s.target_tip,
        limits=limits,
        files=files,
    )


def _left_out(
    s: Snapshot,
    git: Graph,
    node: Node,
    attempt: AttemptRecord,
    last: AttemptRecord | None,
    start: str,
    so_far: str | None,
) -> str:
    """The diff of work that is not in /repo: this attempt's, the last one's, a conflict's."""
    text, base, head = "", s.change.base, s.change.head
    locked, newer = set(changed_paths(git, attempt.start, start)), set[str]()
    if so_far:
        began = git.commit(so_far).parents[0]
        text, newer = _diff(git, node, began, so_far, locked), {*changed_paths(git, began, so_far)}
    if attempt.resolves and base and head:
        others = set(changed_paths(git, base, head)) - set(attempt.resolves)
        text += _diff(git, node, base, head, others | newer)
    if last and last.commit:
        text += _diff(git, node, last.start, last.commit, locked | newer)
    return text


def _diff(git: Graph, node: Node, old: str, new: str, but: Collection[str]) -> str:
    # The diff of a hidden file would show what it held.
    hidden = PathSet(node.policy.hidden)
    paths = [p for p in changed_paths(git, old, new) if p not in but and not hidden.covers(p)]
    # What is not text has lost bytes on its way here, and applying that would corrupt the file.
    return "".join(
        words.not_text(part.partition("\n")[0]) if "\N{REPLACEMENT CHARACTER}" in part else part
        for part in re.split(r"(?m)^(?=diff --git )", git.patch(old, new, paths))
    )
