"""A repository's address and settings."""

from forge.parsers import parse_repo
from forge.session import Session, segment
from policies.model.github import RepoInfo


class RepoBase:
    def __init__(self, session: Session, full_name: str, web_url: str) -> None:
        self.full_name = full_name
        self.owner, _, self.name = full_name.partition("/")
        address = f"{segment(self.owner)}/{segment(self.name)}"
        self.html_url = f"{web_url}/{address}"
        self.git_url = f"{self.html_url}.git"
        self._session = session
        self._root = f"/repos/{address}"

    def info(self) -> RepoInfo:
        return parse_repo(self._session.get(self._root))

    def seconds_until_spare(self, *, writes: bool = True) -> float:
        """Until the installation's limits have room for work that can wait."""
        return self._session.usage.seconds_until_spare(writes=writes)

    def git_token(self) -> str:
        return self._session.token()

    def _path(self, *parts: str | int) -> str:
        return "/".join([self._root, *map(segment, parts)])
