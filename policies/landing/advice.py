"""`/foureyes ask` and `/foureyes review`: an agent's words on one commit, which change no state."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import partial

from policies.config.budget import narrow
from policies.landing.runs import house_rules, look_up
from policies.messages import conversation as words
from policies.messages.judge_tasks import adviser_files
from policies.model.acts import Acts, CommandAct
from policies.model.decision import Effect
from policies.model.graph import Graph, changed_paths
from policies.model.outputs import Post, PostReview, comment_key, notice
from policies.model.records import ChangeRecord, HeadRecord
from policies.model.snapshot import Snapshot
from policies.paths.sets import PathSet
from policies.runs.answers import WantedRun
from policies.runs.requests import RunRequest, RunResult
from policies.runs.roles import Role, agent_for
from policies.runs.verdicts import MAX_DIFF_BYTES, LineComment, read_advice
from policies.text.excerpts import byte_size, start_of
from policies.text.visible import visible_text

ROLE_OF: dict[str, Role] = {"ask": "answerer", "review": "reviewer"}
_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.M)


def refusal(s: Snapshot, command: CommandAct) -> str | None:
    policy = s.policy_file.policy
    if not (
        policy and agent_for(policy, ROLE_OF[command.name]) and (policy.image or policy.dockerfile)
    ):
        return words.NO_AGENT
    if command.name == "ask":
        return None if command.argument else words.ASK_WHAT
    if not (s.pull and s.pull.state == "open" and s.heads.on_branch):
        return words.NOTHING_TO_REVIEW
    return None if _head(s, command) else words.NO_SUCH_COMMIT


def advice(s: Snapshot, git: Graph) -> Iterator[Effect]:
    for command, where, key in _unanswered(s.change, s.acts, s.written):
        if refusal(s, command):
            continue
        head, run = _head(s, command), WantedRun(key, "", command.name, s.change.number, None)
        diff = _diff(s, git, head, None)
        if command.name == "review" and byte_size(diff) > MAX_DIFF_BYTES:
            yield notice(where, key, words.TOO_LARGE)
            continue
        answer = look_up(s, run, partial(_request, s, git, command, head, diff))
        yield from answer.wanted
        if answer.result:
            yield _told(s, git, command, key, head, answer.result)


def overtaken_advice(change: ChangeRecord, acts: Acts, written: Container[str]) -> Iterator[Post]:
    """Landing ends every run of a change."""
    for command, where, key in _unanswered(change, acts, written):
        yield notice(where, key, words.landed_first(command.actor, command.name))


def _unanswered(
    change: ChangeRecord, acts: Acts, written: Container[str]
) -> Iterator[tuple[CommandAct, int, str]]:
    """Each with the place and the key of its answer."""
    for command in acts.commands(*ROLE_OF):
        where, key = command.number or change.number, f"advice:{command.key}"
        # One that was turned down has had its answer, and is not taken up later.
        told = (key, comment_key(where, key), comment_key(where, command.key))
        if not any(one in written for one in told):
            yield command, where, key


def _head(s: Snapshot, command: CommandAct) -> HeadRecord | None:
    """The last that its author could see, whatever has been pushed since."""
    names_one = command.name == "review" and re.fullmatch(r"`?[0-9a-f]{7,}`?", command.argument)
    meant = s.heads.meant_by(
        command if names_one else replace(command, argument=""), on_issue=False
    )
    # The App may first have seen the pull request after the command was given.
    return meant or (None if names_one else next(iter(s.heads.on_branch), None))


def _diff(s: Snapshot, git: Graph, head: HeadRecord | None, only: str | None) -> str:
    policy = s.policy_file.policy
    if head is None or policy is None:
        return ""
    hidden, paths = PathSet(policy.hidden), changed_paths(git, head.base, head.commit)
    shown = [path for path in paths if only in (None, path) and not hidden.covers(path)]
    return git.patch(head.base, head.commit, shown)


def _request(
    s: Snapshot, git: Graph, command: CommandAct, head: HeadRecord | None, diff: str
) -> RunRequest:
    policy, subject = s.policy_file.policy, s.issue or s.pull
    assert policy and subject
    question = command.argument if command.name == "ask" else None
    about = f"{subject.title}\n\n{visible_text(subject.body)}"
    rules, diff = house_rules(s, git, policy), start_of(diff, MAX_DIFF_BYTES)
    return RunRequest(
        role=ROLE_OF[command.name],
        commit=head.commit if head else s.target_tip,
        trunk=s.trunk_tip,
        target=s.target_tip,
        limits=narrow(s.repo.operator.budget, policy.budget),
        files=adviser_files(question, about, rules, diff),
    )


def _told(
    s: Snapshot,
    git: Graph,
    command: CommandAct,
    key: str,
    head: HeadRecord | None,
    result: RunResult,
) -> Effect:
    where, asker = command.number or s.change.number, command.actor
    cause, text, comments = read_advice(result, "agent")
    if cause:
        return notice(where, key, words.no_advice(command.name, cause))
    if command.name == "ask" or not (head and s.pull):
        return notice(where, key, words.answer(asker, text, head.commit if head else s.target_tip))
    placed = [one for one in comments if _is_shown(one, _diff(s, git, head, one.path))]
    return PostReview(
        s.pull.number,
        key,
        head.commit,
        words.review(asker, text, head.commit, [one for one in comments if one not in placed]),
        tuple(replace(one, text=words.on_a_line(one.text)) for one in placed),
        words.review(asker, text, head.commit, comments),
    )


def _is_shown(comment: LineComment, diff: str) -> bool:
    """GitHub refuses a whole review for one comment outside the diff."""
    hunks = ((int(start), int(count or 1)) for start, count in _HUNK.findall(diff))
    return any(start <= comment.line < start + count for start, count in hunks)
