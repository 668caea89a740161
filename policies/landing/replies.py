"""Answers to commands and labels that would otherwise meet silence."""

from collections.abc import Iterable, Iterator

from policies.issues.briefs import MERGE_LABEL, ORDER_LABELS
from policies.landing.advice import ROLE_OF, refusal
from policies.landing.dependencies import allows, shown_by
from policies.messages import blockers, dependencies, line
from policies.messages import replies as words
from policies.messages.node import ISSUE_CLOSED, ISSUE_GONE
from policies.messages.policy import NO_POLICY
from policies.model.acts import Acts, CommandAct, LabelAct
from policies.model.github import Issue
from policies.model.outputs import Post, PublishCheck, Respond, notice
from policies.model.records import ChangeRecord
from policies.model.snapshot import Snapshot, lower
from policies.reports import READY, CheckReport
from policies.text.commands import COMMANDS, FOR_WHAT_LANDED, FREEZES, MISPLACED


def replies(s: Snapshot, *, started: bool = True) -> Iterator[Respond | Post]:
    """`status` is answered from `s.change`, so that must hold this very pass's blockers."""
    for command in s.acts.commands():
        yield _respond(s.change, command, _reply_to(s, command, started))
    yield from _ignored(s.acts.labellings(s.change.pull, [MERGE_LABEL])[-1:])


def replies_once_landed(change: ChangeRecord, acts: Acts) -> Iterator[Respond]:
    """These need nothing of GitHub's or git's. A backport or a revert has a decision of its own."""
    landed = words.already_landed(change.pull)
    for command in acts.commands():
        status = blockers.status("landed", (), change.target) if command.name == "status" else None
        if command.name not in FOR_WHAT_LANDED:
            yield _respond(change, command, status or _anywhere(command) or landed)
    for order in acts.orderings(change.number)[-1:]:
        if order.received_at > change.updated_at:
            yield _respond(change, order, landed)


def replies_on_a_candidate(number: int, acts: Acts) -> Iterator[Respond]:
    for command in acts.commands():
        yield Respond(number, command.key, _anywhere(command) or line.CANDIDATE_BODY)


def replies_without_order(s: Snapshot, issue: Issue) -> Iterator[Respond | Post]:
    present = lower(issue.labels).intersection(ORDER_LABELS)
    last = s.acts.labellings(issue.number, present)[-1:]
    if present and not any(act.added for act in last):
        return  # The label's own webhook is still to come.
    for command in s.acts.commands():
        yield _respond(s.change, command, _anywhere(command) or words.NO_WORK_HERE)
    yield from _ignored(last)


def _respond(change: ChangeRecord, act: CommandAct | LabelAct, body: str | None) -> Respond:
    return Respond(
        act.number or change.number,
        act.key,
        body,
        act.comment if isinstance(act, CommandAct) else None,
    )


def _ignored(labellings: Iterable[LabelAct]) -> Iterator[Post]:
    for act in labellings:
        if act.added and not act.counts and not act.by_bot:
            yield notice(act.number or 0, "not-allowed", words.label_ignored(act.label))


def _anywhere(command: CommandAct) -> str | None:
    """The answer to a command that means the same on every issue and pull request."""
    if command.name in ("help", ""):
        return words.HELP
    if command.name == MISPLACED:
        return words.NOT_IN_A_REVIEW
    if command.name == "resume":
        return line.RESUMED
    if command.name in FOR_WHAT_LANDED:
        return words.only_once_landed(command.name)
    if command.name in FREEZES:
        done = line.FROZEN if command.name == "freeze" else line.UNFROZEN
        done = line.NO_SINGLE_BRANCH if command.for_one_branch else done
        return done if command.by_maintainer else line.FOR_MAINTAINERS
    known = command.name in COMMANDS
    return None if known else words.unknown_command(command.name, command.nearest)


def _reply_to(s: Snapshot, command: CommandAct, started: bool) -> str | None:
    change, name, policy = s.change, command.name, s.policy_file.policy
    if name == "status":
        return blockers.status(change.state, change.blockers, change.target)
    if name in ("retry", "modify") and change.is_node and not (s.issue and s.issue.state == "open"):
        return ISSUE_CLOSED if s.issue else ISSUE_GONE
    if name in ("retry", "modify") and not started:
        return words.STILL_NOT_STARTED
    if name == "approve" and command.number == change.pull:
        if not (policy and policy.approvals.allow_self_approval):
            return words.APPROVE_BY_REVIEW
        return None if s.heads.named(command.argument) else words.approve_which(change.head)
    if name in ("modify", "abort", "ci") and not change.is_node:
        return words.only_for_nodes(name)
    if name in ROLE_OF:
        return refusal(s, command)
    if name == "allow":
        return _reply_to_allow(s, command)
    if name == "modify" and not command.argument:
        return words.MODIFY_WHAT
    if name == "ci" and not s.heads.meant_by(command, on_issue=command.number == change.number):
        return words.nothing_to_release(change.head)
    return _anywhere(command)


def _reply_to_allow(s: Snapshot, command: CommandAct) -> str:
    if any(allows(command, attempt) for attempt in s.attempts):
        return dependencies.ALLOWED
    for attempt in reversed(s.attempts):
        if shown := shown_by(attempt):
            return dependencies.not_that(attempt.issue, shown.commit)
    return dependencies.NOTHING_ASKED


def without_policy(s: Snapshot) -> Iterator[Respond | PublishCheck]:
    """What the App last said of a change must not stand once it has stopped judging."""
    for command in s.acts.commands():
        yield _respond(s.change, command, _anywhere(command) or NO_POLICY)
    if s.change.head and s.pull and s.pull.state == "open":
        report = CheckReport(READY, "action_required", "The repository has no policy", NO_POLICY)
        yield PublishCheck(s.change.head, report, 0)
