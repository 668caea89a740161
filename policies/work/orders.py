"""What a node is to do: its order, its brief, its parent, and whether it may work at all."""

from collections.abc import Iterator
from dataclasses import dataclass

from policies.config.budget import Budget
from policies.issues.briefs import ORDER_LABELS, Brief, Order
from policies.landing.dependencies import locked_paths, locks
from policies.messages import node as words
from policies.messages import stuck
from policies.messages.policy import broken_policy, no_policy
from policies.model.acts import ReviewAct
from policies.model.decision import Effect
from policies.model.github import Issue
from policies.model.graph import Graph
from policies.model.node import Node
from policies.model.outputs import Recover, Wake, notice
from policies.model.questions import ChangeFor, IssueNumbered
from policies.model.snapshot import Snapshot, lower
from policies.model.steps import PlanStep
from policies.planning.split import planned_order
from policies.rules.attempts import Epoch, aborted_by, current_epoch
from policies.runs.context import ChildContext
from policies.stacks.long_lived import is_long_lived
from policies.stacks.stack import Stack, stack_on
from policies.work.briefing import brief_for
from policies.work.progress import Progress
from policies.work.targets import ported_order, target_fault


@dataclass(frozen=True, kw_only=True)
class Orders:
    stack: Stack
    # None without a brief, and `halt` then says why.
    node: Node | None = None
    # Why no work may be done.
    halt: Progress | None
    # Markdown for the status comment.
    remarks: str = ""
    effects: tuple[Effect, ...] = ()
    step: PlanStep | None = None


def find_order(s: Snapshot, issue: Issue) -> Order | None:
    ordered = s.acts.orderings(issue.number)
    if ordered:
        return ordered[-1].order
    return planned_order(s, issue.number) or ported_order(s, issue.number)


def unheard_orders(s: Snapshot, issue: Issue) -> Iterator[Recover]:
    for label in sorted(lower(issue.labels).intersection(ORDER_LABELS)):
        if not s.acts.was_added(issue.number, label):
            yield Recover(issue.number, "labels", f"{issue.updated_at}")


def read_orders(s: Snapshot, git: Graph, issue: Issue, order: Order) -> Orders:
    stopped, policy = _withdrawn(s, issue, order), s.policy_file.policy
    if policy is None and s.attempts:
        # One broken file must not put a new comment on every node that is under way.
        halt = Progress("blocked", words.POLICY_UNUSABLE)
        return Orders(stack=stack_on(s, s.change.parent), halt=stopped or halt)
    cause, refusal = _refusal(s, order)
    if policy is None or refusal:
        told = () if stopped else (notice(issue.number, f"refused:{order.id}:{cause}", refusal),)
        halt = Progress("blocked", words.NOT_STARTED, quiet=True, started=False)
        return Orders(stack=stack_on(s, s.change.parent), halt=stopped or halt, effects=told)

    given = tuple(one for one in s.acts.instructions(s.change.pull) if one.at >= order.at)
    if stopped is None and (who := aborted_by(given)):
        stopped = Progress("aborted", words.aborted_by(who))
    briefing = brief_for(s, git, policy, order, given, _inherited_budget(s, s.change.parent))
    brief, effects = briefing.brief, () if stopped else briefing.effects
    if brief is None:
        planning = briefing.state == "planning"
        reason = words.PLANNING if planning else words.NOT_STARTED
        halt = Progress(
            briefing.state or "blocked", reason, quiet=not briefing.status, started=planning
        )
        return Orders(
            stack=stack_on(s, s.change.parent),
            halt=stopped or halt,
            remarks=briefing.status,
            effects=effects,
            step=None if stopped else briefing.step,
        )

    stack = stack_on(s, brief.stacked_on)
    given = tuple(one for one in given if one.at >= brief.at)
    contracts = [*(context.contract for context in s.contexts), context_from_parent(stack).contract]
    epoch = current_epoch(brief.id, contracts, given)
    node = Node(
        brief=brief,
        policy=policy,
        epoch=epoch,
        instructions=given,
        attempts=tuple(
            a for a in s.attempts if Epoch.parse(a.epoch).generation == epoch.generation
        ),
        operator_budget=s.repo.operator.budget,
        inherited_budget=_inherited_budget(s, stack.parent_number),
        locked_paths=locked_paths(git, locks(s.runs, epoch)),
        withdrawn=_approved_since(s),
    )
    waits = stopped or _waits_for_parent(s, stack) or _waits_for_prerequisites(s, brief)
    return Orders(stack=stack, node=node, halt=waits, remarks=briefing.status, effects=effects)


def _approved_since(s: Snapshot) -> frozenset[int]:
    reviews = list(s.acts.of(ReviewAct))
    approved = {one.actor: one.review for one in reviews if one.state == "approved"}
    return frozenset(one.id for one in reviews if one.review < approved.get(one.actor, 0))


def context_from_parent(stack: Stack) -> ChildContext:
    parent = stack.parent
    return ChildContext.model_validate(
        parent.record.for_children if parent and parent.record else {}
    )


def _withdrawn(s: Snapshot, issue: Issue, order: Order) -> Progress | None:
    if issue.state != "open":
        return Progress("aborted", words.ISSUE_CLOSED)
    # A node that a plan opened bears the App's own label.
    by_plan = not s.acts.orderings(issue.number)
    allowed = all(
        act.added and (act.counts or (by_plan and act.actor == s.repo.bot))
        for act in s.acts.labellings(issue.number, [order.label])[-1:]
    )
    if order.label not in lower(issue.labels) or not allowed:
        return Progress("aborted", words.label_removed(order.label))
    return None


def _refusal(s: Snapshot, order: Order) -> tuple[str, str]:
    """The cause, and what to tell people. Both are empty if the order stands."""
    if not s.policy_file.exists:
        return "no-policy", no_policy()
    if s.policy_file.error:
        return "broken-policy", broken_policy(s.policy_file.error)
    for act in s.acts.orderings(order.issue.number)[-1:]:
        if act.doubtful:
            return "edited", words.edited_since_label(act.doubtful)
        if act.foreign:
            return "foreign", words.foreign_sub_issues(act.foreign)
    if fault := target_fault(s, order):
        return "target", fault
    return "", ""


def _inherited_budget(s: Snapshot, parent: int | None) -> Budget:
    record = s.ask(ChangeFor(parent)) if parent else None
    return Budget.model_validate(record.budget if record else {})


def _waits_for_parent(s: Snapshot, stack: Stack) -> Progress | None:
    parent, number = stack.open_parent, s.change.number
    if parent is None:
        return None

    def blocked(cause: str, reason: str) -> Progress:
        return Progress(
            "blocked", reason, (notice(number, f"parent:{parent.number}:{cause}", reason),)
        )

    waiting = Progress("building", words.waits_for_parent(parent.number), waits_for=parent.number)
    chain = [parent.number, *(ancestor.parent for ancestor in stack.ancestors)]
    if number in chain:
        cycle = [number, *filter(None, chain[: chain.index(number) + 1])]
        return blocked("cycle", words.cycle(cycle))
    if parent.record is None:
        theirs = s.ask(IssueNumbered(parent.number))
        if theirs is None:
            return blocked("missing", words.parent_missing(parent.number))
        if theirs.is_pull:
            return Progress("building", waiting.reason, (Wake(parent.number),), parent.number)
        ordered = theirs.state == "open" and not lower(theirs.labels).isdisjoint(ORDER_LABELS)
        return waiting if ordered else blocked("unlabelled", words.parent_unlabelled(parent.number))
    if parent.branch is None:
        return blocked("fork", words.parent_is_fork(parent.shown_as))
    if parent.state == "elsewhere":
        return blocked("elsewhere", stuck.parent_merged_elsewhere(parent.shown_as))
    if is_long_lived(s, parent.branch):
        return blocked("long-lived", stuck.parent_long_lived(parent.shown_as, parent.branch))
    if parent.state == "closed":
        return blocked("closed", words.parent_closed(parent.number))
    early = context_from_parent(stack).contract and parent.record.onto
    return None if parent.record.pull or early else waiting


def _waits_for_prerequisites(s: Snapshot, brief: Brief) -> Progress | None:
    records = {number: s.ask(ChangeFor(number)) for number in brief.prerequisites}
    waited = [number for number, one in records.items() if one is None or one.state != "landed"]
    if not waited:
        return None
    return Progress("building", words.waits_for_prerequisites(waited), waits_for=waited[0])
