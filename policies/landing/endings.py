"""A pull request that is no longer open: merged, closed, or closed by GitHub with its target."""

from collections.abc import Callable
from dataclasses import replace

from policies.config import POLICY_PATH
from policies.config.file import policy_file
from policies.landing.blockers import find_blockers
from policies.landing.judgement import judge
from policies.landing.merge import landing_facts
from policies.landing.revision import present_revision
from policies.landing.rewinding import as_at_the_merge
from policies.messages.blockers import stored
from policies.model.github import Pull
from policies.model.graph import Graph
from policies.model.node import Node
from policies.model.questions import (
    ActivityOn,
    EventsOf,
    LandedBy,
    LandedCommit,
    LandingsOf,
    PullHead,
)
from policies.model.snapshot import Snapshot
from policies.model.steps import ReopenPull, RestoreBranch
from policies.rules.blockers import Blocker, Work
from policies.stacks.stack import Stack, stack_on

TRUNK_PUSHES = 100
# A pull request's stack, brief and unfinished work under the policy of a snapshot.
Circumstances = Callable[[Snapshot], tuple[Stack, Node | None, Work | None]]


def aborted(s: Snapshot, reason: str) -> Snapshot:
    blockers = stored([Blocker("work", work=Work("aborted", reason))])
    return _ended(s).changing(state="aborted", blockers=blockers)


def landed(s: Snapshot, git: Graph, pull: Pull, circumstances: Circumstances) -> Snapshot:
    ours = {one.head for one in s.ask(LandingsOf(pull.number)) if one.state != "refused"}
    by_app = pull.head_sha in ours and (pull.merged_by or "").lower() == s.repo.bot
    before_our_time = pull.merged_at and pull.merged_at < s.repo.since.replace(microsecond=0)
    if (by_app or s.is_target(pull.base_ref)) and not before_our_time:
        meant, s = s.change.lands_on, s.landing_on(pull.base_ref)
        s = s.changing(needs_landing=True) if by_app else _observed(s, git, pull, circumstances)
        # A node's children stay bound for the branch that it was ordered for.
        s = s.changing(lands_on=meant) if s.change.is_node and not by_app else s
    if s.change.head != pull.head_sha:
        s = s.changing(head=pull.head_sha, base=None)
    return _ended(s).changing(state="landed", target=pull.base_ref, blockers=[])


def rescue(s: Snapshot, pull: Pull) -> ReopenPull | None:
    """Deleting a branch closes the pull requests that target it. This restores it, and reopens."""
    parent, target = stack_on(s, s.change.parent).parent, pull.base_ref
    tip = parent.record.head if parent and parent.record and parent.branch == target else None
    if not (parent and tip) or s.change.state == "aborted" or not _closed_with_its_target(s, pull):
        return None
    if any(isinstance(step, ReopenPull) for step, _ in s.taken):
        return None
    restore = None if target in s.branches else RestoreBranch(target, tip)
    return ReopenPull(restore, s.target if parent.state == "landed" else None)


def trunk_before(git: Graph, landed: str, head: str, base: str | None = None) -> str:
    """A rebase merge puts several commits on its target, with the messages that they had.

    So does a push of the head itself, which only the change's `base` tells from one commit.
    """
    if landed == head and base and git.has(base):
        pushed = git.first_parents(head, [base])
        if pushed and pushed[-1].parents[:1] == (base,):
            return base
    commit = git.commit(landed)
    own = [c.message for c in git.first_parents(head, [landed]) if len(c.parents) == 1]
    replayed = len(commit.parents) == 1 and own[:1] == [commit.message]
    for message in own[1:] if replayed else ():
        older = git.commit(commit.parents[0])
        if older.message != message or len(older.parents) != 1:
            break
        commit = older
    return commit.parents[0] if commit.parents else landed


def _ended(s: Snapshot) -> Snapshot:
    return s.changing(eligible_at=None, incoming=False, merge_asked=False, waits=[])


def _closed_with_its_target(s: Snapshot, pull: Pull) -> bool:
    activity = s.ask(ActivityOn(s.repo.name, pull.base_ref, limit=5)) or []
    deleted = next((push for push in activity if push.kind == "branch_deletion"), None)
    if deleted is None:
        return False
    closed = [event for event in s.ask(EventsOf(pull.number)) if event.event == "closed"]
    return any(
        event.actor == deleted.actor and 0 <= (event.created_at - deleted.at).total_seconds() < 60
        for event in closed[-1:]
    )


def came_with_another(s: Snapshot, git: Graph, commit: str, head: str) -> bool:
    """GitHub calls a pull request merged once any other merge has brought in its commits.

    That merge is the one to be judged. The audit finds it if it has no evidence.
    """
    merged = git.commit(commit).parents[1:]
    within = commit != head and any(one != head and git.is_ancestor(head, one) for one in merged)
    return within or s.ask(LandedBy(commit)) not in (None, s.change.number)


def _observed(s: Snapshot, git: Graph, pull: Pull, circumstances: Circumstances) -> Snapshot:
    """Judges someone else's merge as things stood at that moment, if there was a policy then."""
    commit, head = s.ask(LandedCommit(pull.number)), s.ask(PullHead(pull.number))
    if came_with_another(s, git, commit, head):
        return s.changing(needs_landing=False)
    before = trunk_before(git, commit, head, s.change.base if s.change.head == head else None)
    then = _with_tip(s, git, pull.base_ref, before)
    if s.change.lands_on:
        then = _with_the_earlier_trunk(then, git, pull)
    if not then.policy_file.exists:
        return s.changing(needs_landing=False)
    then, pull, knows_radius = as_at_the_merge(then, pull)
    then, at = present_revision(then, git, pull, *circumstances(then))
    judgement = judge(then, git, at)
    facts = landing_facts(then, judgement, find_blockers(then, git, judgement))
    failed = facts.failed_gates + ("radius-unknown",) * (not knows_radius)
    failed += ("untested-tree",) * (git.tree(commit) != git.tree(at.head))
    facts = facts.model_copy(update={"failed_gates": failed})
    return s.changing(
        needs_landing=True, head=at.head, base=at.base, facts=facts.model_dump(mode="json")
    )


def _with_tip(s: Snapshot, git: Graph, branch: str, tip: str) -> Snapshot:
    s = replace(s, branches={**s.branches, branch: tip})
    if branch != s.repo.trunk:
        return s
    return replace(s, policy_file=policy_file(git.read(tip, POLICY_PATH), s.policy_file.base))


def _with_the_earlier_trunk(s: Snapshot, git: Graph, pull: Pull) -> Snapshot:
    """A merge into another target is under the policy that the trunk had at the time."""
    pushes = s.ask(ActivityOn(s.repo.name, s.repo.trunk, limit=TRUNK_PUSHES)) or []
    later = [push for push in pushes if pull.merged_at and push.at > pull.merged_at]
    tip = later[-1].before if later else None
    if not (tip and git.has(tip) and git.is_ancestor(tip, s.trunk_tip)):
        return s
    then = _with_tip(s, git, s.repo.trunk, tip)
    return then if then.is_target(pull.base_ref) else s
