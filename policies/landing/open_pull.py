"""An open pull request, a node's or a person's: its target, its branch, and then its verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import product

from policies.issues.briefs import HOLD_LABEL, MERGE_LABEL, URGENT_LABEL
from policies.landing.advice import advice
from policies.landing.blockers import ends_of_blockers, find_blockers, is_stuck
from policies.landing.entry import entry_of
from policies.landing.judgement import Judgement, judge
from policies.landing.merge import how_to_merge, landing_facts
from policies.landing.notices import announcements, review_requests
from policies.landing.replies import replies
from policies.landing.reports import check_runs, judge_queued
from policies.landing.restacking import wanted_push, wanted_update
from policies.landing.revision import present_revision
from policies.landing.unstarted import wanted_run
from policies.landing.waits import with_waits
from policies.messages import stuck
from policies.messages.blockers import stored
from policies.model.decision import Decision, Effect, conclude, take
from policies.model.github import Pull
from policies.model.graph import Graph
from policies.model.node import Node
from policies.model.outputs import Recover, digest
from policies.model.questions import Descendants
from policies.model.snapshot import Snapshot, lower
from policies.model.steps import PushCommits, Refusal, Retarget, Step
from policies.rules.blockers import Work, may_enter
from policies.rules.checks import Check
from policies.rules.marker import says_skip_ci
from policies.stacks.bases import at_head
from policies.stacks.long_lived import is_long_lived
from policies.stacks.pushes import RETRY_AFTER, Delay, empty_push, push_when_safe
from policies.stacks.release import ancestors_released, stands_on_agents
from policies.stacks.stack import Stack, asking_descendants, parent_landed_by_app, wanted_target

RETARGET_WAIT = timedelta(seconds=10)
FORK_UPDATE_WAIT = timedelta(seconds=15)
PUSHERS_WAIT = timedelta(seconds=60)


@dataclass(frozen=True)
class Settled:
    """A pull request whose target and branch are as far as they can go now."""

    s: Snapshot
    judgement: Judgement
    effects: tuple[Effect, ...]


def move_pull(
    s: Snapshot, git: Graph, pull: Pull, stack: Stack, node: Node | None, work: Work | None
) -> Decision | Settled:
    """The next retargeting or push; or, if none is needed, the pull request as judged."""
    retargeting = _retarget(s, git, pull, stack)
    if isinstance(retargeting, Decision):
        return retargeting
    s, at = present_revision(s, git, pull, stack, node, work)
    j = judge(s, git, at)
    if j.approvals.pushers is not None:
        s = s.changing(pushers=j.approvals.pushers, pushers_head=at.head)
    move = _update_fork(s, git, j) if pull.is_fork else _push(s, git, j)
    if isinstance(move, Step):
        return take(s, move)
    if isinstance(move, Refusal):
        until = (s.now + RETRY_AFTER[move.kind]).isoformat()
        s = s.changing(stuck={"progress": j.progress, "reason": move.reason, "until": until})
    elif move is None:
        # New work sets this again for as long as it waits.
        s = s.changing(incoming=s.change.incoming and work is not None)
    elif move.incoming:
        s = s.changing(incoming=True)
    return Settled(s, j, (*retargeting, *(move.effects if isinstance(move, Delay) else ())))


def publish(
    s: Snapshot, git: Graph, j: Judgement, more: Sequence[Effect], *, started: bool = True
) -> Decision:
    """The verdict on the head, for the store and for GitHub. `more` is written after it."""
    blockers = find_blockers(s, git, j)
    facts = landing_facts(s, j, blockers)
    codes = {blocker.code for blocker in blockers}
    eligible = may_enter(codes, behind_its_parent=j.readiness.pace == "together")
    s, queued = judge_queued(s, git, j)
    s = with_waits(s, blockers, j).changing(
        blockers=stored(blockers),
        eligible_at=(s.change.eligible_at or s.now) if eligible else None,
        entry=entry_of(s, git, j, codes).model_dump(mode="json", exclude_defaults=True),
        checks={check.name: check.state for check in _awaited(j)},
        released=j.released and not s.change.incoming,
        progress=j.progress,
        facts=facts.model_dump(mode="json"),
    )
    effects: list[Effect] = [
        *_doubts(s, j),
        *check_runs(s, git, j, blockers),
        *queued,
        *review_requests(s, j, blockers),
        *announcements(s, git, j, blockers),
        *(run for gate in (*j.gates, *j.candidate_gates) for run in gate.wanted),
        *filter(None, [j.readiness.own.look_again] if j.asked else []),
        *ends_of_blockers(s),
        *more,
        *advice(s, git),
        *replies(s, started=started),
    ]
    return conclude(s, effects, blockers=blockers, merge=how_to_merge(s, git, j, blockers, facts))


def with_labels(s: Snapshot, pull: Pull) -> Snapshot:
    return s.changing(merge_asked=s.acts.label_counts(pull.number, MERGE_LABEL, lower(pull.labels)))


def unheard_labels(s: Snapshot, pull: Pull) -> Iterator[Recover]:
    on_either = product((pull, s.issue), (HOLD_LABEL, URGENT_LABEL))
    for one, label in ((pull, MERGE_LABEL), *on_either):
        if one and (label in lower(one.labels)) != s.acts.was_added(one.number, label):
            yield Recover(one.number, "labels", f"{label}:{one.updated_at.isoformat()}")


def hold_ci_back(s: Snapshot, git: Graph, pull: Pull, stack: Stack) -> Decision | Delay | None:
    """Puts the marker on a pull request that comes to stand on agents' work. None once safe."""
    head = None if pull.is_fork else s.branches.get(pull.head_ref)
    if head is None or not stands_on_agents(s, stack) or says_skip_ci(git.commit(head).message):
        return None
    s, base = at_head(s, git, stack, head, pull.base_ref)
    move = push_when_safe(s, git, stack, empty_push(git, pull, base, head, released=False))
    if isinstance(move, Refusal):
        return Delay((s.now + RETRY_AFTER[move.kind],))
    return move if isinstance(move, Delay) else take(s, move)


def _retarget(s: Snapshot, git: Graph, pull: Pull, stack: Stack) -> Decision | Sequence[Effect]:
    target = wanted_target(s, stack)
    if pull.base_ref == target or target not in s.branches or not _is_ours_to_move(s, pull, stack):
        return ()
    ends = {pull.base_ref} - {s.repo.trunk} | {target} - {s.target}
    if any(is_long_lived(s, branch) for branch in ends):
        return ()
    step = Retarget(pull.base_ref, target)
    # GitHub retargets the members of its own stacks, and refuses to let us.
    if pull.in_native_stack or s.refusal_of(step):
        return (s.now + RETARGET_WAIT,)
    if not ancestors_released(s, stack) and (marking := hold_ci_back(s, git, pull, stack)):
        return marking.effects if isinstance(marking, Delay) else marking
    if s.change.head is None:
        # Its base under the old target goes on record first.
        s, _ = present_revision(s, git, pull, stack, None, None)
    return take(s, step)


def _is_ours_to_move(s: Snapshot, pull: Pull, stack: Stack) -> bool:
    change = s.change
    if change.is_node:
        return True
    if stack.parent is None or stack.parent.record is None:
        return False
    if change.merge_asked or parent_landed_by_app(s, stack):
        return True
    return bool(asking_descendants(change.number, pull.author, s.ask(Descendants(change.number))))


def _push(s: Snapshot, git: Graph, j: Judgement) -> Step | Delay | Refusal | None:
    wanted = wanted_push(s, git, j)
    move: Step | Delay | Refusal | None
    move = push_when_safe(s, git, j.at.stack, wanted) if isinstance(wanted, PushCommits) else wanted
    if move is None and not is_stuck(s, j) and (run := wanted_run(s, git, j)):
        move = s.refusal_of(run) or run
    return (
        Refusal(move.kind, stuck.push_refused(move.reason)) if isinstance(move, Refusal) else move
    )


def _update_fork(s: Snapshot, git: Graph, j: Judgement) -> Step | Delay | Refusal | None:
    step = wanted_update(s, git, j)
    if step is None:
        return None
    if refusal := s.refusal_of(step):
        return Refusal("rule", stuck.fork(j.at.pull.base_ref, refusal.reason))
    asked_already = s.written.get(step.KEY) == digest(step.version)
    # GitHub merges the target in a little later.
    return Delay((s.now + FORK_UPDATE_WAIT,)) if asked_already else step


def _awaited(j: Judgement) -> Sequence[Check]:
    """The checks whose news on its head is worth a pass. A merge looks at all of them afresh."""
    if j.readiness.passed is None:
        return j.head_checks
    unsettled = {check.name for check in j.checks or () if check.state != "passed"}
    return [one for one in j.head_checks if one.name in unsettled or one.state == "passed"]


def _doubts(s: Snapshot, j: Judgement) -> Iterator[Effect]:
    """What we may have missed, and who can find it out."""
    yield from j.at.stack.wakes
    yield from unheard_labels(s, j.at.pull)
    if unheard := j.approvals.unheard:
        yield Recover(j.at.pull.number, "reviews", f"{max(unheard)}:{s.now:%F %H}")
    if j.approvals.pushers_in_doubt or (j.auto and j.auto.is_standard is None):
        yield s.now + PUSHERS_WAIT
