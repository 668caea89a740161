"""Who may see which repository: those with write access to it on GitHub, a minute ago at most."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import monotonic

import structlog

from forge.app import GitHubApp
from forge.cache import SizedCache
from forge.errors import GitHubError
from ledger.work import Repo

ACCESS_SECONDS = 60
CACHE_BYTES = 8 * 2**20
PARALLEL_LOOKUPS = 8

log = structlog.get_logger()


class Access:
    def __init__(self, github: GitHubApp) -> None:
        self._github = github
        self._answers: SizedCache[tuple[bool, float]] = SizedCache(CACHE_BYTES)

    def allows(self, login: str, repo: Repo) -> bool:
        known = self._answers.get((login, repo.id))
        if known and monotonic() < known[1]:
            return known[0]
        until = monotonic() + ACCESS_SECONDS
        github = self._github.repo(repo.installation, repo.full_name)
        try:
            # The name may by now belong to another repository, whose writers are not this one's.
            allowed = github.permission(login).can_write and github.info().id == repo.id
        except GitHubError as error:
            log.warning("access_unknown", repo=repo.id, login=login, error=str(error))
            return False
        self._answers.put((login, repo.id), (allowed, until))
        return allowed

    def among(self, login: str, repos: Sequence[Repo]) -> list[Repo]:
        with ThreadPoolExecutor(PARALLEL_LOOKUPS, "access") as pool:
            answers = pool.map(partial(self.allows, login), repos)
            return [repo for repo, allowed in zip(repos, answers, strict=True) if allowed]
