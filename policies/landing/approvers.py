"""Who the approvers and owners of a path are, as GitHub has them now."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from policies.model.questions import LoginOf, MembersOf, PermissionOf, TeamIsGone
from policies.model.snapshot import Snapshot
from policies.paths.rules import Role, TouchedRule
from policies.rules.approvals import RuleApprovals, rule_approvals


def judge_rule(
    s: Snapshot, touched: TouchedRule, approvers: Collection[str], barred: Collection[str]
) -> RuleApprovals | None:
    """None where only GitHub can tell who the owners are, and its own rule asks for them."""
    rule = touched.rule
    if rule.role:
        return _by_role(s, touched, rule.role, approvers, barred)
    if rule.of_owners and (named := [one for one in rule.approvers if one in approvers]):
        return rule_approvals(touched, named, approvers, barred)
    people = {name: _people(s, name) for name in rule.approvers}
    members = {login for logins in people.values() for login in logins or ()}
    unknown = [name for name, logins in people.items() if logins is None]
    found = rule_approvals(touched, members, approvers, barred, unknown)
    if not (rule.of_owners and found.missing):
        return found
    unseen = [name for name in unknown if "@" in name or not s.ask(TeamIsGone(name))]
    policy = s.policy_file.policy
    if unseen and not (policy and policy.codeowners):
        return None
    if all("@" in name for name in unseen) and not _any_can_write(s, found.can_approve):
        # GitHub would ask for no owner here. To ask for one would block even mending the file.
        return replace(_by_role(s, touched, "maintainer", approvers, barred), stand_ins=True)
    return found


def can_approve(s: Snapshot, name: str) -> bool:
    """Whether a login, team or address is anyone whose approval could count."""
    return _any_can_write(s, sorted(_people(s, name) or ()))


def _people(s: Snapshot, name: str) -> frozenset[str] | None:
    if "@" in name:
        login = s.ask(LoginOf(name))
        return frozenset([login]) if login else None
    return s.ask(MembersOf(name)) if "/" in name else frozenset([name])


def _any_can_write(s: Snapshot, logins: Iterable[str]) -> bool:
    return any(s.ask(PermissionOf(login)).can_write for login in logins)


def _by_role(
    s: Snapshot,
    touched: TouchedRule,
    role: Role,
    approvers: Collection[str],
    barred: Collection[str],
) -> RuleApprovals:
    # The rest are listed only to say who can approve, so a rule that is met spares the request.
    members = _with_role(s, role, approvers)
    if not members:
        maintainers = set(s.ask(MembersOf(None)) or ())
        members = _with_role(s, role, maintainers) if role == "admin" else maintainers
    return rule_approvals(touched, members, approvers, barred)


def _with_role(s: Snapshot, role: Role, logins: Collection[str]) -> set[str]:
    held = {login: s.ask(PermissionOf(login)) for login in sorted(logins)}
    if role == "admin":
        return {login for login, permission in held.items() if permission.level == "admin"}
    return {login for login, permission in held.items() if permission.can_maintain}
