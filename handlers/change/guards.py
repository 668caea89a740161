"""Who the approvers of a protected path are, as GitHub has them now."""

from collections.abc import Collection

from forge.errors import Forbidden, NotFound
from handlers.change.case import Case
from policies.approvals import Guard, guard
from policies.paths import Hit, Role

# Stands among the teams, whose names all hold a slash.
_MAINTAINERS = "maintainers"


def guard_of(case: Case, hit: Hit, approvers: Collection[str], barred: Collection[str]) -> Guard:
    if role := hit.rule.role:
        # The rest are listed only to say who can approve, so a rule that is met spares the request.
        members = _with_role(case, role, approvers)
        return guard(hit, members or _all_with_role(case, role), approvers, barred)
    teams = {name: _members(case, name) for name in hit.rule.approvers if "/" in name}
    members = {name for name in hit.rule.approvers if "/" not in name}
    members.update(*(logins for logins in teams.values() if logins))
    unknown = [name for name, logins in teams.items() if logins is None]
    return guard(hit, members, approvers, barred, unknown)


def _with_role(case: Case, role: Role, logins: Collection[str]) -> set[str]:
    if role == "admin":
        return {login for login in logins if case.repo.permission(login).level == "admin"}
    return {login for login in logins if case.repo.permission(login).can_maintain}


def _all_with_role(case: Case, role: Role) -> set[str]:
    maintainers = set(_members(case, _MAINTAINERS) or ())
    return _with_role(case, role, maintainers) if role == "admin" else maintainers


def _members(case: Case, team: str) -> list[str] | None:
    """None if GitHub does not show them to the App."""
    if team not in case.teams:
        github = case.repo.github
        org, _, slug = team.partition("/")
        try:
            found = github.maintainers() if team == _MAINTAINERS else github.team_members(org, slug)
            case.teams[team] = [login.lower() for login in found]
        except (NotFound, Forbidden):
            case.teams[team] = None
    return case.teams[team]
