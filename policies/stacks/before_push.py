"""Whether unreleased work must stay off GitHub, because the marker may not keep CI from it."""

from dataclasses import dataclass

from policies.model.graph import Graph
from policies.model.questions import ChecksOn, LastMarkedPush, OtherCiOnRecord, SignOfDeployments
from policies.model.snapshot import Snapshot
from policies.model.steps import RememberOtherCi
from policies.rules.marker import OTHER_CI_FILES, PREVIEW_FILES, Cause, says_skip_ci, unbound_ci
from policies.stacks.stack import Stack
from policies.stacks.workflows import exposing_at

MAX_REMEMBERED = 3


@dataclass(frozen=True)
class BeforePush:
    # What made the App choose it. Empty where the policy says so.
    causes: tuple[Cause, ...]


def before_push(
    s: Snapshot, git: Graph, stack: Stack, onto: str
) -> BeforePush | RememberOtherCi | None:
    """None if work may be pushed with the marker."""
    policy = s.policy_file.policy
    if policy and policy.ci != "on-approval":
        return BeforePush(()) if policy.ci == "before-push" else None
    # An admin who writes the key vouches for what the App cannot see, and for nothing that it can.
    wary = policy is None or "ci" not in policy.model_fields_set
    stacked = stack.open_parent is not None
    # `create` runs the workflows of the new branch itself.
    found = {
        Cause("workflow", path)
        for commit in (s.trunk_tip, s.target_tip, onto)
        for path in exposing_at(git, commit, s.repo.trunk, stacked, wary)
    }
    # The cheapest signs come first, and end the search.
    if wary and not (found := found or _configured(s, git) or s.ask(OtherCiOnRecord())):
        deployments = s.ask(SignOfDeployments())
        found = {deployments} if deployments else _reporting(s, git)
        if any(cause.kind != "unreadable" for cause in found):
            # The trunk may move on to commits with no checks, and that must not let work out.
            return RememberOtherCi(tuple(sorted(found)[:MAX_REMEMBERED]))
    return BeforePush(tuple(sorted(found))) if found else None


def _configured(s: Snapshot, git: Graph) -> set[Cause]:
    def exists(path: str) -> bool:
        if path.endswith("/"):
            return bool(git.entries(s.trunk_tip, path))
        return git.read(s.trunk_tip, path) is not None

    return {Cause("file", path) for path in (*OTHER_CI_FILES, *PREVIEW_FILES) if exists(path)}


def _reporting(s: Snapshot, git: Graph) -> set[Cause]:
    """CI may not have reached the trunk's tip yet, so the commit before it is asked too."""
    own = s.change.head
    marked = own if own and git.has(own) and says_skip_ci(git.commit(own).message) else None
    before = git.commit(s.trunk_tip).parents[:1]
    for commit in filter(None, (s.ask(LastMarkedPush()), marked, s.trunk_tip, *before)):
        if found := unbound_ci(s.ask(ChecksOn(commit))):
            return found
    return set()
