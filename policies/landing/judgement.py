"""All that is known of a pull request's head: paths, approvals, checks, base and gates."""

from dataclasses import dataclass
from functools import partial

from policies.landing.approvals import ApprovalVerdict, judge_approvals
from policies.landing.auto_merge import Auto, judge_auto
from policies.landing.base_status import BaseStatus, base_status
from policies.landing.checks import author_skips_ci, required_checks
from policies.landing.gates import candidate_gates, head_gates
from policies.landing.paths import PathVerdict, judge_paths
from policies.landing.readiness import Readiness, judge_readiness, repository_pace
from policies.landing.revision import Revision
from policies.model.acts import LabelAct, RerunAct
from policies.model.graph import Graph
from policies.model.questions import ChecksOn, Descendants, ReviewsOf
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
    auto: Auto | None
    paths: PathVerdict
    approvals: ApprovalVerdict
    head_checks: tuple[Check, ...]
    base: BaseStatus
    readiness: Readiness
    # A node's: those of the tree that is to land; of its head; and of the candidate in test.
    gates: tuple[Gate, ...]
    head_gates: tuple[Gate, ...]
    candidate_gates: tuple[Gate, ...]
    # A person has let CI at this head; or at the change, so that a restack of it would be too.
    released: bool
    released_once_restacked: bool
    # The head has the App's marker; or a person's own.
    skips_ci: bool
    author_skips_ci: bool
    # A digest of its head, reviews and checks. A blocker that waits for news ends when it moves.
    progress: str

    @property
    def checks(self) -> tuple[Check, ...] | None:
        """None where nobody has said which are required."""
        return self.readiness.checks


def judge(s: Snapshot, git: Graph, at: Revision) -> Judgement:
    is_front, queued = s.line.front == s.change.number, at.queued_from is not None
    paths = judge_paths(s, git, at)
    auto = judge_auto(s, git, at, paths)
    approvals = judge_approvals(s, git, at, paths)
    approved = bool(approvals.reviews.approvals) or approvals.dismissed_by_rules
    # A rule alone does not make the App comment on, or push to, all that is open.
    asked = bool(auto and (approved or auto.is_standard)) or _is_asked(s, at)
    checks = required_checks(s, git, at, paths)
    # GitHub's queue takes every root at once, so each is as good as at the front.
    enqueues = asked and repository_pace(s) == "queue" and at.stack.open_parent is None
    is_next = (is_front or enqueues) and not queued
    base = base_status(s, git, at, checks or (), asked=asked, is_front=is_next)

    released_once_restacked = is_released(s, git, at.stack, at.base, at.head, approved)
    # An outdated base may hold an agent's work that was replaced, and never released.
    released = released_once_restacked and not (base.outdated and was_built_on_agents(s, at.stack))
    by_author = author_skips_ci(s, git, at.head)
    skips_ci = says_skip_ci(git.commit(at.head).message) and not by_author

    ready = judge_readiness(s, git, at, paths, base, checks, skips_ci=skips_ci)
    own: tuple[Gate, ...] = ()
    gates = trial = own
    if at.node:
        ci_allowed, place = released and not skips_ci, s.line.place_of(s.change.number)
        at_front = queued or enqueues or (is_front and at.base == s.target_tip)
        if ready.pace == "together":
            at_front = bool(place and place.tree == git.tree(at.head) and not place.commit)
            at_front = at_front or (is_front and base.tree == git.tree(at.head))
        gates = own = head_gates(s, git, at, at.node, ci_allowed=ci_allowed, at_front=at_front)
        on = partial(candidate_gates, s, git, at, at.node, start=ci_allowed and not at.work)
        if ready.pace == "together" and place and place.commit:
            trial = on(place.commit, place.failures)
        tested = ready.passed.tested if ready.passed and ready.passed.on_a_candidate else None
        if tested and not any(gate.state in ("failed", "unfit") for gate in own):
            unit, *staged = on(tested.commit, 0)
            gates = (unit, own[1], *staged)
    return Judgement(
        at=at,
        asked=asked,
        is_front=is_front,
        auto=auto,
        paths=paths,
        approvals=approvals,
        head_checks=checks or (),
        base=base,
        readiness=ready,
        gates=gates,
        head_gates=own,
        candidate_gates=trial,
        released=released,
        released_once_restacked=released_once_restacked,
        skips_ci=skips_ci,
        author_skips_ci=by_author,
        progress=_progress(s, at, checks or (), own),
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
    # GitHub may refuse a merge for a check that nobody has named.
    unseen = s.rules.not_modelled or s.rules.scanning_tools
    others = s.ask(ChecksOn(at.head)) if unseen else ()
    return run_key(
        [
            sorted(one) if isinstance(one, frozenset) else repr(one)
            for one in vars(s.rules).values()
        ],
        sorted((one.name, one.conclusion or "") for one in others),
        at.head,
        [(review.id, review.state) for review in s.ask(ReviewsOf(at.pull.number))],
        [(check.name, check.state) for check in checks],
        [gate.holds for gate in gates],
        labels + len(s.acts.of(RerunAct)) + len(s.acts.commands("retry")),
    )
