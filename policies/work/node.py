"""The decision for a node: its orders, its attempts, its branch, and then its pull request."""

from dataclasses import replace

from policies.issues.briefs import Order
from policies.landing import endings
from policies.landing.advice import advice
from policies.landing.open_pull import hold_ci_back, move_pull, publish, unheard_labels, with_labels
from policies.landing.replies import replies, replies_without_order, without_policy
from policies.landing.waits import noting, with_waits
from policies.messages import node as words
from policies.messages.blockers import stored
from policies.model.decision import Decision, Effect, conclude, take
from policies.model.github import Issue, Pull
from policies.model.graph import Graph
from policies.model.node import Node
from policies.model.outputs import Describe
from policies.model.snapshot import Snapshot
from policies.model.steps import ReopenPull, RestoreBranch, Step
from policies.rules.attempts import Epoch
from policies.rules.blockers import Blocker, Work
from policies.stacks.bases import at_head
from policies.stacks.pushes import Delay
from policies.stacks.stack import Stack, stack_on, wanted_target
from policies.work.attempts import advance, has_work, supersede
from policies.work.child_context import new_context, with_context_for_children
from policies.work.combined import combine
from policies.work.conversation import thread_replies, what_changed_since
from policies.work.delivering import deliver, open_pull
from policies.work.description import description, has_a_persons_work
from policies.work.failures import answer_failure, needless_attempts
from policies.work.orders import Orders, find_order, read_orders, unheard_orders
from policies.work.progress import Progress
from policies.work.status import landed_status, status
from policies.work.targets import with_target


def decide_node(s: Snapshot, git: Graph) -> Decision:
    issue, pull = s.issue, s.pull
    if issue is None:
        return _without_issue(s, git, pull)
    order = find_order(s, issue)
    if order is None:
        return conclude(
            s, [*unheard_orders(s, issue), *replies_without_order(s, issue)], store=False
        )
    s = noting(s, asked_by=order.by).changing(title=order.issue.title)
    s = s.changing(
        began_at=s.change.began_at or order.at, merged_at=pull.merged_at if pull else None
    )
    if pull and pull.merged:
        return _landed(s, git, issue, order, pull)

    s = with_target(with_labels(s, pull) if pull else s, order)
    orders = read_orders(s, git, issue, order)
    node, stack, progress = orders.node, orders.stack, orders.halt
    if orders.step:
        return take(s, orders.step)
    if node:
        issues = [task.issue.number for task in node.brief.sub_tasks]
        s = s.changing(issues=issues, parent=stack.parent_number)
        s = noting(s, radius=node.declared(node.brief.whole))
    if pull and pull.state == "closed":
        reopening = _reopen(s, git, pull, orders)
        if isinstance(reopening, Decision):
            return reopening
        progress = Progress("aborted", words.pull_closed(pull.number), reopening.effects)
    working = node is not None and not (progress and progress.state == "aborted")
    if ending := supersede(s, str(node.epoch) if node and working else None):
        return take(s, ending)

    if node:
        s, found = _work(s, git, stack, node, progress)
        if isinstance(found, Step):
            return take(s, found)
        s, progress = s.changing(epoch=str(node.epoch)), found
    if pull and pull.state == "open" and s.policy_file.exists:
        return _with_pull(s, git, issue, pull, orders, progress)
    return _without_pull(s, git, issue, orders, progress)


def _without_issue(s: Snapshot, git: Graph, pull: Pull | None) -> Decision:
    """Its pull request is still judged, or its checks would stay as they last were."""
    if ending := supersede(s, None):
        return take(s, ending)
    stack, work = stack_on(s, s.change.parent), Work("aborted", words.ISSUE_GONE)
    if pull and pull.merged:
        s = s.changing(merged_at=pull.merged_at)
        return conclude(endings.landed(s, git, pull, lambda _: (stack, None, work)))
    s = endings.aborted(s, words.ISSUE_GONE)
    if not (pull and pull.state == "open" and s.policy_file.exists):
        return conclude(s, store=not s.is_new)
    moved = move_pull(s, git, pull, stack, None, work)
    if isinstance(moved, Decision):
        return moved
    return publish(moved.s, git, moved.judgement, moved.effects)


def _work(
    s: Snapshot, git: Graph, stack: Stack, node: Node, halt: Progress | None
) -> tuple[Snapshot, Step | Progress | None]:
    """The next step, or why work is unfinished. None once all is pushed to a pull request."""
    s = with_context_for_children(s, node)
    if halt is None and (context := new_context(s, stack, node)):
        return s, context
    if tip := s.branches.get(s.change.branch or ""):
        s, _ = at_head(s, git, stack, tip, s.pull.base_ref if s.pull else wanted_target(s, stack))
    elif s.pull is None and (restoring := _restore_branch(s)):
        return s, restoring
    if halt:
        return s, halt
    if needless := needless_attempts(s, git, stack, node):
        return s, needless
    if not has_work(node):
        s = s.changing(onto=None)
    else:
        work = combine(s, git, stack, node)
        s = s.changing(onto=work.onto)
        found = advance(s, git, work) or deliver(s, git, work)
        if isinstance(found, Delay):
            s = s.changing(incoming=s.change.incoming or found.incoming)
            return s, Progress("building", words.WAITS_TO_PUSH, found.effects)
        if found:
            return s, found
    return s, None if s.pull else open_pull(s, git, stack, node)


def _with_pull(
    s: Snapshot, git: Graph, issue: Issue, pull: Pull, orders: Orders, progress: Progress | None
) -> Decision:
    node, stack = orders.node, orders.stack
    moved = move_pull(s, git, pull, stack, node, progress.work if progress else None)
    if isinstance(moved, Decision):
        return moved
    s, j, effects = moved.s, moved.judgement, [*moved.effects, *unheard_orders(s, issue)]
    if node and progress is None:
        found = answer_failure(s, git, node, j)
        if isinstance(found, Step):
            return take(s, found)
        if progress := found:
            j = replace(j, at=replace(j.at, work=progress.work))
        else:
            effects += what_changed_since(s, git, node, j.at)
    if node:
        effects += thread_replies(s, git, node, pull)
        is_due = progress is None or has_a_persons_work(s, git)
        if is_due and (body := description(s, git, stack, node)) != pull.body:
            effects.append(Describe(pull.number, body))
    s = s.changing(state=progress.state) if progress else s.changing(state="open", onto=None)
    effects += status(s, issue, orders, progress)
    return publish(s, git, j, effects, started=not progress or progress.started)


def _without_pull(
    s: Snapshot, git: Graph, issue: Issue, orders: Orders, progress: Progress | None
) -> Decision:
    """Also for one whose pull request is closed."""
    blockers = (Blocker("work", work=progress.work),) if progress else ()
    if progress:
        s = with_waits(s, blockers).changing(state=progress.state, blockers=stored(blockers))
        s = s.changing(eligible_at=None, released=False, incoming=False)
    effects: list[Effect] = [
        *unheard_orders(s, issue),
        *(unheard_labels(s, s.pull) if s.pull else ()),
        *orders.stack.wakes,
        *status(s, issue, orders, progress),
        *advice(s, git),
        *(without_policy(s) if s.pull and not s.policy_file.exists else ()),
        *replies(s, started=not progress or progress.started),
    ]
    return conclude(s, effects, blockers=blockers)


def _reopen(s: Snapshot, git: Graph, pull: Pull, orders: Orders) -> Decision | Delay:
    """A pull request that a person closed stays closed until they ask for the work again."""
    change, node = s.change, orders.node
    if rescue := endings.rescue(s, pull):
        return take(s, rescue)
    if node is None or orders.halt or change.state != "aborted" or s.refusal_of(ReopenPull()):
        return Delay()
    if change.epoch and not node.epoch.asks_anew(Epoch.parse(change.epoch)):
        return Delay()
    if restoring := _restore_branch(s):
        return take(s, restoring)
    # Reopening starts CI on its head merged with its target, which may have moved on unreleased.
    return hold_ci_back(s, git, pull, orders.stack) or take(s, ReopenPull())


def _restore_branch(s: Snapshot) -> RestoreBranch | None:
    head, branch = s.change.head, s.change.branch
    if not (head and branch) or branch in s.branches:
        return None
    return None if s.refusal_of(RestoreBranch(branch, head)) else RestoreBranch(branch, head)


def _landed(s: Snapshot, git: Graph, issue: Issue, order: Order, pull: Pull) -> Decision:
    if ending := supersede(s, None):
        return take(s, ending)

    def circumstances(then: Snapshot) -> tuple[Stack, Node | None, Work | None]:
        orders = read_orders(then, git, issue, order)
        return orders.stack, orders.node, None if orders.node else Work("blocked", "")

    return conclude(endings.landed(s, git, pull, circumstances), landed_status(s, issue, pull))
