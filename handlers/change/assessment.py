"""All the facts about a pull request's head, gathered for the rules in policies/."""

from dataclasses import replace
from functools import cached_property

from sqlalchemy import select

from forge.types import Pull
from handlers.change import release
from handlers.change.acts import lower
from handlers.change.case import Case
from handlers.change.ci import reported_on
from handlers.change.consent import Consent, consent
from handlers.change.family import asking_descendants, is_outdated, landed_by_app, waited_for
from handlers.change.gates import Gates
from handlers.change.path_verdict import PathVerdict, judge_paths
from handlers.change.runs import run_key
from handlers.messages import stuck
from handlers.messages.commits import is_ours
from ledger.base import now
from ledger.work import Landing, Line
from policies.approvals import Standing
from policies.blockers import Blocker, Facts, blockers, may_take_front
from policies.checks import Check, judge_checks, requirements
from policies.gates import Gate
from policies.line import is_set_aside, merge_method
from policies.release import is_marked
from policies.restacks import Position


class Assessment:
    """`work` is a node's state and why, unless all of its work is on the branch.

    With `queued`, the head is the commit that GitHub's merge queue made of the pull request.
    """

    def __init__(
        self,
        case: Case,
        pull: Pull,
        base: str,
        head: str,
        work: tuple[str, str] | None = None,
        *,
        queued: bool = False,
    ) -> None:
        self.queued = queued
        self.case, self.pull, self.base, self.head, self.work = case, pull, base, head, work
        self._git = case.repo.git
        with case.repo.store.read() as db:
            self.line = db.get(Line, case.repo.id) or Line(repo=case.repo.id)
            query = select(Landing).filter_by(repo=case.repo.id, pull=pull.number)
            self.landings = list(db.scalars(query.order_by(Landing.id)))
        self.is_front = self.line.front == case.row.number

    @cached_property
    def paths(self) -> PathVerdict:
        return judge_paths(self.case, self.pull, self.base, self.head)

    @cached_property
    def consent(self) -> Consent:
        if self.paths.policy is None:
            return Consent(Standing(), (), {}, True, False)
        return consent(self.case, self.pull, self.paths.policy, self.paths, self.base, self.head)

    @cached_property
    def asked(self) -> bool:
        """Whether the App is to land it."""
        row = self.case.row
        if row.is_node:
            return self.case.node is not None and (self.work or ("",))[0] != "aborted"
        return row.merge_asked or bool(asking_descendants(self.case.repo, row.number))

    @cached_property
    def outdated(self) -> bool:
        parent = self.case.parent.row if self.case.parent else None
        return is_outdated(self.case.repo, parent, self.base, self.case.trunk)

    @cached_property
    def released_once_restacked(self) -> bool:
        case = self.case
        if release.needs_no_release(case):
            return True
        own = (
            not case.row.is_node
            or bool(self.consent.standing.approvals)
            or (self.consent.dismissed_by_a_move and self._rules_dismiss)
            or release.released_by_hand(case, self.base, self.head)
        )
        return own and release.ancestors_released(case)

    @cached_property
    def released(self) -> bool:
        """An outdated base may hold an agent's work that was replaced, and never released."""
        if release.needs_no_release(self.case):
            return True
        parent = self.case.parent
        on_a_node = bool(parent and parent.row and parent.row.is_node)
        doubtful = on_a_node or release.stands_on_agents(self.case)
        return self.released_once_restacked and not (doubtful and self.outdated)

    @cached_property
    def marked(self) -> bool:
        """A person may skip CI on a pull request of their own, and that is left alone."""
        message = self._git.commit(self.head).message
        return is_marked(message) and (self.case.row.is_node or is_ours(message))

    @cached_property
    def checks(self) -> tuple[Check, ...] | None:
        policy = self.paths.policy
        if policy is None:
            return ()
        required = requirements(policy, self.case.github_rules.rules, self.paths.changes)
        if not required:
            return None if required is None else ()
        return judge_checks(required, reported_on(self.case, self.head))

    @cached_property
    def gates(self) -> tuple[Gate, ...]:
        node = self.case.node
        if node is None or not self.case.row.is_node:
            return ()
        gates = Gates(self.case, node, start=self.work is None)
        unit = gates.unit(self.base, self.head)
        held_back = None if self.released and not self.marked else "release"
        at_front = self.queued or (self.is_front and self.base == self.case.trunk)
        return (
            unit,
            gates.verifier(self.base, self.head, unit),
            gates.staged("integration", self.head, held_back),
            gates.staged("e2e", self.head, held_back if at_front else "the front of the line"),
        )

    @cached_property
    def method(self) -> str | None:
        policy, github = self.paths.policy, self.case.github_rules
        wanted = policy.merge_method if policy else "squash"
        if wanted == "merge" and self._brings_marker:
            wanted = "squash"
        return merge_method(wanted, self.case.row.is_node, github.allowed_methods, github.rules)

    @cached_property
    def straight(self) -> bool:
        """Whether its commits must be replayed, not merged."""
        if self.pull.stack is not None:
            return True
        if self.case.github_rules.rules.merge_queue:
            # The queue writes its own message, from the commits'.
            return self.is_front and self._brings_marker
        if self.case.row.is_node or not self.asked:
            return False
        return self.method == "rebase" or (self.method == "merge" and self._brings_marker)

    @cached_property
    def onto(self) -> str | None:
        """What a restack would take in. None while its target is not the right one."""
        parent = self.case.open_parent
        if parent is None:
            return self.case.trunk if self.pull.base_ref == self.case.repo.trunk else None
        ready = parent.row and parent.state == "open" and parent.branch == self.pull.base_ref
        tip = self.case.tip(self.pull.base_ref) if ready else None
        return tip if parent.row and tip == parent.row.head else None

    @cached_property
    def orphaned(self) -> bool:
        return landed_by_app(self.case.repo, self.case.parent)

    @cached_property
    def on_trunk(self) -> bool:
        return self._git.is_ancestor(self.base, self.case.trunk)

    @cached_property
    def conflicts(self) -> tuple[str, ...]:
        due = self.outdated if self.case.open_parent else self.base != self.onto
        wanted = self.asked or (self.orphaned and not self.on_trunk)
        if self.onto is None or self.queued or self.pull.merged or not (due and wanted):
            return ()
        return self._git.restack(self.head, self.base, self.onto).conflicts

    @cached_property
    def progress(self) -> str:
        nudges = self.case.acts.of("rerun", "labeled") + self.case.acts.commands("retry")
        return run_key(
            self.head,
            [(review.id, review.state) for review in self.case.reviews],
            [(check.name, check.state) for check in self.checks or ()],
            [gate.holds for gate in self.gates],
            len(nudges),
        )

    @cached_property
    def facts(self) -> Facts:
        case, pull, paths, policy = self.case, self.pull, self.paths, self.paths.policy
        github, line = case.github_rules, self.line
        aside = line.set_aside.get(str(case.row.number))
        elsewhere = case.open_parent is None and pull.base_ref != case.repo.trunk
        return Facts(
            asked=self.asked,
            work=self.work,
            draft=pull.draft,
            held=self._held,
            policy_broken=policy is None,
            proposed_policy_broken=bool(paths.proposed and paths.proposed.error),
            ancestor=waited_for(case.parent, case.ancestors),
            other_target=pull.base_ref if elsewhere else None,
            radius_unreadable=bool(paths.radius_errors),
            outside_radius=tuple(violation.path for violation in paths.violations),
            broken_contracts=tuple(violation.path for violation in paths.contracts),
            guards=self.consent.guards,
            standing=self.consent.standing,
            approvals_needed=max(policy.approvals.count, github.rules.approvals) if policy else 0,
            reviewers=policy.approvals.reviewers if policy else (),
            pushers_known=self.consent.pushers_known,
            rules_dismiss=self._rules_dismiss and self.consent.dismissed_by_a_move,
            last_push_unapproved=self._last_push_unapproved,
            exposed=not self.marked,
            gates=self.gates,
            rules_error=github.error,
            checks=self.checks,
            conflicts=self.conflicts,
            stuck=self._stuck,
            on_trunk_tip=self.base == case.trunk and not self._retargeted and not self._crooked,
            others_turn=line.front is not None and not self.is_front,
            line_stopped=line.state == "stopped",
            stop_issue=line.stop_issue,
            set_aside=aside["reason"]
            if aside and is_set_aside(aside, self.progress, now())
            else None,
        )

    @property
    def blockers(self) -> tuple[Blocker, ...]:
        return blockers(replace(self.facts, work=self.work))

    @property
    def refused(self) -> bool:
        """GitHub has refused to update the branch, and nothing has changed since."""
        refusal = self.case.row.stuck
        return bool(refusal) and is_set_aside(refusal, self.progress, now())

    def reconsider(self) -> None:
        vars(self).pop("facts", None)

    @property
    def eligible(self) -> bool:
        return may_take_front({blocker.code for blocker in self.blockers})

    @property
    def position(self) -> Position:
        rules = self.case.github_rules.rules
        return Position(
            asked=self.asked,
            orphaned=self.orphaned,
            parent_open=self.case.open_parent is not None,
            parent_has_new_content=self.outdated,
            on_trunk=self.on_trunk,
            on_trunk_tip=self.base == self.case.trunk,
            retargeted=self._retargeted,
            crooked=self._crooked,
            is_front=self.is_front,
            eligible=self.marked and self.released and self.eligible,
            line_idle=self.line.state == "idle",
            rules_dismiss=rules.dismiss_stale_approvals or rules.last_push_approval,
            marked=self.marked,
            released=self.released,
        )

    @property
    def _rules_dismiss(self) -> bool:
        return self.case.github_rules.rules.dismiss_stale_approvals

    @property
    def _held(self) -> bool:
        acts, issue = self.case.acts, self.case.issue
        on_issue = issue is not None and acts.is_held(issue.number, lower(issue.labels))
        return on_issue or acts.is_held(self.pull.number, lower(self.pull.labels))

    @property
    def _retargeted(self) -> bool:
        first = next((h for h in self.case.history.on_branch if h.commit == self.head), None)
        return not self.pull.is_fork and first is not None and first.target != self.pull.base_ref

    @cached_property
    def _brings_marker(self) -> bool:
        commits = self._git.first_parents(self.head, [self.case.trunk])
        return any(is_marked(commit.message) for commit in commits)

    @property
    def _crooked(self) -> bool:
        if not self.is_front or not self.straight:
            return False
        commits = self._git.first_parents(self.head, [self.case.trunk])
        squashed = self.method == "squash" and not self.case.github_rules.rules.merge_queue
        has_merges = any(len(commit.parents) > 1 for commit in commits)
        return has_merges or (self._brings_marker and not squashed)

    @property
    def _last_push_unapproved(self) -> bool:
        """Which pushes count is GitHub's secret, so we go by its refusal."""
        refused = any(
            landing.state == "refused"
            and landing.head == self.head
            and "approv" in landing.reason.lower()
            for landing in self.landings
        )
        approved = any(a.commit == self.head for a in self.consent.standing.approvals)
        return self.case.github_rules.rules.last_push_approval and refused and not approved

    @property
    def _stuck(self) -> str | None:
        if self.refused:
            return str(self.case.row.stuck["reason"])
        if self.asked and self.case.open_parent is None and self.method is None:
            return stuck.no_method(self.case.row.is_node)
        return None
