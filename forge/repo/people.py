"""Who may do what."""

from urllib.parse import urlsplit

from forge.errors import NotFound
from forge.parsers import credited, parse_permission
from forge.repo.base import RepoBase
from forge.session import segment
from policies.evidence.facts import PersonFact
from policies.model.github import Permission

NO_PERMISSION = Permission("none", "none", can_write=False, can_maintain=False)


class People(RepoBase):
    def permission(self, login: str) -> Permission:
        try:
            found = self._session.get(self._path("collaborators", login, "permission"))
        except NotFound:  # A deleted account, or an App.
            return NO_PERMISSION
        return parse_permission(found)

    def noreply_address(self, login: str) -> str:
        """Without the id, the address would belong to whoever has the bare name."""
        id = self._session.get(f"/users/{segment(login)}")["id"]
        return f"{id}+{login}@users.noreply.{urlsplit(self.html_url).hostname}"

    def profile(self, login: str) -> PersonFact:
        found = self._session.get(f"/users/{segment(login)}")
        return PersonFact(login=login, id=found["id"], name=found.get("name") or None)

    def login_of(self, address: str) -> str | None:
        """In lower case. GitHub tells whose a private address is only by crediting a commit."""
        for commit in self._session.get(self._path("commits"), author=address, per_page=1):
            if commit["author"] and commit["commit"]["author"]["email"].lower() == address:
                return str(commit["author"]["login"]).lower()
        return None

    def credited_with(self, commit: str) -> set[str]:
        """The accounts that GitHub takes for its author and its committer."""
        found = self._session.get(self._path("commits"), sha=commit, per_page=1)
        return credited(found)

    def team_members(self, org: str, slug: str) -> list[str]:
        """Those of child teams too. Raises NotFound for a team that the App cannot see."""
        path = f"/orgs/{segment(org)}/teams/{segment(slug)}/members"
        return [member["login"] for member in self._session.items(path)]

    def teams(self) -> dict[int, str]:
        found = self._session.items(f"/orgs/{segment(self.owner)}/teams")
        return {team["id"]: f"{self.owner}/{team['slug']}".lower() for team in found}

    def maintainers(self) -> list[str]:
        """Maintainers and admins."""
        # The documentation leaves open whether a filter takes in higher roles, so ask for both.
        found = {
            person["login"]
            for role in ("maintain", "admin")
            for person in self._session.items(self._path("collaborators"), permission=role)
            if person["permissions"].get("maintain") or person["permissions"]["admin"]
        }
        return sorted(found)
