"""Who had a hand in a change, and so cannot be its second pair of eyes."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice, takewhile

from policies.issues.briefs import NODE_BRANCH_PREFIX
from policies.landing.revision import Revision
from policies.model.acts import PushAct
from policies.model.github import Activity, Pull
from policies.model.graph import Graph, Merged
from policies.model.line import PortRecord
from policies.model.questions import ActivityOn, ChangesFrom, PortAt
from policies.model.snapshot import Snapshot
from policies.rules.approvals import Involvement
from policies.rules.branches import PORT_PREFIXES
from policies.rules.pushers import Push, pushers_since
from policies.stacks.long_lived import is_from_long_lived

# Each costs a merge. Whoever pushed an older one counts as a pusher.
MAX_UPDATES = 20


def involved(s: Snapshot, at: Revision, pushers: Iterable[str]) -> dict[str, Involvement]:
    pull = at.pull
    port = port_of(s)
    found: dict[str, Involvement] = dict.fromkeys(port.barred if port else (), "original")
    found |= dict.fromkeys(pushers, "pushed")
    found |= dict.fromkeys([port.by] if port else (), "asked")
    if pull.is_fork and pull.head_repo:
        # Anyone can open one from another's fork, and we hear nothing of the pushes before that.
        found[pull.head_repo.partition("/")[0].lower()] = "pushed"
    found[pull.author.lower()] = "opened"
    if s.change.is_node:
        # Work from an earlier order can still be in the branch.
        found |= dict.fromkeys((act.actor for act in s.acts.orderings(s.change.number)), "asked")
    elif (branch := s.change.branch) and branch.startswith(NODE_BRANCH_PREFIX):
        # Someone else's pull request from a node's branch still holds what was asked for.
        for node in (one for one in s.ask(ChangesFrom(branch)) if one.is_node):
            found |= dict.fromkeys(map(str.lower, node.facts.get("requested_by", ())), "asked")
    if at.node:
        found |= dict.fromkeys((login.lower() for login in at.node.brief.by), "asked")
    return found


def port_of(s: Snapshot) -> PortRecord | None:
    """The backport or revert that a change is. Any pull request from its branch is one too."""
    if s.change.is_node:
        return s.ask(PortAt(s.change.number))
    branch = s.change.branch or ""
    return s.ask(PortAt(branch)) if branch.startswith(PORT_PREFIXES) else None


def pushers_up_to(
    s: Snapshot, git: Graph, pull: Pull, head: str, *, ask_github: bool
) -> list[str] | None:
    """All who have pushed to it. None while a push is unaccounted for."""
    change = s.change
    pushes = [Push(a.before, a.after, None if a.by_bot else a.actor) for a in s.acts.of(PushAct)]
    if pushes and change.pushers_head is None and is_from_long_lived(s, pull):
        pushes = []  # They would lead back through all that it has ever landed.
    known = [change.pushers_head] if change.pushers_head else []
    found = pushers_since(pushes, head, known)
    if found and found - {pull.author.lower()}:
        updates = clean_updates(s, git, head)
        pushes = [replace(p, actor=None) if (p.before, p.after) in updates else p for p in pushes]
        found = pushers_since(pushes, head, known)
    if found is None and ask_github:
        found = _from_activity(s, git, pull, head)
    return None if found is None else sorted({*change.pushers, *found})


def _from_activity(s: Snapshot, git: Graph, pull: Pull, head: str) -> set[str] | None:
    activity = s.ask(ActivityOn(pull.head_repo, pull.head_ref)) if pull.head_repo else None
    if activity is None or all(push.after != head for push in activity):
        return None

    def is_part_of_it(push: Activity) -> bool:
        if push.kind == "branch_deletion":
            # Further back lies another branch of the same name, unless this one was restored.
            return push.at >= pull.created_at
        after = push.after if push.kind != "force_push" else None
        landed = after and git.has(after) and git.is_ancestor(after, s.target_tip)
        # Asked last, since it costs requests.
        return not (landed and is_from_long_lived(s, pull))

    pushes = [push for push in takewhile(is_part_of_it, activity) if push.after and not push.is_bot]
    by_others = any(push.actor.lower() != pull.author.lower() for push in pushes)
    updates = clean_updates(s, git, head) if by_others else set()
    return {push.actor.lower() for push in pushes if (push.before, push.after) not in updates}


def clean_updates(s: Snapshot, git: Graph, head: str) -> set[tuple[str, str]]:
    """Before and after, for each commit that only merges its target in, as "Update branch" does."""
    merges = (one for one in git.first_parents(head, [s.target_tip]) if len(one.parents) == 2)
    return {
        (before, merge.sha)
        for merge in islice(merges, MAX_UPDATES)
        for before, taken in [merge.parents]
        if git.is_ancestor(taken, s.target_tip)
        and git.restack(before, taken, taken) == Merged(merge.tree)
    }
