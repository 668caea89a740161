"""Whether CI's runs on a head may have tested something else. GitHub does not say what they did."""

from collections.abc import Collection, Sequence
from datetime import datetime

from policies.landing.revision import Revision
from policies.model.github import Activity
from policies.model.graph import Graph, Merged
from policies.model.questions import ActivityOn, ChangesFrom, ChecksOn, ForcePushesTo, TimelineOf
from policies.model.records import HeadRecord
from policies.model.snapshot import Snapshot
from policies.rules.checks import Check, Reported, all_passed, is_named
from policies.stacks.workflows import workflows_at
from policies.workflows.conditions import heeding_drafts, heeds_the_base, skips_alike

_RETARGETING = ("base_ref_changed", "automatic_base_change_succeeded")
# A branch that has moved further than this is taken to have changed what CI tests.
MAX_MOVES = 100


def needs_a_new_run(
    s: Snapshot,
    git: Graph,
    at: Revision,
    checks: Sequence[Check],
    *,
    about_to_land: bool,
    can_push: bool,
) -> bool:
    """CI tests a head merged with its target, and by default ignores a retargeting."""
    seen = _seen(s, at)
    if any(head.target != at.pull.base_ref for head in seen):
        return bool(checks) or can_push
    if not (checks and about_to_land):
        return False
    if all_passed(checks) and ran_as_a_draft(s, git, at, s.ask(ChecksOn(at.head)), checks):
        return True
    # The members of a native stack hold their targets, and so are tested as they are.
    if at.pull.in_native_stack:
        return False
    if seen and seen[0].origin != "seen":
        return all_passed(checks) and _went_away_and_back(s, at, seen[0].at)
    # It may have been retargeted before we saw it. Only a push of our own settles that, and where
    # we cannot push we go by times.
    moves = _times_of(s, at, *_RETARGETING)
    if not moves or can_push:
        return bool(moves)
    return any(started < max(moves) for started in _starts(s, at))


def ran_as_a_draft(
    s: Snapshot, git: Graph, at: Revision, reported: Sequence[Reported], checks: Sequence[Check]
) -> bool:
    """Whether a job or a step behind these checks may have been skipped for being a draft's."""
    names = {check.name for check in checks}
    sources = {one.source for one in reported if is_named(one, names) and not one.is_status}
    ready = max(_times_of(s, at, "ready_for_review") if sources else (), default=None)
    if not (at.pull.draft or ready):
        return False
    workflows = workflows_at(git, at.head)
    heeds_drafts, alike = bool(heeding_drafts(names, workflows)), skips_alike(names, workflows)
    for source in sources:
        runs = sorted((one for one in reported if one.source == source), key=lambda one: one.id)
        latest = (one for one in runs if one.suite == runs[-1].suite)
        doubtful = [
            one
            for one in latest
            if heeds_drafts or (one.conclusion == "skipped" and not (alike and one.workflow))
        ]
        if doubtful and at.pull.draft:
            return True
        if not (doubtful and ready and _is_since_its_push(s, at, ready)):
            continue
        # A job can start well after its event, so only a second run shows that one came later.
        ran_again = runs[0].suite != runs[-1].suite
        if not ran_again or any(not one.started_at or one.started_at < ready for one in doubtful):
            return True
    return False


def ran_for_a_parent(s: Snapshot, git: Graph, at: Revision, names: Collection[str]) -> bool:
    """Whether CI may have done less for its head because that was not proposed into its target."""
    bases = {at.pull.base_ref, *(head.target for head in _seen(s, at))} - {s.target}
    return any(heeds_the_base(names, workflows_at(git, at.head), base or "") for base in bases)


def was_retargeted(s: Snapshot, at: Revision) -> bool:
    """At any time since its head was pushed."""
    seen = _seen(s, at)
    if any(head.target != at.pull.base_ref for head in seen):
        return True
    if seen and seen[0].origin != "seen":
        return _went_away_and_back(s, at, seen[0].at)
    return any(_is_since_its_push(s, at, move) for move in _times_of(s, at, *_RETARGETING)[-1:])


def shares_its_runs(s: Snapshot, at: Revision) -> bool:
    """With another pull request from its branch. One that has ended leaves its runs behind."""
    change = s.change
    others = s.ask(ChangesFrom(change.branch)) if change.branch else []
    return any(
        other.state == "open" or (other.head == at.head and other.target != at.pull.base_ref)
        for other in others
        if other.number != change.number
    )


def target_was_rewritten(s: Snapshot, git: Graph, at: Revision) -> bool:
    """Whether, since its head was pushed, its target has lost a commit that the head lacks."""
    lost = [
        push
        for push in s.ask(ForcePushesTo(at.pull.base_ref))
        if not (push.before and git.has(push.before) and git.is_ancestor(push.before, at.head))
    ]
    own = push_of(s, at) if lost else None
    return any(own is None or (push.at, push.id) > (own.at, own.id) for push in lost)


def merges_alike(git: Graph, base: str, commit: str, tip: str) -> bool:
    """Whether CI tests `commit`'s own tree, wherever its target stood between `base` and `tip`.

    On a conflict GitHub starts no run.
    """
    if tip == base:
        return True

    def is_alike(onto: str) -> bool:
        merged = git.merge_trees(base, commit, onto)
        return bool(merged.conflicts) or merged == Merged(git.tree(commit))

    if not (is_alike(tip) and git.is_ancestor(base, tip)):
        return False
    moves = git.first_parents(tip, [base])
    return len(moves) <= MAX_MOVES and all(is_alike(move.sha) for move in moves)


def _seen(s: Snapshot, at: Revision) -> list[HeadRecord]:
    return [head for head in s.heads.on_branch if head.commit == at.head]


def _went_away_and_back(s: Snapshot, at: Revision, pushed_at: datetime) -> bool:
    """Since the App's push, which was for this target. CI's starts count if our clock is fast."""
    moves = _times_of(s, at, *_RETARGETING)
    return len(moves) > 1 and max(moves) > min([pushed_at, *_starts(s, at)])


def _is_since_its_push(s: Snapshot, at: Revision, time: datetime) -> bool:
    """GitHub's times are whole seconds, so a tie with a person's push counts."""
    seen = _seen(s, at)
    if seen and seen[0].origin != "seen":
        return time > seen[0].at
    own = push_of(s, at)
    return own is None or time >= own.at


def push_of(s: Snapshot, at: Revision) -> Activity | None:
    """The first that brought the head to its branch."""
    pull = at.pull
    activity = s.ask(ActivityOn(pull.head_repo, pull.head_ref)) if pull.head_repo else None
    return next((push for push in reversed(activity or ()) if push.after == at.head), None)


def _times_of(s: Snapshot, at: Revision, *kinds: str) -> list[datetime]:
    return [event.created_at for event in s.ask(TimelineOf(at.pull.number)) if event.event in kinds]


def _starts(s: Snapshot, at: Revision) -> list[datetime]:
    return [report.started_at for report in s.ask(ChecksOn(at.head)) if report.started_at]
