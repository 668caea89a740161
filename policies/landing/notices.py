"""Whom to ask for a review, and which blockers get a comment of their own."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from policies.landing.judgement import Judgement
from policies.messages import blockers as words
from policies.messages import stuck
from policies.model.acts import ReviewAct
from policies.model.graph import Graph, changed_paths
from policies.model.outputs import Post, RequestReviews, notice
from policies.model.snapshot import Snapshot
from policies.rules.blockers import REAPPROVAL, Blocker, Code

MAX_MAINTAINERS_ASKED = 5
RESTARTS_ANNOUNCED = 3
# Blockers that nobody would notice without a new comment, for each head.
_FOR_EACH_HEAD: set[Code] = {
    "conflict",
    "empty",
    "purged",
    "dequeued",
    "checks-skipped",
    "stuck",
    "set-aside",
}
# The same, where a new head is no news.
_ONCE: set[Code] = {"other-target", "long-lived", "would-expose", "checks-filtered"}


def review_requests(
    s: Snapshot, j: Judgement, blockers: Sequence[Blocker]
) -> Iterator[RequestReviews]:
    pull, approvals, policy = j.at.pull, j.approvals, j.paths.policy
    if pull.draft or policy is None or j.at.work:
        return
    built, approvers = s.heads.latest("built"), approvals.reviews.approvers
    again = {who for blocker in blockers if blocker.code == REAPPROVAL for who in blocker.who}
    names: set[str] = set()
    for rule in approvals.protected:
        if rule.missing:
            listed = [name for name in rule.touched.rule.approvers if "@" not in name]
            by_name = listed if not rule.stand_ins else ()
            names.update(by_name or rule.can_approve[:MAX_MAINTAINERS_ASKED])
            # Their approval stands, but is of a diff without these paths.
            again.update(() if j.paths.moved else set(rule.can_approve).intersection(approvers))
    if built:
        names.update(policy.approvals.reviewers)
        # Only those who spoke before this fix.
        names.update(act.actor for act in s.acts.of(ReviewAct) if act.received_at < built.at)
    names -= {pull.author.lower(), *approvers}
    if not policy.approvals.allow_self_approval:
        names.difference_update(approvals.involved)
    if names:
        yield RequestReviews(pull.number, built.commit if built else "once", frozenset(names))
    if again:
        yield RequestReviews(pull.number, f"again-{j.at.head}", frozenset(again))


def announcements(
    s: Snapshot, git: Graph, j: Judgement, blockers: Sequence[Blocker]
) -> Iterator[Post]:
    if j.at.work or not (j.asked or j.base.orphaned):
        return
    number = j.at.pull.number
    for blocker in blockers:
        key = f"{blocker.code}:{j.at.head}"
        if blocker.code in _ONCE and j.asked:
            yield notice(
                number, ":".join((blocker.code, *blocker.about)), words.announcement(blocker)
            )
        elif blocker.code in _FOR_EACH_HEAD or blocker.code == REAPPROVAL:
            yield notice(number, key, words.announcement(blocker))
        # A node's failure goes to its Builder instead.
        elif (
            blocker.code == "checks-failed" and not s.change.is_node and (new := _taken_in(s, git))
        ):
            yield notice(number, key, words.failed_when_restacked(blocker, new))
    # A trunk that moves during every CI run would otherwise keep it from landing in silence.
    if j.is_front and (since := s.line.since):
        heads = pairwise(s.heads.on_branch)
        moves = sum(new.at >= since and new.base != old.base for old, new in heads)
        if moves >= RESTARTS_ANNOUNCED:
            yield notice(number, "restarts", stuck.trunk_keeps_moving(s.target, moves))


def _taken_in(s: Snapshot, git: Graph) -> list[str]:
    """The paths that came with the head, if it is the App's restack."""
    last = s.heads.on_branch[-2:]
    if len(last) < 2 or last[1].origin != "restacked":
        return []
    return changed_paths(git, last[0].commit, last[1].commit)
