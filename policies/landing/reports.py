"""The App's check runs: for a pull request's head, and for what GitHub's queue makes of it."""

from collections.abc import Sequence
from dataclasses import replace

from policies.landing.blockers import find_blockers
from policies.landing.judgement import Judgement, judge
from policies.landing.paths import tree_paths, unjudged_paths
from policies.landing.proposals import proposal_report
from policies.landing.stale_runs import ran_as_a_draft
from policies.messages import checks, protected
from policies.messages.radius import radius_report, unreadable_radius_report
from policies.model.acts import QueueAct, RerunAct
from policies.model.decision import Effect
from policies.model.graph import Graph
from policies.model.outputs import PublishCheck
from policies.model.questions import ChecksOn, QueuedAs
from policies.model.snapshot import Snapshot
from policies.reports import (
    BLAST_RADIUS,
    NODE_CHECKS,
    POLICY,
    PROTECTED_PATHS,
    READY,
    STACK,
    CheckReport,
)
from policies.rules.blockers import Blocker
from policies.rules.branches import queued_pull
from policies.rules.checks import all_passed


def check_runs(
    s: Snapshot, git: Graph, j: Judgement, blockers: Sequence[Blocker]
) -> list[PublishCheck]:
    paths, error, approvals = j.paths, s.policy_file.error, j.approvals
    if paths.policy is None and error:
        found = [checks.policy_is_broken(name, error) for name in (BLAST_RADIUS, PROTECTED_PATHS)]
    else:
        guarded = protected.report(
            approvals.protected,
            approvals.reviews,
            paths.contracts,
            draft=j.at.pull.draft,
            moved=paths.moved,
        )
        found = [_radius(s, git, j), guarded]
    found += filter(None, [proposal_report(s, git, j)])
    found += checks.gate_reports(j.gates, s.repo.link)
    excused = (POLICY,) if s.change.is_node else (POLICY, *NODE_CHECKS)
    absent = s.rules.check_names.intersection(excused) - {report.name for report in found}
    found += map(checks.not_applicable, sorted(absent))
    # Last, so that whoever sees these pass finds the others in place.
    found += _verdicts(s, git, j, blockers)
    return [PublishCheck(j.at.head, report, len(s.acts.of(RerunAct))) for report in found]


def judge_queued(s: Snapshot, git: Graph, j: Judgement) -> tuple[Snapshot, list[Effect]]:
    """The queue wants every required check again, on the commit that it would land."""
    effects: list[Effect] = []
    for head, base in _groups(s, j.at.pull.number):
        again = judge(s, git, replace(j.at, base=base, head=head, queued_from=j.at.head))
        found = check_runs(s, git, again, find_blockers(s, git, again))
        # Whoever enqueues a pull request by hand needs only the checks that GitHub requires.
        passed = all(o.report.conclusion == "success" for o in found if o.report.name != READY)
        if passed and not s.heads.named(head):
            s = s.with_head(head, base, s.target, "queued")
        effects += [*found, *(run for gate in again.gates for run in gate.wanted)]
    return s, effects


def _groups(s: Snapshot, pull: int) -> list[tuple[str, str]]:
    """Each one's head and base. It lasts as long as its branch, whatever we heard last."""
    heard = {
        one.head: one.base for one in s.acts.of(QueueAct) if s.branches.get(one.branch) == one.head
    }
    unheard = {tip for name, tip in s.branches.items() if queued_pull(name) == pull} - heard.keys()
    # A branch's name proves nothing, so GitHub is asked.
    group = s.ask(QueuedAs(pull)) if unheard else None
    return [*heard.items(), *([group] if group and group[0] in unheard else [])]


def _radius(s: Snapshot, git: Graph, j: Judgement) -> CheckReport:
    paths, changed = j.paths, [change.path for change in j.paths.changes]
    if paths.radius_errors:
        return unreadable_radius_report(paths.radius_errors)
    unmatched: tuple[str, ...] = ()
    if paths.radius and paths.radius.unmatched(changed):
        unmatched = paths.radius.unmatched([*tree_paths(git, j.at.base), *changed])
    violations = paths.violations if s.change.is_node else None
    return radius_report(paths.radius, paths.changes, violations, unmatched)


def _verdicts(
    s: Snapshot, git: Graph, j: Judgement, blockers: Sequence[Blocker]
) -> list[CheckReport]:
    if j.at.queued_from:
        return [checks.queue_report(name, blockers, asked=j.asked) for name in (STACK, READY)]
    stale, reviews = bool(unjudged_paths(s, git, j.at)), j.approvals.reviews
    tested = not (j.checks and j.base.needs_a_new_run) or j.readiness.passed is not None
    if tested and not j.readiness.passed and all_passed(j.head_checks):
        reported = s.ask(ChecksOn(j.at.head)) if j.head_checks else []
        tested = not ran_as_a_draft(s, git, j.at, reported, j.head_checks)
    place = s.line.place_of(s.change.number)
    suspect = j.readiness.has_failed or bool(place and place.state == "suspect")
    return [
        checks.stack_report(blockers, stale=stale),
        checks.ready_report(
            blockers,
            reviews,
            is_node=s.change.is_node,
            stale=stale,
            tested=tested,
            suspect=suspect and not j.readiness.passed,
        ),
    ]
