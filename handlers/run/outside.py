"""Where a run gets what its tree names and does not hold: submodules, large files and tags."""

from collections.abc import Callable, Collection
from pathlib import Path
from urllib.parse import urlsplit

from sqlalchemy import func, select

from forge.errors import Forbidden, GitHubError, NotFound
from forge.lfs import large_files
from forge.mirror import RemoteError
from forge.objects import MissingObject, Objects
from handlers.repository import Repository
from ledger.work import Repo
from policies.runs.outside import Pointer, submodule_repository


class Outside:
    """This one has nothing, as at a desk."""

    def submodule(self, url: str, commit: str) -> Objects | None:
        return None

    def large_files(self, pointers: Collection[Pointer]) -> dict[Pointer, Path]:
        return {}

    def tag(self, commit: str) -> str | None:
        return None


class OnGitHub(Outside):
    def __init__(self, repo: Repository, poll: Callable[[], None] = lambda: None) -> None:
        self._repo, self._poll = repo, poll

    def submodule(self, url: str, commit: str) -> Objects | None:
        """The App's token may read more than this repository's writers can."""
        repo, services = self._repo, self._repo.services
        host = urlsplit(services.github.web_url).hostname or ""
        if not (name := submodule_repository(url, repo.name, host)):
            return None
        try:
            info = services.github.repo(self._installation(name), name).info()
        except (NotFound, Forbidden):
            return None
        except GitHubError as error:
            raise RemoteError(
                f"GitHub did not say what the submodule {name} is: {error}"
            ) from error
        name = info.full_name.lower()
        if info.private and name not in services.operator.grant(repo.name).submodules:
            return None
        github = services.github.repo(self._installation(name), info.full_name)
        mirror = services.mirrors.open(info.id, github.git_url, github.git_token)
        try:
            mirror.fetch(commit)
        except MissingObject:
            return None
        return mirror

    def large_files(self, pointers: Collection[Pointer]) -> dict[Pointer, Path]:
        return large_files(self._repo.git, pointers, self._poll)

    def tag(self, commit: str) -> str | None:
        return self._repo.git.latest_tag(commit)

    def _installation(self, name: str) -> int:
        served = select(Repo.installation).where(func.lower(Repo.full_name) == name, Repo.active)
        with self._repo.store.read() as db:
            return db.scalar(served) or self._repo.installation
