"""Taking a node's finished work to its branch, and opening its pull request."""

from dataclasses import replace

from policies.landing.gates import TOO_LARGE, is_too_large, unit_gate
from policies.messages import commits, stuck
from policies.messages import node as words
from policies.messages.markdown import plain
from policies.model.graph import Graph, changed_paths
from policies.model.node import Node
from policies.model.snapshot import Snapshot
from policies.model.steps import (
    AdoptHead,
    NewCommit,
    OpenPull,
    PushCommits,
    Refusal,
    RememberOtherCi,
    ShowWork,
    Step,
)
from policies.paths.rules import builder_violations
from policies.rules.commit_style import titled
from policies.runs.answers import Answer
from policies.stacks.before_push import BeforePush, before_push
from policies.stacks.pushes import RETRY_AFTER, Delay, push_when_safe
from policies.stacks.release import ancestors_released, needs_no_release, released_by_hand
from policies.stacks.stack import Stack, wanted_target
from policies.work.attempts import send_back
from policies.work.combined import CombinedWork
from policies.work.description import description
from policies.work.documenting import with_documentation
from policies.work.failures import Failure, route
from policies.work.judging import judge_work
from policies.work.progress import Progress, trouble
from policies.work.trials import Subject

MAX_TITLE_CHARACTERS = 200


def deliver(s: Snapshot, git: Graph, work: CombinedWork) -> Step | Progress | Delay | None:
    """None once the work is on the branch."""
    node, stack, number, key = work.node, work.stack, s.change.number, _key(work)
    base, head = s.change.base, s.change.head
    if head and not work.joined:
        return None
    if parent := work.waits_for_parent:
        return Progress("building", words.gates_wait(parent), waits_for=parent)
    # The policy may have changed since each attempt was judged, and a merge may have moved a file.
    pushed = set(changed_paths(git, base, head)) if base and head else set()
    changes = [
        *git.changes(work.ground, work.tip),
        *(change for change in git.changes(work.onto, work.ground) if change.path not in pushed),
    ]
    if strays := builder_violations(node.policy, node.radius(node.brief.whole), changes):
        why, evidence = words.strayed(strays), words.violations(strays)
        return trouble(s, stack, "escalated", number, key, why, evidence)
    if work.tip == work.onto:
        return trouble(s, stack, "escalated", number, key, words.NOTHING_LEFT)
    if node.policy.verifier and is_too_large(git.patch(work.onto, work.tip)):
        return trouble(s, stack, "blocked", number, key, words.verifier_says(TOO_LARGE))
    unit = unit_gate(s, git, node, work.onto, work.tip)
    if unit.state == "failed":
        return route(s, git, work, Failure(work.onto, work.tip, unit))
    if unit.state == "unfit":
        return trouble(s, stack, "blocked", number, key, words.gate_failed(unit))
    if not unit.holds:
        return Progress("building", words.testing_the_whole(unit.note), unit.wanted)
    # Each sub-issue has been judged on its own criteria, and nobody yet on the node's.
    if node.brief.sub_tasks and node.brief.whole.criteria:
        judged = judge_work(s, git, Subject(node, None, work.onto, work.tip), unit)
        if isinstance(judged, Answer):
            return Progress("building", words.testing_the_whole(judged.note), judged.wanted)
        if judged.state == "failed":
            return send_back(s, work, number, judged.why, "")
        if judged.state != "accepted":
            return trouble(s, stack, "blocked", number, key, judged.why)
    finished = with_documentation(s, git, work)
    if isinstance(finished, Answer):
        return Progress("building", words.documenting(finished.note), finished.wanted)
    return _push(s, git, finished)


def open_pull(s: Snapshot, git: Graph, stack: Stack, node: Node) -> OpenPull | Progress:
    number = s.change.number
    title = plain(node.brief.whole.issue.title)[:MAX_TITLE_CHARACTERS] or f"Issue {number}"
    step = OpenPull(
        wanted_target(s, stack),
        titled(s.policy_file.policy, title),
        description(s, git, stack, node),
    )
    if refusal := s.refusal_of(step):
        key = f"pull:{s.change.head}:{node.epoch}"
        return trouble(s, stack, "blocked", number, key, words.PULL_REFUSED, refusal.reason)
    return step


def _key(work: CombinedWork) -> str:
    return f"{work.tip}:{work.node.epoch}"


def _push(s: Snapshot, git: Graph, work: CombinedWork) -> Step | Progress | Delay:
    change, stack, target = s.change, work.stack, wanted_target(s, work.stack)
    attempts = tuple(attempt.id for attempt, _ in work.joined)
    if change.head and change.base == work.onto and git.tree(change.head) == git.tree(work.tip):
        return AdoptHead(change.head, work.onto, target, attempts)
    by_hand = released_by_hand(s, git, work.onto, work.tip)
    released = needs_no_release(s) or (by_hand and ancestors_released(s, stack))
    held = None if released else before_push(s, git, stack, work.onto)
    if isinstance(held, RememberOtherCi):
        return held
    if held and by_hand:
        return Progress("building", words.WAITS_FOR_ANCESTORS_RELEASE, waits_for="release")
    if held:
        return _show(s, git, work, target, held)
    start, brief = change.head or work.onto, work.node.brief
    push = PushCommits(
        why="work",
        commits=tuple(
            NewCommit(tree, commits.work(brief.task(one.issue).issue, one.number, change.number))
            for one, tree in work.joined
        ),
        start=start,
        merged=None if git.is_ancestor(work.onto, start) else work.onto,
        base=work.onto,
        target=target,
        expected=change.head,
        released=released,
        attempts=attempts,
    )
    move = push_when_safe(s, git, stack, push)
    return _refused(s, work, move) if isinstance(move, Refusal) else move


def _refused(s: Snapshot, work: CombinedWork, refusal: Refusal) -> Progress:
    again = s.now + RETRY_AFTER[refusal.kind]
    if refusal.kind == "incident":
        return Progress("building", stuck.push_refused(refusal.reason), (again,))
    told = (refusal.reason,) if refusal.kind == "child" else (words.PUSH_REFUSED, refusal.reason)
    blocked = trouble(s, work.stack, "blocked", s.change.number, _key(work), *told)
    return replace(blocked, effects=(*blocked.effects, again))


def _show(
    s: Snapshot, git: Graph, work: CombinedWork, target: str, held: BeforePush
) -> ShowWork | Progress:
    """Nothing is pushed before release, so the issue shows what there is to release."""
    shown = s.heads.latest("shown")
    if shown and git.carries(shown.base, shown.commit, work.onto, work.tip):
        return Progress("building", words.WAITS_FOR_RELEASE, waits_for="release")
    diff, link = git.patch(work.onto, work.tip), s.repo.link(s.change.number, "diff")
    comment = words.release_wanted(work.tip, diff, held.causes, link)
    return ShowWork(work.tip, work.onto, target, comment)
