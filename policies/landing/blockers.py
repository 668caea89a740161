"""Why has this not merged? Every reason at once; none means merge."""

from collections.abc import Collection, Iterator
from datetime import datetime

from policies.config.file import BaseError
from policies.issues.briefs import HOLD_LABEL, MERGE_LABEL
from policies.landing.entry import cannot_be_updated, passes_a_freeze
from policies.landing.github_rules import unmet_rules
from policies.landing.judgement import Judgement
from policies.messages import line, stuck
from policies.model.graph import Graph
from policies.model.questions import (
    ChangesFrom,
    Descendants,
    FreezeInForce,
    LandingsOf,
)
from policies.model.records import DEQUEUED, for_lack_of_approval
from policies.model.snapshot import Snapshot, lower
from policies.rules.blockers import REAPPROVAL, Blocker, may_keep_front, minds_the_line
from policies.rules.line import fallback_reason, is_set_aside
from policies.stacks.long_lived import may_be_stacked
from policies.stacks.release import ancestors_released
from policies.stacks.stack import node_on_its_branch


def find_blockers(s: Snapshot, git: Graph, j: Judgement) -> tuple[Blocker, ...]:
    found = [
        one for group in (_intent, _stack, _history, _paths, _approvals) for one in group(s, j)
    ]
    found += [*unmet_rules(s, git, j), *_tests(s, j), *_refusals(s, j)]
    codes = {blocker.code for blocker in found}
    if minds_the_line(codes) or j.at.pull.merged:
        found.extend(_halts(s) or _place(s, j, codes))
    return tuple(found)


def is_stuck(s: Snapshot, j: Judgement) -> bool:
    """Whether GitHub has refused to update the branch, and nothing has changed since."""
    return bool(s.change.stuck) and is_set_aside(s.change.stuck, j.progress, s.now)


def ends_of_blockers(s: Snapshot) -> list[datetime]:
    """When each blocker that lasts only for a time will be over."""
    entries = (s.change.stuck, s.line.set_aside.get(str(s.change.number)))
    times = [
        datetime.fromisoformat(entry["until"]) for entry in entries if entry and entry["until"]
    ]
    return [time for time in times if time > s.now]


def _intent(s: Snapshot, j: Judgement) -> Iterator[Blocker]:
    pull, paths = j.at.pull, j.paths
    if j.at.work:
        yield Blocker("work", work=j.at.work)
    elif not (j.asked or j.auto):
        yield Blocker("not-asked")
    if pull.draft:
        yield Blocker("draft")
    if held := [x for x in (s.issue, pull) if x and s.acts.is_held(x.number, lower(x.labels))]:
        unlabelled = [one.number for one in held if HOLD_LABEL not in lower(one.labels)]
        yield Blocker("held", count=min(unlabelled, default=0))
    if _was_dequeued(s, j):
        yield Blocker("dequeued")
    if paths.policy is None:
        error = s.policy_file.error
        yield Blocker("policy-broken", (error.problem,) if isinstance(error, BaseError) else ())
    if paths.proposed and paths.proposed.error and not isinstance(paths.proposed.error, BaseError):
        yield Blocker("proposed-policy-broken")


def _stack(s: Snapshot, j: Judgement) -> Iterator[Blocker]:
    """Only the parent is named, or each landing would rewrite the checks of a whole stack."""
    pull, stack, parent = j.at.pull, j.at.stack, j.at.stack.open_parent
    if closed := next((one for one in stack.ancestors if one.state == "aborted"), None):
        yield Blocker("ancestor-closed", count=closed.pull or closed.number)
    elif parent and parent.state == "elsewhere":
        yield Blocker("ancestor-elsewhere", count=parent.shown_as)
    elif parent:
        yield Blocker("ancestor-open", count=parent.shown_as)
    elif pull.base_ref != s.target and s.is_target(pull.base_ref):
        yield Blocker("other-target", (pull.base_ref, s.target))
    elif pull.base_ref != s.target or not s.is_target(s.target):
        owners = s.ask(ChangesFrom(pull.base_ref)) if may_be_stacked(s, pull) else []
        merged = any(owner.state == "landed" for owner in owners)
        yield Blocker("target-merged" if merged else "other-target", (pull.base_ref,))
    if j.base.obstacle:
        yield Blocker("long-lived", (j.base.obstacle, pull.head_ref))


def _history(s: Snapshot, j: Judgement) -> Iterator[Blocker]:
    if j.base.conflicts and not j.at.queued_from:
        yield Blocker("conflict", j.base.conflicts)
    if j.base.purged:
        yield Blocker("purged", j.base.purged)
    if j.at.pull.in_native_stack and j.asked:
        # GitHub's rebase of a native stack drops empty commits, and so a person's marker.
        descendants = s.ask(Descendants(s.change.number))
        unreleased = {one.number for one in descendants if one.is_node and not one.released}
        people = (one for one in descendants if not one.is_node and one.state == "open")
        if theirs := next((one for one in people if one.parent in unreleased), None):
            yield Blocker("would-expose", count=theirs.number)


def _paths(s: Snapshot, j: Judgement) -> Iterator[Blocker]:
    paths = j.paths
    if not paths.changes or j.base.adds_nothing:
        yield Blocker("empty")
    if paths.radius_errors:
        yield Blocker("radius-unreadable")
    if paths.violations:
        yield Blocker("outside-radius", tuple(violation.path for violation in paths.violations))
    if paths.contracts:
        yield Blocker("contract", tuple(violation.path for violation in paths.contracts))


def _approvals(s: Snapshot, j: Judgement) -> Iterator[Blocker]:
    policy, reviews = j.paths.policy, j.approvals.reviews
    if policy is None:
        return
    dismissed = set(reviews.dismissed if j.approvals.dismissed_by_rules else ())
    ask_again: set[str] = set()
    # A bot's word is nothing to the App, but GitHub's rule for pull requests heeds it.
    if objectors := reviews.objectors + reviews.objecting_bots * s.rules.pull_request:
        yield Blocker("changes-requested", who=objectors)
    if j.approvals.pushers_in_doubt:
        yield Blocker("pushers-unknown")
    needed = max(policy.approvals.count, j.auto.rule.approvals or 0 if j.auto else 0)
    needed = 0 if j.auto and j.auto.is_standard else needed
    missing = max(needed, s.rules.approvals) - len(reviews.approvals)
    if missing > len(dismissed):
        yield Blocker("approvals", who=policy.approvals.reviewers, count=missing)
    elif missing > 0:
        ask_again |= dismissed
    for rule in j.approvals.protected:
        lost = dismissed.intersection(rule.can_approve)
        if rule.missing > len(lost):
            yield Blocker("protected", rule.touched.paths, rule.can_approve, rule.missing)
        elif rule.missing:
            ask_again |= lost
    if _last_push_unapproved(s, j):
        ask_again.update(reviews.approvers)
    if ask_again:
        yield Blocker(REAPPROVAL, who=tuple(sorted(ask_again)))


def _tests(s: Snapshot, j: Judgement) -> Iterator[Blocker]:
    if j.skips_ci:
        by_command = s.change.is_node or not ancestors_released(s, j.at.stack)
        yield Blocker(
            "unreleased", () if by_command or j.released_once_restacked else ("elsewhere",)
        )
    for gate in j.gates:
        if not gate.holds:
            ended = gate.state in ("failed", "unfit")
            yield Blocker("gate-failed" if ended else "gate-pending", (gate.name, gate.note))
    if s.rules_error:
        yield Blocker("rules-unreadable", (s.rules_error,))
    elif j.checks is None:
        yield Blocker("no-required-checks")
    checks = j.checks or ()
    if failed := tuple(check.name for check in checks if check.state == "failed"):
        yield Blocker("checks-failed", failed)
    if filtered := tuple(check.name for check in checks if check.state == "filtered"):
        yield Blocker("checks-skipped" if j.author_skips_ci else "checks-filtered", filtered)
    if pending := tuple(check.name for check in checks if check.state in ("running", "missing")):
        yield Blocker("checks-pending", pending)


def _refusals(s: Snapshot, j: Judgement) -> Iterator[Blocker]:
    if is_stuck(s, j):
        yield Blocker("stuck", (s.change.stuck["reason"],))
    elif other := j.base.would_widen:
        yield Blocker("stuck", (stuck.proposed_elsewhere(other.number, other.target or ""),))
    elif j.asked and (node := node_on_its_branch(s, s.change)):
        yield Blocker("stuck", (stuck.nodes_branch(node.number),))
    elif j.asked and j.base.tree and not j.base.as_it_stands and _only_its_author_can(s, j):
        yield Blocker("stuck", (stuck.fork_is_behind(s.target),))
    elif j.asked and j.base.method is None and not (j.at.stack.open_parent or j.base.long_lived):
        yield Blocker("stuck", (stuck.no_method(s.change.is_node),))
    aside = s.line.set_aside.get(str(s.change.number))
    if aside and is_set_aside(aside, j.progress, s.now):
        yield Blocker("set-aside", (aside["reason"],))


def _only_its_author_can(s: Snapshot, j: Judgement) -> bool:
    return cannot_be_updated(s, j) and not s.rules.merge_queue


def _halts(s: Snapshot) -> list[Blocker]:
    freeze = s.ask(FreezeInForce())
    frozen = (
        [Blocker("frozen", (line.frozen(freeze),))] if freeze and not passes_a_freeze(s) else []
    )
    stopped = s.line.state == "stopped"
    return [Blocker("stopped", count=s.line.stop_issue or 0)] * stopped + frozen


def _place(s: Snapshot, j: Judgement, codes: Collection[str]) -> list[Blocker]:
    ready, policy = j.readiness, j.paths.policy
    place, is_next = s.line.place_of(s.change.number), may_keep_front(codes)
    behind_another = s.line.front is not None and not j.is_front and ready.pace != "queue"
    said: tuple[str, ...] = (line.place(place),) if place and place.state != "passed" else ()
    if not is_next:
        return [Blocker("turn", said)] if said and j.asked else []
    if ready.pace == "together":
        said = (line.place(place) if place else line.NO_PLACE_YET,)
    else:
        reason = fallback_reason(s.line.fallback, policy, s.now) if policy else None
        said = (line.ANOTHER_IS_FIRST, *said) if behind_another else (line.BEHIND,)
        said += (line.fallback(reason),) if reason else ()
    if behind_another:
        return [Blocker("turn", said)]
    return [] if ready.fits else [Blocker("behind", said)]


def _was_dequeued(s: Snapshot, j: Judgement) -> bool:
    """Whether a person took it out of GitHub's queue, and nobody has asked for it since."""
    number = j.at.pull.number
    taken_out = [one.ended_at for one in s.ask(LandingsOf(number)) if one.ticket == DEQUEUED]
    labelled = [act for act in s.acts.labellings(number, [MERGE_LABEL]) if act.counts]
    asked = [act.received_at for act in (*labelled, *s.acts.commands("retry"))]
    stays_out = any(time and all(ask < time for ask in asked) for time in taken_out)
    return stays_out and not j.at.queued_from


def _last_push_unapproved(s: Snapshot, j: Judgement) -> bool:
    """True if GitHub refused this head for lack of an approval, and none has been given on it.

    GitHub does not say beforehand which pushes its rule for the last push counts.
    """
    head = j.at.head
    refused = any(
        landing.head == head and for_lack_of_approval(landing.reason, landing.ticket)
        for landing in s.ask(LandingsOf(j.at.pull.number))
    )
    approved = any(approval.commit == head for approval in j.approvals.reviews.approvals)
    return s.rules.last_push_approval and refused and not approved
