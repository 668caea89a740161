"""What goes on record of a head: the inputs of the decision to land it."""

from handlers.change.assessment import Assessment
from policies.blockers import LINE
from policies.landing import ApprovalFact, CheckFact, IssueFact, LandingFacts, ProtectedFact
from policies.reports import GATE_CHECKS


def landing_facts(view: Assessment) -> LandingFacts:
    case, node, consent = view.case, view.case.node, view.consent
    in_force = case.policy_file.policy
    tasks = (node.brief.whole, *node.brief.sub_tasks) if node else ()
    contexts = [a.context for a in node.current() if a.context] if node else []
    verdicts = [run for gate in view.gates if gate.name == "verifier" for run in gate.runs]
    return LandingFacts(
        repository=case.repo.name,
        pull=view.pull.number,
        node=case.row.number if case.row.is_node else None,
        title=view.pull.title,
        requested_by=node.brief.by if node else (view.pull.author,),
        head=view.head,
        base=view.base,
        policy_commit=case.trunk,
        policy=in_force.digest if in_force else None,
        radius=view.paths.declared,
        issues=tuple(
            IssueFact(
                number=task.issue.number,
                title=task.issue.title,
                text=task.issue.text,
                radius=task.radius,
                attempts=len(node.current(task.issue.number)) if node else 0,
            )
            for task in tasks
        ),
        approvals=tuple(
            ApprovalFact(login=a.login, commit=a.commit, base=a.base, self_approval=a.self_approval)
            for a in consent.standing.approvals
        ),
        protected=tuple(
            ProtectedFact(paths=g.hit.paths, needed=g.hit.rule.count, approved_by=g.approved_by)
            for g in consent.guards
        ),
        checks=(
            *(CheckFact(name=check.name, state=check.state) for check in view.checks or ()),
            *(
                CheckFact(name=GATE_CHECKS.get(gate.name, "tests.e2e"), state=gate.state)
                for gate in view.gates
            ),
        ),
        test_runs=tuple(run for g in view.gates if g.name != "verifier" for run in g.runs),
        verifier_runs=tuple(verdicts),
        plan_version=node.brief.plan_version if node else None,
        context_version=max(contexts, default=None),
        failed_gates=tuple(dict.fromkeys(b.code for b in view.blockers if b.code not in LINE)),
    )
