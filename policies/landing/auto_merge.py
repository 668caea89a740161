"""A person's or a bot's pull request that lands without the label, and perhaps unapproved."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile

from policies.config.model import AutoMerge
from policies.landing.involvement import clean_updates, port_of
from policies.landing.paths import PathVerdict
from policies.landing.revision import Revision
from policies.model.graph import Graph
from policies.model.questions import ActivityOn, TimelineOf
from policies.model.snapshot import Snapshot
from policies.paths.auto_merge import fitting_rule
from policies.rules.branches import OWN_PREFIXES
from policies.stacks.long_lived import is_from_long_lived

_RETARGETING = ("base_ref_changed", "automatic_base_change_succeeded")
# A push that GitHub has not listed by then is not waited for.
ACTIVITY_LAG = timedelta(minutes=10)


@dataclass(frozen=True)
class Auto:
    rule: AutoMerge
    # It needs no approval. None while GitHub has yet to list the push of its head.
    is_standard: bool | None = False


def judge_auto(s: Snapshot, git: Graph, at: Revision, paths: PathVerdict) -> Auto | None:
    """By the trunk's policy, never by one that is proposed in its place."""
    policy, pull = s.policy_file.policy, at.pull
    is_a_root = at.stack.open_parent is None and s.is_target(pull.base_ref)
    if not (policy and is_a_root) or s.change.is_node or pull.draft:
        return None
    rule = fitting_rule(policy, pull.author, paths.changes)
    if rule is None or is_from_long_lived(s, pull) or port_of(s):
        return None
    is_ours = pull.head_ref.startswith(OWN_PREFIXES)
    if rule.approvals != 0 or pull.is_fork or paths.touched_rules or is_ours:
        return Auto(rule)
    # A retargeting can bring another branch's work into its diff without any push.
    if any(event.event in _RETARGETING for event in s.ask(TimelineOf(pull.number))):
        return Auto(rule)
    return Auto(rule, _is_its_authors_alone(s, git, at))


def _is_its_authors_alone(s: Snapshot, git: Graph, at: Revision) -> bool | None:
    """Another bot is no more its author than a person is."""
    pull, head = at.pull, at.queued_from or at.head
    activity = s.ask(ActivityOn(pull.head_repo or "", pull.head_ref)) or []
    pushes = list(takewhile(lambda push: push.kind != "branch_deletion", activity))
    # GitHub need not have listed the App's own restacks yet.
    theirs = [one for one in s.heads.on_branch if one.origin == "seen"][-1:]
    is_restack = any(one.commit == head and one.origin != "seen" for one in s.heads.on_branch)
    listed = {head, *(one.commit for one in theirs if is_restack)}
    if all(push.after not in listed for push in pushes):
        since = theirs[0].at if theirs else pull.created_at
        return None if s.now - since < ACTIVITY_LAG else False
    if pushes[-1].kind != "branch_creation":
        return False
    # The App's own pushes are restacks, which git's merge has made.
    others = [
        push for push in pushes if push.actor.lower() not in (pull.author.lower(), s.repo.bot)
    ]
    return not others or {(p.before, p.after) for p in others} <= clean_updates(s, git, head)
