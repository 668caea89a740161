"""Whether a head has the approvals that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass

from policies.landing.approvers import judge_rule
from policies.landing.involvement import involved, pushers_up_to
from policies.landing.other_agents import askers
from policies.landing.paths import PathVerdict
from policies.landing.reviews import approving_commands, latest_reviews, latest_verdicts
from policies.landing.revision import Revision
from policies.model.graph import Graph
from policies.model.snapshot import Snapshot
from policies.rules.approvals import (
    Involvement,
    Reviews,
    RuleApprovals,
    count_reviews,
)


@dataclass(frozen=True, kw_only=True)
class ApprovalVerdict:
    reviews: Reviews
    protected: tuple[RuleApprovals, ...]
    involved: Mapping[str, Involvement]
    # Those of them who asked another agent for it. Looked for only once someone approves.
    askers: tuple[str, ...]
    # None while a push is unaccounted for. That blocks only once an approval depends on it.
    pushers: list[str] | None
    pushers_in_doubt: bool
    # GitHub's rules dismissed an approval after the App moved the head or its target.
    dismissed_by_rules: bool
    # The ids of standing reviews whose webhook we have not had.
    unheard: tuple[int, ...]


def judge_approvals(s: Snapshot, git: Graph, at: Revision, paths: PathVerdict) -> ApprovalVerdict:
    """Without a policy nobody's approval counts."""
    policy, number = paths.policy, at.pull.number
    latest = latest_reviews(s, number) if policy else {}
    in_favour = any(review.state != "CHANGES_REQUESTED" for review in latest.values())
    in_favour = in_favour or bool(policy and approving_commands(s, number))
    allow_own = policy is not None and policy.approvals.allow_self_approval
    pushers = pushers_up_to(s, git, at.pull, at.queued_from or at.head, ask_github=in_favour)
    in_doubt = pushers is None and in_favour and not allow_own
    hands = involved(s, at, s.change.pushers if pushers is None else pushers)
    asked = askers(s, git, at) if in_favour else ()
    hands |= dict.fromkeys(asked, "asked")
    given = latest_verdicts(s, git, at, paths, latest, hands) if policy else []
    counted = [one for one in given if not in_doubt or one.state == "changes_requested"]
    result = count_reviews(counted, hands, allow_own)
    barred = () if allow_own else hands
    dismissed = [s.acts.reviews[latest[login].id] for login in result.dismissed]
    moved = any((act.commit, act.target) != (at.head, at.pull.base_ref) for act in dismissed)
    rules = [judge_rule(s, t, result.approvers_of(t.paths), barred) for t in paths.touched_rules]
    return ApprovalVerdict(
        reviews=result,
        protected=tuple(filter(None, rules)),
        involved=hands,
        askers=asked,
        pushers=pushers,
        pushers_in_doubt=in_doubt,
        dismissed_by_rules=moved and s.rules.dismiss_stale_approvals,
        unheard=tuple(
            review.id
            for review in latest.values()
            if review.id not in s.acts.reviews and review.state != "DISMISSED"
        ),
    )
