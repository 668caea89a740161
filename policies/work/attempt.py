"""One attempt, from its Builder through the radius and Gate 1 to the Verifier."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from policies.landing.gates import base_gate, unit_gate, verdict_on
from policies.landing.runs import context_text, house_rules, look_up
from policies.messages import node as words
from policies.messages.prompts import builder_files
from policies.model.graph import Graph, changed_paths
from policies.model.node import Node
from policies.model.records import AttemptRecord
from policies.model.snapshot import Snapshot
from policies.paths.contracts import contract_violations
from policies.paths.rules import PathSet, builder_violations
from policies.rules.attempts import UNACCEPTED, UNDER_WAY, AttemptState
from policies.runs.answers import Answer, WantedRun, run_key
from policies.runs.gates import failure_output
from policies.runs.requests import RunRequest
from policies.runs.verdicts import MAX_DIFF_BYTES, read_stop
from policies.text.excerpts import end_of, start_of
from policies.work.combined import CombinedWork

MAX_EVIDENCE_BYTES = 16_000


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
) -> AttemptRecord | Answer:
    """The attempt in its next state, or the answer of the run that it waits for."""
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


def _build(s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord) -> AttemptRecord | Answer:
    key = run_key("build", attempt.id)
    run = WantedRun(key, attempt.epoch, "build", attempt.issue, attempt.number)
    answer = look_up(s, run, lambda: _request(s, git, node, attempt))
    if (result := answer.result) is None:
        return answer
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
    if result.commit is None:
        why = words.nothing_changed(result.exit_code, result.dropped)
        return moved(s, attempt, "failed", why, result.output)
    return moved(s, attempt, "radius", commit=result.commit)


def _check_radius(
    s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord, commit: str
) -> AttemptRecord:
    changes, radius = (
        git.changes(attempt.start, commit),
        node.radius(node.brief.task(attempt.issue)),
    )
    if strays := builder_violations(node.policy, radius, changes):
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
    if node.policy.verifier is None:
        return moved(s, attempt, "accepted", test_run=test_run)
    if (attempt.state, attempt.test_run) != ("verify", test_run):
        return moved(s, attempt, "verify", test_run=test_run)
    answer, verdict = verdict_on(s, git, node, (attempt.onto, attempt.start, commit), unit, attempt)
    if verdict is None:
        return answer
    if verdict.outcome == "approve":
        return moved(s, attempt, "accepted", verifier_run=answer.run)
    state = (
        "failed" if verdict.outcome == "reject" else "escalated" if answer.given_up else "blocked"
    )
    return moved(s, attempt, state, words.verifier_says(verdict), verifier_run=answer.run)


def _request(s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord) -> RunRequest:
    task = node.brief.task(attempt.issue)
    ended = [a for a in node.attempts_of(attempt.issue) if a.state in (*UNACCEPTED, "accepted")]
    last = ended[-1] if ended and ended[-1].state in UNACCEPTED else None
    limits = node.limits(task)
    files = builder_files(
        node.brief,
        task,
        radius=node.radius(task).patterns,
        limits=limits,
        rules=house_rules(s, git, node.policy),
        context=context_text(s, attempt.context) if attempt.context else "",
        tests=[*(test.command for test in node.policy.tests.unit), *task.acceptance],
        attempt=attempt.number,
        services=node.policy.services,
        feedback=words.feedback(attempt.feedback, last),
        previous_diff=start_of(_left_out(s, git, node, attempt, last), MAX_DIFF_BYTES),
    )
    return RunRequest(
        role="builder",
        commit=attempt.start,
        trunk=s.trunk_tip,
        target=s.target_tip,
        limits=limits,
        files=files,
    )


def _left_out(
    s: Snapshot, git: Graph, node: Node, attempt: AttemptRecord, last: AttemptRecord | None
) -> str:
    """The diff of work that is not in /repo: what conflicted, and the last failed attempt's."""
    parts, hidden = [], PathSet(node.policy.hidden)
    if attempt.resolves and s.change.base and s.change.head:
        parts.append((s.change.base, s.change.head, attempt.resolves))
    if last and last.commit:
        parts.append((last.start, last.commit, changed_paths(git, last.start, last.commit)))
    # The diff of a hidden file would show what it held.
    return "".join(
        git.patch(old, new, [path for path in paths if not hidden.covers(path)])
        for old, new, paths in parts
    )
