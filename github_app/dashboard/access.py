"""Who may see which repository: those with write access to it on GitHub, a minute ago at most."""

import threading
from collections.abc import Callable, Collection, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Generic, TypeVar

import structlog

from forge.app import GitHubApp
from forge.cache import SizedCache
from forge.errors import Forbidden, GitHubError, NotFound, RateLimited, Unavailable
from forge.repo.people import NO_PERMISSION
from ledger.work import Repo
from policies.model.github import Permission

Answer = TypeVar("Answer")

ACCESS_SECONDS = 60
# An answer that is used after this is asked for again, so that a visitor seldom waits for one.
RENEW_SECONDS = 40
CACHE_BYTES = 8 * 2**20
PARALLEL_LOOKUPS = 8
# A page across repositories waits for one round of look-ups. For more it shows what is known.
PATIENCE_SECONDS = 5.0

log = structlog.get_logger()


@dataclass(frozen=True)
class Seen:
    repos: list[Repo]
    permissions: dict[int, Permission]
    # False while GitHub has yet to answer for some.
    is_whole: bool


class Access:
    def __init__(self, github: GitHubApp) -> None:
        self._github = github
        self._permissions: _Answers[Permission] = _Answers()
        self._teams: _Answers[frozenset[str]] = _Answers()

    def to(self, login: str, repo: Repo) -> Permission | None:
        """None if GitHub cannot say just now."""
        return self._permissions.one((login, repo.id), partial(self._permission, login, repo))

    def can_ask(self, login: str, name: str, stand_in: Repo) -> bool:
        """For a name that we do not serve, or an outage would tell outsiders which we do."""
        asking = partial(self._permission, login, stand_in)
        return self._permissions.one((login, name.lower()), asking) is not None

    def among(self, login: str, repos: Sequence[Repo]) -> Seen:
        found = self._permissions.many(
            {(login, repo.id): partial(self._permission, login, repo) for repo in repos}
        )
        known = {repo.id: one for repo, one in zip(repos, found, strict=True) if one}
        allowed = {id: one for id, one in known.items() if one.can_write}
        return Seen([repo for repo in repos if repo.id in allowed], allowed, None not in found)

    def teams_of(self, login: str, teams: Collection[tuple[Repo, str]]) -> tuple[set[str], bool]:
        """Those of `teams` that have this member, and whether GitHub has answered for all."""
        asked = {(repo.installation, team): (repo, team) for repo, team in teams}
        found = self._teams.many({k: partial(self._members, *one) for k, one in asked.items()})
        pairs = zip(asked, found, strict=True)
        own = {team for (_, team), members in pairs if login.lower() in (members or ())}
        return own, None not in found

    def _permission(self, login: str, repo: Repo) -> tuple[Permission, bool]:
        github = self._github.repo(repo.installation, repo.full_name)
        try:
            permission = github.permission(login)
            # The name may by now belong to another repository, whose writers are not this one's.
            is_ours = permission.can_write and github.info().id == repo.id
        except (Unavailable, RateLimited):
            raise
        except GitHubError as error:
            log.warning("access_refused", repo=repo.id, login=login, error=str(error))
            return NO_PERMISSION, False
        return permission if is_ours else NO_PERMISSION, True

    def _members(self, repo: Repo, team: str) -> tuple[frozenset[str], bool]:
        github = self._github.repo(repo.installation, repo.full_name)
        try:
            return frozenset(map(str.lower, github.team_members(*team.split("/", 1)))), True
        except (NotFound, Forbidden):
            return frozenset(), True


# Gives GitHub's answer, and whether to remember it.
Question = Callable[[], tuple[Answer, bool]]


class _Answers(Generic[Answer]):
    """None stands for an answer that GitHub has not given."""

    def __init__(self) -> None:
        self._known: SizedCache[tuple[Answer, float]] = SizedCache(CACHE_BYTES)
        self._pool = ThreadPoolExecutor(PARALLEL_LOOKUPS, "access")
        self._asking: dict[Hashable, Future[Answer | None]] = {}
        self._lock = threading.Lock()

    def one(self, key: Hashable, question: Question[Answer]) -> Answer | None:
        """Never queues behind the many."""
        known = self._recall(key, question)
        return self._ask(key, question) if known is None else known

    def many(self, questions: dict[Hashable, Question[Answer]]) -> list[Answer | None]:
        found = {key: self._recall(key, question) for key, question in questions.items()}
        asked = {k: self._begin(k, questions[k]) for k, known in found.items() if known is None}
        wait(asked.values(), PATIENCE_SECONDS if len(asked) <= PARALLEL_LOOKUPS else 0)
        found |= {key: future.result() for key, future in asked.items() if future.done()}
        return list(found.values())

    def _recall(self, key: Hashable, question: Question[Answer]) -> Answer | None:
        known = self._known.get(key)
        if known is None or (age := monotonic() - known[1]) >= ACCESS_SECONDS:
            return None
        if age >= RENEW_SECONDS:
            self._begin(key, question)
        return known[0]

    def _begin(self, key: Hashable, question: Question[Answer]) -> Future[Answer | None]:
        with self._lock:
            if key not in self._asking:
                self._asking[key] = self._pool.submit(self._ask_once, key, question)
            return self._asking[key]

    def _ask_once(self, key: Hashable, question: Question[Answer]) -> Answer | None:
        try:
            return self._ask(key, question)
        finally:
            with self._lock:
                del self._asking[key]

    def _ask(self, key: Hashable, question: Question[Answer]) -> Answer | None:
        asked_at = monotonic()
        try:
            answer, lasts = question()
        except GitHubError as error:
            log.warning("access_unknown", about=str(key), error=str(error))
            return None
        if lasts:
            self._known.put(key, (answer, asked_at))
        return answer
