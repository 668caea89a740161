"""Whoever is signed in, and which waits are theirs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from github_app.dashboard.access import Access
from github_app.dashboard.waiting import EXCEPTION, Waiting
from policies.model.github import Permission

# It names them, their team or their role; or any writer could do it.
Claim = Literal["yours", "open"]


@dataclass(frozen=True)
class Viewer:
    login: str
    permissions: Mapping[int, Permission]
    access: Access

    def claim(self, one: Waiting, teams: Collection[str]) -> Claim | None:
        login, permission = self.login.lower(), self.permissions[one.repo.id]
        if login in one.barred:
            return None
        has_role = {"maintainer": permission.can_maintain, "admin": permission.level == "admin"}
        # Any writer may accept an exception, but its thread names the maintainers.
        role = "maintainer" if (one.code, one.state) == (EXCEPTION, "explained") else one.on
        if has_role.get(role) or any(name == login or name in teams for name in one.people):
            return "yours"
        return "open" if one.on == "writer" and not one.people else None
