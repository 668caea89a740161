"""What a candidate's workflows say of whether they will start on it."""

from collections.abc import Sequence

from policies.model.graph import Graph, changed_paths
from policies.rules.branches import CANDIDATE_PREFIX
from policies.rules.checks import Check, Requirement, with_filtered
from policies.stacks.workflows import workflows_at
from policies.workflows.conditions import heeding_drafts, skips_alike
from policies.workflows.files import Workflows
from policies.workflows.starts import Proposal, filtered_out


def will_not_start(
    git: Graph, required: Sequence[Requirement], tip: str, tree: str, target: str
) -> list[str]:
    """In doubt a check is taken to start."""
    if not required:
        return []
    proposal = Proposal(target, changed_paths(git, tip, tree), f"{CANDIDATE_PREFIX}1", None)
    missing = [Check(one.name, "missing") for one in required]
    workflows = [_workflows(git, tip, tree)]
    checks = with_filtered(
        missing, required, lambda names: filtered_out(names, workflows, proposal)
    )
    return [check.name for check in checks if check.state == "filtered"]


def does_less_for_drafts(
    git: Graph, required: Sequence[Requirement], tip: str, tree: str
) -> list[str]:
    """GitHub shows a job that was skipped, but not a step."""
    return heeding_drafts({one.name for one in required}, _workflows(git, tip, tree))


def skips_for_all(git: Graph, required: Sequence[Requirement], tip: str, tree: str) -> bool:
    return skips_alike({one.name for one in required}, _workflows(git, tip, tree))


def filters_pushes_by_path(git: Graph, tip: str, tree: str) -> bool:
    pushes = (one.triggers.get("push", {}) for one in _workflows(git, tip, tree).values())
    return any(key.startswith("paths") for filters in pushes for key in filters)


def _workflows(git: Graph, tip: str, tree: str) -> Workflows:
    is_changed = any(path.startswith(".github/") for path in changed_paths(git, tip, tree))
    return workflows_at(git, git.scratch(tree, [tip], "Candidate") if is_changed else tip)
