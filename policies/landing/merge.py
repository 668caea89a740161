"""What goes on record of a head, and how the line is to merge it."""

from collections.abc import Sequence

from policies.evidence.facts import (
    ApprovalFact,
    CheckFact,
    IssueFact,
    LandingFacts,
    ProtectedFact,
    TestedFact,
)
from policies.landing.entry import passes_a_freeze, urgency
from policies.landing.involvement import port_of
from policies.landing.judgement import Judgement
from policies.messages import commits
from policies.model.decision import Merge
from policies.model.graph import Graph
from policies.model.questions import AddressesOf, MergeSettings
from policies.model.snapshot import Snapshot
from policies.reports import gate_check
from policies.rules.approvals import Approval
from policies.rules.blockers import LINE, Blocker
from policies.rules.checks import Check
from policies.rules.commit_style import titled
from policies.rules.merge_messages import Squashed, merge_message
from policies.runs.gates import Gate
from policies.stacks.bases import own_commits
from policies.stacks.stack import stack_by_target


def landing_facts(s: Snapshot, j: Judgement, blockers: Sequence[Blocker]) -> LandingFacts:
    """The inputs of the decision to land it."""
    node, pull, in_force = j.at.node, j.at.pull, s.policy_file.policy
    tasks = (node.brief.whole, *node.brief.sub_tasks) if node else ()
    contexts = [attempt.context for attempt in node.attempts if attempt.context] if node else []
    port = port_of(s)
    askers, pushers = j.approvals.askers, j.approvals.pushers
    return LandingFacts(
        repository=s.repo.name,
        branch=s.target,
        on_trunk=s.target == s.repo.trunk,
        pull=pull.number,
        node=s.change.number if s.change.is_node else None,
        title=pull.title,
        requested_by=node.brief.by if node else (port.by if port else pull.author, *askers),
        pushed_by=None if pushers is None else tuple(pushers),
        involved=tuple(sorted(one for one in j.approvals.involved if not one.endswith("[bot]"))),
        urgent=urgency(s) is not None or passes_a_freeze(s),
        by_auto_merge=j.auto is not None,
        standard_change=j.auto.rule.model_dump_json() if j.auto and j.auto.is_standard else None,
        port=port.kind if port else None,
        port_of=port.original if port else None,
        tested=_tested(j),
        head=j.at.head,
        base=j.at.base,
        policy_commit=s.trunk_tip,
        policy=in_force.digest if in_force else None,
        base_policy=s.policy_file.base.sha256 if s.policy_file.base else None,
        radius=j.paths.declared,
        issues=tuple(
            IssueFact(
                number=task.issue.number,
                title=task.issue.title,
                text=task.issue.text,
                radius=node.declared(task) if node else task.radius,
                attempts=len(node.attempts_of(task.issue.number)) if node else 0,
            )
            for task in tasks
        ),
        approvals=tuple(map(_approval, j.approvals.reviews.approvals)),
        protected=tuple(
            ProtectedFact(
                paths=g.touched.paths, needed=g.touched.rule.count, approved_by=g.approved_by
            )
            for g in j.approvals.protected
        ),
        checks=(*map(check_fact, j.checks or ()), *(_gate(s, j, gate) for gate in j.gates)),
        test_runs=tuple(run for gate in j.gates if gate.name != "verifier" for run in gate.runs),
        verifier_runs=tuple(
            run for gate in j.gates if gate.name == "verifier" for run in gate.runs
        ),
        plan_version=node.brief.plan_version if node else None,
        context_version=max(contexts, default=None),
        failed_gates=tuple(dict.fromkeys(b.code for b in blockers if b.code not in LINE)),
    )


def check_fact(check: Check) -> CheckFact:
    report = check.culprit or check.proof
    if report is None:
        return CheckFact(name=check.name, state=check.state)
    return CheckFact(
        name=check.name,
        state=check.state,
        url=report.url or None,
        producer=report.producer or None,
        commit=report.commit or None,
        finished_at=report.finished_at,
        run=None if report.is_status else report.id,
        reruns=report.reruns,
    )


def _gate(s: Snapshot, j: Judgement, gate: Gate) -> CheckFact:
    name = gate_check(gate.name)
    last = max((run for run in s.runs if run.id in gate.runs), key=lambda r: r.id, default=None)
    if last is None or last.result is None:
        return CheckFact(name=name, state=gate.state)
    passed = j.readiness.passed
    elsewhere = passed.tested if passed and gate not in j.head_gates else None
    return CheckFact(
        name=name,
        state=gate.state,
        url=s.repo.link("runs", last.id),
        producer=s.repo.bot.removesuffix("[bot]"),
        commit=elsewhere.commit if elsewhere else j.at.head,
        finished_at=last.ended_at,
        reruns=sum(run.key == last.key and run.id < last.id for run in s.runs if run.result),
    )


def _approval(approval: Approval) -> ApprovalFact:
    source = approval.source
    return ApprovalFact(
        login=approval.login,
        id=source.author_id,
        name=source.author_name,
        commit=approval.commit,
        base=approval.base,
        self_approval=approval.self_approval,
        at=source.at,
        review=source.id,
    )


def _tested(j: Judgement) -> TestedFact | None:
    ready = j.readiness
    tested = ready.passed.tested if ready.passed else None
    if not ready.retries:
        return tested
    return (tested or TestedFact(commit=j.at.head)).model_copy(update={"retries": ready.retries})


def how_to_merge(
    s: Snapshot, git: Graph, j: Judgement, blockers: Sequence[Blocker], facts: LandingFacts
) -> Merge | None:
    method, tip = j.base.method, s.target_tip
    if blockers or method is None:
        return None
    tree = j.base.tree if j.readiness.pace == "together" and j.base.tree else git.tree(j.at.head)
    if s.rules.merge_queue:
        return Merge(method, "queue", facts, tip, tree)
    return Merge(method, "async" if j.at.pull.in_native_stack else "direct", facts, tip, tree)


def commit_message(s: Snapshot, git: Graph, method: str, facts: LandingFacts) -> tuple[str, str]:
    """The title and body of the commit that lands it."""
    pull = s.pull
    sources = None if facts.node else s.ask(MergeSettings()).commit_texts.get(method)
    if sources is None or pull is None:
        return commits.landing(facts)
    own = own_commits(s, git, stack_by_target(s, pull), facts.base, facts.head)[::-1]
    written = [c for c in own if len(c.parents) == 1 and not commits.is_ours(c.message)]
    opener = s.ask(AddressesOf(pull.number, pull.author)) if method == "squash" else set()
    others = (commit.author for commit in written if commit.author.email not in opener)
    squashed = Squashed(
        pull.number,
        pull.title,
        pull.body,
        f"{(pull.head_repo or '').partition('/')[0]}/{pull.head_ref}",
        [commit.message for commit in written],
        [f"{author.name} <{author.email}>" for author in others],
    )
    title, body = merge_message(squashed, method, *sources, commits.landing_trailers(facts))
    return title if facts.port else titled(s.policy_file.policy, title), body
