"""Required `push` workflows that a head's last push did not start.

Their path filters see one push alone, and a restack, a release or a fix of the docs may hold none
of the paths. A run belongs to its commit, so one on another branch answers for the head.
"""

from dataclasses import replace

from policies.landing.judgement import Judgement
from policies.landing.stale_runs import push_of
from policies.model.graph import Graph, changed_paths
from policies.model.snapshot import Snapshot
from policies.model.steps import PushForCi
from policies.rules.branches import branch_for_ci
from policies.stacks.workflows import workflows_at
from policies.workflows.starts import Proposal, filtered_out, filters_pushes


def wanted_run(s: Snapshot, git: Graph, j: Judgement) -> PushForCi | None:
    at, step = j.at, PushForCi(j.at.head, j.at.base)
    missing = [check.name for check in j.checks or () if check.state == "missing"]
    may_run = j.asked and j.released and not (j.skips_ci or j.author_skips_ci or at.pull.is_fork)
    if not (missing and may_run) or s.written.get(step.key):
        return None
    # A whole workflow needs its run for the push, whatever else starts it.
    workflows = {
        path: replace(one, triggers={"push": one.triggers["push"]})
        if path in missing and "push" in one.triggers
        else one
        for path, one in workflows_at(git, at.head).items()
    }
    before = _before_its_push(s, j) if filters_pushes(workflows) else None
    if before is None or not git.has(before):
        return None
    paths, target = changed_paths(git, at.base, at.head), at.pull.base_ref
    as_pushed = Proposal(target, paths, at.pull.head_ref, changed_paths(git, before, at.head))
    as_a_whole = Proposal(target, paths, branch_for_ci(at.head), paths)
    left_out = filtered_out(missing, [workflows], as_pushed)
    return step if left_out - filtered_out(missing, [workflows], as_a_whole) else None


def _before_its_push(s: Snapshot, j: Judgement) -> str | None:
    """None where the push made the branch. A bot's runs may lack secrets: it needs approval."""
    heads = s.heads.on_branch
    first = next((at for at, head in enumerate(heads) if head.commit == j.at.head), 0)
    if first and heads[first].origin != "seen":
        return heads[first - 1].commit
    push = push_of(s, j.at)
    return push.before if push and (j.approvals.reviews.approvals or not push.is_bot) else None
