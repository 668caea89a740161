"""All that is known of a pull request's head: paths, approvals, checks, base and gates."""

from dataclasses import dataclass

from policies.landing.approvals import ApprovalVerdict, judge_approvals
from policies.landing.base_status import BaseStatus, base_status
from policies.landing.checks import author_skips_ci, required_checks
from policies.landing.gates import head_gates
from policies.landing.paths import PathVerdict, judge_paths
from policies.landing.revision import Revision
from policies.model.acts import LabelAct, RerunAct
from policies.model.graph import Graph
from policies.model.questions import Descendants, ReviewsOf
from policies.model.snapshot import Snapshot
from policies.rules.checks import Check
from policies.rules.marker import says_skip_ci
from policies.runs.answers import run_key
from policies.runs.gates import Gate
from policies.stacks.long_lived import is_from_long_lived
from policies.stacks.release import is_released, was_built_on_agents
from policies.stacks.stack import asking_descendants


@dataclass(frozen=True, kw_only=True)
class Judgement:
    at: Revision
    # The App is to land it; and it has the front of the line.
    asked: bool
    is_front: bool
    paths: PathVerdict
    approvals: ApprovalVerdict
    # None where nobody has said which are required.
    checks: tuple[Check, ...] | None
    base: BaseStatus
    gates: tuple[Gate, ...]
    # A person has let CI at this head; or at the change, so that a restack of it would be too.
    released: bool
    released_once_restacked: bool
    # The head has the App's marker; or a person's own.
    skips_ci: bool
    author_skips_ci: bool
    # A digest of its head, reviews and checks. A blocker that waits for news ends when it moves.
    progress: str


def judge(s: Snapshot, git: Graph, at: Revision) -> Judgement:
    is_front, queued = s.line.front == s.change.number, at.queued_from is not None
    asked = _is_asked(s, at)
    paths = judge_paths(s, git, at)
    approvals = judge_approvals(s, git, at, paths)
    checks = required_checks(s, git, at, paths)
    base = base_status(s, git, at, checks or (), asked=asked, is_front=is_front and not queued)

    approved = bool(approvals.reviews.approvals) or approvals.dismissed_by_rules
    released_once_restacked = is_released(s, git, at.stack, at.base, at.head, approved)
    # An outdated base may hold an agent's work that was replaced, and never released.
    released = released_once_restacked and not (base.outdated and was_built_on_agents(s, at.stack))
    by_author = author_skips_ci(s, git, at.head)
    skips_ci = says_skip_ci(git.commit(at.head).message) and not by_author

    gates: tuple[Gate, ...] = ()
    if at.node:
        at_front = queued or (is_front and at.base == s.trunk_tip)
        ci_allowed = released and not skips_ci
        gates = head_gates(s, git, at, at.node, ci_allowed=ci_allowed, at_front=at_front)
    return Judgement(
        at=at,
        asked=asked,
        is_front=is_front,
        paths=paths,
        approvals=approvals,
        checks=checks,
        base=base,
        gates=gates,
        released=released,
        released_once_restacked=released_once_restacked,
        skips_ci=skips_ci,
        author_skips_ci=by_author,
        progress=_progress(s, at, checks or (), gates),
    )


def _is_asked(s: Snapshot, at: Revision) -> bool:
    change = s.change
    if change.is_node:
        return at.node is not None and not (at.work and at.work.state == "aborted")
    if change.merge_asked:
        return True
    covering = asking_descendants(change.number, at.pull.author, s.ask(Descendants(change.number)))
    return bool(covering) and not is_from_long_lived(s, at.pull)


def _progress(s: Snapshot, at: Revision, checks: tuple[Check, ...], gates: tuple[Gate, ...]) -> str:
    labels = sum(act.added for act in s.acts.of(LabelAct))
    return run_key(
        at.head,
        [(review.id, review.state) for review in s.ask(ReviewsOf(at.pull.number))],
        [(check.name, check.state) for check in checks],
        [gate.holds for gate in gates],
        labels + len(s.acts.of(RerunAct)) + len(s.acts.commands("retry")),
    )
