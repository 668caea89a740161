"""What a candidate's workflows say of what it needs, and of whether they will start on it."""

from collections.abc import Sequence

from policies.config import Policy
from policies.model.graph import Graph, changed_paths
from policies.rules.branch_rules import BranchRules
from policies.rules.branches import CANDIDATE_PREFIX
from policies.rules.checks import Check, with_filtered
from policies.rules.requirements import Diff, Requirement, requirements
from policies.stacks.workflows import workflows_at, workflows_of
from policies.workflows.conditions import heeding_drafts, skips_alike
from policies.workflows.files import Workflows
from policies.workflows.starts import Proposal, filtered_out, filters_pushes

CANDIDATE = f"{CANDIDATE_PREFIX}1"


def tree_requirements(
    git: Graph,
    policy: Policy,
    rules: BranchRules,
    target: str,
    tip: str,
    onto: str,
    tree: str,
    branch: str | None = CANDIDATE,
) -> tuple[Requirement, ...]:
    """What `tree` must pass for its changes from `onto`. `tip` is the target's commit."""

    def versions() -> list[Workflows]:
        return [workflows_at(git, tip), workflows_of(git, tip, tree)]

    found = requirements(policy, rules, Diff(target, git.changes(onto, tree), versions, branch))
    return tuple(one for one in found or () if not one.per_pull)


def will_not_start(
    git: Graph, required: Sequence[Requirement], tip: str, tree: str, target: str
) -> list[str]:
    """In doubt a check is taken to start."""
    if not required:
        return []
    proposal = Proposal(target, changed_paths(git, tip, tree), CANDIDATE, None)
    missing = [Check(one.name, "missing") for one in required]
    workflows = [workflows_of(git, tip, tree)]
    checks = with_filtered(
        missing, required, lambda names: filtered_out(names, workflows, proposal)
    )
    return [check.name for check in checks if check.state == "filtered"]


def does_less_for_drafts(
    git: Graph, required: Sequence[Requirement], tip: str, tree: str
) -> list[str]:
    """GitHub shows a job that was skipped, but not a step."""
    return heeding_drafts({one.name for one in required}, workflows_of(git, tip, tree))


def skips_for_all(git: Graph, required: Sequence[Requirement], tip: str, tree: str) -> bool:
    return skips_alike({one.name for one in required}, workflows_of(git, tip, tree))


def filters_pushes_by_path(git: Graph, tip: str, tree: str) -> bool:
    return filters_pushes(workflows_of(git, tip, tree))
