"""A change's own head as its candidate. It serves for its own tree, and for no other."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from policies.landing.checks import will_not_start
from policies.landing.revision import Revision
from policies.landing.stale_runs import (
    merges_alike,
    ran_as_a_draft,
    ran_for_a_parent,
    shares_its_runs,
    target_was_rewritten,
    was_retargeted,
)
from policies.model.graph import Graph
from policies.model.line import OwnRuns, Progress
from policies.model.questions import ChecksOn, TipAfter
from policies.model.snapshot import Snapshot
from policies.rules.checks import Reported, all_passed, judge_checks, skipped_jobs
from policies.rules.requirements import Requirement
from policies.workflows.files import ACTIONS_SLUG

# CI that has not begun on a stacked pull request by then is taken to ignore such targets.
STACKED_START = timedelta(minutes=2)


@dataclass(frozen=True)
class OwnHead:
    runs: OwnRuns | None = None
    # Of the required checks on its tree. None if a candidate must test it.
    state: Progress | None = None
    skipped: tuple[str, ...] | None = ()
    has_runs: bool = False
    look_again: datetime | None = None


def judge_own_head(
    s: Snapshot, git: Graph, at: Revision, required: Sequence[Requirement]
) -> OwnHead:
    tree, known = git.tree(at.head), s.change.in_line.own_runs
    known = known if known and (known.tree, known.target) == (tree, s.target) else None
    if not required:
        return OwnHead(known, "passed")
    if known and known.commit != at.head:
        # A restack has kept the tree, so what an earlier head passed still stands.
        earlier = _judge(s, git, at, required, known)
        if earlier.state == "passed":
            return earlier
        known = None
    if ran_for_a_parent(s, git, at, {one.name for one in required}):
        return OwnHead()
    keys = frozenset(map(key_of, s.ask(ChecksOn(at.head)))).union(known.keys if known else ())
    is_news = not keys.issubset(known.keys if known else ())
    if is_news and _is_tested_as_it_is(s, git, at, keys):
        known = OwnRuns(commit=at.head, tree=tree, target=s.target, keys=tuple(sorted(keys)))
    found = _judge(s, git, at, required, known)
    return found if found.state else _about_to_start(s, git, at, required, found)


def counted_runs(s: Snapshot, runs: OwnRuns) -> list[Reported]:
    return [one for one in s.ask(ChecksOn(runs.commit)) if key_of(one) in runs.keys]


def key_of(report: Reported) -> str:
    """All jobs of a suite of Actions test one tree, even when run again. Others' may not."""
    if report.is_status:
        return f"status:{report.name}:{report.started_at}:{report.conclusion}"
    return f"suite:{report.suite}" if report.app_slug == ACTIONS_SLUG else f"run:{report.id}"


def _judge(
    s: Snapshot, git: Graph, at: Revision, required: Sequence[Requirement], runs: OwnRuns | None
) -> OwnHead:
    reported = s.ask(ChecksOn(runs.commit if runs else at.head))
    shown, counted = judge_checks(required, reported), counted_runs(s, runs) if runs else []
    checks, as_a_draft = (
        judge_checks(required, counted),
        ran_as_a_draft(s, git, at, reported, shown),
    )
    state: Progress | None = None
    if all_passed(checks):
        state = "passed"
    elif any(one.conclusion is None for one in counted):
        state = "running"
    has_ended = all(check.state != "running" for check in shown)
    skipped = skipped_jobs(reported) if has_ended else None
    has_runs = not as_a_draft and any(check.state != "missing" for check in shown)
    return OwnHead(runs, None if as_a_draft else state, skipped, has_runs)


def _about_to_start(
    s: Snapshot, git: Graph, at: Revision, required: Sequence[Requirement], found: OwnHead
) -> OwnHead:
    """A candidate with the same tree would start no sooner than the head's own checks."""
    reported = s.ask(ChecksOn(at.head))
    missing = [c.name for c in judge_checks(required, reported) if c.state == "missing"]
    all_count = all(found.runs and key_of(one) in found.runs.keys for one in reported)
    if not (missing and all_count and _looks_undisturbed(s, git, at)):
        return found
    if at.stack.open_parent is None:
        return OwnHead(found.runs, "running", None, found.has_runs)
    until = next(head.at for head in s.heads.on_branch if head.commit == at.head) + STACKED_START
    if until <= s.now or will_not_start(s, git, at, at.pull.base_ref, missing):
        return found
    return OwnHead(found.runs, "running", None, found.has_runs, until)


def _looks_undisturbed(s: Snapshot, git: Graph, at: Revision) -> bool:
    tip = s.branches.get(at.pull.base_ref)
    return _holds(git, at, tip) and not shares_its_runs(s, at) and not was_retargeted(s, at)


def _is_tested_as_it_is(s: Snapshot, git: Graph, at: Revision, keys: frozenset[str]) -> bool:
    """Whether its head, alone or merged with its target, is one tree for all of these runs."""
    if not _looks_undisturbed(s, git, at):
        return False
    tip = s.ask(TipAfter(at.pull.base_ref, keys))
    return _holds(git, at, tip) and not target_was_rewritten(s, git, at)


def _holds(git: Graph, at: Revision, tip: str | None) -> bool:
    if tip is None or not git.is_ancestor(at.base, at.head):
        return False
    return git.is_ancestor(tip, at.head) or merges_alike(git, at.base, at.head, tip)
