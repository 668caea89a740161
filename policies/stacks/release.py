"""Whether a person has let CI at a change, and at all that it stands on."""

from policies.messages.commits import is_ours
from policies.model.acts import PushAct
from policies.model.graph import Graph
from policies.model.questions import ChangeFor
from policies.model.snapshot import Snapshot
from policies.rules.marker import says_skip_ci
from policies.stacks.stack import Stack


def is_released(
    s: Snapshot, git: Graph, stack: Stack, base: str, head: str, approved: bool
) -> bool:
    if needs_no_release(s):
        return True
    agents = s.change.is_node or holds_work_from_elsewhere(s, git, stack)
    own = approved or not agents or released_by_hand(s, git, base, head)
    return own and ancestors_released(s, stack)


def holds_work_from_elsewhere(s: Snapshot, git: Graph, stack: Stack) -> bool:
    """Whether a person's head has the App's marker, and its own stack does not account for that.

    It was then copied or retargeted from agents' work, or its branch has another pull request.
    """
    heads = s.heads.on_branch
    for commit in dict.fromkeys(head.commit for head in reversed(heads)):
        message = git.commit(commit).message if git.has(commit) else ""
        if not (says_skip_ci(message) and is_ours(message)):
            break
        parents = (h.parent for h in heads if h.commit == commit and h.origin != "seen")
        if not any(parent and _still_covers(s, stack, parent) for parent in parents):
            return True
    return False


def needs_no_release(s: Snapshot) -> bool:
    policy = s.policy_file.policy
    return policy is not None and policy.ci == "automatic"


def stands_on_agents(s: Snapshot, stack: Stack) -> bool:
    agents = (change.is_node or "unreleased" in change.codes for change in stack.ancestors)
    return not needs_no_release(s) and any(agents)


def was_built_on_agents(s: Snapshot, stack: Stack) -> bool:
    """Like `stands_on_agents`, but a parent that has landed counts too."""
    parent = stack.parent.record if stack.parent else None
    on_a_node = parent is not None and parent.is_node and not needs_no_release(s)
    return on_a_node or stands_on_agents(s, stack)


def ancestors_released(s: Snapshot, stack: Stack) -> bool:
    """True if every ancestor is released. The parent's flag already covers its own ancestors."""
    parent = stack.open_parent
    if parent is None or not stands_on_agents(s, stack):
        return True
    return parent.record is not None and parent.record.released and not parent.record.incoming


def released_by_hand(s: Snapshot, git: Graph, base: str, head: str) -> bool:
    """By `/foureyes ci`, or by a person's push on top."""
    for command in reversed(s.acts.commands("ci")):
        seen = s.heads.meant_by(command, on_issue=command.number == s.change.number)
        if seen and git.carries(seen.base, seen.commit, base, head):
            return True
    for push in reversed(s.acts.of(PushAct)):
        pushed = next((one for one in s.heads.on_branch if one.commit == push.after), None)
        if pushed and push.before and not push.by_bot and git.has(push.before, push.after):
            on_top = git.is_ancestor(push.before, push.after)
            if on_top and git.carries(pushed.base, push.after, base, head):
                return True
    return False


def _still_covers(s: Snapshot, stack: Stack, parent: int) -> bool:
    if parent == stack.parent_number:
        return True
    former = s.ask(ChangeFor(parent))
    return former is not None and former.state == "landed"
