"""The reviews of a head, as facts for the rules on approval."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from forge.errors import Forbidden, NotFound
from forge.types import Pull, Review
from handlers.change.bases import reviewed_base
from handlers.change.case import Case
from handlers.change.involvement import involved, learn_pushers
from handlers.change.path_verdict import PathVerdict
from handlers.intake.recovery import ask_to_recover
from ledger.base import now
from ledger.work import Act
from policies.approvals import Guard, Involvement, Opinion, Standing, guard, standing
from policies.config import Policy
from policies.paths import Hit, Protection, Radius, RadiusError

ASK_AGAIN_SECONDS = 60


@dataclass(frozen=True)
class Consent:
    standing: Standing
    guards: tuple[Guard, ...]
    involved: dict[str, Involvement]
    pushers_known: bool
    # An approval was dismissed after the App moved the head or its target.
    dismissed_by_a_move: bool


def consent(
    case: Case, pull: Pull, policy: Policy, paths: PathVerdict, base: str, head: str
) -> Consent:
    latest = {
        review.author.lower(): review
        for review in sorted(case.reviews, key=lambda review: review.id)
        if review.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
    }
    acts = {act.data["id"]: act for act in case.acts.of("review")}
    _ask_for_missed(case, pull, [r for r in latest.values() if r.id not in acts])
    commands = [act for act in case.acts.commands("approve") if act.number == pull.number]
    in_question = bool(commands) or any(r.state != "CHANGES_REQUESTED" for r in latest.values())
    known = learn_pushers(case, pull, case.row.head or head, ask_github=in_question)
    if in_question and not known:
        case.look_again_in(ASK_AGAIN_SECONDS)
    hands = involved(case, pull)
    opinions = {
        login: _from_review(case, review, acts.get(review.id), paths, base, head)
        for login, review in latest.items()
        if review.state != "DISMISSED" or _approves(acts.get(review.id))
    }
    allow_own = policy.approvals.allow_self_approval
    for act in commands:
        review = latest.get(act.actor)
        overruled = review and review.submitted_at and review.submitted_at > act.at
        objects = review and review.state == "CHANGES_REQUESTED"
        may_speak = act.actor in hands and not overruled and not objects
        if may_speak and (opinion := _from_command(case, act, paths, base, head)):
            opinions[act.actor] = opinion
    counted = [o for o in opinions.values() if known or allow_own or o.state == "changes_requested"]
    result = standing(counted, hands, allow_own)
    barred = () if allow_own else hands
    moved = any(
        (given.data["commit"], given.data["target"]) != (head, pull.base_ref)
        for login in result.dismissed
        if (given := acts.get(latest[login].id))
    )
    guards = tuple(_guard(case, hit, result, barred) for hit in paths.hits)
    if paths.mends_policy:
        admins = [a for a in result.approvers if case.repo.permission(a).level == "admin"]
        hit = Hit(Protection(paths.mends_policy, ("admins",)), paths.mends_policy)
        guards = (*guards, guard(hit, admins, admins, ()))
    return Consent(result, guards, hands, known or allow_own or not in_question, moved)


def _approves(act: Act | None) -> bool:
    return act is not None and act.data["state"] == "approved"


def _from_review(
    case: Case, review: Review, act: Act | None, paths: PathVerdict, base: str, head: str
) -> Opinion:
    login = review.author.lower()
    can_write = not review.is_bot and case.repo.permission(login).can_write
    if review.state == "CHANGES_REQUESTED":
        return Opinion(login, "changes_requested", can_write, review.is_bot)
    old_base = reviewed_base(case, act) if act and can_write else None
    commit = act.data["commit"] if act else None
    return Opinion(
        login,
        "approved" if review.state == "APPROVED" else "dismissed",
        can_write,
        review.is_bot,
        commit,
        old_base,
        carries=bool(old_base and commit and case.history.carries(old_base, commit, base, head)),
        radius_widened=bool(act and _widened(case, act, paths)),
    )


def _from_command(case: Case, act: Act, paths: PathVerdict, base: str, head: str) -> Opinion | None:
    named = case.history.named(act.data["argument"])
    if named is None or "radius" not in act.data:
        return None
    # The base that it had when they spoke, not one that a later retargeting gave it.
    heads = [h for h in case.history.on_branch if h.commit == named.commit]
    then = next((h for h in reversed(heads) if h.at <= act.received_at), named)
    return Opinion(
        act.actor,
        "approved",
        case.repo.permission(act.actor).can_write,
        commit=then.commit,
        base=then.base,
        carries=case.history.carries(then.base, then.commit, base, head),
        radius_widened=_widened(case, act, paths),
    )


def _widened(case: Case, act: Act, paths: PathVerdict) -> bool:
    if case.row.is_node or act.data["radius"] is None or paths.radius_errors:
        return False
    policy = case.policy_file.policy
    try:
        before = Radius.parse(act.data["radius"], policy.components if policy else {})
    except RadiusError:
        return False
    changed = [change.path for change in paths.changes]
    return paths.radius is None or not paths.radius.within(before, changed)


def _guard(case: Case, hit: Hit, result: Standing, barred: Collection[str]) -> Guard:
    if hit.rule.built_in:
        members = {login for login in result.approvers if case.repo.permission(login).can_maintain}
        if not members:
            members = set(_members(case, "") or ())
        return guard(hit, members, result.approvers, barred)
    teams = {name: _members(case, name) for name in hit.rule.approvers if "/" in name}
    members = {name for name in hit.rule.approvers if "/" not in name}
    members.update(*(logins for logins in teams.values() if logins))
    unknown = [name for name, logins in teams.items() if logins is None]
    return guard(hit, members, result.approvers, barred, unknown)


def _members(case: Case, team: str) -> list[str] | None:
    """Of ORG/SLUG; with no name, the maintainers and admins."""
    if team not in case.teams:
        github = case.repo.github
        try:
            found = github.team_members(*team.split("/", 1)) if team else github.maintainers()
            case.teams[team] = [login.lower() for login in found]
        except (NotFound, Forbidden):
            case.teams[team] = None
    return case.teams[team]


def _ask_for_missed(case: Case, pull: Pull, missed: Sequence[Review]) -> None:
    ids = [review.id for review in missed if review.state != "DISMISSED"]
    if ids:
        with case.repo.store.write() as db:
            ask_to_recover(case.repo, db, pull.number, "reviews", f"{max(ids)}:{now():%F %H}")
